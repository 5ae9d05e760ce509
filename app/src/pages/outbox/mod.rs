//! The outbox, and the pages beside it.

pub mod hooks;
pub mod leads;
pub mod offers;

use std::collections::HashSet;

use casebook_api::upstream::{Acceptance, OutboxState, Outgoing};
use casebook_model::{
    findings::query::qualified,
    upstream::{
        follow_up::{FollowUp, ForgeCiState},
        gate::HoldKind,
    },
};

use crate::prelude::*;

const PAGE: usize = 50;

/// The repo to which the address narrows the page.
fn narrowed(guest: &Guest) -> Option<&str> {
    guest.here.get("repo")
}

pub async fn show(visit: Visit) -> Reply {
    let repo = narrowed(&visit.guest);
    let after = visit.guest.here.get("after");
    let page = visit.service().upstream().outbox_page(&visit.actor, repo, after, PAGE).await?;
    let is_whole = after.is_none() && page.next.is_none();
    let next = page.next.map(|it| visit.guest.here.clone().with("after", it));
    let query = repo.map_or("is:filed".into(), |repo| format!("{} is:filed", qualified("repo", repo)));
    let filed = visit.service().findings().count(&visit.actor, &query, true).await?;
    Ok(visit
        .page("Outbox", || view! { <OutboxPage lines=page.lines is_whole next filed all_filed=to::search(&query) /> }))
}

#[component]
fn Heading(title: &'static str) -> impl IntoView {
    let viewer = viewer();
    let repo = narrowed(&viewer.guest);
    let hooks = viewer.can_everywhere(Ability::Manage).then(|| ("Webhooks", to::webhooks()));
    let tabs =
        [("Outbox", to::outbox()), ("Ask maintainers", to::offers()), ("Leads", to::leads())].into_iter().chain(hooks);
    view! {
        <h1>{title}{repo.map(|name| view! { ": "<RepoLink name /> })}</h1>
        <Tabs name="Upstream" tabs=tabs.map(|(label, href)| (label, href.with_some("repo", repo))).collect() current=title />
    }
}

pub fn state_label(it: &Outgoing) -> Label {
    let tone = match it.state {
        OutboxState::Held => "discuss",
        OutboxState::Sending | OutboxState::Open => "confirmed",
        OutboxState::Merged => "merged",
        OutboxState::Closed => "closed",
    };
    Label::stage(tone, it.state.label())
}

pub fn kind_name(it: &Outgoing) -> &'static str {
    if it.is_question { "question" } else { it.kind.label() }
}

/// What stands between an open pull request and its merge, in a few words each.
fn review_labels(it: &Outgoing) -> Vec<Label> {
    let readiness = it.review.readiness.clone().unwrap_or_default();
    let asked = (!it.review.changes_requested_by.is_empty()).then(|| Label::mark(Tone::Warn, "Changes requested"));
    let checks = readiness.checks.iter().flatten().map(|it| it.state).min().map(|state| match state {
        ForgeCiState::Failed => Label::mark(Tone::Bad, "Checks fail"),
        ForgeCiState::NeedsAction => Label::mark(Tone::Bad, "A check needs action"),
        ForgeCiState::AwaitsApproval => Label::mark(Tone::Warn, "Checks wait for a maintainer's approval"),
        ForgeCiState::Pending => Label::mark(Tone::Warn, "Checks pending"),
        ForgeCiState::Passed => Label::mark(Tone::Good, "Checks pass"),
    });
    let merge = readiness
        .mergeable
        .map(|can| if can { Label::mark(Tone::Good, "Mergeable") } else { Label::mark(Tone::Bad, "Has conflicts") });
    if it.state != OutboxState::Open {
        return Vec::new();
    }
    [asked, checks, merge].into_iter().flatten().collect()
}

