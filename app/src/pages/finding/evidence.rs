//! What the finding's replay showed: its proof, and its challenges.

use casebook_api::findings::FindingRow;
use casebook_model::{
    findings::replay_summary::{PatchOutcome, ReplaySummary, TestOutcome},
    jobs::{Job, JobKind, JobState},
    proof::{Replay, assess::Assessment},
    upstream::waiver::Waiver,
};
use casebook_service::FindingDetail;

use super::FindingForm;
use crate::prelude::*;

/// How a job stands, and the button that asks for one.
#[component]
pub fn JobControl(detail: Arc<FindingDetail>, kind: JobKind, label: &'static str) -> impl IntoView {
    let job = detail.jobs.iter().find(|job| job.kind == kind);
    let state = job.map(|Job { state, error, due_at, .. }| match (state, error) {
        (JobState::Running, _) => "Running now.".into(),
        (JobState::Waiting, None) if kind == JobKind::Replay => {
            detail.worker_trouble.clone().unwrap_or("Waiting for a worker.".into())
        }
        (JobState::Waiting, None) => "Waiting for its turn.".into(),
        (JobState::Waiting, Some(why)) => format!("{} Next try at {}.", sentence(why), due_at.format("%H:%M UTC")),
        (JobState::Failed, why) => format!("Casebook gave up: {}.", why.as_deref().unwrap_or_default()),
    });
    let may_ask = detail.can_review && job.is_none_or(|job| job.error.is_some() && job.state != JobState::Running);
    view! {
        <div class="actions">
            {state.map(|text: String| view! { <p class="muted" role="status"><Spans text /></p> })}
            {may_ask.then(|| view! {
                <FindingForm name=kind.word()><button class="quiet" name="do" value=format!("job:{kind}")>{label}</button></FindingForm>
            })}
        </div>
    }
    .into_any()
}

#[component]
pub fn LastReplay(detail: Arc<FindingDetail>) -> impl IntoView {
    let tier = |row: &FindingRow| row.replay.as_ref().map_or(0, ReplaySummary::tier);
    let better = detail.members.iter().map(|it| &it.finding).find(|row| tier(row) > tier(&detail.row));
    let better = better.map(|row| {
        let standing = if row.replay.as_ref().is_some_and(|it| it.ready) { "ready" } else { "proved" };
        view! { <p class="notice">{format!("Another report of this bug is {standing}: ")}<FindingLink id=row.id />"."</p> }
    });
    let label = if detail.last_replay.is_some() { "Replay again" } else { "Replay" };
    let proof = match &detail.last_replay {
        Some(replay) => Either::Left(view! { <Proof detail=detail.clone() replay=replay.clone() /> }),
        None => Either::Right(
            view! { <p class="muted">"Not replayed yet: Casebook has not run this report's tests itself."</p> },
        ),
    };
    let challenges = detail.current_replay().filter(|replay| !replay.assessment.challenges.is_empty()).map(|replay| {
        let Replay { assessment, evidence, .. } = replay.clone();
        let (label, text) = readiness(&assessment, &detail.waivers);
        view! {
            <p class="check-line"><b>"Challenges"</b><Badge label /><span class="muted">{text}</span></p>
            <Challenges results=assessment.challenges seen=evidence.challenges waivers=detail.waivers.clone() />
        }
    });
    view! {
        <section class="replay">
            <div class="heading"><h3>"Replay"</h3><JobControl detail=detail.clone() kind=JobKind::Replay label /></div>
            {better}
            {proof}
            {challenges}
        </section>
    }
}

fn readiness(assessment: &Assessment, waivers: &[Waiver]) -> (Label, String) {
    if assessment.ready {
        return (Label::ready(), "The change passed every challenge. Whether it is a bug is for you to judge.".into());
    }
    let unpassed = assessment.challenges.iter().filter(|result| !result.has_passed()).count();
    let text = match unpassed {
        0 => "The change passed every challenge, but its proof is not complete.".into(),
        _ if waivers.len() == unpassed => "A reviewer has waived what did not pass, so the fix may be sent.".into(),
        _ => format!(
            "{} did not pass. Edit the fix, ask an agent to repair it, or give a reason to send it anyway.",
            counted(unpassed as i64, "challenge")
        ),
    };
    (not_ready_label(&assessment.challenges), text)
}

