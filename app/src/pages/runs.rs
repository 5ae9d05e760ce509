//! The list of runs, and one run.

use axum::extract::Path;
use casebook_model::{
    figures::Cases,
    ids::RunId,
    spend::Basis,
    stored::RunRow,
    text::{clipped, counted, thousands},
};
use casebook_service::{RunDetail, WeighedResult};
use leptos::prelude::*;
use serde::Deserialize;

use super::properties::{assurance, assurances};
use crate::{
    failure::Reply,
    ui::{
        figures::{cases_note, cost, count, duration, known, large, tile, unknown},
        links,
        markdown::markdown,
        table::Table,
        widgets::{empty, facts, finding_lines, link, sample_tag, time},
    },
    visit::Visit,
};

#[derive(Deserialize)]
struct Address {
    before: Option<RunId>,
}

pub async fn list(visit: Visit) -> Reply {
    let (Address { before }, filter) = (visit.guest.query()?, visit.guest.query::<super::report::Address>()?.filter()?);
    let page = visit.service().runs(&visit.actor, &filter, before).await?;
    let title = if filter.parts().is_empty() { "Runs".into() } else { format!("Runs: {}", filter.describe()) };
    let older =
        page.next.map(|id| link(links::changed(visit.guest.here(), &[("before", &id.to_string())]), "Older runs"));
    let body = view! { <h1>{title.clone()}</h1>{table(&page.runs, filter.repo.is_none())}<p>{older}</p> };
    Ok(visit.page(&title, body.into_any()))
}

fn name(run: &RunRow) -> String {
    run.target.clone().unwrap_or_else(|| format!("Run {}", run.id))
}

fn run_cost(RunRow { figures, .. }: &RunRow) -> AnyView {
    cost(figures.cost_usd, figures.estimated_cost_usd, figures.unpriced)
}

pub fn table(runs: &[RunRow], with_repo: bool) -> AnyView {
    if runs.is_empty() {
        return empty(
            "No runs yet",
            view! { <p><a href="/import">"Import a campaign"</a>", or let a worker upload one."</p> }.into_any(),
        );
    }
    let mut table = Table::new("Runs", runs).plain("Target", |it| link(format!("/runs/{}", it.id), name(it)));
    if with_repo {
        table = table.plain("Repo", |it| (link(links::repo(&it.repo), &it.repo), sample_tag(it.sample)).into_any());
    }
    table
        .plain("Finished", |it| it.finished_at.map_or_else(unknown, time))
        .count("Findings", |it| Some(it.figures.findings))
        .number("Cost", |_| None, run_cost)
        .count("Tokens", |it| it.figures.tokens)
        .number("Agent time", |_| None, |it| duration(it.figures.duration_ms))
        .count("Cases", |it| it.figures.cases.total())
        .view()
}

pub fn case_columns<'a, T>(table: Table<'a, T>, cases: impl Fn(&T) -> Cases + Copy + 'a) -> Table<'a, T> {
    table
        .count("Passed", move |it| cases(it).passed)
        .count("Failed", move |it| cases(it).failed)
        .count("Discarded", move |it| cases(it).discarded)
}

pub async fn show(visit: Visit, Path(id): Path<RunId>) -> Reply {
    let detail = visit.service().run(&visit.actor, id).await?;
    let run = &detail.run;
    let text = |value: &Option<String>| value.clone().map(IntoAny::into_any);
    let about = facts(vec![
        ("Agent", text(&run.agent)),
        ("Model", text(&run.model)),
        ("Revision", text(&run.revision)),
        ("Campaign", Some(text(&run.campaign).unwrap_or_else(|| "none".into_any()))),
        ("Started", run.started_at.map(time)),
        ("Finished", run.finished_at.map(time)),
        ("Id", Some(run.key.clone().into_any())),
    ]);
    let body = view! {
        <p class="muted">{link(links::repo(&run.repo), &run.repo)}{format!(" · run {id}")}</p>
        <h1>{name(run)}{sample_tag(run.sample)}</h1>
        <dl class="tiles">
            {tile("Cost", run_cost(run), "")}
            {tile("Findings", count(Some(run.figures.findings)), "")}
            {tile("Tokens", large(run.figures.tokens), "")}
            {tile("Agent time", duration(run.figures.duration_ms), run.turns.map(|turns| counted(turns, "turn")).unwrap_or_default())}
            {tile("Cases", large(run.figures.cases.total()), cases_note(run.figures.cases))}
        </dl>
        {about}
        {sections(&detail, visit.guest.here())}
    };
    Ok(visit.page(&name(run), body.into_any()))
}

fn sections(detail: &RunDetail, url: &str) -> Vec<AnyView> {
    let section = |title: &'static str, body: AnyView| view! { <section><h2>{title}</h2>{body}</section> }.into_any();
    let id = detail.run.id;
    let findings = match detail.run.figures.findings {
        0 => view! { <p class="muted">"This run found nothing."</p> }.into_any(),
        all if all > detail.findings.len() as i64 => {
            let more = link(links::search(&format!("run:{id}")), "Search them in the queue");
            view! { {finding_lines(&detail.findings)}<p class="muted">"Not all are shown. "{more}</p> }.into_any()
        }
        _ => finding_lines(&detail.findings),
    };
    let mut sections = vec![section("Findings", findings)];
    if !detail.properties.is_empty() {
        let result = |it: &WeighedResult| {
            (
                assurance(it.assurance),
                it.result.note.as_deref().map(|note| view! { <div class="muted">{clipped(note, 120)}</div> }),
            )
                .into_any()
        };
        let table = Table::new("Properties", &detail.properties)
            .text(
                "Property",
                |it| it.result.name.clone(),
                |it| link(format!("/properties/{}", it.property), &it.result.name),
            )
            .text("Result", |it| (it.assurance as u8).to_string(), result);
        let table = case_columns(table, |it| it.result.cases).sortable(url);
        sections.push(section(
            "Properties",
            (assurances(detail.properties.iter().map(|it| it.assurance)), table).into_any(),
        ));
    }
    if !detail.spend.is_empty() {
        let table = Table::new("Spend", &detail.spend)
            .plain("Model", |it| known(it.used.model.as_ref().or(detail.run.model.as_ref())))
            .count("Input", |it| it.used.input_tokens)
            .count("Cache write", |it| it.used.cache_write_tokens)
            .count("Cache read", |it| it.used.cache_read_tokens)
            .count("Output", |it| it.used.output_tokens)
            .count("All tokens", |it| it.used.tokens())
            .number(
                "Cost",
                |_| None,
                |it| {
                    cost(
                        it.cost.usd,
                        it.cost.usd.filter(|_| it.cost.basis == Basis::Estimated),
                        it.cost.basis == Basis::Unpriced,
                    )
                },
            );
        sections.push(section("Spend", table.view()));
    }
    sections.extend(detail.summary.as_deref().map(|summary| section("Summary", markdown(summary))));
    if !detail.sources.is_empty() {
        let table = Table::new("Files", &detail.sources)
            .plain("Name", |it| link(format!("/runs/{id}/files/{}", it.sha256), &it.name))
            .number("Bytes", |_| None, |it| thousands(it.bytes).into_any());
        sections.push(section("Files", table.view()));
    }
    sections
}
