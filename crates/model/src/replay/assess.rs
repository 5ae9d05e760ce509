//! From what a replay observed to its outcomes and its rating. `docs/replay.md` lists these rules for users.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Attempt, Check, Ending, Evidence, PatchOutcome, Placement, ReplayOutcome, ReplaySummary, Side};
use crate::{
    ids::ReplayId,
    score::{Dimension, Rater, Rating},
    text::counted,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Assessment {
    pub outcome: ReplayOutcome,
    /// A sentence on the bug.
    pub why: String,
    /// Null after an error, which says nothing of the finding.
    pub reproducibility: Option<u8>,
    pub patch: PatchOutcome,
    /// A sentence on the patch.
    pub patch_why: String,
    pub breaks_tests: bool,
    pub fixed_in_latest: Option<bool>,
    /// The regression test failed before the patch and passes after it.
    pub regression_test_holds: bool,
}

fn count(side: &Side, check: Check, endings: &[Ending]) -> usize {
    side.of(check).iter().filter(|it| endings.contains(&it.ending)).count()
}

fn fails(side: &Side, check: Check) -> bool {
    count(side, check, &[Ending::Failed, Ending::FailedOtherwise]) > 0
}

fn passes(side: Option<&Side>, check: Check) -> bool {
    side.is_some_and(|side| {
        let all = side.of(check).len();
        all > 0 && count(side, check, &[Ending::Passed, Ending::Printed]) == all
    })
}

fn because(attempts: &[&Attempt]) -> String {
    let faulty = attempts.iter().filter(|it| it.ending != Ending::Passed).find_map(|it| it.why.as_deref());
    faulty.map(|why| format!(" ({why})")).unwrap_or_default()
}

/// The name of the exception, or whatever else stands first in the explanation.
fn kind(attempt: &Attempt) -> Option<&str> {
    attempt.why.as_deref()?.split([':', ' ']).next()
}

fn name(check: Check) -> String {
    check.label().to_lowercase()
}

/// The outcome that one check gives alone, its rating, and the words for it.
fn judge(evidence: &Evidence, before: &Side, check: Check) -> Option<(ReplayOutcome, u8, String)> {
    use ReplayOutcome::*;
    let attempts = Some(before.of(check)).filter(|all| !all.is_empty())?;
    // A failure that the report's own patch removes is the report's bug, whatever it is called.
    let is_mended = check != Check::Script && passes(evidence.after.as_ref(), check);
    let claimed: &[Ending] = if is_mended { &[Ending::Failed, Ending::FailedOtherwise] } else { &[Ending::Failed] };
    let (failed, all) = (count(before, check, claimed), attempts.len());
    let seeds = if check == Check::Property {
        format!(" on {failed} of {}", counted(all as i64, "seed"))
    } else {
        String::new()
    };
    let has = |ending| count(before, check, &[ending]) > 0;
    let is_repaired = evidence.supplied.iter().any(|it| it.check == check);
    let (it, why) = (name(check), because(&attempts));
    Some(match failed {
        1.. if has(Ending::Passed) => (Flaky, 3, format!("The {it} fails as claimed, but only{seeds}.")),
        1.. if is_repaired => {
            (Reproduced, 4, format!("The {it} fails as claimed{seeds}, once its imports are supplied."))
        }
        1.. => (Reproduced, if check == Check::Script { 4 } else { 5 }, format!("The {it} fails as claimed{seeds}.")),
        0 if has(Ending::FailedOtherwise) => {
            (NeedsReading, 2, format!("The {it} fails, but not as the report says{why}."))
        }
        0 if has(Ending::Broken) => (BrokenTest, 1, format!("The {it} is itself broken{why}.")),
        0 if has(Ending::Stopped) => (Error, 0, format!("The {it} was stopped{why}.")),
        0 if has(Ending::Printed) => (NeedsReading, 2, format!("The script checks nothing{why}; read its output.")),
        0 if check == Check::Script => {
            (NeedsReading, 2, "The script's assertions hold; they may assert that the bug is present.".into())
        }
        0 if check == Check::Property => {
            (NotReproduced, 0, format!("The {it} passes on {}.", counted(all as i64, "seed")))
        }
        0 => (NotReproduced, 0, format!("The {it} passes.")),
    })
}

/// The tests decide. The script does so only where there is none, since many assert the bug or only print.
fn bug(evidence: &Evidence, before: &Side) -> (ReplayOutcome, u8, String) {
    let [property, regression, script] =
        [Check::Property, Check::Regression, Check::Script].map(|check| judge(evidence, before, check));
    let shows = |it: &(ReplayOutcome, u8, String)| it.0 == ReplayOutcome::Reproduced;
    let test = property.clone().filter(shows).or(regression.clone().filter(shows)).or(property).or(regression);
    // One that fails with the patch too may assert a bug that is not there.
    let is_unmoved = evidence.after.as_ref().is_some_and(|after| fails(after, Check::Script));
    match (test, script) {
        (Some((outcome, rating @ ..3, why)), Some(script)) if shows(&script) && !is_unmoved => {
            (outcome, rating.max(2) + 1, format!("{why} But the script fails as claimed: read it."))
        }
        (Some(it), _) | (None, Some(it)) => it,
        (None, None) => (ReplayOutcome::NeedsReading, 0, "The report has no script or test to run.".into()),
    }
}

/// The check by which the patch and the latest version are judged: one that failed before.
fn witness(before: &Side) -> Option<Check> {
    let tests = [Check::Regression, Check::Property];
    let has_sound_test = tests.iter().any(|check| count(before, *check, &[Ending::Passed]) > 0);
    let script = (!has_sound_test && count(before, Check::Script, &[Ending::Failed]) > 0).then_some(Check::Script);
    tests.into_iter().find(|check| fails(before, *check)).or(script)
}

/// The repo's tests that the patch breaks: `None` if none, and empty if the output names none.
fn broken_tests(before: &Side, after: &Side) -> Option<Vec<String>> {
    let (before, after) = (before.of(Check::Suite).pop()?, after.of(Check::Suite).pop()?);
    let new: Vec<String> = after.failed_tests.iter().filter(|it| !before.failed_tests.contains(it)).cloned().collect();
    let runs_no_more =
        after.ending == Ending::Stopped || (after.failed_tests.is_empty() && !before.failed_tests.is_empty());
    let is_worse =
        before.ending == Ending::Passed || (before.ending == Ending::Failed && (runs_no_more || !new.is_empty()));
    (is_worse && after.ending != Ending::Passed).then_some(new)
}

fn patch(evidence: &Evidence, before: &Side) -> (PatchOutcome, String) {
    let after = match (&evidence.patch, &evidence.after) {
        (None, _) => return (PatchOutcome::None, "There is no patch.".into()),
        (Some(Placement::Refused { why }), _) => {
            return (PatchOutcome::DoesNotApply, format!("It was refused: {why}."));
        }
        (_, after) => after.as_ref(),
    };
    let Some((check, after)) = witness(before).zip(after) else {
        return (PatchOutcome::Untested, "It applies, but no test failed before it.".into());
    };
    if !passes(Some(after), check) {
        let why = because(&after.of(check));
        return (PatchOutcome::DoesNotFix, format!("With it, the {} still does not pass{why}.", name(check)));
    }
    let rest =
        if check != Check::Property && fails(after, Check::Property) { " The property test still fails." } else { "" };
    (PatchOutcome::Fixes, format!("With it, the {} passes.{rest}", name(check)))
}

impl Assessment {
    pub fn of(evidence: &Evidence, has_patch: bool) -> Self {
        let Some(before) = &evidence.before else {
            return Self {
                outcome: ReplayOutcome::Error,
                why: format!(
                    "Nothing was run: {}.",
                    evidence.error.as_deref().unwrap_or_default().trim_end_matches('.')
                ),
                reproducibility: None,
                patch: if has_patch { PatchOutcome::Untested } else { PatchOutcome::None },
                patch_why: if has_patch { "It was not tried." } else { "There is no patch." }.into(),
                breaks_tests: false,
                fixed_in_latest: None,
                regression_test_holds: false,
            };
        };
        let (outcome, rating, why) = bug(evidence, before);
        let (patch, mut patch_why) = patch(evidence, before);
        let broken = evidence.after.as_ref().and_then(|after| broken_tests(before, after));
        if let Some(names) = &broken {
            let more = if names.len() > 3 { format!(" and {} more", names.len() - 3) } else { String::new() };
            let named = if names.is_empty() {
                String::new()
            } else {
                format!(": {}{more}", names[..names.len().min(3)].join(", "))
            };
            patch_why += &format!(" It breaks the repo's own tests{named}.");
        }
        // Three passes say little of a test that fails only at times.
        let fixed_in_latest = witness(before).zip(evidence.latest.as_ref()).and_then(|(check, latest)| {
            let is_fixed = outcome == ReplayOutcome::Reproduced && passes(Some(latest), check);
            let is_as_before =
                |it: &&Attempt| it.ending == Ending::Failed && before.of(check).iter().any(|old| kind(old) == kind(it));
            (is_fixed || latest.of(check).iter().any(is_as_before)).then_some(is_fixed)
        });
        Self {
            outcome,
            why,
            reproducibility: (outcome != ReplayOutcome::Error).then_some(rating),
            patch,
            patch_why,
            breaks_tests: broken.is_some(),
            fixed_in_latest,
            regression_test_holds: fails(before, Check::Regression)
                && passes(evidence.after.as_ref(), Check::Regression),
        }
    }

    pub fn summary(&self, id: ReplayId) -> ReplaySummary {
        let Self { outcome, patch, breaks_tests, fixed_in_latest, .. } = *self;
        ReplaySummary { id, outcome, patch, breaks_tests, fixed_in_latest }
    }

    pub fn rating(&self) -> Option<Rating> {
        let (dimension, reason) = (Dimension::Reproducibility, self.why.clone());
        Some(Rating { dimension, source: Rater::Replay, value: self.reproducibility?, reason, by: None })
    }
}
