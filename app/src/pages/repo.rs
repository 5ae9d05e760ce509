//! One repo.

use casebook_api::{findings::FindingRow, ingest::RunRow, repos::settings::Section};
use casebook_model::{
    findings::{property::Assurance, query::qualified},
    reports::{Filter, Report},
};
use casebook_service::PageRequest;
use chrono::NaiveDate;

use super::{
    dashboard::{
        Dashboard, PerDollar,
        filter::{RangeFilter, filter, filtered, load},
    },
    overview::SampleNotice,
    properties::Assurances,
    runs::RunTable,
};
use crate::prelude::*;

const BEST_SHOWN: usize = 5;
const RUNS_SHOWN: usize = 20;
const PROPERTIES_COUNTED: usize = 500;

fn search_in(repo: &str, terms: &str) -> String {
    format!("{} {terms}", qualified("repo", repo))
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    let report = load(&visit, &Filter { repo: Some(name), ..filter(&visit)? }).await?;
    let name = report.filter.repo.clone().unwrap_or_default();
    let is_sample = service.repos().list(actor).await?.iter().any(|repo| repo.name == name && repo.sample);
    let today = service.now().date_naive();
    let request = PageRequest {
        query: format!("{} is:open", report.filter.query()),
        grouped: true,
        after: None,
        limit: BEST_SHOWN,
    };
    let best = service.findings().list(actor, &request).await?.rows;
    let misplaced = service.findings().count(actor, &search_in(&name, "is:misplaced"), false).await?;
    let properties = service.ingest().property_page(actor, Some(&name), Some(false), None, PROPERTIES_COUNTED).await?;
    let assurances = Vec::from_iter(properties.rows.iter().map(|it| it.assurance));
    let has_more = properties.next.is_some();
    let mut runs = service.ingest().runs(actor, &report.filter, None).await?.runs;
    runs.truncate(RUNS_SHOWN);
    Ok(visit.page(&name, || view! { <RepoPage report is_sample today best misplaced assurances has_more runs /> }))
}

#[component]
fn RepoPage(
    report: Arc<Report>,
    is_sample: bool,
    today: NaiveDate,
    best: Vec<FindingRow>,
    misplaced: i64,
    assurances: Vec<Assurance>,
    /// Properties, beyond those of `assurances`.
    has_more: bool,
    runs: Vec<RunRow>,
) -> impl IntoView {
    let name = &report.filter.repo.clone().unwrap_or_default();
    let figures = &report.totals.figures;
    let narrowed = |page: Href| page.with("repo", name);
    let query = report.filter.query();
    let (findings, review) = match figures.open_groups() {
        0 => (to::search(&query), "See the findings".into()),
        open => (to::search(&query).with("stage", "open"), format!("Review {}", counted(open, "finding"))),
    };
    let misplaced = (misplaced > 0).then(|| {
        view! {
            <div class="notice warn">
                <p>{format!("Filed here, but about the code of another repo: {}.", counted(misplaced, "report"))}</p>
                <Link to=to::search(&search_in(name, "is:misplaced")) text="See which" />
            </div>
        }
    });
    let properties = (!assurances.is_empty()).then(|| {
        view! {
            <section>
                <div class="heading">
                    <h2>{has_more.then_some("The first ")}{counted(assurances.len() as i64, "property")}</h2>
                    <Link to=narrowed(to::properties()) text="All properties" />
                </div>
                <Assurances all=assurances />
            </section>
        }
    });
    view! {
        <div class="heading">
            <h1>{name.clone()}<Badge label=sample_label(is_sample) /></h1>
            <div class="actions">
                <Link look="button" to=to::section(name, Section::Replay) text="Settings" />
                <Link look="button" to=narrowed(to::outbox()) text="Outbox" />
                <Link look="button" to=filtered(to::report(), &report.filter) text="Cost and yield" />
                <Link look="button primary" to=findings text=review />
            </div>
        </div>
        {is_sample.then(SampleNotice)}
        {misplaced}
        <RangeFilter report=report.clone() today />
        <Dashboard report=report.clone() />
        <PerDollar report=report.clone() />
        {(!best.is_empty()).then(|| view! { <section><h2>"Next to review"</h2><FindingLines rows=best /></section> })}
        {properties}
        <section>
            <div class="heading">
                <h2>"The runs that came in last"</h2>
                <Link to=filtered(to::runs(), &report.filter) text=format!("All {}", counted(figures.runs, "run")) />
            </div>
            <RunTable runs with_repo=false />
        </section>
    }
}
