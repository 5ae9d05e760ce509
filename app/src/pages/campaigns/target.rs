//! One target: its tries, its brief and its suite.

use axum::extract::Path;
use casebook_model::{
    campaign::{Assignment, TargetState},
    ids::TargetId,
};
use leptos::prelude::*;

use super::{one::form, state};
use crate::{
    failure::Reply,
    ui::{
        links,
        table::Table,
        widgets::{code, hidden, link, sentence, time},
    },
    visit::Visit,
};

pub(super) fn outcome(it: &Assignment) -> AnyView {
    match it.ending {
        Some(ending) => ending.label().into_any(),
        None if it.is_running => state(TargetState::Running),
        None => view! { <span class="caution">"Not heard from"</span> }.into_any(),
    }
}

pub async fn show(visit: Visit, Path(id): Path<TargetId>) -> Reply {
    let (it, brief) = (visit.service().target(&visit.actor, id).await?, visit.service().brief(&visit.actor, id).await?);
    let row = &it.row;
    let tries = Table::new("Tries", &it.assignments)
        .plain("Started", |it| time(it.started_at))
        .plain("By", |it| if it.is_rerun { "The kept suite" } else { "An agent" }.into_any())
        .plain("Worker", |it| it.worker.clone().into_any())
        .plain("Outcome", outcome)
        .plain("Run", |it| it.run.map(|run| link(format!("/runs/{run}"), format!("Run {run}"))).into_any())
        .plain("Note", |it| it.note.as_deref().map(sentence).into_any());
    let queue = match row.state {
        TargetState::Proposed => Some("Approve"),
        TargetState::Running | TargetState::Queued => None,
        _ => Some("Give it to an agent again"),
    };
    let buttons = view! {
        {hidden("target", id)}
        {queue.map(|label| view! { <button name="do" value="queue">{label}</button> })}
        {(row.state != TargetState::Dismissed).then(|| view! { <button name="do" value="dismiss">"Dismiss"</button> })}
    };
    let suite = it.suite.as_ref().map(|suite| {
        let files = suite.files.iter().map(|(path, text)| code(path, text, path.rsplit('.').next().unwrap_or_default()));
        let covers = if suite.covers.is_empty() { "the whole repo".into() } else { suite.covers.join(", ") };
        let commands = [("Prepared with", &suite.prepare), ("Run with", &suite.command)].map(|(title, it)| it.as_deref().map(|it| code(title, it, "")));
        view! { <section><h2>"Its suite"</h2><p class="muted">{format!("It covers {covers}.")}</p>{commands}{files.collect_view()}</section> }
    });
    let body = view! {
        <p class="meta">{state(row.state)}{link(links::campaign(&row.campaign), &row.campaign)}{link(links::repo(&row.repo), &row.repo)}</p>
        <div class="heading"><h1>{row.name.clone()}</h1>{it.can_steer.then(|| form(&visit, &row.campaign, "actions", buttons.into_any()))}</div>
        {row.note.as_deref().map(|note| view! { <p class="notice">{sentence(note)}</p> })}
        {(!it.assignments.is_empty()).then(|| tries.view())}
        {code("The brief, as an agent would get it now", &brief, "")}
        {suite}
    };
    Ok(visit.page(&row.name, body.into_any()))
}
