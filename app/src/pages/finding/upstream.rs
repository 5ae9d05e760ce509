//! What upstream has said of this bug and of others like it, and the way there.

use casebook_model::{
    findings::review::Stage,
    jobs::JobKind,
    upstream::{EarlierThreads, Thread},
};
use casebook_service::{FindingDetail, Refused};

use super::JobControl;
use crate::prelude::*;

#[component]
pub fn RefusedAlike(detail: Arc<FindingDetail>) -> impl IntoView {
    let notice = |Refused { finding, note }: &Refused| {
        let reason = finding.facts.submission.as_ref().and_then(|it| it.value.reason).or(finding.reason);
        let why = reason.map(|reason| format!(": {}", reason.label())).unwrap_or_default();
        view! {
            <div class="notice warn">
                <div>
                    <p>
                        {format!("The project {} a similar finding{why}. ", finding.stage)}
                        <a href=to::finding(finding.id)><Spans text=&finding.title /></a>
                    </p>
                    {note.as_ref().map(|text| view! { <Markdown text /> })}
                </div>
            </div>
        }
    };
    detail.refused_alike.iter().map(notice).collect_view()
}

/// The step that is due once the team has answered.
#[component]
pub fn NextStep(detail: Arc<FindingDetail>) -> impl IntoView {
    let text = match detail.row.stage {
        Stage::Unreviewed | Stage::Regressed | Stage::Rejected => return None,
        Stage::Fixed if detail.row.facts.decision.is_none() => return None,
        _ if detail.messages.iter().any(|message| message.is_open) => "A maintainer has written",
        Stage::Confirmed | Stage::Discuss if detail.pitch.is_none() && detail.can_review => "Ask the maintainer",
        _ => "See how sending stands",
    };
    Some(view! { <p><Link look="button" to=to::upstream(detail.row.id) text /></p> })
}

#[component]
pub fn Threads(detail: Arc<FindingDetail>) -> impl IntoView {
    let line = |it: Thread| {
        view! {
            <li>
                <div><a href=it.url rel="noopener noreferrer">{it.title}</a></div>
                <span class="muted">{format!("{} {} #{}", it.state.label(), it.kind.label(), it.number)}</span>
            </li>
        }
    };
    let found = detail.earlier_threads.clone().map(|EarlierThreads { query, at, threads }| {
        let outcome = if threads.is_empty() { "Nothing was found for " } else { "Found for " };
        view! {
            <ul class="lines">{threads.into_iter().map(line).collect_view()}</ul>
            <p class="muted small">{outcome}<code>{query}</code>", "<Moment at /></p>
        }
    });
    let label = if found.is_some() { "Search again" } else { "Search" };
    (found.is_some() || detail.has_forge).then(|| view! {
        <section>
            <div class="heading"><h3>"Related issues and pull requests"</h3><JobControl detail kind=JobKind::Search label /></div>
            {found}
        </section>
    })
}
