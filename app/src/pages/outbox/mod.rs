//! The outbox, and the pages beside it.

pub mod hooks;
pub mod leads;
pub mod offers;

use std::collections::HashSet;

use casebook_model::{
    query::qualified,
    upstream::{OutboxState, Outgoing},
};

use crate::prelude::*;

/// The repo to which the address narrows the page.
fn narrowed(guest: &Guest) -> Option<&str> {
    guest.here.get("repo")
}

pub async fn show(visit: Visit) -> Reply {
    let repo = narrowed(&visit.guest);
    let lines = visit.service().outbox(&visit.actor, repo).await?;
    let query = repo.map_or("is:filed".into(), |repo| format!("{} is:filed", qualified("repo", repo)));
    let filed = visit.service().count_findings(&visit.actor, &query, true).await?;
    Ok(visit.page("Outbox", || view! { <OutboxPage lines filed all_filed=to::search(&query) /> }))
}

#[component]
fn Heading(title: &'static str) -> impl IntoView {
    let viewer = viewer();
    let repo = narrowed(&viewer.guest);
    let hooks = viewer.can_everywhere(Ability::Manage).then(|| ("Webhooks", to::webhooks()));
    let tabs = [("Outbox", to::outbox()), ("Offers", to::offers()), ("Leads", to::leads())].into_iter().chain(hooks);
    view! {
        <h1>{title}{repo.map(|name| view! { " of "<RepoLink name /> })}</h1>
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

/// Where it is and what was said there, or else why it waits.
#[component]
pub fn Whereabouts(it: Outgoing) -> impl IntoView {
    let filed = it.filed_at.map(|at| view! { <Moment at /> });
    view! {
        {it.holds.into_iter().map(|hold| view! { <p><Spans text=hold.why /></p> }).collect_view()}
        {it.url.map(|url| view! { <p><OutsideLink url />" "<span class="muted">{filed}</span></p> })}
        {it.reason.map(|reason| view! { <p>{sentence(reason.label())}</p> })}
        {it.answer.map(|answer| view! { <p class="muted">{format!("“{answer}”")}</p> })}
        {it.trouble.map(|why| view! { <p class="caution"><Spans text=sentence(&why) /></p> })}
    }
}

/// `filed` also counts what is upstream by an import's word alone.
#[component]
fn OutboxPage(lines: Vec<Outgoing>, filed: i64, all_filed: Href) -> impl IntoView {
    let tally = OutboxState::ALL.iter().filter_map(|state| {
        let count = lines.iter().filter(|it| it.state == *state).count();
        (count > 0).then(|| format!("{count} {state}"))
    });
    let tally = format!("{}. Open a finding for its preview.", tally.collect::<Vec<_>>().join(", "));
    let columns = Columns::of(&lines)
        .plain("State", |it| view! { <Badge label=state_label(it) /> })
        .plain("Finding", |it| view! { <a href=to::upstream(it.finding)><Spans text=&it.title /></a> })
        .plain("Repo", |it| view! { <Link to=to::outbox().with("repo", &it.repo) text=&it.repo /> })
        .plain("As", |it| view! { <span class="unbroken">{it.kind.label()}</span> })
        .plain("Where it is, or why it waits", |it| view! { <Whereabouts it=it.clone() /> });
    let list = match lines.is_empty() {
        true => Either::Left(view! {
            <EmptyState title="The outbox is empty">
                "A finding arrives here once a maintainer has accepted it. Confirm one, write its summary, and "
                <a href=to::offers()>"offer it"</a>"."
            </EmptyState>
        }),
        false => Either::Right(view! { <p class="muted">{tally}</p><Table name="Outbox" columns /> }),
    };
    let listed: HashSet<_> = lines.iter().filter(|it| it.url.is_some()).map(|it| it.finding).collect();
    view! {
        <Heading title="Outbox" />
        {list}
        {(filed > listed.len() as i64).then(|| view! {
            <p class="muted">
                "Outcomes that came with an import are listed here only once you link them: "
                <Link to=all_filed text=format!("{} upstream in all", counted(filed, "bug")) />"."
            </p>
        })}
    }
}
