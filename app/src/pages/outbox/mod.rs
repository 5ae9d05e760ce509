//! The outbox, and the pages beside it.

pub mod hooks;
pub mod leads;
pub mod offers;

use std::collections::HashSet;

use axum::response::Response;
use casebook_model::{
    access::Ability,
    query::qualified,
    text::counted,
    upstream::{OutboxState, Outgoing},
};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    ui::{
        links,
        table::Table,
        widgets::{alert, empty, link, sentence, spans, time, upstream_link, with_status},
    },
    visit::Visit,
};

#[derive(Deserialize)]
struct Address {
    repo: Option<String>,
}

/// The repo to which the address narrows the page.
fn narrowed(visit: &Visit) -> Result<Option<String>, Failure> {
    Ok(visit.guest.query::<Address>()?.repo)
}

fn frame(visit: &Visit, title: &'static str, failure: Option<&Failure>, body: AnyView) -> Response {
    let repo = narrowed(visit).ok().flatten();
    let hooks = visit.actor.can_everywhere(Ability::Manage).then_some(("Webhooks", "/webhooks"));
    let tabs = [("Outbox", "/outbox"), ("Offers", "/offers"), ("Leads", "/leads")].into_iter().chain(hooks);
    let tab = |(label, path): (&'static str, &str)| {
        let href = links::with_query(path, &[("repo", repo.as_deref().unwrap_or_default())]);
        view! { <a href=href aria-current=(label == title).then_some("page")>{label}</a> }
    };
    let body = view! {
        <h1>{title}{repo.as_ref().map(|repo| (" of ", link(links::repo(repo), repo)))}</h1>
        <nav class="tabs" aria-label="Upstream">{tabs.map(tab).collect_view()}</nav>
        {alert(failure)}
        {body}
    };
    with_status(visit.page(title, body.into_any()), failure)
}

pub fn state(it: &Outgoing) -> AnyView {
    let tone = match it.state {
        OutboxState::Held => "discuss",
        OutboxState::Sending | OutboxState::Open => "confirmed",
        OutboxState::Merged => "merged",
        OutboxState::Closed => "closed",
    };
    view! { <span class=format!("stage {tone}")>{it.state.label()}</span> }.into_any()
}

/// Where it is and what was said there, or else why it waits.
pub fn whereabouts(it: &Outgoing) -> AnyView {
    let holds = it.holds.iter().map(|hold| view! { <p>{spans(&hold.why)}</p> });
    view! {
        {holds.collect_view()}
        {it.url.as_deref().map(|url| view! { <p>{upstream_link(url)}" "<span class="muted">{it.filed_at.map(time)}</span></p> })}
        {it.reason.map(|reason| view! { <p>{sentence(reason.label())}</p> })}
        {it.answer.as_ref().map(|answer| view! { <p class="muted">{format!("“{answer}”")}</p> })}
        {it.trouble.as_ref().map(|why| view! { <p class="caution">{spans(&sentence(why))}</p> })}
    }
    .into_any()
}

/// Points to what is upstream by an import's word alone.
async fn unlisted(visit: &Visit, repo: Option<&str>, lines: &[Outgoing]) -> Result<Option<AnyView>, Failure> {
    let query = repo.map_or("is:filed".into(), |repo| format!("{} is:filed", qualified("repo", repo)));
    let filed = visit.service().count_findings(&visit.actor, &query, true).await?;
    let listed: HashSet<_> = lines.iter().filter(|it| it.url.is_some()).map(|it| it.finding).collect();
    let all = link(links::search(&query), format!("{} upstream in all", counted(filed, "bug")));
    let note = view! { <p class="muted">"Outcomes that came with an import are listed here only once you link them: "{all}"."</p> };
    Ok((filed > listed.len() as i64).then(|| note.into_any()))
}

pub async fn show(visit: Visit) -> Reply {
    let repo = narrowed(&visit)?;
    let lines = visit.service().outbox(&visit.actor, repo.as_deref()).await?;
    let unlisted = unlisted(&visit, repo.as_deref(), &lines).await?;
    if lines.is_empty() {
        let advice = view! { <p>"A finding arrives here once a maintainer has accepted it. Confirm one, write its summary, and "<a href="/offers">"offer it"</a>"."</p> };
        return Ok(frame(
            &visit,
            "Outbox",
            None,
            (empty("The outbox is empty", advice.into_any()), unlisted).into_any(),
        ));
    }
    let tally = OutboxState::ALL.iter().filter_map(|state| {
        let count = lines.iter().filter(|it| it.state == *state).count();
        (count > 0).then(|| format!("{count} {state}"))
    });
    let table = Table::new("Outbox", &lines)
        .plain("State", state)
        .plain("Finding", |it| view! { <a href=links::upstream(it.finding)>{spans(&it.title)}</a> }.into_any())
        .plain("Repo", |it| link(links::with_query("/outbox", &[("repo", &it.repo)]), &it.repo))
        .plain("As", |it| view! { <span class="unbroken">{it.kind.label()}</span> }.into_any())
        .plain("Where it is, or why it waits", whereabouts);
    let tally = format!("{}. Open a finding for its preview.", tally.collect::<Vec<_>>().join(", "));
    Ok(frame(&visit, "Outbox", None, view! { <p class="muted">{tally}</p>{table.view()}{unlisted} }.into_any()))
}
