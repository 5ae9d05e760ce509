//! The property inventory, and one property with its history.

use std::collections::BTreeMap;

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    ids::PropertyId,
    property::{Assurance, PastResult, PropertyKind, PropertyResult, PropertyRow, Status},
    source::Source,
    text::{counted, thousands},
};
use casebook_service::PropertyChange;
use leptos::prelude::*;
use serde::Deserialize;

use super::{download::attachment, runs::case_columns};
use crate::{
    failure::Reply,
    form::{Posted, PostedFiles, filled},
    ui::{
        figures::{bar, cases_note, large, percent, tile, unknown},
        links,
        table::Table,
        widgets::{csrf, empty, facts, hidden, link, option, time},
    },
    visit::Visit,
};

pub fn assurance(it: Assurance) -> AnyView {
    view! { <span class=format!("stage {it}")>{it.label()}</span> }.into_any()
}

/// Counts by assurance, and a warning where passes give none.
pub fn assurances(all: impl Iterator<Item = Assurance>) -> AnyView {
    let mut counts: BTreeMap<Assurance, i64> = BTreeMap::new();
    all.for_each(|it| *counts.entry(it).or_default() += 1);
    let hollow: i64 = [Assurance::Vacuous, Assurance::Tautological, Assurance::Blind, Assurance::Uncalibrated]
        .iter()
        .filter_map(|it| counts.get(it))
        .sum();
    let warning = format!(
        "No assurance from {} of these: a pass counts only if the test meets real inputs, can fail, and has caught a planted bug.",
        thousands(hollow)
    );
    view! {
        <ul class="legend">{counts.iter().map(|(it, count)| view! { <li>{assurance(*it)}" "<b>{thousands(*count)}</b></li> }).collect_view()}</ul>
        {(hollow > 0).then(|| view! { <p class="notice warn">{warning}</p> })}
    }
    .into_any()
}

fn kind(it: &PropertyRow) -> AnyView {
    let guessed = it.kind_guessed.then(|| view! { <span class="muted" title="Guessed from its name">"?"</span> });
    it.kind.map_or_else(
        || view! { <span class="unknown">"unknown"</span> }.into_any(),
        |kind| (kind.label(), guessed).into_any(),
    )
}

fn status(it: &PropertyRow) -> AnyView {
    let tags = it
        .human_verified
        .then(|| "human-verified".to_owned())
        .into_iter()
        .chain(it.risk_tags.iter().map(|tag| tag.replace('_', " ")));
    (it.status.label(), tags.map(|tag| view! { <span class="tag">{tag}</span> }).collect_view()).into_any()
}

pub fn inventory(rows: &[PropertyRow], with_repo: bool, url: &str) -> AnyView {
    let name = |it: &PropertyRow| {
        let description = it.description.clone().map(|text| view! { <div class="muted">{text}</div> });
        (link(format!("/properties/{}", it.id), &it.name), description).into_any()
    };
    let mut table = Table::new("Properties", rows).text("Property", |it| it.name.clone(), name);
    if with_repo {
        table = table.text(
            "Repo",
            |it| it.repo.clone(),
            |it| link(links::with_query("/properties", &[("repo", &it.repo)]), &it.repo),
        );
    }
    let table = table
        .text("Last result", |it| (it.assurance as u8).to_string(), |it| assurance(it.assurance))
        .text("Status", |it| it.status.to_string(), status)
        .text("Kind", |it| format!("{:?}{:?}", it.strength, it.kind), kind)
        .count("Ran", |it| Some(it.executions))
        .count("Skipped", |it| Some(it.skipped));
    (assurances(rows.iter().map(|it| it.assurance)), case_columns(table, |it| it.cases).sortable(url)).into_any()
}

#[derive(Deserialize)]
struct Address {
    repo: Option<String>,
}

