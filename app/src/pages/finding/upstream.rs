//! What upstream has said of this bug and of others like it, and the way there.

use casebook_model::{
    job::JobKind,
    review::Stage,
    upstream::{EarlierThreads, Thread},
};
use casebook_service::Refused;
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    links,
    markdown::markdown,
    widgets::{spans, time},
};

impl Pane<'_> {
    pub(super) fn refused_alike(&self) -> AnyView {
        let notice = |Refused { finding, note }: &Refused| {
            let reason = finding.facts.submission.as_ref().and_then(|it| it.value.reason).or(finding.reason);
            let why = reason.map(|reason| format!(": {}", reason.label())).unwrap_or_default();
            view! {
                <div class="notice warn">
                    <div>
                        <p>{format!("Upstream {} a similar finding{why}. ", finding.stage)}<a href=format!("/findings/{}", finding.id)>{spans(&finding.title)}</a></p>
                        {note.as_deref().map(markdown)}
                    </div>
                </div>
            }
        };
        self.dossier.refused_alike.iter().map(notice).collect_view().into_any()
    }

    /// The step that is due once the team has answered.
    pub(super) fn next_step(&self) -> AnyView {
        let dossier = self.dossier;
        let label = match dossier.row.stage {
            Stage::Unreviewed | Stage::Regressed | Stage::Rejected => return ().into_any(),
            Stage::Fixed if dossier.row.facts.decision.is_none() => return ().into_any(),
            _ if dossier.messages.last().is_some_and(|it| it.is_question) => "A maintainer has asked a question",
            Stage::Confirmed | Stage::Discuss if dossier.pitch.is_none() && dossier.can_review => {
                "Write it up for the maintainers"
            }
            _ => "Its way upstream",
        };
        view! { <p><a class="button" href=links::upstream(dossier.row.id)>{label}</a></p> }.into_any()
    }

    pub(super) fn earlier_threads(&self) -> AnyView {
        let earlier = self.dossier.earlier_threads.as_ref();
        if earlier.is_none() && !self.dossier.has_forge {
            return ().into_any();
        }
        let line = |it: &Thread| {
            let about = format!("{} {} #{}", it.state.label(), it.kind.label(), it.number);
            view! { <li><div><a href=it.url.clone() rel="noopener noreferrer">{it.title.clone()}</a></div><span class="muted">{about}</span></li> }
        };
        let found = |EarlierThreads { query, at, threads }: &EarlierThreads| {
            let outcome = if threads.is_empty() { "Nothing was found for " } else { "Found for " };
            view! { <ul class="lines">{threads.iter().map(line).collect_view()}</ul><p class="muted small">{outcome}<code>{query.clone()}</code>", "{time(*at)}</p> }
        };
        view! {
            <section>
                <div class="heading"><h3>"Earlier threads upstream"</h3>{self.job_control(JobKind::Search, if earlier.is_some() { "Search again" } else { "Search" })}</div>
                {earlier.map(found)}
            </section>
        }
        .into_any()
    }
}
