//! All repos at a glance.

use casebook_model::figures::{Overview, RepoFigures};
use casebook_service::Sources;

use super::{import::WaysIn, replays::SourcesNotice, report::budgets::BudgetWarnings};
use crate::prelude::*;

const PROVED: &str = "is:open is:proved";

pub async fn show(visit: Visit) -> Reply {
    let (service, actor) = (visit.service(), &visit.actor);
    if !actor.can_somewhere(Ability::Read) {
        return Ok(visit.page("Overview", NoRole));
    }
    let overview = service.overview(actor, None).await?;
    if overview.repos.is_empty() {
        return Ok(visit.page("Overview", Welcome));
    }
    let (sources, trouble) = (service.sources(actor, None).await?, service.worker_trouble().await?);
    let proved = service.count_findings(actor, PROVED, true).await?;
    Ok(visit.page("Overview", || view! { <OverviewPage overview sources trouble proved /> }))
}

#[component]
fn NoRole() -> impl IntoView {
    view! {
        <h1>"Overview"</h1>
        <EmptyState title="Nothing to see yet">"You have no role in any repo. Ask an admin for one."</EmptyState>
    }
}

#[component]
fn Welcome() -> impl IntoView {
    view! {
        <h1>"Welcome to Casebook"</h1>
        <p class="muted">"Nothing has been imported yet. Start with the sample, or bring a campaign of your own."</p>
        <WaysIn has_sample=false />
    }
}

/// `trouble` says why no worker is at work.
#[component]
fn OverviewPage(overview: Overview, sources: Sources, trouble: Option<String>, proved: i64) -> impl IntoView {
    let Overview { totals, repos, budgets, .. } = overview;
    let (open, look) = (totals.open_groups(), if proved > 0 { "button" } else { "button primary" });
    view! {
        <div class="heading">
            <h1>"Overview"</h1>
            <div class="actions">
                {(proved > 0).then(|| view! { <Link to=to::search(PROVED) look="button primary" text=format!("Review {} proved", thousands(proved)) /> })}
                {(open > 0).then(|| view! { <Link to=to::queue() look text=format!("Review {}", counted(open, "group")) /> })}
            </div>
        </div>
        {repos.iter().any(|repo| repo.sample).then(SampleNotice)}
        <BudgetWarnings budgets />
        <Notice tone=Tone::Warn text=trouble.filter(|_| open > 0) />
        <SourcesNotice sources />
        <Totals figures=totals.clone() />
        <ReviewProgress figures=totals />
        <section><h2>{counted(repos.len() as i64, "repo")}</h2><RepoTable repos /></section>
    }
}

#[component]
pub fn SampleNotice() -> impl IntoView {
    let remove = || view! { <PostButton action=to::remove_sample() label="Remove the sample" look="" /> };
    view! {
        <div class="notice">
            <p>"Repos marked Sample hold real test output from small example libraries. No agent ran, so they record no cost. They count in the figures until they are removed."</p>
            {viewer().can_everywhere(Ability::Manage).then(remove)}
        </div>
    }
}

#[component]
fn RepoTable(repos: Vec<RepoFigures>) -> impl IntoView {
    let answered = |it: &RepoFigures| it.figures.groups - it.figures.open_groups();
    let columns = Columns::of(&repos)
        .text("Repo", |it| it.name.clone(), |it| view! { <RepoLink name=&it.name is_sample=it.sample /> })
        .figure("Cost", |it| total_cost(&it.figures))
        .count("Runs", |it| Some(it.figures.runs))
        .count("Findings", |it| Some(it.figures.findings))
        .count("Groups", |it| Some(it.figures.groups))
        .count("Tokens", |it| it.figures.tokens)
        .figure("Agent hours", |it| Figure::hours(it.figures.agent_hours))
        .count("Cases", |it| it.figures.cases.total())
        .number(
            "Answered",
            |it| (it.figures.groups > 0).then(|| percent(answered(it), it.figures.groups)),
            |it| view! { <span class="with-bar">{thousands(answered(it))}<ProgressBar figures=it.figures.clone() /></span> },
        );
    view! { <Table name="Repos" columns sortable=true /> }
}
