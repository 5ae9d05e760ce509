//! How far replay has come, and the batches that people have asked for.

pub mod sources;

use axum::{
    extract::Path,
    response::{Html, IntoResponse, Redirect},
};
use casebook_islands::Live;
use casebook_model::{
    access::Ability,
    ids::BatchId,
    replay::{
        batch::{Batch, BatchRequest, Progress},
        sources::ProposalState,
    },
    text::{counted, thousands},
};
use casebook_service::{COUNTED, Sources};
use leptos::prelude::*;
use serde::Deserialize;

use super::queue::selected;
use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, filled},
    layout::to_html,
    ui::{
        figures::{bar, percent, tile},
        links,
        widgets::{alert, csrf, hidden, link, post_button, spans, time, with_status},
    },
    visit::Visit,
};

/// Each with its search, and what it counts.
const TILES: [(&str, &str, &str); 5] = [
    ("Proved", "is:proved", "patch and test hold"),
    ("Reproduced", "replay:reproduced,flaky", "fail as claimed"),
    ("Fixed upstream", "is:fixed_in_latest", "true, and fixed since"),
    ("Replay failed", "replay:error", "could not be run here"),
    ("Not replayed", "is:open replay:none", "in the queue"),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    /// Only the part that keeps itself current.
    live: bool,
}

#[derive(Deserialize)]
pub struct BatchForm {
    #[serde(default)]
    finding: Vec<String>,
    query: Option<String>,
    #[serde(default)]
    top: String,
    #[serde(default)]
    again: bool,
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, None).await
}

pub async fn start(visit: Visit, Posted(form): Posted<BatchForm>) -> Reply {
    let started = async {
        let findings = selected(&form.finding)?.0;
        if findings.is_empty() && form.query.is_none() {
            return Err(Failure::malformed("tick the findings to replay"));
        }
        let top = filled(&form.top).map(|it| it.parse()).transpose();
        let top = top.map_err(|_| Failure::malformed("the number of groups must be a whole number"))?;
        // Whoever ticks a row means that very row, replayed or not.
        let request =
            BatchRequest { query: form.query, top, again: form.again || !findings.is_empty(), findings, is_own: false };
        Ok(visit.service().start_batch(&visit.actor, &request).await?)
    };
    match started.await {
        Ok(_) => Ok(Redirect::to("/replays").into_response()),
        Err(failure) => page(&visit, Some(&failure)).await,
    }
}

pub async fn stop(visit: Visit, Path(id): Path<BatchId>, _: Posted<Empty>) -> Reply {
    visit.service().stop_batch(&visit.actor, id).await?;
    Ok(Redirect::to("/replays").into_response())
}

fn heading(here: &str) -> AnyView {
    let tab = |(path, label): (&'static str, &'static str)| view! { <a href=path aria-current=(path == here).then_some("page")>{label}</a> };
    view! {
        <h1>"Replay"</h1>
        <nav class="tabs" aria-label="Replay">{[("/replays", "Progress"), ("/sources", "Sources")].map(tab)}</nav>
    }
    .into_any()
}

pub fn worker_notice(trouble: Option<&str>) -> AnyView {
    trouble.map(|why| view! { <p class="notice warn">{spans(why)}</p> }).into_any()
}

/// What keeps findings from being replayed for want of a source, if anything.
pub fn sources_notice(sources: &Sources) -> AnyView {
    let proposed = sources.proposals.iter().filter(|it| it.state == ProposalState::Proposed).count() as i64;
    let words = match (proposed, (sources.unsearched.len() + sources.searches.len()) as i64) {
        (0, 0) => return ().into_any(),
        (0, repos) => {
            format!("The code of {} has yet to be found, and is needed to prove findings.", counted(repos, "repo"))
        }
        (proposed, _) => format!(
            "An admin's approval is needed for {}. Until then, those findings are not replayed.",
            counted(proposed, "proposed source")
        ),
    };
    view! { <div class="notice"><p>{words}</p><a class="button" href="/sources">"See the sources"</a></div> }.into_any()
}

fn batch(visit: &Visit, it: &Batch) -> AnyView {
    let Progress { groups, done, known, without_source, reproduced, patch_fixes, proved, fixed_upstream, errors } =
        it.progress;
    let proved = proved.min(done);
    let parts = [("accepted", percent(proved, groups)), ("filled", percent(done - proved, groups))];
    let counts = [
        (reproduced, "reproduced"),
        (patch_fixes, "fixed by their patch"),
        (fixed_upstream, "fixed upstream"),
        (errors, "not replayable"),
        (known, "replayed before"),
    ];
    let counts = counts
        .into_iter()
        .filter(|it| it.0 > 0)
        .map(|(count, what)| view! { <span>{format!("{} {what}", thousands(count))}</span> });
    let may_stop = !it.is_over() && visit.actor.can_somewhere(Ability::Review);
    let is_held = without_source > 0 && !it.is_over() && !it.request.is_own;
    view! {
        <li>
            <div class="heading">
                <b>{spans(&it.request.describe())}{it.is_stopped.then(|| view! { <span class="tag">"Stopped"</span> })}</b>
                {may_stop.then(|| post_button(&visit.guest, format!("/replays/{}/stop", it.id), "Stop", "quiet"))}
            </div>
            {bar(&parts, it.standing())}
            <p>{it.standing()}"."{is_held.then(|| (" ", link("/sources".into(), format!("{} without a source", counted(without_source, "group"))), "."))}</p>
            <p class="meta">{counts.collect_view()}<span>{format!("By {}, ", it.by)}{time(it.at)}</span></p>
        </li>
    }
    .into_any()
}

async fn page(visit: &Visit, failure: Option<&Failure>) -> Reply {
    let (service, actor) = (visit.service(), &visit.actor);
    let (status, sources) = (service.replay_status(actor).await?, service.sources(actor, None).await?);
    let mut tiles = Vec::new();
    for (label, query, note) in TILES {
        let count = service.count_findings(actor, query, true).await?;
        tiles.push((label, links::search(query), thousands(count) + if count == COUNTED { "+" } else { "" }, note));
    }
    let live = || {
        let tiles = tiles.into_iter().map(|(label, href, count, note)| tile(label, link(href, count), note));
        let batches = status.batches.iter().map(|it| batch(visit, it)).collect_view();
        view! {
            {worker_notice(status.worker_trouble.as_deref())}
            {sources_notice(&sources)}
            <section><h2>"Groups"</h2><dl class="tiles">{tiles.collect_view()}</dl></section>
            {(!status.batches.is_empty()).then(|| view! { <section><h2>"Batches"</h2><ul class="batches">{batches}</ul></section> })}
        }
        .into_any()
    };
    if visit.guest.query::<Address>()?.live {
        return Ok(Html(to_html(live)).into_response());
    }
    let all = actor.can_somewhere(Ability::Review).then(|| view! {
        <form class="actions" method="post" action="/replays">
            {csrf(&visit.guest)}
            {hidden("query", "is:open")}
            <button>"Replay the whole queue"</button>
            <span class="muted">"A worker replays the best findings by itself. A batch goes first, and shows the time left. For a search or a selection, use "{link("/queue".into(), "the queue")}"."</span>
        </form>
    });
    let island = || view! { <Live url="/replays?live=true".to_owned() /> };
    let body = view! { {heading("/replays")}{alert(failure)}<div id="live">{live()}</div>{all}{island} };
    Ok(with_status(visit.page("Replay", body.into_any()), failure))
}
