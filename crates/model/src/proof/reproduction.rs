//! Whether a replay shows the reported bug, and the rating for reproducibility that follows.

use super::{
    Evidence,
    attempt::{Cause, Ending, TestKind},
    modules::distribution_of,
    trial::{Trial, because, name},
};
use crate::{
    findings::replay_summary::ReplayOutcome::{
        self, BrokenTest, Error, Flaky, NeedsReading, NotReproduced, Reproduced,
    },
    text::counted,
};

#[derive(Clone)]
pub(super) struct Reproduction {
    pub outcome: ReplayOutcome,
    pub rating: u8,
    pub why: String,
}

fn rated(outcome: ReplayOutcome, rating: u8, why: impl Into<String>) -> Reproduction {
    Reproduction { outcome, rating, why: why.into() }
}

impl Reproduction {
    /// A test that fails decides. Where none does, the script can still show the bug.
    pub fn of(evidence: &Evidence, trial: Trial<'_>) -> Self {
        let property = by_one_test(evidence, trial, TestKind::Property);
        let regression = by_one_test(evidence, trial, TestKind::Regression);
        let has_reproduced = |test: &Option<Self>| test.as_ref().is_some_and(|test| test.outcome == Reproduced);
        let test = if has_reproduced(&regression) && !has_reproduced(&property) {
            regression
        } else {
            property.or(regression)
        };

        match (test, by_one_test(evidence, trial, TestKind::Script)) {
            (Some(test), Some(script)) => by_test_and_script(trial, test, script),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => rated(NeedsReading, 0, "The report has no script or test to run."),
        }
    }
}

/// Many scripts assert the bug or only print, so a script outweighs a test only with good reason.
fn by_test_and_script(trial: Trial<'_>, test: Reproduction, script: Reproduction) -> Reproduction {
    if matches!(test.outcome, Reproduced | Flaky) {
        return test;
    }

    let script_fails = script.outcome == Reproduced;
    let attempts = trial.before.of(TestKind::Script);
    let fails_in_code = attempts.iter().any(|attempt| matches!(attempt.cause, Some(Cause::Refusal | Cause::Crash)));
    if script_fails && (fails_in_code || trial.mends(TestKind::Script)) {
        return rated(Reproduced, script.rating, format!("{} {}", script.why, test.why));
    }
    if test.outcome == Error {
        return test;
    }
    if trial.before.has(TestKind::Script, Ending::Lacking) {
        return script;
    }
    if !script_fails {
        return test;
    }

    // A script that fails with the patch too may assert a bug that is not there.
    if trial.after.is_some_and(|after| after.fails(TestKind::Script)) {
        rated(NeedsReading, 2, format!("{} The script fails, with the patch too: read it.", test.why))
    } else {
        rated(NeedsReading, 3, format!("{} But the script fails as claimed: read it.", test.why))
    }
}

/// `None` if that test did not run.
fn by_one_test(evidence: &Evidence, trial: Trial<'_>, kind: TestKind) -> Option<Reproduction> {
    let attempts = trial.before.of(kind);
    if attempts.is_empty() {
        return None;
    }

    // A failure that the report's own patch removes is the report's bug, whatever it is called.
    let is_mended = kind != TestKind::Script && trial.mends(kind);
    let failed = attempts
        .iter()
        .filter(|attempt| attempt.ending == Ending::Failed || (is_mended && attempt.has_failed()))
        .count();
    if failed == 0 {
        return Some(without_claimed_failure(evidence, trial, kind));
    }

    if kind == TestKind::Property && trial.property_misses_the_bug() {
        let why = "The property test fails in just the same way with the patch, so the mistake may be its own.";
        return Some(rated(NeedsReading, 2, why));
    }

    let test = name(kind);
    let is_seeded = kind == TestKind::Property;
    let all = counted(attempts.len() as i64, if is_seeded { "seed" } else { "run" });
    let how_often = if is_seeded || failed < attempts.len() { format!(" on {failed} of {all}") } else { String::new() };
    Some(if attempts.iter().any(|attempt| attempt.has_passed()) {
        rated(Flaky, 3, format!("The {test} fails as claimed, but only{how_often}."))
    } else if evidence.supplied.iter().any(|import| import.check == kind) {
        rated(Reproduced, 4, format!("The {test} fails as claimed{how_often}, once its imports are supplied."))
    } else {
        let rating = if kind == TestKind::Script { 4 } else { 5 };
        rated(Reproduced, rating, format!("The {test} fails as claimed{how_often}."))
    })
}

fn without_claimed_failure(evidence: &Evidence, trial: Trial<'_>, kind: TestKind) -> Reproduction {
    let attempts = trial.before.of(kind);
    let has = |ending| trial.before.has(kind, ending);
    let test = name(kind);
    let why = because(&attempts);
    let seeds = counted(attempts.len() as i64, "seed");

    if has(Ending::Lacking) {
        rated(Error, 0, format!("The {test} cannot run here{why}.{}", how_to_install(evidence)))
    } else if has(Ending::FailedOtherwise) {
        rated(NeedsReading, 2, format!("The {test} fails, but not as the report says{why}."))
    } else if has(Ending::Broken) {
        rated(BrokenTest, 1, format!("The {test} is itself broken{why}."))
    } else if has(Ending::Stopped) {
        rated(Error, 0, format!("The {test} was stopped{why}."))
    } else if has(Ending::Printed) {
        rated(NeedsReading, 2, format!("The script checks nothing{why}; read its output."))
    } else if kind == TestKind::Script {
        rated(NeedsReading, 2, "The script's assertions hold; they may assert that the bug is present.")
    } else if kind != TestKind::Property {
        rated(NotReproduced, 0, format!("The {test} passes."))
    } else if trial.after.is_some_and(|after| after.fails(kind)) {
        rated(
            NotReproduced,
            2,
            format!("The {test} passes on {seeds}, and fails with the patch: it may assert the bug."),
        )
    } else {
        rated(NotReproduced, 0, format!("The {test} passes on {seeds}."))
    }
}

fn how_to_install(evidence: &Evidence) -> String {
    let setting = "the repo's `requirements` setting";
    let Some(module) = evidence.lacking().next() else { return String::new() };
    match distribution_of(module) {
        Some(package) => format!(" Install `{package}`: approve its proposal, or add it to {setting}."),
        None => format!(" If a package provides it, add that to {setting}."),
    }
}
