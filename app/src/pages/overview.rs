//! All repos at a glance.

use casebook_model::{
    access::Ability,
    figures::{Overview, RepoFigures},
    text::{counted, thousands},
};
use leptos::prelude::*;

use super::{import, replays, report::controls::budget_warnings};
use crate::{
    failure::Reply,
    ui::{
        figures::{hours, percent, progress, progress_bar, tiles, total_cost},
        links,
        table::Table,
        widgets::{empty, link, post_button, sample_tag},
    },
    visit::Visit,
};

const PROVED: &str = "is:open is:proved";

pub async fn show(visit: Visit) -> Reply {
    if !visit.actor.can_somewhere(Ability::Read) {
        let advice = view! { <p>"You have no role in any repo. Ask an admin for one."</p> };
        return Ok(visit.page(
            "Overview",
            view! { <h1>"Overview"</h1>{empty("Nothing to see yet", advice.into_any())} }.into_any(),
        ));
    }
    let report = visit.service().overview(&visit.actor, None).await?;
    if report.repos.is_empty() {
        let body = view! {
            <h1>"Welcome to Casebook"</h1>
            <p class="muted">"Nothing has been imported yet. Start with the sample, or bring a campaign of your own."</p>
            {import::ways_in(&visit, false)}
        };
        return Ok(visit.page("Overview", body.into_any()));
    }
    let totals = &report.totals;
    let open = totals.open_groups();
    let (sources, trouble) =
        (visit.service().sources(&visit.actor, None).await?, visit.service().worker_trouble().await?);
    let proved = visit.service().count_findings(&visit.actor, PROVED, true).await?;
    let has_proofs = proved > 0;
    let review = view! {
        {has_proofs.then(|| view! { <a class="button primary" href=links::search(PROVED)>{format!("Review {} proved", thousands(proved))}</a> })}
        {(open > 0).then(|| view! { <a class=if has_proofs { "button" } else { "button primary" } href="/queue">{format!("Review {}", counted(open, "group"))}</a> })}
    };
    let body = view! {
        <div class="heading">
            <h1>"Overview"</h1>
            <div class="actions">{review}</div>
        </div>
        {report.repos.iter().any(|repo| repo.sample).then(|| sample_notice(&visit))}
        {budget_warnings(&report.budgets)}
        {replays::worker_notice(trouble.as_deref().filter(|_| open > 0))}
        {replays::sources_notice(&sources)}
        {tiles(totals)}
        {progress(totals, "")}
        <section>
            <h2>{counted(report.repos.len() as i64, "repo")}</h2>
            {repos(&report, visit.guest.here())}
        </section>
    };
    Ok(visit.page("Overview", body.into_any()))
}

pub fn sample_notice(visit: &Visit) -> AnyView {
    let can_remove = visit.actor.can_everywhere(Ability::Manage);
    view! {
        <div class="notice">
            <p>"Repos marked Sample hold real test output from small example libraries. No agent ran, so they record no cost. They count in the figures until they are removed."</p>
            {can_remove.then(|| post_button(&visit.guest, "/sample/remove".into(), "Remove the sample", ""))}
        </div>
    }
    .into_any()
}

fn repos(report: &Overview, url: &str) -> AnyView {
    let answered = |repo: &RepoFigures| repo.figures.groups - repo.figures.open_groups();
    Table::new("Repos", &report.repos)
        .text(
            "Repo",
            |it| it.name.clone(),
            |it| (link(links::repo(&it.name), &it.name), sample_tag(it.sample)).into_any(),
        )
        .number("Cost", |it| it.figures.cost_usd.map(|cost| cost.dollars()), |it| total_cost(&it.figures))
        .count("Runs", |it| Some(it.figures.runs))
        .count("Findings", |it| Some(it.figures.findings))
        .count("Groups", |it| Some(it.figures.groups))
        .count("Tokens", |it| it.figures.tokens)
        .number("Agent hours", |it| it.figures.agent_hours, |it| hours(it.figures.agent_hours))
        .count("Cases", |it| it.figures.cases.total())
        .number(
            "Answered",
            |it| (it.figures.groups > 0).then(|| percent(answered(it), it.figures.groups)),
            |it| {
                view! { <span class="with-bar">{thousands(answered(it))}{progress_bar(&it.figures)}</span> }.into_any()
            },
        )
        .sortable(url)
}
