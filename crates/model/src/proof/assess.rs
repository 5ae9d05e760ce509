//! From what a replay observed to its outcomes and its rating. `docs/replay.md` lists these rules for users.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Evidence,
    attempt::TestKind,
    challenges,
    code_context::CodeContext,
    project::is_test_file,
    reproduction::Reproduction,
    trial::{Trial, name},
};
use crate::{
    findings::{
        challenge::ChallengeResult,
        replay_summary::{CodePlace, PatchOutcome, ReplayOutcome, ReplaySummary, TestOutcome},
        score::{Dimension, Rater, Rating},
    },
    ids::ReplayId,
    pattern,
    text::Pattern,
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
    /// On the latest version the failure reproduces, the report's own test passes with the patch, and a regression test
    /// holds. No test of the project is known to break.
    #[serde(default)]
    pub proved: bool,
    /// It is proved, and the exact change that would be sent has passed every challenge.
    #[serde(default)]
    pub ready: bool,
    /// Empty unless the patch fixes a bug that is still there.
    #[serde(default)]
    pub challenges: Vec<ChallengeResult>,
}

fn naming(tests: &[String]) -> String {
    let more = if tests.len() > 3 { format!(" and {} more", tests.len() - 3) } else { String::new() };
    if tests.is_empty() { more } else { format!(": {}{more}", tests[..tests.len().min(3)].join(", ")) }
}

/// `patch` is in git's form. Files that it adds, and tests, are passed over.
fn first_change(patch: &str) -> Option<CodePlace> {
    static FIRST_HUNK: Pattern = pattern!(r"(?m)^--- a/([^\t\n]+)\t?\n\+\+\+ .*\n@@ -(\d+).*\n((?: .*\n)*)");
    let mut hunks = FIRST_HUNK.captures_iter(patch).map(|hunk| hunk.extract::<3>().1);
    let [path, start, context] = hunks.find(|[path, ..]| !is_test_file(path))?;
    Some(CodePlace {
        path: path.into(),
        line: (start.parse::<u32>().ok()?).saturating_add(context.lines().count() as u32).max(1),
    })
}