fn regression_test(Replay { assessment, evidence, .. }: &Replay) -> (Label, String) {
    match evidence.regression_test() {
        TestOutcome::Holds if assessment.patch == PatchOutcome::DoesNotFix => (
            Label::mark(Tone::Warn, "Fixes one case only"),
            "The regression test passes with the patch, but the report's own test still fails.".into(),
        ),
        TestOutcome::Holds => (
            Label::mark(Tone::Good, "Regression test works"),
            "The regression test fails without the patch, and passes with it.".into(),
        ),
        TestOutcome::DoesNotHold => (
            Label::mark(Tone::Bad, "Regression test is faulty"),
            evidence.test_fault().unwrap_or("A regression test must fail without the patch, and pass with it.").into(),
        ),
        TestOutcome::None => (
            Label::mark(Tone::Plain, "No regression test"),
            "A proof needs one plain test that fails without the patch, and passes with it.".into(),
        ),
    }
}

/// One for each step of the proof.
fn outcomes(detail: &FindingDetail, replay: &Replay) -> Vec<(Label, String)> {
    let Replay { assessment, evidence, .. } = replay;
    let rate = evidence.signs.as_ref().and_then(|signs| signs.failure_rate);
    let rate = rate.map(|it| format!(" It fails on {} of {} generated inputs.", it.failed, it.tried));
    let mut lines = vec![(bug_label(assessment.outcome), assessment.why.clone() + &rate.unwrap_or_default())];

    if replay.is_of(detail.fix.version) {
        lines.push((patch_label(assessment.patch, assessment.breaks_tests), assessment.patch_why.clone()));
        if evidence.after.is_some() {
            lines.push(regression_test(replay));
        }
    } else {
        let text = format!(
            "Version {} of the fix waits for its replay. The results here are of the fix as it was before.",
            detail.fix.version
        );
        lines.push((
            patch_label(detail.row.replay.as_ref().map_or(PatchOutcome::Untested, |now| now.patch), None),
            text,
        ));
    }
    if assessment.fixed_in_latest == Some(true) {
        lines.push((fixed_label(evidence.fixed_in.as_deref()), evidence.why_fixed()));
    }
    lines
}

/// One line, which opens to show how it came about. A proof that has failed starts open.
#[component]
fn Proof(detail: Arc<FindingDetail>, replay: Replay) -> impl IntoView {
    let lines = outcomes(&detail, &replay);
    let is_proved = replay.assessment.proved && replay.is_of(detail.fix.version);
    let Replay { evidence, by, at, id, has_log, .. } = replay;
    let (label, text) = match &evidence.latest {
        Some(latest) if is_proved => (
            Label::proved(),
            format!("The test fails on {}, the latest version, and passes with the patch.", latest.version),
        ),
        _ => (Label::mark(Tone::Warn, "Not proved"), String::new()),
    };
    let supplied = evidence
        .supplied
        .iter()
        .map(|it| format!("The {} lacked an import, so Casebook added `{}`", it.check.label().to_lowercase(), it.line));
    let notes = evidence.assumed.iter().chain(&evidence.notes).map(|note| sentence(note)).chain(supplied);
    let notes = notes.map(|text| view! { <p class="muted small"><Spans text /></p> }).collect_view();
    let broken = evidence.signs.iter().flat_map(|it| it.broken_tests()).map(|it| it.passage.clone());
    let broken = Vec::from_iter(broken.map(|passage| view! { <PassageBlock passage /> }));
    let results = evidence.before.is_some().then(|| {
        let evidence = evidence.clone();
        view! { <Fold title="Each test's result"><ReplayStrip evidence /></Fold> }
    });
    view! {
        <details class="check-line proof" open=!is_proved>
            <summary><b>"Proof"</b><Badge label /><span class="said">{text}</span></summary>
            <div class="seen">
                <Outcomes lines />
                {(!broken.is_empty()).then(|| view! {
                    <p class="muted">"The patch breaks these tests of the project, so the behaviour may be intended:"</p>
                    {broken}
                })}
                {notes}
                {results}
                <ReplayOutputs evidence=evidence.clone() />
                <p class="meta">
                    <span>{format!("Replayed by {by}, ")}<Moment at /></span>
                    {evidence.runtime.clone().map(|runtime| view! { <span>{runtime}</span> })}
                    {has_log.then(|| view! { <Link to=to::replay_log(id) text="Download the log" /> })}
                </p>
            </div>
        </details>
        {(!evidence.sandboxed && evidence.error.is_none()).then(|| view! { <p class="caution small">"No sandbox was used for this replay."</p> })}
    }
    .into_any()
}
