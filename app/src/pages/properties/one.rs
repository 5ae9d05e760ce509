//! One property, with its history.

use casebook_api::{
    ingest::{PastResult, PropertyRow},
    versions,
};
use casebook_model::{
    findings::{
        cases::Cases,
        property::{PropertyKind, PropertyResult, Status},
    },
    ids::PropertyId,
};
use casebook_service::{PropertyChange, PropertyDetail};

use super::{KindOf, StatusOf, assurance_label};
use crate::{form::filled, pages::runs::with_cases, prelude::*};

/// Each count of cases, with its class.
const CASES: [(&str, &str); 3] = [("filled", "Passed"), ("failing", "Failed"), ("vacuous", "Discarded")];

pub async fn show(visit: Visit, Path(id): Path<PropertyId>) -> Reply {
    let detail = visit.service().ingest().property(&visit.actor, id).await?;
    Ok(visit.page(&detail.property.name.clone(), || view! { <PropertyPage detail /> }))
}

pub async fn change(visit: Visit, Path(id): Path<PropertyId>, form: Typed) -> Handled {
    let change = PropertyChange {
        status: form.parsed("status")?,
        kind: form.parsed("kind")?,
        risk_tags: Some(form.get("risk_tags").split(',').filter_map(filled).collect()),
        tautological: Some(form.is_ticked("tautological")),
    };
    visit.service().ingest().change_property(&visit.actor, id, change).await?;
    Ok(Outcome::go(to::property(id)))
}

fn planted_bugs(it: &PropertyRow) -> String {
    let Some(calibration) = &it.calibration else { return "never tried".into() };
    let by =
        (calibration.subject != it.name).then(|| format!(" by the properties of {} together", calibration.subject));
    let doubt = calibration.doubt.as_ref().map(|doubt| format!(". Do not trust this: {doubt}"));
    format!(
        "{} of {} caught{}{}",
        calibration.caught,
        calibration.planted,
        by.unwrap_or_default(),
        doubt.unwrap_or_default()
    )
}

#[component]
fn PropertyPage(detail: PropertyDetail) -> impl IntoView {
    let PropertyDetail { property: it, history, can_review } = detail;
    let latest = history.iter().map(|past| &past.result).find(|result| result.cases.total().is_some()).cloned();
    let vacuous = "Vacuous: when this test last ran, it gave up, or discarded at least nine in ten inputs. Generate valid inputs instead of filtering for them.";
    let assurance = assurance_label(it.assurance);
    let status = view! { <StatusOf property=it.clone() /> };
    let kind = view! { <KindOf property=it.clone() /> };
    view! {
        <p class="muted"><Link to=to::properties().with("repo", &it.repo) text=format!("Properties of {}", it.repo) /></p>
        <h1>{it.name.clone()}</h1>
        {it.description.clone().map(|text| view! { <p class="muted">{text}</p> })}
        <Notice tone=Tone::Warn text=it.vacuous.then(|| vacuous.to_owned()) />
        <dl class="facts">
            <Fact label="Last result"><Badge label=assurance /></Fact>
            <Fact label="Status">{status}</Fact>
            <Fact label="Kind">{kind}</Fact>
            <TextFact label="Strength" text=it.strength.map_or("unknown".into(), |strength| format!("{strength} of 5")) />
            <TextFact label="Planted bugs" text=planted_bugs(&it) />
        </dl>
        {latest.map(|result| view! { <LatestCases result /> })}
        <section>
            <h2>{format!("History: {}", counted(it.executions + it.skipped, "result"))}</h2>
            <PastResults results=history />
        </section>
        {can_review.then(|| view! { <Verification property=it.clone() /> })}
    }
}

#[component]
fn CasesBar(cases: Cases) -> impl IntoView {
    let Some(all) = cases.total() else { return Either::Left(view! { <FigureText figure=Figure::count(None) /> }) };
    let shares = cases.each().map(|count| percent(count.unwrap_or(0), all));
    let parts: Vec<_> = CASES.iter().map(|it| it.0).zip(shares).collect();
    Either::Right(view! { <Bar parts label=cases_note(cases) /> })
}

#[component]
fn LatestCases(result: PropertyResult) -> impl IntoView {
    let tile = |(label, count): (&'static str, Option<i64>)| {
        let share = count.zip(result.cases.total()).map(|(count, all)| format!("{:.0}%", percent(count, all)));
        view! { <Tile label figure=Figure::large(count) note=share.unwrap_or_default() /> }
    };
    let counts =
        CASES.iter().map(|it| it.1).zip(result.cases.each()).chain([("Distinct inputs", result.distinct_inputs)]);
    let events = Columns::of(&result.events).plain("Event", |it| it.name.clone()).number("Share of test cases", |_| None, |it| view! {
        <span class="with-bar wide">{format!("{:.1}%", it.percent)}<Bar parts=[("filled", it.percent)] label=&it.name /></span>
    });
    view! {
        <section>
            <h2>"Test cases when last counted"</h2>
            <dl class="tiles">{counts.map(tile).collect_view()}</dl>
            <CasesBar cases=result.cases />
            <ul class="legend">{CASES.map(|(class, word)| view! { <li><Badge label=Label::stage(class, word) /></li> })}</ul>
            <Table name="Events" columns=events />
        </section>
    }
}

#[component]
fn PastResults(results: Vec<PastResult>) -> impl IntoView {
    let run = |it: &PastResult| {
        let revision = it.revision.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
        view! { <Link to=to::run(it.run) text=format!("Run {}{revision}", it.run) /> }
    };
    let note = |note: String| view! { <div class="muted">{note}</div> };
    let columns = Columns::of(&results)
        .plain("When", |it| view! { <Moment at=it.at /> })
        .plain("Run", run)
        .plain("Result", |it| (it.result.outcome.label(), it.result.note.clone().map(note)))
        .plain("Test cases", |it| view! { <span class="with-bar"><CasesBar cases=it.result.cases /></span> });
    let columns = with_cases(columns, |it| it.result.cases).count("Distinct inputs", |it| it.result.distinct_inputs);
    view! {
        <Table name="History" columns />
        {results.is_empty().then(|| view! { <p class="muted">"This property has not run yet. "<a href=to::import()>"Import its test output"</a></p> })}
    }
}

#[component]
fn Verification(property: PropertyRow) -> impl IntoView {
    let kinds = options(PropertyKind::ALL.iter().map(|it| (it, it.label())));
    let kinds = if property.kind.is_none() { or_none("Unknown", kinds) } else { kinds };
    let action = to::property(property.id);
    let seen = vec![versions::property(&property)];
    view! {
        <section>
            <h2>"Verify"</h2>
            <p class="muted">"Saving marks the property as human-verified, and later imports keep what you set."</p>
            <Form action seen values=Typed::of(&property)>
                <Choice label="Status" name="status" options=options(Status::ALL.iter().map(|it| (it, it.label()))) />
                <Choice label="Kind" name="kind" options=kinds />
                <Field label="Risk tags, separated by commas" name="risk_tags" value=property.risk_tags.join(", ") />
                <Tick label="Tautological: this test cannot fail" name="tautological" />
                <button class="primary">"Save"</button>
            </Form>
        </section>
    }
}
