//! One repo.

use casebook_api::{findings::FindingRow, ingest::RunRow, reports::RepoFigures, repos::settings::Section};
use casebook_model::{
    findings::{property::Assurance, query::qualified},
    reports::Filter,
};
use casebook_service::{Error, PageRequest};

use super::{overview::SampleNotice, properties::Assurances, runs::RunTable};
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
    let repo =
        service.reports().overview(actor, Some(&name)).await?.repos.pop().ok_or(Error::NotFound("the repo".into()))?;
    let name = repo.name.clone();
    let request = PageRequest { query: search_in(&name, "is:open"), grouped: true, after: None, limit: BEST_SHOWN };
    let best = service.findings().list(actor, &request).await?.rows;
    let misplaced = service.findings().count(actor, &search_in(&name, "is:misplaced"), false).await?;
    let properties = service.ingest().property_page(actor, Some(&name), Some(false), None, PROPERTIES_COUNTED).await?;
    let assurances = Vec::from_iter(properties.rows.iter().map(|it| it.assurance));
    let has_more = properties.next.is_some();
    let mut runs =
        service.ingest().runs(actor, &Filter { repo: Some(name.clone()), ..Filter::default() }, None).await?.runs;
    runs.truncate(RUNS_SHOWN);
    Ok(visit.page(&name, || view! { <RepoPage repo best misplaced assurances has_more runs /> }))
}

#[component]
fn RepoPage(
    repo: RepoFigures,
    best: Vec<FindingRow>,
    misplaced: i64,
    assurances: Vec<Assurance>,
    /// Properties, beyond those of `assurances`.
    has_more: bool,
    runs: Vec<RunRow>,
) -> impl IntoView {
    let name = &repo.name;
    let figures = &repo.figures;
    let open = repo.figures.open_groups();
    let narrowed = |page: Href| page.with("repo", name);
    let (stage, review) = match open {
        0 => ("any", "See the findings".into()),
        _ => ("open", format!("Review {}", counted(open, "group"))),
    };
    let misplaced = (misplaced > 0).then(|| {
        view! {
            <div class="notice warn">
                <p>{format!("The target of {} seems to belong to another repo.", counted(misplaced, "report"))}</p>
                <Link to=to::search(&search_in(name, "is:misplaced")) text="See which" />
            </div>
        }
    });
    let properties = (!assurances.is_empty()).then(|| {
        view! {
            <section>
                <div class="heading">
                    <h2>{has_more.then_some("The first ")}{counted(assurances.len() as i64, "property")}</h2>
                    <Link to=narrowed(to::properties()) text="The inventory" />
                </div>
                <Assurances all=assurances />
            </section>
        }
    });
    view! {
        <div class="heading">
            <h1>{name.clone()}<Badge label=sample_label(repo.sample) /></h1>
            <div class="actions">
                <Link look="button" to=to::section(name, Section::Replay) text="Settings" />
                <Link look="button" to=narrowed(to::outbox()) text="Outbox" />
                <Link look="button" to=narrowed(to::report()) text="Cost and yield" />
                <Link look="button primary" to=narrowed(to::queue()).with("stage", stage) text=review />
            </div>
        </div>
        {repo.sample.then(SampleNotice)}
        {misplaced}
        <Totals figures=figures.clone() />
        {(figures.groups > 0).then(|| view! { <ReviewProgress figures=figures.clone() repo=name.clone() /> })}
        {(!best.is_empty()).then(|| view! { <section><h2>"Next to review"</h2><FindingLines rows=best /></section> })}
        {properties}
        <section>
            <div class="heading">
                <h2>"Latest runs"</h2>
                <Link to=narrowed(to::runs()) text=format!("All {}", counted(figures.runs, "run")) />
            </div>
            <RunTable runs with_repo=false />
        </section>
    }
}
