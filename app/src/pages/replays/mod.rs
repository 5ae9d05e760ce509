//! How far replay has come, and the batches that people have asked for.

pub mod sources;

use casebook_api::proof::{Batch, BatchRequest, Progress};
use casebook_model::{
    ids::{BatchId, FindingId},
    proof::sources::ProposalState,
};
use casebook_service::{COUNTED, ReplayStatus, Sources};

use crate::prelude::*;

/// Each with its search, and what it counts.
const TILES: [[&str; 3]; 6] = [
    ["Ready", "is:ready", "the fix passed every challenge"],
    ["Proved", "is:proved", "a test fails without the patch, passes with it"],
    ["Reproduced", "replay:reproduced,flaky", "the test fails as the report says"],
    ["Fixed upstream", "is:fixed_in_latest", "real, but gone from the latest version"],
    ["Replay failed", "replay:error", "could not be run here"],
    ["Not fully replayed", "is:open replay:none", "a report has not been replayed yet"],
];

pub async fn show(visit: Visit) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    let status = service.proof().replay_status(actor).await?;
    let sources = service.sources().list(actor, None).await?;
    let mut counts = Vec::new();
    for [_, query, _] in TILES {
        counts.push(service.findings().count(actor, query, true).await?);
    }
    let progress = || view! { <ReplayProgress status sources counts /> };
    if visit.guest.wants_live_part {
        return Ok(visit.fragment(progress));
    }
    Ok(visit.page("Replay", || {
        view! {
            <Heading current="Progress" />
            <LivePart>{progress()}</LivePart>
            {actor.can_somewhere(Ability::Review).then(ReplayAll)}
        }
    }))
}

pub async fn start(visit: Visit, form: Typed) -> Handled {
    let findings = form.ids("finding", FindingId)?;
    let query = form.all("query").next().map(str::to_owned);
    if findings.is_empty() && query.is_none() {
        return Err(Failure::invalid("tick the findings to replay"));
    }
    // Whoever ticks a row means that very row, replayed or not.
    let again = form.is_ticked("again") || !findings.is_empty();
    let request = BatchRequest { query, top: form.number("top")?, again, findings, is_own: false };
    visit.service().proof().start_batch(&visit.actor, &request).await?;
    Ok(Outcome::go(to::replays()))
}

pub async fn stop(visit: Visit, Path(id): Path<BatchId>) -> Handled {
    visit.service().proof().stop_batch(&visit.actor, id).await?;
    Ok(Outcome::go(to::replays()))
}

#[component]
fn Heading(current: &'static str) -> impl IntoView {
    view! { <h1>"Replay"</h1><Tabs name="Replay" tabs=vec![("Progress", to::replays()), ("Sources", to::sources())] current /> }
}

#[component]
fn ReplayAll() -> impl IntoView {
    view! {
        <Form action=to::replays() layout=Layout::Row hidden=vec![("query", "is:open".into())]>
            <button>"Replay the whole queue"</button>
            <span class="muted">
                "Workers replay the best findings without being asked. Replays that you start here go first, and show the time left. To replay only a search or a selection, use "
                <a href=to::queue()>"the queue"</a>"."
            </span>
        </Form>
    }
}

/// What keeps findings from being replayed for want of a source, if anything.
#[component]
fn SourcesNotice(sources: Sources) -> impl IntoView {
    let proposed = sources.proposals.iter().filter(|it| it.state == ProposalState::Proposed).count() as i64;
    let words = match (proposed, (sources.unsearched.len() + sources.searches.len()) as i64) {
        (0, 0) => return None,
        (0, repos) => {
            format!("The code of {} has yet to be found, and is needed to prove findings.", counted(repos, "repo"))
        }
        (proposed, _) => format!(
            "An admin's approval is needed for {}. Until then, those findings are not replayed.",
            counted(proposed, "proposed source")
        ),
    };
    Some(
        view! { <div class="notice"><p>{words}</p><Link look="button" to=to::sources() text="See the sources" /></div> },
    )
}

/// `counts` are those of [`TILES`].
#[component]
fn ReplayProgress(status: ReplayStatus, sources: Sources, counts: Vec<i64>) -> impl IntoView {
    let tile = |([label, query, note], count): ([&'static str; 3], i64)| {
        let figure = Figure::text(Some(thousands(count) + if count == COUNTED { "+" } else { "" }));
        view! { <Tile label note figure=figure.linked(to::search(query)) /> }
    };
    let batches: Vec<_> = status.batches.into_iter().map(|batch| view! { <BatchLine batch /> }).collect();
    view! {
        <Notice tone=Tone::Warn text=status.worker_trouble />
        <SourcesNotice sources />
        <section><h2>"Findings"</h2><dl class="tiles">{TILES.into_iter().zip(counts).map(tile).collect_view()}</dl></section>
        {(!batches.is_empty()).then(|| view! { <section><h2>"Batches"</h2><ul class="batches">{batches}</ul></section> })}
    }
}

#[component]
fn BatchLine(batch: Batch) -> impl IntoView {
    let Progress {
        groups, done, known, without_source, reproduced, patch_fixes, proved, fixed_upstream, errors, ..
    } = batch.progress;
    let proved = proved.min(done);
    let counts = [
        (reproduced, "reproduced"),
        (patch_fixes, "fixed by their patch"),
        (fixed_upstream, "fixed upstream"),
        (errors, "not replayable"),
        (known, "replayed before"),
    ];
    let labels = counts
        .into_iter()
        .filter(|it| it.0 > 0)
        .map(|(count, what)| Label::plain(format!("{} {what}", thousands(count))));
    let may_stop = !batch.is_over() && viewer().can_somewhere(Ability::Review);
    let held = (without_source > 0 && !batch.is_over() && !batch.request.is_own).then(|| {
        view! {
            " "<Link to=to::sources() text=format!("No source code is known for {}", counted(without_source, "finding")) />"."
        }
    });
    view! {
        <li>
            <div class="heading">
                <b><Spans text=batch.request.describe() /><Badge label=batch.is_stopped.then(|| Label::tag("Stopped")) /></b>
                {may_stop.then(|| view! { <PostButton action=to::stop_batch(batch.id) label="Stop" /> })}
            </div>
            <Bar parts=[("accepted", percent(proved, groups)), ("filled", percent(done - proved, groups))] label=batch.standing() />
            <p>{batch.standing()}"."{held}</p>
            <p class="meta"><Badges labels=labels.collect() /><span>{format!("By {}, ", batch.by)}<Moment at=batch.at /></span></p>
        </li>
    }
}
