//! The home page: a few headline figures, and the inbox. It keeps itself current.

use casebook_api::{
    inbox::{Inbox, TaskKind},
    reports::Overview,
};
use casebook_model::campaigns::budget::BudgetState;

use super::{
    import::WaysIn,
    inbox::{Headlines, Waiting, capped},
    report::budgets::BudgetWarnings,
};
use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    if !actor.can_somewhere(Ability::Read) {
        return Ok(visit.page("Inbox", NoRole));
    }
    let repos = service.repos().list(actor).await?;
    if repos.is_empty() && !visit.guest.wants_live_part {
        return Ok(visit.page("Inbox", Welcome));
    }
    let has_sample = repos.iter().any(|repo| repo.sample);
    let overview = service.reports().overview(actor, None).await?;
    let inbox = service.inbox().read(actor).await?;
    let home = move || view! { <HomePage inbox overview has_sample /> };
    if visit.guest.wants_live_part {
        return Ok(visit.fragment(home));
    }
    Ok(visit.page("Inbox", || view! { <LivePart>{home()}</LivePart> }))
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

/// It leads to the findings that are furthest along: those that are ready, or else proved, or else any.
#[component]
fn ReviewButton(inbox: Inbox, open: i64) -> impl IntoView {
    let furthest = [(TaskKind::Ready, "ready"), (TaskKind::Proved, "proved")].into_iter().find_map(|(kind, word)| {
        let count = inbox.sections.iter().find(|section| section.kind == kind)?.count;
        let noun = if count == 1 { "finding" } else { "findings" };
        Some((to::search(kind.query()?), format!("Review {} {word} {noun}", capped(count))))
    });
    let any = (open > 0).then(|| (to::queue(), "Open the queue".to_owned()));
    furthest.or(any).map(|(to, text)| view! { <Link to text look="button primary" /> })
}

#[component]
fn HomePage(inbox: Inbox, overview: Overview, has_sample: bool) -> impl IntoView {
    let Overview { totals, mut budgets } = overview;
    // An admin has those that are spent in the inbox.
    budgets.retain(|it| it.state != BudgetState::Spent || !viewer().can_somewhere(Ability::Manage));
    let open = totals.open_groups();
    let replaying = inbox.is_replaying.then_some("Findings are being replayed. They appear here as they become ready.");
    view! {
        <div class="heading">
            <h1>"Inbox"</h1>
            <div class="actions"><span class="muted">{replaying}</span><ReviewButton inbox=inbox.clone() open /></div>
        </div>
        <BudgetWarnings budgets />
        <Headlines funnel=inbox.funnel totals />
        <Waiting sections=inbox.sections open />
        {has_sample.then(SampleNotice)}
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
