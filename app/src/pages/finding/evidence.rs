//! The finding's replay and its fix.

use casebook_model::{
    finding::FindingRow,
    job::{Job, JobKind, JobState},
    replay::{Placement, Replay, TestOutcome},
};
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    replay::{bug_mark, fixed_mark, mark, outputs, patch_mark, strip},
    widgets::{code, link, sentence, spans, time},
};

impl Pane<'_> {
    /// How a job stands, and the button that asks for one.
    pub(super) fn job_control(&self, kind: JobKind, label: &'static str) -> AnyView {
        let job = self.dossier.jobs.iter().find(|job| job.kind == kind);
        let state = job.map(|Job { state, error, due_at, .. }| {
            let words = match (state, error) {
                (JobState::Running, _) => "Running now.".into(),
                (JobState::Waiting, None) if kind == JobKind::Replay => {
                    self.dossier.worker_trouble.clone().unwrap_or("Waits for a worker.".into())
                }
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
        let is_proved = |row: &&FindingRow| row.replay.as_ref().is_some_and(|it| it.proved);
        let proved = self
            .dossier
            .members
            .iter()
            .map(|it| &it.finding)
            .find(is_proved)
            .filter(|_| !is_proved(&&self.dossier.row));
        let elsewhere = proved.map(|row| view! { <p class="notice">"Another report of this bug is proved: "{link(format!("/findings/{}", row.id), format!("#{}", row.id))}"."</p> });
        view! {
            <section class="replay">
                <div class="heading">
                    <h3>{if replay.is_some() { "Replay" } else { "Not replayed yet" }}</h3>
                    {self.job_control(JobKind::Replay, if replay.is_some() { "Replay again" } else { "Replay" })}
                </div>
                {elsewhere}
                {replay.map(|replay| self.observed(replay))}
            </section>
        }
        .into_any()
    }

    fn observed(&self, Replay { assessment: it, evidence, by, at, id, has_log }: &Replay) -> AnyView {
        let current = self.dossier.fix.version;
        let patch = match self.dossier.row.replay.as_ref().filter(|_| evidence.fix_version != current) {
            Some(now) => (
                patch_mark(now.patch, None),
                format!("Version {current} waits for its replay; below is version {}.", evidence.fix_version),
            ),
            None => (patch_mark(it.patch, it.breaks_tests), it.patch_why.clone()),
        };
        let fixed = (it.fixed_in_latest == Some(true)).then(|| {
            (
                fixed_mark(evidence.fixed_in.as_deref()),
                "The report was true, and the latest version no longer fails.".to_owned(),
            )
        });
        let is_current = evidence.fix_version == current;
        let test = match evidence.regression_test() {
            TestOutcome::Holds if evidence.derived_test.is_some() => {
                Some(("good", "Test holds", "A derived regression test fails before the patch, and passes after it."))
            }
            TestOutcome::Holds => {
                Some(("good", "Test holds", "The regression test fails before the patch, and passes after it."))
            }
            TestOutcome::DoesNotHold => Some((
                "bad",
                "Test does not hold",
                "The regression test must fail before the patch, and pass after it.",
            )),
            TestOutcome::None => None,
        };
        let test = test.filter(|_| is_current).map(|(tone, label, why)| (mark(tone, label), why.to_owned()));
        let proved = evidence.latest.as_ref().filter(|_| it.proved && is_current).map(|side| {
            (
                mark("good proved", "Proved"),
                format!(
                    "All of this holds on the latest version, {}. Whether it is intended is for you to judge.",
                    side.version
                ),
            )
        });
        let lines = [(bug_mark(it.outcome), it.why.clone()), patch].into_iter().chain(test).chain(proved).chain(fixed);
        let supplied = evidence
            .supplied
            .iter()
            .map(|it| format!("Supplied to the {}: `{}`", it.check.label().to_lowercase(), it.line));
        let notes = evidence.assumed.iter().chain(&evidence.notes).map(|note| sentence(note)).chain(supplied);
        view! {
            <dl class="outcomes">{lines.map(|(mark, why)| view! { <div><dt>{mark}</dt><dd>{spans(&why)}</dd></div> }).collect_view()}</dl>
            {strip(evidence)}
            {notes.map(|note| view! { <p class="muted small">{spans(&note)}</p> }).collect_view()}
            <p class="meta">
                <span>{format!("By {by}, ")}{time(*at)}</span>
                {evidence.runtime.clone().map(|runtime| view! { <span>{runtime}</span> })}
                {(!evidence.sandboxed && evidence.error.is_none()).then(|| view! { <span class="caution">"No sandbox"</span> })}
                {has_log.then(|| link(format!("/replays/{id}/log"), "Download the log"))}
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
        let patch = match evidence.and_then(|it| it.placement()) {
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
        let derived = evidence.and_then(|it| it.derived_test.as_ref());
        let test = version.fix.test.as_ref().or(derived).map(|test| {
            code(
                &format!("Regression test{}: {}", if version.fix.test.is_none() { ", derived" } else { "" }, test.path),
                &test.code,
                test.path.rsplit('.').next().unwrap_or_default(),
            )
        });
        let title =
            version.by.as_ref().map_or("Fix".to_owned(), |by| format!("Fix, version {} by {by}", version.version));
        let action = match (dossier.can_review, &test) {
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