pub async fn list(visit: Visit) -> Reply {
    let Address { repo } = visit.guest.query()?;
    let rows = visit.service().properties(&visit.actor, repo.as_deref()).await?;
    let title = repo.as_ref().map_or("Properties".into(), |repo| format!("Properties of {repo}"));
    let list = if rows.is_empty() {
        let advice = view! { <p><a href="/import">"Import test output"</a>" from Hypothesis, proptest, fast-check, rapid or propcheck."</p> };
        empty("No properties yet", advice.into_any())
    } else {
        inventory(&rows, repo.is_none(), visit.guest.here())
    };
    let export = repo.as_ref().filter(|_| rows.iter().any(|it| it.name.contains("::prop_"))).map(|repo| {
        view! {
            <section>
                <h2>"Send statuses back to propcheck"</h2>
                <form class="inline" method="post" action="/properties/propcheck" enctype="multipart/form-data">
                    {csrf(&visit.guest)}
                    {hidden("repo", repo)}
                    <label>"Your .propcheck/properties.json" <input type="file" name="file" required /></label>
                    <button>"Download it with our statuses"</button>
                </form>
            </section>
        }
    });
    Ok(visit.page(&title, view! { <h1>{title.clone()}</h1><section>{list}</section>{export} }.into_any()))
}

pub async fn export(visit: Visit, PostedFiles(files): PostedFiles) -> Reply {
    let store = visit
        .service()
        .export_to_propcheck(&visit.actor, &files.text("repo").unwrap_or_default(), &files.only_file().await?)
        .await?;
    Ok(attachment(Source { name: "properties.json".into(), bytes: store.into_bytes() }))
}

pub async fn show(visit: Visit, Path(id): Path<PropertyId>) -> Reply {
    let detail = visit.service().property(&visit.actor, id).await?;
    let it = &detail.property;
    let calibration = it.calibration.as_ref().map_or("never tried".to_owned(), |calibration| {
        let by = if calibration.subject == it.name {
            String::new()
        } else {
            format!(" by the properties of {} together", calibration.subject)
        };
        let doubt = calibration.doubt.as_ref().map(|doubt| format!(". Do not trust this: {doubt}")).unwrap_or_default();
        format!("{} of {} caught{by}{doubt}", calibration.caught, calibration.planted)
    });
    let latest = detail.history.iter().map(|past| &past.result).find(|result| result.cases.total().is_some());
    let body = view! {
        <p class="muted">{link(links::with_query("/properties", &[("repo", &it.repo)]), format!("Properties of {}", it.repo))}</p>
        <h1>{it.name.clone()}</h1>
        {it.description.clone().map(|text| view! { <p class="muted">{text}</p> })}
        {it.vacuous.then(|| view! { <p class="notice warn">"Vacuous: when it last ran, it gave up or discarded nine in ten inputs. Generate valid inputs instead of filtering for them."</p> })}
        {facts(vec![
            ("Last result", Some(assurance(it.assurance))),
            ("Status", Some(status(it))),
            ("Kind", Some(kind(it))),
            ("Strength", Some(it.strength.map_or("unknown".into(), |strength| format!("{strength} of 5")).into_any())),
            ("Planted bugs", Some(calibration.into_any())),
        ])}
        {latest.map(latest_cases)}
        <section><h2>{format!("History: {}", counted(it.executions + it.skipped, "result"))}</h2>{history(&detail.history)}</section>
        {detail.can_review.then(|| form(&visit, it))}
    };
    Ok(visit.page(&it.name, body.into_any()))
}

fn cases_bar(result: &PropertyResult) -> AnyView {
    let Some(all) = result.cases.total() else { return unknown() };
    let parts: Vec<_> = ["filled", "failing", "vacuous"]
        .into_iter()
        .zip(result.cases.each().map(|count| percent(count.unwrap_or(0), all)))
        .collect();
    bar(&parts, cases_note(result.cases))
}