/// Where it is, or else why it waits.
#[component]
pub fn Whereabouts(it: Outgoing) -> impl IntoView {
    let filed = it.filed_at.map(|at| view! { <Moment at /> });
    let labels = review_labels(&it);
    let trouble = if it.holds.is_empty() { it.trouble } else { None };
    let trouble = trouble.into_iter().chain(it.follow_ups.iter().map(FollowUp::describe));
    view! {
        {it.holds.iter().map(|hold| view! { <p><Spans text=&hold.why /></p> }).collect_view()}
        {it.url.map(|url| view! { <p><OutsideLink url />" "<span class="muted">{filed}</span></p> })}
        {(!labels.is_empty()).then(|| view! { <p class="actions"><Badges labels /></p> })}
        {it.reason.map(|reason| view! { <p>{sentence(reason.label())}</p> })}
        {trouble.map(|why| view! { <p class="caution"><Spans text=sentence(&why) /></p> }).collect_view()}
    }
}

#[component]
fn Said(it: Outgoing) -> impl IntoView {
    let accepted = it.acceptance.map(|Acceptance { by, how, note, .. }| {
        view! {
            <p class="muted">{format!("Accepted by {by}")}<Badge label=assurance_label(how) /></p>
            <Notice text=note.map(|note| format!("They wrote: “{}”", clipped(&note, 300))) />
        }
    });
    view! { {it.answer.map(|answer| view! { <p class="muted">{format!("“{answer}”")}</p> })}{accepted} }
}

/// `filed` also counts what is upstream by an import's word alone.
#[component]
fn OutboxPage(lines: Vec<Outgoing>, is_whole: bool, next: Option<Href>, filed: i64, all_filed: Href) -> impl IntoView {
    let tally = OutboxState::ALL.iter().filter_map(|state| {
        let count = lines.iter().filter(|it| it.state == *state).count();
        (count > 0).then(|| format!("{count} {state}"))
    });
    let extent = if is_whole { "" } else { "On this page: " };
    let tally = format!(
        "{extent}{}. Open a finding to preview its pull request or issue.",
        tally.collect::<Vec<_>>().join(", ")
    );
    let columns = Columns::of(&lines)
        .plain("State", |it| view! { <Badge label=state_label(it) /> })
        .plain("Finding", |it| view! { <a href=to::upstream(it.finding)><Spans text=&it.title /></a> })
        .plain("Repo", |it| view! { <Link to=to::outbox().with("repo", &it.repo) text=&it.repo /> })
        .plain("Sent as", |it| view! { <span class="unbroken">{kind_name(it)}</span> })
        .plain("Where it is, or why it waits", |it| {
            let is_unaccepted = it.holds.iter().any(|hold| hold.kind == HoldKind::NotAccepted);
            let again = is_unaccepted.then(|| view! { <p><Link to=to::upstream(it.finding) text="Ask again" /></p> });
            view! { <Whereabouts it=it.clone() /><Said it=it.clone() />{again} }
        });
    let list = match lines.is_empty() {
        true => Either::Left(view! {
            <EmptyState title=if is_whole { "The outbox is empty" } else { "There are no more entries" }>
                "A finding arrives here once a maintainer has accepted it. Confirm one, write its summary, and "
                <a href=to::offers()>"ask the maintainer"</a>"."
            </EmptyState>
        }),
        false => Either::Right(view! { <p class="muted">{tally}</p><Table name="Outbox" columns stacks=true /> }),
    };
    let listed: HashSet<_> = lines.iter().filter(|it| it.url.is_some()).map(|it| it.finding).collect();
    let may_lack_some = next.is_none() && filed > listed.len() as i64;
    view! {
        <Heading title="Outbox" />
        {list}
        {next.map(|to| view! { <p><Link to text="More of the outbox" /></p> })}
        {may_lack_some.then(|| view! {
            <p class="muted">
                "Pull requests and issues that came with an import are listed here only after you link them on their finding's page. See "
                <Link to=all_filed text=format!("the {} sent upstream", counted(filed, "bug")) />"."
            </p>
        })}
    }
}
