//! The finding's replay and its fix.

use casebook_api::findings::FindingRow;
use casebook_model::{
    findings::replay_summary::{ReplaySummary, TestOutcome},
    jobs::{Job, JobKind, JobState},
    proof::{FittedTest, Placement, Replay, assess::Assessment},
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
            detail.worker_trouble.clone().unwrap_or("Waits for a worker.".into())
        }
        (JobState::Waiting, None) => "Waits its turn.".into(),
        (JobState::Waiting, Some(why)) => format!("{} Next try at {}.", sentence(why), due_at.format("%H:%M UTC")),
        (JobState::Failed, why) => format!("Given up: {}.", why.as_deref().unwrap_or_default()),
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
    let (title, label) =
        if detail.last_replay.is_some() { ("Replay", "Replay again") } else { ("Not replayed yet", "Replay") };
    let observed = |replay: &Replay| {
        let is_current = replay.is_of(detail.fix.version);
        view! { <Observed replay=replay.clone() lines=outcomes(&detail, replay) is_current waivers=detail.waivers.clone() /> }
    };
    view! {
        <section class="replay">
            <div class="heading"><h3>{title}</h3><JobControl detail=detail.clone() kind=JobKind::Replay label /></div>
            {better}
            {detail.last_replay.as_ref().map(observed)}
        </section>
    }
}

fn readiness(assessment: &Assessment, waivers: &[Waiver]) -> Option<(Label, String)> {
    if assessment.ready {
        return Some((
            Label::ready(),
            "The change has passed every challenge. Whether it is a bug is for you to judge.".into(),
        ));
    }
    let unpassed = assessment.challenges.iter().filter(|result| !result.has_passed()).count();
    if unpassed == 0 {
        return None;
    }
    let next_step = if waivers.len() == unpassed {
        "A reviewer has waived that, so it may be sent."
    } else {
        "Edit the fix, ask for a repair, or waive that when you offer it."
    };
    let text = format!("The change has not passed {}. {next_step}", counted(unpassed as i64, "challenge"));
    Some((not_ready_label(&assessment.challenges), text))
}

fn outcomes(detail: &FindingDetail, Replay { assessment: it, evidence, .. }: &Replay) -> Vec<(Label, String)> {
    let current = detail.fix.version;
    let is_current = detail.current_replay().is_some();
    let outdated = if is_current { None } else { detail.row.replay.as_ref() };
    let patch = match outdated {
        Some(now) => (
            patch_label(now.patch, None),
            format!("Version {current} waits for its replay; below is version {}.", evidence.fix_version),
        ),
        None => (patch_label(it.patch, it.breaks_tests), it.patch_why.clone()),
    };
    let which = if evidence.derived_test.is_some() { "A derived" } else { "The" };
    let test = match evidence.regression_test() {
        TestOutcome::Holds => Some((
            Label::mark(Tone::Good, "Test holds"),
            format!("{which} regression test fails before the patch, and passes after it."),
        )),
        TestOutcome::DoesNotHold => Some((
            Label::mark(Tone::Bad, "Test does not hold"),
            evidence
                .test_fault()
                .unwrap_or("The regression test must fail before the patch, and pass after it.")
                .into(),
        )),
        TestOutcome::None => None,
    };
    let proved_on = if it.proved { evidence.latest.as_ref() } else { None };
    let proved = proved_on
        .map(|latest| (Label::proved(), format!("All of this holds on the latest version, {}.", latest.version)));
    let fixed =
        (it.fixed_in_latest == Some(true)).then(|| (fixed_label(evidence.fixed_in.as_deref()), evidence.why_fixed()));
    let of_current_fix = if is_current {
        Vec::from_iter(test.into_iter().chain(proved).chain(readiness(it, &detail.waivers)))
    } else {
        Vec::new()
    };
    let signs = evidence.signs.as_ref();
    let rate = signs
        .and_then(|it| it.failure_rate)
        .map(|it| format!(" It fails on {} of {} generated inputs.", it.failed, it.tried));
    [(bug_label(it.outcome), it.why.clone() + &rate.unwrap_or_default()), patch]
        .into_iter()
        .chain(of_current_fix)
        .chain(fixed)
        .collect()
}

