//! The home page: the inbox, and all repos at a glance.

use casebook_api::{
    inbox::Inbox,
    reports::{Overview, RepoFigures},
};
use casebook_model::campaigns::budget::BudgetState;

use super::{
    import::WaysIn,
    inbox::{Milestones, Waiting},
    report::budgets::BudgetWarnings,
};
use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    if !actor.can_somewhere(Ability::Read) {
        return Ok(visit.page("Inbox", NoRole));
    }
    let overview = service.reports().overview(actor, None).await?;
    if overview.repos.is_empty() {
        return Ok(visit.page("Inbox", Welcome));
    }
    let inbox = service.inbox().read(actor).await?;
    Ok(visit.page("Inbox", || view! { <HomePage inbox overview /> }))
}

#[component]
fn NoRole() -> impl IntoView {
    view! {
        <h1>"Inbox"</h1>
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

#[component]
fn HomePage(inbox: Inbox, overview: Overview) -> impl IntoView {
    let Overview { totals, repos, mut budgets } = overview;
    // An admin has those that are spent in the inbox.
    budgets.retain(|it| it.state != BudgetState::Spent || !viewer().can_somewhere(Ability::Manage));
    let open = totals.open_groups();
    view! {
        <div class="heading">
            <h1>"Inbox"</h1>
            {(open > 0).then(|| view! { <Link to=to::queue() look="button primary" text=format!("Review {}", counted(open, "group")) /> })}
        </div>
        {repos.iter().any(|repo| repo.sample).then(SampleNotice)}
        <BudgetWarnings budgets />
        <Waiting sections=inbox.sections open />
        <Milestones funnel=inbox.funnel />
        <ReviewProgress figures=totals.clone() />
        <section><h2>{counted(repos.len() as i64, "repo")}</h2><Totals figures=totals /><RepoTable repos /></section>
    }
}

#[component]
pub fn SampleNotice() -> impl IntoView {
    let remove = || view! { <Link look="button" to=to::remove_sample() text="Remove the sample" /> };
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