impl Evidence {
    /// Where the patch was last put to the test: on the latest version if it applies there.
    pub fn deciding_trial(&self) -> Option<Trial<'_>> {
        self.latest_trial().filter(|it| it.after.is_some()).or(self.trial())
    }

    /// By the results on the latest version alone.
    fn is_gone_from_latest(&self) -> Option<bool> {
        self.trial()?.is_fixed_on(self.latest.as_ref()?)
    }

    /// Why the bug counts as gone from the latest version, given that it does. A test may fail there all the same.
    pub fn why_fixed(&self) -> String {
        let latest = self.latest.as_ref();
        if let (Some(version), None) = (&self.fixed_in, self.is_gone_from_latest()) {
            return format!(
                "The report was true, and {version} no longer fails. The report's test cannot tell whether the latest version fails."
            );
        }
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

    /// Whether the patch breaks the repo's own tests, and those that are named. `None` if that is not known.
    pub(super) fn broken_tests(&self) -> Option<(bool, Vec<String>)> {
        let of_suite = self.deciding_trial().and_then(|trial| trial.broken_tests());
        let of_challenge = self.challenges.as_ref().and_then(|seen| seen.project_tests.ran());
        let of_challenge = of_challenge.map(|tests| (!tests.broken.is_empty(), tests.broken.clone()));
        if let Some(worst) = of_suite.max(of_challenge) {
            return Some(worst);
        }
        // A few tests can show that the patch breaks some, but not that it breaks none.
        let nearby =
            Vec::from_iter(self.signs.iter().flat_map(CodeContext::broken_tests).map(|test| test.name.clone()));
        if nearby.is_empty() { None } else { Some((true, nearby)) }
    }

    /// The first line of source that the patch changes, or else the head of the target.
    fn place(&self) -> Option<CodePlace> {
        let of_target = || self.contract.as_ref().map(|it| CodePlace { path: it.path.clone(), line: it.line.max(1) });
        self.outgoing_patch().and_then(first_change).or_else(of_target)
    }

    /// Why the regression test does not hold in the project's own test file, though it may as a file of its own.
    pub fn test_fault(&self) -> Option<&str> {
        self.fitting.as_ref()?.test_fault.as_deref()
    }

    pub fn regression_test(&self) -> TestOutcome {
        if self.test_fault().is_some() {
            return TestOutcome::DoesNotHold;
        }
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
            patch_why: if has_patch { "The patch was not tried." } else { "There is no patch." }.into(),
            patch_on_latest: None,
            breaks_tests: None,
            fixed_in_latest: None,
            regression_test_holds: false,
            proved: false,
            ready: false,
            challenges: Vec::new(),
        }
    }

    /// `has_patch` only words the result of a replay in which nothing ran.
    pub fn of(evidence: &Evidence, has_patch: bool) -> Self {
        let Some(trial) = evidence.trial() else {
            return Self::of_error(evidence.error.as_deref().unwrap_or_default(), has_patch);
        };
        let Reproduction { outcome, rating, why } = Reproduction::of(evidence, trial);
        let (mut patch, mut patch_why) = trial.judge_patch();

        let latest = evidence.latest_trial();
        let mut patch_on_latest = None;
        if let Some(latest) = latest
            && evidence.latest_patch.is_some()
        {
            let (there, why) = latest.judge_patch();
            let sentence = format!("On {}: {why}", latest.before.version);
            if there != patch && there == PatchOutcome::Fixes {
                patch = there;
                patch_why = sentence;
            } else if there != patch {
                patch_why += &format!(" {sentence}");
            }
            patch_on_latest = Some(there);
        }

        let (breaks_tests, broken) = evidence.broken_tests().unzip();
        if breaks_tests == Some(true) {
            patch_why += &format!(" The patch breaks the repo's own tests{}.", naming(&broken.unwrap_or_default()));
        }

        let shows = matches!(outcome, ReplayOutcome::Reproduced | ReplayOutcome::Flaky);
        let fixed_before_latest = evidence.fixed_in.as_ref().map(|_| true);
        let fixed_in_latest = if shows { evidence.is_gone_from_latest().or(fixed_before_latest) } else { None };
        let regression_test_holds = evidence.regression_test() == TestOutcome::Holds;
        let fails_on_latest = fixed_in_latest == Some(false);
        let patch_works_there = latest.is_some_and(|latest| latest.judge_patch().0 == PatchOutcome::Fixes);
        let patch_works_on_latest = patch_works_there && latest.is_some_and(|latest| latest.satisfies_report());
        let proved = fails_on_latest && patch_works_on_latest && regression_test_holds && breaks_tests != Some(true);
        let mut assessment = Self {
            outcome,
            why,
            reproducibility: (outcome != ReplayOutcome::Error).then_some(rating),
            patch,
            patch_why,
            patch_on_latest,
            breaks_tests,
            fixed_in_latest,
            regression_test_holds,
            proved,
            ready: false,
            challenges: Vec::new(),
        };
        if assessment.mends_live_bug() {
            assessment.challenges = challenges::rules::results(evidence, fails_on_latest && patch_works_there);
            assessment.ready = proved && assessment.challenges.iter().all(ChallengeResult::has_passed);
        }
        assessment
    }

    /// Only such a patch is worth finishing and challenging.
    pub fn mends_live_bug(&self) -> bool {
        self.patch == PatchOutcome::Fixes
            && self.patch_on_latest.is_none_or(|outcome| outcome == PatchOutcome::Fixes)
            && self.fixed_in_latest != Some(true)
    }

    pub fn summary(&self, id: ReplayId, evidence: &Evidence) -> ReplaySummary {
        let Self { outcome, patch, breaks_tests, fixed_in_latest, proved, ready, .. } = *self;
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
            ready,
            challenges: self.challenges.clone(),
            doubts: evidence.signs.as_ref().map(|signs| signs.doubts.clone()).unwrap_or_default(),
            place: evidence.place(),
        }
    }

    pub fn rating(&self) -> Option<Rating> {
        let dimension = Dimension::Reproducibility;
        let reason = self.why.clone();
        Some(Rating { dimension, source: Rater::Replay, value: self.reproducibility?, reason, by: None })
    }
}