fn latest_cases(result: &PropertyResult) -> AnyView {
    let share = |count: Option<i64>| {
        count.zip(result.cases.total()).map(|(count, all)| format!("{:.0}%", percent(count, all))).unwrap_or_default()
    };
    let events = Table::new("Events", &result.events)
        .plain("Event", |it| it.name.clone().into_any())
        .number("Share of cases", |_| None, |it| view! { <span class="with-bar wide">{format!("{:.1}%", it.percent)}{bar(&[("filled", it.percent)], it.name.clone())}</span> }.into_any());
    let events = (!result.events.is_empty()).then(|| events.view());
    let key = [("filled", "Passed"), ("failing", "Failed"), ("vacuous", "Discarded")]
        .map(|(class, word)| view! { <li><span class=format!("stage {class}")>{word}</span></li> });
    view! {
        <section>
            <h2>"Cases when last counted"</h2>
            <dl class="tiles">
                {tile("Passed", large(result.cases.passed), share(result.cases.passed))}
                {tile("Failed", large(result.cases.failed), share(result.cases.failed))}
                {tile("Discarded", large(result.cases.discarded), share(result.cases.discarded))}
                {tile("Distinct inputs", large(result.distinct_inputs), share(result.distinct_inputs))}
            </dl>
            {cases_bar(result)}
            <ul class="legend">{key}</ul>
            {events}
        </section>
    }
    .into_any()
}

fn history(results: &[PastResult]) -> AnyView {
    if results.is_empty() {
        return view! { <p class="muted">"It has not run yet. "<a href="/import">"Import its test output"</a></p> }
            .into_any();
    }
    let outcome = |it: &PastResult| {
        (it.result.outcome.label(), it.result.note.clone().map(|note| view! { <div class="muted">{note}</div> }))
            .into_any()
    };
    let table = Table::new("History", results)
        .plain("When", |it| time(it.at))
        .plain("Run", |it| {
            link(
                format!("/runs/{}", it.run),
                it.revision.as_ref().map_or(format!("Run {}", it.run), |at| format!("Run {} at {at}", it.run)),
            )
        })
        .plain("Result", outcome)
        .plain("Cases", |it| view! { <span class="with-bar">{cases_bar(&it.result)}</span> }.into_any());
    case_columns(table, |it| it.result.cases).count("Distinct", |it| it.result.distinct_inputs).view()
}

fn form(visit: &Visit, it: &PropertyRow) -> AnyView {
    let kind = it.kind.map_or("", PropertyKind::word);
    view! {
        <section>
            <h2>"Verify"</h2>
            <p class="muted">"Saving marks the property as human-verified, and later imports keep what you set."</p>
            <form class="inline" method="post" action=format!("/properties/{}", it.id)>
                {csrf(&visit.guest)}
                <label>"Status" <select name="status">{Status::ALL.iter().map(|status| option(status, status.label(), it.status.word())).collect_view()}</select></label>
                <label>
                    "Kind"
                    <select name="kind">
                        {it.kind.is_none().then(|| option("", "Unknown", ""))}
                        {PropertyKind::ALL.iter().map(|it| option(it, it.label(), kind)).collect_view()}
                    </select>
                </label>
                <label>"Risk tags, with commas" <input name="risk_tags" value=it.risk_tags.join(", ") /></label>
                <label class="tick"><input type="checkbox" name="tautological" value="true" checked=it.tautological />"Tautological: it cannot fail"</label>
                <button class="primary">"Save"</button>
            </form>
        </section>
    }
    .into_any()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PropertyForm {
    status: Option<Status>,
    kind: String,
    risk_tags: String,
    tautological: bool,
}

pub async fn change(visit: Visit, Path(id): Path<PropertyId>, Posted(form): Posted<PropertyForm>) -> Reply {
    let risk_tags = Some(form.risk_tags.split(',').filter_map(filled).collect());
    let change = PropertyChange {
        status: form.status,
        kind: form.kind.parse().ok(),
        risk_tags,
        tautological: Some(form.tautological),
    };
    visit.service().change_property(&visit.actor, id, change).await?;
    Ok(Redirect::to(&format!("/properties/{id}")).into_response())
}
