//! A replay, as reviewers and maintainers see it.

use casebook_model::{
    findings::{
        challenge::ChallengeResult,
        replay_summary::{Doubt, PatchOutcome, ReplayOutcome, ReplaySummary},
    },
    proof::{
        Evidence,
        attempt::{Attempt, Ending, TestAttempts, TestKind},
    },
    text::counted,
};
use leptos::{either::Either, prelude::*};

use crate::kit::{Badge, CodeBlock, Fold, Label, Spans, Tone, sentence};

/// Green for what speaks for the report, and red for what speaks against it.
pub fn bug_label(outcome: ReplayOutcome) -> Label {
    let tone = match outcome {
        ReplayOutcome::Reproduced => Tone::Good,
        ReplayOutcome::Flaky | ReplayOutcome::NeedsReading => Tone::Warn,
        ReplayOutcome::NotReproduced | ReplayOutcome::BrokenTest => Tone::Bad,
        ReplayOutcome::Error => Tone::Plain,
    };
    Label::mark(tone, outcome.label())
}

pub fn patch_label(patch: PatchOutcome, breaks_tests: Option<bool>) -> Label {
    match patch {
        _ if breaks_tests == Some(true) => Label::mark(Tone::Bad, "Patch breaks tests"),
        PatchOutcome::Fixes => Label::mark(Tone::Good, patch.label()),
        PatchOutcome::DoesNotFix | PatchOutcome::DoesNotApply => Label::mark(Tone::Bad, patch.label()),
        PatchOutcome::None | PatchOutcome::Untested => Label::mark(Tone::Plain, patch.label()),
    }
}

pub fn fixed_label(version: Option<&str>) -> Label {
    Label::mark(Tone::Warn, format!("Fixed in {}", version.unwrap_or("the latest version")))
}

/// Red if a challenge has failed, and amber if one only could not run.
pub fn not_ready_label(challenges: &[ChallengeResult]) -> Label {
    let tone = if challenges.iter().any(ChallengeResult::has_failed) { Tone::Bad } else { Tone::Warn };
    let unpassed = challenges.iter().filter(|result| !result.has_passed());
    let reasons = Vec::from_iter(unpassed.map(|result| format!("{}: {}", result.name.label(), result.outcome.label())));
    Label::mark(tone, "Not ready").with_hint(reasons.join("; "))
}

pub fn doubt_label(doubt: Doubt) -> Label {
    Label::mark(Tone::Warn, doubt.label())
}

/// For a row of a list.
pub fn replay_labels(replay: &ReplaySummary) -> Vec<Label> {
    if replay.proved {
        let standing = if replay.ready {
            vec![Label::ready()]
        } else {
            vec![Label::proved(), not_ready_label(&replay.challenges)]
        };
        return standing.into_iter().chain(replay.doubts.iter().map(|doubt| doubt_label(*doubt))).collect();
    }
    let is_tested = !matches!(replay.patch, PatchOutcome::None | PatchOutcome::Untested);
    let patch = is_tested.then(|| patch_label(replay.patch, replay.breaks_tests));
    let fixed = (replay.fixed_in_latest == Some(true)).then(|| fixed_label(replay.fixed_in.as_deref()));
    [bug_label(replay.outcome)].into_iter().chain(patch).chain(fixed).collect()
}

/// Outcomes, each with its reason.
#[component]
pub fn Outcomes(lines: Vec<(Label, String)>) -> impl IntoView {
    let line = |(label, text): (Label, String)| view! { <div><dt><Badge label /></dt><dd><Spans text /></dd></div> };
    view! { <dl class="outcomes">{lines.into_iter().map(line).collect_view()}</dl> }
}

fn seeds(attempts: &[&Attempt]) -> String {
    let seeds: Vec<String> = attempts.iter().filter_map(|it| it.seed).map(|seed| seed.to_string()).collect();
    match seeds.len() {
        0 => String::new(),
        1 => format!(" on seed {}", seeds[0]),
        _ => format!(" on seeds {}", seeds.join(", ")),
    }
}

