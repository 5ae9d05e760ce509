//! From what a replay observed to its outcomes and its rating. `docs/replay.md` lists these rules for users.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Evidence,
    attempt::{Cause, Ending, TestKind},
    code_context::CodeContext,
    modules::distribution_of,
    trial::{Trial, because, name},
};
use crate::{
    findings::{
        replay_summary::{PatchOutcome, ReplayOutcome, ReplaySummary, TestOutcome},
        score::{Dimension, Rater, Rating},
    },
    ids::ReplayId,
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
    /// Null unless the latest version is another one, and the patch was tried on it.
    pub patch_on_latest: Option<PatchOutcome>,
    /// Null if the repo's own tests were not run.
    #[schema(required)]
    pub breaks_tests: Option<bool>,
    pub fixed_in_latest: Option<bool>,
    /// The regression test failed before the patch and passes after it.
    pub regression_test_holds: bool,
    /// On the latest version the failure reproduces, the patch removes it, and a regression test holds.
    #[serde(default)]
    pub proved: bool,
}

/// An outcome, its rating, and the words for it.
type Judged = (ReplayOutcome, u8, String);

/// What one check gives alone.
fn judge(evidence: &Evidence, trial: Trial<'_>, check: TestKind) -> Option<Judged> {
    use ReplayOutcome::*;
    let attempts = Some(trial.before.of(check)).filter(|all| !all.is_empty())?;
    // A failure that the report's own patch removes is the report's bug, whatever it is called.
    let is_mended = check != TestKind::Script && trial.mends(check);
    let failed = attempts.iter().filter(|it| it.ending == Ending::Failed || (is_mended && it.has_failed())).count();
    let is_seeded = check == TestKind::Property;
    let all = counted(attempts.len() as i64, if is_seeded { "seed" } else { "run" });
    let seeds = if is_seeded || failed < attempts.len() { format!(" on {failed} of {all}") } else { String::new() };
    let has = |ending| trial.before.has(check, ending);
    let is_repaired = evidence.supplied.iter().any(|it| it.check == check);
    let it = name(check);
    let why = because(&attempts);
    Some(match failed {
        1.. if has(Ending::Passed) || has(Ending::Printed) => {
            (Flaky, 3, format!("The {it} fails as claimed, but only{seeds}."))
        }
        1.. if is_repaired => {
            (Reproduced, 4, format!("The {it} fails as claimed{seeds}, once its imports are supplied."))
        }
        1.. => {
            (Reproduced, if check == TestKind::Script { 4 } else { 5 }, format!("The {it} fails as claimed{seeds}."))
        }
        0 if has(Ending::Lacking) => (Error, 0, format!("The {it} cannot run here{why}.{}", cure(evidence))),
        0 if has(Ending::FailedOtherwise) => {
            (NeedsReading, 2, format!("The {it} fails, but not as the report says{why}."))
        }
        0 if has(Ending::Broken) => (BrokenTest, 1, format!("The {it} is itself broken{why}.")),
        0 if has(Ending::Stopped) => (Error, 0, format!("The {it} was stopped{why}.")),
        0 if has(Ending::Printed) => (NeedsReading, 2, format!("The script checks nothing{why}; read its output.")),
        0 if check == TestKind::Script => {
            (NeedsReading, 2, "The script's assertions hold; they may assert that the bug is present.".into())
        }
        0 if is_seeded && trial.after.is_some_and(|after| after.fails(check)) => {
            (NotReproduced, 2, format!("The {it} passes on {all}, and fails with the patch: it may assert the bug."))
        }
        0 if is_seeded => (NotReproduced, 0, format!("The {it} passes on {all}.")),
        0 => (NotReproduced, 0, format!("The {it} passes.")),
    })
}

fn cure(evidence: &Evidence) -> String {
    let setting = "the repo's `requirements` setting";
    match evidence.lacking().next().map(distribution_of) {
        Some(Some(package)) => format!(" Install `{package}`: approve its proposal, or add it to {setting}."),
        Some(None) => format!(" If a package provides it, add that to {setting}."),
        None => String::new(),
    }
}

/// A test that fails decides. Where none does, a script can still show the bug, but many assert it or only print.
fn bug(evidence: &Evidence, trial: Trial<'_>) -> Judged {
    use ReplayOutcome::*;
    let [property, regression, script] =
        [TestKind::Property, TestKind::Regression, TestKind::Script].map(|check| judge(evidence, trial, check));
    let shows = |it: &Judged| it.0 == Reproduced;
    let test = property.clone().filter(shows).or(regression.clone().filter(shows)).or(property).or(regression);
    let is_from_code =
        trial.before.of(TestKind::Script).iter().any(|it| matches!(it.cause, Some(Cause::Refusal | Cause::Crash)));
    match (test, script) {
        (Some(test @ (Reproduced | Flaky, ..)), _) => test,
        (Some(test), Some((Reproduced, rating, why))) if is_from_code || trial.mends(TestKind::Script) => {
            (Reproduced, rating, format!("{why} {}", test.2))
        }
        (Some(test @ (Error, ..)), _) => test,
        (_, Some(script)) if trial.before.has(TestKind::Script, Ending::Lacking) => script,
        // One that fails with the patch too may assert a bug that is not there.
        (Some(test), Some((Reproduced, ..))) => match trial.after.is_some_and(|it| it.fails(TestKind::Script)) {
            true => (NeedsReading, 2, format!("{} The script fails, with the patch too: read it.", test.2)),
            false => (NeedsReading, 3, format!("{} But the script fails as claimed: read it.", test.2)),
        },
        (Some(it), _) | (None, Some(it)) => it,
        (None, None) => (NeedsReading, 0, "The report has no script or test to run.".into()),
    }
}

