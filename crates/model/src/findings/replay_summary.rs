//! What a finding's latest replay showed. `proof/assess.rs` works it out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::challenge::ChallengeResult;
use crate::ids::ReplayId;

words! {
    /// Whether the bug shows. It says nothing of the patch.
    ReplayOutcome {
        Reproduced "reproduced" "Reproduced",
        Flaky "flaky" "Flaky",
        NotReproduced "not_reproduced" "Not reproduced",
        BrokenTest "broken_test" "Broken test",
        NeedsReading "needs_reading" "Inconclusive",
        Error "error" "Replay failed",
    }
}

words! {
    PatchOutcome {
        Fixes "fixes" "Patch fixes it",
        DoesNotFix "does_not_fix" "Patch does not fix it",
        DoesNotApply "does_not_apply" "Patch does not apply",
        None "none" "No patch",
        Untested "untested" "Patch untested",
    }
}

words! {
    /// Whether a plain test fails before the patch and passes after it.
    #[derive(Default)]
    TestOutcome {
        Holds "holds" "Regression test fails without the patch, and passes with it",
        DoesNotHold "does_not_hold" "Regression test does not show that the patch works",
        #[default]
        None "none" "No regression test",
    }
}

words! {
    /// A sign that users of the project could not meet the bug.
    Doubt {
        Mocks "mocks" "The test uses mocks",
        PrivateTarget "private_target" "Not in the public API",
        OutsideTypeHints "outside_type_hints" "Input breaks the type hints",
    }
}

/// A replay as lists show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReplaySummary {
    pub id: ReplayId,
    pub outcome: ReplayOutcome,
    /// Of the current version of the patch: `untested` from an edit until its replay.
    pub patch: PatchOutcome,
    /// The repo's own tests fail with the patch where they passed without. Null if they were not run.
    #[schema(required)]
    pub breaks_tests: Option<bool>,
    /// Null if that is not known.
    pub fixed_in_latest: Option<bool>,
    /// What was tested, such as `packaging 25.0`. Null if nothing was run.
    pub version: Option<String>,
    /// The first version that no longer fails.
    pub fixed_in: Option<String>,
    #[serde(default)]
    pub regression_test: TestOutcome,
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
    #[serde(default)]
    pub doubts: Vec<Doubt>,
    /// Where the faulty code is. Null if replay did not find it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<CodePlace>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CodePlace {
    /// From the root of the project.
    pub path: String,
    pub line: u32,
}

impl ReplaySummary {
    /// 0 to 9, to break ties within a score. A finding that was never replayed has [`Self::NO_EVIDENCE`].
    pub fn strength(&self) -> u8 {
        let mended = u8::from(self.patch == PatchOutcome::Fixes && self.breaks_tests != Some(true));
        match self.outcome {
            _ if self.fixed_in_latest == Some(true) => 2,
            _ if self.proved => 9,
            ReplayOutcome::Reproduced => 7 + mended,
            ReplayOutcome::Flaky => 6 + mended,
            ReplayOutcome::NeedsReading | ReplayOutcome::Error => Self::NO_EVIDENCE,
            ReplayOutcome::BrokenTest => 1,
            ReplayOutcome::NotReproduced => 0,
        }
    }

    pub const NO_EVIDENCE: u8 = 4;

    /// Ready findings come before proved ones, and those before the rest, whatever their scores.
    pub fn tier(&self) -> u8 {
        u8::from(self.proved) + u8::from(self.ready)
    }

    /// Whether a better patch or test could get it further. Nothing that an agent writes makes a challenge run.
    pub fn needs_repair(&self) -> bool {
        let is_live_bug = matches!(self.outcome, ReplayOutcome::Reproduced | ReplayOutcome::Flaky)
            && self.fixed_in_latest != Some(true);
        let is_mended = self.patch == PatchOutcome::Fixes && !self.challenges.is_empty();
        is_live_bug && (!is_mended || self.challenges.iter().any(ChallengeResult::has_failed))
    }

    /// After an edit, nothing is known of the fix until its replay.
    pub fn forget_fix(&mut self, has_patch: bool) {
        self.patch = if has_patch { PatchOutcome::Untested } else { PatchOutcome::None };
        self.breaks_tests = None;
        self.regression_test = TestOutcome::None;
        self.proved = false;
        self.ready = false;
        self.challenges.clear();
    }
}
