//! The finding's replay and its fix.

use casebook_model::{
    job::{Job, JobKind, JobState},
    replay::{Placement, Replay},
};
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    replay::{bug_mark, mark, outputs, patch_mark, strip},
    widgets::{code, sentence, spans, time},
};

impl Pane<'_> {
    /// How a job stands, and the button that asks for one.
    pub(super) fn job_control(&self, kind: JobKind, label: &'static str) -> AnyView {
        let job = self.dossier.jobs.iter().find(|job| job.kind == kind);
        let state = job.map(|Job { state, error, due_at, .. }| {
            let words = match (state, error) {
                (JobState::Running, _) => "Running now.".into(),
                (JobState::Waiting, None) if kind == JobKind::Replay => "Waits for `casebook worker --replays`.".into(),
                (JobState::Waiting, None) => "Waits its turn.".into(),
                (JobState::Waiting, Some(why)) => {
                    format!("{} Next try at {}.", sentence(why), due_at.format("%H:%M UTC"))
                }
                (JobState::Failed, why) => format!("Given up: {}.", why.as_deref().unwrap_or_default()),
            };
            view! { <p class="muted" role="status">{spans(&words)}</p> }
        });
        let may_ask =
            self.dossier.can_review && job.is_none_or(|job| job.error.is_some() && job.state != JobState::Running);
        let button = view! { <button class="quiet" name="do" value=format!("job:{kind}")>{label}</button> };
        view! { <div class="actions">{state}{may_ask.then(|| self.form(None, "", button.into_any()))}</div> }.into_any()
    }

    pub(super) fn replay(&self) -> AnyView {
        let replay = self.dossier.last_replay.as_ref();
        view! {
            <section class="replay">
                <div class="heading">
                    <h3>{if replay.is_some() { "Replay" } else { "Not replayed yet" }}</h3>
                    {self.job_control(JobKind::Replay, if replay.is_some() { "Replay again" } else { "Replay" })}
                </div>
                {replay.map(|replay| self.observed(replay))}
            </section>
        }
        .into_any()
    }

    fn observed(&self, Replay { assessment: it, evidence, by, at, .. }: &Replay) -> AnyView {
        let current = self.dossier.fix.version;
        let patch = match self.dossier.row.replay.filter(|_| evidence.fix_version != current) {
            Some(now) => (
                patch_mark(now.patch, false),
                format!("Version {current} waits for its replay; below is version {}.", evidence.fix_version),
            ),
            None => (patch_mark(it.patch, it.breaks_tests), it.patch_why.clone()),
        };
        let fixed = (it.fixed_in_latest == Some(true)).then(|| {
            (mark("warn", "Fixed in latest"), "The test passes on the latest version, without the patch.".to_owned())
        });
        let lines = [(bug_mark(it.outcome), it.why.clone()), patch].into_iter().chain(fixed);
        let supplied = evidence
            .supplied
            .iter()
            .map(|it| format!("Supplied to the {}: `{}`", it.check.label().to_lowercase(), it.line));
        let notes = supplied.chain(evidence.notes.iter().map(|note| sentence(note)));
        view! {
            <dl class="outcomes">{lines.map(|(mark, why)| view! { <div><dt>{mark}</dt><dd>{spans(&why)}</dd></div> }).collect_view()}</dl>
            {strip(evidence)}
            {notes.map(|note| view! { <p class="muted small">{spans(&note)}</p> }).collect_view()}
            <p class="meta">
                <span>{format!("By {by}, ")}{time(*at)}</span>
                {evidence.runtime.clone().map(|runtime| view! { <span>{runtime}</span> })}
                {(!evidence.sandboxed && evidence.error.is_none()).then(|| view! { <span class="caution">"No sandbox"</span> })}
            </p>
            {outputs(evidence)}
        }
        .into_any()
    }

    pub(super) fn fix(&self) -> AnyView {
        let (dossier, version) = (self.dossier, &self.dossier.fix);
        if version.fix == Default::default() && version.version == 0 && !dossier.can_review {
            return ().into_any();
        }
        let evidence =
            dossier.last_replay.as_ref().map(|it| &it.evidence).filter(|it| it.fix_version == version.version);
        let written = version.fix.patch.as_deref();
        let patch = match evidence.and_then(|it| it.patch.as_ref()) {
            Some(Placement::Applied { clean, repairs }) => view! {
                {code("Patch, as git applies it", clean, "diff")}
                <details class="fold">
                    <summary>{if repairs.is_empty() { "As it was written".to_owned() } else { format!("Repaired: {}", repairs.join("; ")) }}</summary>
                    {written.map(|patch| code("Patch, as written", patch, "diff"))}
                </details>
            }
            .into_any(),
            _ => written.map(|patch| code("Proposed fix", patch, "diff")).into_any(),
        };
        let test = version.fix.test.as_ref().map(|test| {
            code(
                &format!("Regression test: {}", test.path),
                &test.code,
                test.path.rsplit('.').next().unwrap_or_default(),
            )
        });
        let title =
            version.by.as_ref().map_or("Fix".to_owned(), |by| format!("Fix, version {} by {by}", version.version));
        let action = match (dossier.can_review, &version.fix.test) {
            (true, None) => "Edit, or pin a regression test",
            (true, Some(_)) => "Edit",
            (false, _) => "Versions",
        };
        view! {
            <section>
                <div class="heading"><h3>{title}</h3><a class="button quiet" href=format!("/findings/{}/fix", dossier.row.id)>{action}</a></div>
                {patch}
                {test}
            </section>
        }
        .into_any()
    }
}