#[component]
fn Observed(replay: Replay, lines: Vec<(Label, String)>, is_current: bool, waivers: Vec<Waiver>) -> impl IntoView {
    let Replay { evidence, assessment, by, at, id, has_log } = replay;
    let challenges = (is_current && !assessment.challenges.is_empty()).then(|| {
        view! { <h4>"Challenges"</h4><Challenges results=assessment.challenges seen=evidence.challenges.clone() waivers /> }
    });
    let supplied = evidence
        .supplied
        .iter()
        .map(|it| format!("Supplied to the {}: `{}`", it.check.label().to_lowercase(), it.line));
    let notes = evidence.assumed.iter().chain(&evidence.notes).map(|note| sentence(note)).chain(supplied);
    let notes = notes.map(|text| view! { <p class="muted small"><Spans text /></p> }).collect_view();
    let broken = evidence.signs.iter().flat_map(|it| it.broken_tests()).map(|it| it.passage.clone());
    let broken = Vec::from_iter(broken.map(|passage| view! { <PassageBlock passage /> }));
    view! {
        <Outcomes lines />
        {challenges}
        {(!broken.is_empty()).then(|| view! {
            <p class="muted">"The project tests for what the patch changes, so it probably means this behaviour:"</p>
            {broken}
        })}
        <ReplayStrip evidence=evidence.clone() />
        {notes}
        <p class="meta">
            <span>{format!("By {by}, ")}<Moment at /></span>
            {evidence.runtime.clone().map(|runtime| view! { <span>{runtime}</span> })}
            {(!evidence.sandboxed && evidence.error.is_none()).then(|| view! { <span class="caution">"No sandbox"</span> })}
            {has_log.then(|| view! { <Link to=to::replay_log(id) text="Download the log" /> })}
        </p>
        <ReplayOutputs evidence />
    }
    .into_any()
}

#[component]
pub fn CurrentFix(detail: Arc<FindingDetail>) -> impl IntoView {
    let version = &detail.fix;
    if version.fix == Default::default() && version.version == 0 && !detail.can_review {
        return None;
    }
    let evidence = detail.current_replay().map(|it| &it.evidence);
    let diff = |title: &'static str, code: &str| view! { <CodeBlock title code language="diff" /> };
    let patch = match evidence.and_then(|it| it.placement()) {
        Some(Placement::Applied { clean, repairs }) => {
            let clean = evidence.and_then(|it| it.outgoing_patch()).unwrap_or(clean);
            let title = if repairs.is_empty() {
                "As it was written".into()
            } else {
                format!("Repaired: {}", repairs.join("; "))
            };
            let written = version.fix.patch.as_deref().map(|patch| diff("Patch, as written", patch));
            Either::Left(view! { {diff("Patch, as git applies it", clean)}<Fold title>{written}</Fold> })
        }
        _ => Either::Right(version.fix.patch.as_deref().map(|patch| diff("Proposed fix", patch))),
    };
    let pinned = version.fix.test.as_ref();
    let test =
        evidence.map_or(pinned.cloned().map(FittedTest::as_written), |it| it.outgoing_test(pinned)).map(|test| {
            let title = format!("Regression test{}", if pinned.is_none() { ", derived" } else { "" });
            let (path, code, language) = match test {
                FittedTest::NewFile { test } => (test.path.clone(), test.code, test.path),
                FittedTest::Joined { path, patch } => (format!("added to {path}"), patch, "diff".into()),
            };
            view! { <CodeBlock title=format!("{title}: {path}") code language /> }
        });
    let title = version.by.as_ref().map_or("Fix".to_owned(), |by| format!("Fix, version {} by {by}", version.version));
    let text = match (detail.can_review, &test) {
        (true, None) => "Edit, or pin a regression test",
        (true, Some(_)) => "Edit",
        (false, _) => "Versions",
    };
    Some(view! {
        <section>
            <div class="heading"><h3>{title}</h3><Link look="button quiet" to=to::fix(detail.row.id) text /></div>
            {patch}
            {test}
        </section>
    })
}
