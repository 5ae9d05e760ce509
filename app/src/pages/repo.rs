//! One repo.

use axum::extract::Path;
use casebook_model::{query::qualified, report::Filter, settings::Section, text::counted};
use casebook_service::{Error, PageRequest};
use leptos::prelude::*;

use super::{overview::sample_notice, properties::assurances, runs};
use crate::{
    failure::Reply,
    ui::{
        figures::{progress, tiles},
        links,
        widgets::{finding_lines, link, sample_tag},
    },
    visit::Visit,
};

const BEST_SHOWN: usize = 5;
const RUNS_SHOWN: usize = 20;

pub async fn show(visit: Visit, Path(name): Path<String>) -> Reply {
    let (service, actor) = (visit.service(), &visit.actor);
    let repo = service.overview(actor, Some(&name)).await?.repos.pop().ok_or(Error::NotFound("the repo".into()))?;
    let in_repo = qualified("repo", &name);
    let request = PageRequest { query: format!("{in_repo} is:open"), grouped: true, after: None, limit: BEST_SHOWN };
    let best = service.findings(actor, &request).await?.rows;
    let misplaced_query = format!("{in_repo} is:misplaced");
    let misplaced = service.count_findings(actor, &misplaced_query, false).await?;
    let properties = service.properties(actor, Some(&name)).await?;
    let mut latest = service.runs(actor, &Filter { repo: Some(name.clone()), ..Filter::default() }, None).await?.runs;
    latest.truncate(RUNS_SHOWN);

    let open = repo.figures.open_groups();
    let queue = links::with_query("/queue", &[("repo", &name), ("stage", if open > 0 { "open" } else { "any" })]);
    let properties = (!properties.is_empty()).then(|| {
        let all = link(links::with_query("/properties", &[("repo", &name)]), "The inventory");
        view! {
            <section>
                <div class="heading"><h2>{counted(properties.len() as i64, "property")}</h2>{all}</div>
                {assurances(properties.iter().map(|it| it.assurance))}
            </section>
        }
    });
    let body = view! {
        <div class="heading">
            <h1>{name.clone()}{sample_tag(repo.sample)}</h1>
            <div class="actions">
            <a class="button" href=links::settings(&name, Section::Replay)>"Settings"</a>
            <a class="button" href=links::with_query("/outbox", &[("repo", &name)])>"Outbox"</a>
            <a class="button" href=links::with_query("/report", &[("repo", &name)])>"Cost and yield"</a>
            <a class="button primary" href=queue>{if open > 0 { format!("Review {}", counted(open, "group")) } else { "See the findings".into() }}</a>
            </div>
        </div>
        {repo.sample.then(|| sample_notice(&visit))}
        {(misplaced > 0).then(|| view! {
            <div class="notice warn">
                <p>{format!("The target of {} seems to belong to another repo.", counted(misplaced, "report"))}</p>
                {link(links::search(&misplaced_query), "See which")}
            </div>
        })}
        {tiles(&repo.figures)}
        {(repo.figures.groups > 0).then(|| progress(&repo.figures, &name))}
        {(!best.is_empty()).then(|| view! { <section><h2>"Next to review"</h2>{finding_lines(&best)}</section> })}
        {properties}
        <section>
            <div class="heading">
                <h2>"Latest runs"</h2>
                {link(links::with_query("/runs", &[("repo", &name)]), format!("All {}", counted(repo.figures.runs, "run")))}
            </div>
            {runs::table(&latest, false)}
        </section>
    };
    Ok(visit.page(&name, body.into_any()))
}