#[component]
fn SideResults(side: TestAttempts) -> impl IntoView {
    let results = |check: &TestKind| {
        let attempts = Some(side.of(*check)).filter(|all| !all.is_empty())?;
        let result = |ending: &Ending| {
            let same: Vec<&Attempt> = attempts.iter().copied().filter(|it| it.ending == *ending).collect();
            let tone = match ending {
                Ending::Passed => Tone::Good,
                Ending::Failed => Tone::Bad,
                Ending::Printed => Tone::Plain,
                Ending::FailedOtherwise | Ending::Broken | Ending::Stopped | Ending::Lacking => Tone::Warn,
            };
            let (why, failed) = same.first().map(|it| (it.why.clone(), it.failed_tests.len() as i64))?;
            let failed = (failed > 0).then(|| format!(" in {}", counted(failed, "test")));
            Some(
                view! { <dd title=why><Badge label=Label::mark(tone, ending.label()) /><span class="muted">{seeds(&same)}{failed}</span></dd> },
            )
        };
        Some(view! { <div><dt>{check.label()}</dt>{Ending::ALL.iter().filter_map(result).collect_view()}</div> })
    };
    view! { <dl>{TestKind::ALL.iter().filter_map(results).collect_view()}</dl> }
}

const LATEST: &str = "Latest version";

fn sides(evidence: &Evidence) -> Vec<(&'static str, Option<&TestAttempts>)> {
    let usual = [
        ("Without the patch", evidence.before.as_ref()),
        ("With the patch", evidence.after.as_ref()),
        (LATEST, evidence.latest.as_ref()),
    ];
    let latest_patched = evidence.latest_after.as_ref().map(|side| ("Latest version, with the patch", Some(side)));
    usual.into_iter().chain(latest_patched).collect()
}

/// Before, after and latest, side by side.
#[component]
pub fn ReplayStrip(evidence: Evidence) -> impl IntoView {
    let column = |(name, side): (&'static str, Option<&TestAttempts>)| {
        let why = match &evidence.no_latest {
            Some(why) if name == LATEST => why.as_str(),
            _ => "no patch was applied",
        };
        let body = match side.cloned() {
            Some(side) => Either::Left(view! { <SideResults side /> }),
            None => Either::Right(view! { <p class="muted">{sentence(&format!("not run: {why}"))}</p> }),
        };
        view! { <div><p><b>{name}</b>" "<span class="muted">{side.map(|it| it.version.clone())}</span></p>{body}</div> }
    };
    let class = if evidence.latest_after.is_some() { "strip square" } else { "strip" };
    let columns = evidence.before.is_some().then(|| sides(&evidence).into_iter().map(column).collect_view());
    columns.map(|columns| view! { <div class=class>{columns}</div> }).into_any()
}

/// What each check printed, folded away. Of several seeds that end alike, the first speaks for all.
#[component]
pub fn ReplayOutputs(evidence: Evidence) -> impl IntoView {
    let mut blocks = Vec::new();
    for (name, side) in sides(&evidence).into_iter().filter_map(|(name, side)| Some((name, side?))) {
        if name == LATEST && evidence.before.as_ref().is_some_and(|before| before.version == side.version) {
            continue;
        }
        for same in side.attempts.chunk_by(|a, b| (a.check, a.ending) == (b.check, b.ending)) {
            let it = &same[0];
            let title = format!("{name}: {} {}{}", it.check.label().to_lowercase(), it.ending.label(), seeds(&[it]));
            blocks.extend(
                (!it.output.trim().is_empty()).then(|| view! { <CodeBlock title code=&it.output /> }.into_any()),
            );
        }
    }
    (!blocks.is_empty()).then(|| view! { <Fold title="What the tests printed">{blocks}</Fold> })
}