fn naming(tests: &[String]) -> String {
    let more = if tests.len() > 3 { format!(" and {} more", tests.len() - 3) } else { String::new() };
    if tests.is_empty() { more } else { format!(": {}{more}", tests[..tests.len().min(3)].join(", ")) }
}

impl Evidence {
    /// Where the patch was last put to the test: on the latest version if it applies there.
    pub fn deciding_trial(&self) -> Option<Trial<'_>> {
        self.latest_trial().filter(|it| it.after.is_some()).or(self.trial())
    }

    /// Why the bug counts as gone from the latest version, given that it does. A test may fail there all the same.
    pub fn why_fixed(&self) -> String {
        let latest = self.latest.as_ref();
        let fails = |check: &TestKind| latest.is_some_and(|side| side.fails(*check));
        let Some(check) =
            [TestKind::Regression, TestKind::Property, TestKind::Script, TestKind::Derived].into_iter().find(fails)
        else {
            return "The report was true, and the latest version no longer fails.".into();
        };
        let fails_as_before =
            self.before.as_ref().zip(latest).is_some_and(|(before, latest)| latest.fails_as(before, check));
        let test = name(check);
        if fails_as_before {
            format!(
                "The report was true, and its failing input passes on the latest version. The {test} still fails there. \
                 It also fails with the report's own patch, so it asks for more than this fix."
            )
        } else {
            format!(
                "The report was true, and its failure is gone from the latest version. The {test} still fails there, \
                 but in another way: it expects another answer than the project now gives."
            )
        }
    }

    pub fn regression_test(&self) -> TestOutcome {
        self.deciding_trial().map_or(TestOutcome::None, |it| it.judge_test(self.derived_test.is_some()))
    }
}

impl Assessment {
    fn of_error(error: &str, has_patch: bool) -> Self {
        Self {
            outcome: ReplayOutcome::Error,
            why: format!("Nothing was run: {}.", error.trim_end_matches('.')),
            reproducibility: None,
            patch: if has_patch { PatchOutcome::Untested } else { PatchOutcome::None },
            patch_why: if has_patch { "It was not tried." } else { "There is no patch." }.into(),
            patch_on_latest: None,
            breaks_tests: None,
            fixed_in_latest: None,
            regression_test_holds: false,
            proved: false,
        }
    }

    pub fn of(evidence: &Evidence, has_patch: bool) -> Self {
        let Some(trial) = evidence.trial() else {
            return Self::of_error(evidence.error.as_deref().unwrap_or_default(), has_patch);
        };
        let (outcome, rating, why) = bug(evidence, trial);
        let (mut patch, mut patch_why) = trial.judge_patch();
        let latest = evidence.latest_trial();
        let on_latest = match latest {
            Some(latest) if evidence.latest_patch.is_some() => Some((latest.judge_patch(), &latest.before.version)),
            _ => None,
        };
        match &on_latest {
            Some(((PatchOutcome::Fixes, why), version)) if patch != PatchOutcome::Fixes => {
                patch = PatchOutcome::Fixes;
                patch_why = format!("On {version}: {why}");
            }
            Some(((other, why), version)) if *other != patch => patch_why += &format!(" On {version}: {why}"),
            _ => {}
        }
        // A few tests can show that the patch breaks some, but not that it breaks none.
        let nearby =
            Vec::from_iter(evidence.signs.iter().flat_map(CodeContext::broken_tests).map(|it| it.name.clone()));
        let broken = evidence.deciding_trial().and_then(|it| it.broken_tests());
        let broken = broken.or((!nearby.is_empty()).then_some((true, nearby)));
        if let Some((true, tests)) = &broken {
            patch_why += &format!(" It breaks the repo's own tests{}.", naming(tests));
        }
        let shows = matches!(outcome, ReplayOutcome::Reproduced | ReplayOutcome::Flaky);
        let fixed_in_latest = match &evidence.latest {
            Some(attempts) if shows => trial.is_fixed_on(attempts),
            _ => None,
        };
        let regression_test_holds = evidence.regression_test() == TestOutcome::Holds;
        let is_mended = latest.is_some_and(|it| it.judge_patch().0 == PatchOutcome::Fixes);
        Self {
            outcome,
            why,
            reproducibility: (outcome != ReplayOutcome::Error).then_some(rating),
            patch,
            patch_why,
            patch_on_latest: on_latest.map(|it| it.0.0),
            breaks_tests: broken.map(|it| it.0),
            fixed_in_latest,
            regression_test_holds,
            proved: fixed_in_latest == Some(false) && is_mended && regression_test_holds,
        }
    }

    pub fn summary(&self, id: ReplayId, evidence: &Evidence) -> ReplaySummary {
        let Self { outcome, patch, breaks_tests, fixed_in_latest, proved, .. } = *self;
        ReplaySummary {
            id,
            outcome,
            patch,
            breaks_tests,
            fixed_in_latest,
            version: evidence.before.as_ref().map(|side| side.version.clone()),
            fixed_in: if fixed_in_latest == Some(true) { evidence.fixed_in.clone() } else { None },
            regression_test: evidence.regression_test(),
            proved,
        }
    }

    pub fn rating(&self) -> Option<Rating> {
        let dimension = Dimension::Reproducibility;
        let reason = self.why.clone();
        Some(Rating { dimension, source: Rater::Replay, value: self.reproducibility?, reason, by: None })
    }
}
