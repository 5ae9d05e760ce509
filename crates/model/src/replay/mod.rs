//! Our own execution of a finding's tests: what was observed. [`assess`] says what follows from it.

pub mod assess;
pub mod failure;
mod fix;
mod recipe;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    fix::{Fix, FixVersion, RegressionTest, check_path, machinery},
    recipe::{Recipe, check_git_url, split_package},
};
use crate::{
    Time,
    finding::Claim,
    ids::{FindingId, ReplayId},
};

words! {
    /// Whether the bug shows. It says nothing of the patch.
    ReplayOutcome {
        Reproduced "reproduced" "Reproduced",
        Flaky "flaky" "Flaky",
        NotReproduced "not_reproduced" "Not reproduced",
        BrokenTest "broken_test" "Broken test",
        NeedsReading "needs_reading" "Needs reading",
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
    Check {
        Script "script" "Script",
        Property "property" "Property test",
        Regression "regression" "Regression test",
        Suite "suite" "The repo's tests",
    }
}

words! {
    /// How one execution ended.
    Ending {
        Passed "passed" "passes",
        /// A script that checks nothing, so that its exit code means nothing.
        Printed "printed" "only prints",
        Failed "failed" "fails",
        /// It failed, but not in a way that the report describes.
        FailedOtherwise "failed_otherwise" "fails otherwise",
        /// The fault is in the test, not in the code under test.
        Broken "broken" "broken",
        /// It met a limit on time, memory, processes, disk or output.
        Stopped "stopped" "stopped",
    }
}

/// One execution of one check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    pub check: Check,
    pub seed: Option<u32>,
    pub ending: Ending,
    /// The exception, the limit, or whatever else explains the ending.
    pub why: Option<String>,
    pub duration_ms: u32,
    /// Its start and its end, if it was long.
    pub output: String,
    /// For the repo's own tests: those that the output names as failed.
    #[serde(default)]
    pub failed_tests: Vec<String>,
}

/// All that ran on one version of the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Side {
    pub version: String,
    pub attempts: Vec<Attempt>,
}

impl Side {
    pub fn of(&self, check: Check) -> Vec<&Attempt> {
        self.attempts.iter().filter(|it| it.check == check).collect()
    }
}

/// What became of the diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Placement {
    /// `clean` is a patch that `git apply` takes; `repairs` says how it differs from the diff.
    Applied {
        clean: String,
        repairs: Vec<String>,
    },
    Refused {
        why: String,
    },
}

/// An import that a test lacked and was given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Supplied {
    pub check: Check,
    pub line: String,
}

/// The target as it stands in the code under test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub name: String,
    pub path: String,
    pub line: u32,
    pub docstring: Option<String>,
    pub source: String,
}

/// All that one replay observed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// The version of patch and regression test that was replayed.
    pub fix_version: u32,
    /// Such as `Python 3.13.5, Hypothesis 6.140.2`.
    pub runtime: Option<String>,
    pub sandboxed: bool,
    /// Why nothing could be run.
    pub error: Option<String>,
    pub before: Option<Side>,
    /// With the patch.
    pub after: Option<Side>,
    /// The newest version, without the patch.
    pub latest: Option<Side>,
    /// Why `latest` is absent.
    pub no_latest: Option<String>,
    /// Null if there is no patch, or if nothing could be run.
    pub patch: Option<Placement>,
    pub supplied: Vec<Supplied>,
    pub contract: Option<Contract>,
    pub notes: Vec<String>,
}

/// A replay as lists show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReplaySummary {
    pub id: ReplayId,
    pub outcome: ReplayOutcome,
    /// Of the current version of the patch: `untested` from an edit until its replay.
    pub patch: PatchOutcome,
    /// The repo's own tests fail with the patch where they passed without.
    pub breaks_tests: bool,
    /// Null if that is not known.
    pub fixed_in_latest: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub id: ReplayId,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub assessment: assess::Assessment,
    pub evidence: Evidence,
}

impl Replay {
    /// The repaired patch that a maintainer is shown, if this has one for that version of the fix.
    pub fn patch_of(&self, fix_version: u32) -> Option<&str> {
        self.evidence.clean_patch().filter(|_| self.evidence.fix_version == fix_version)
    }
}

/// All that is needed to replay one finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReplayOrder {
    pub finding: FindingId,
    pub repo: String,
    pub revision: Option<String>,
    pub claim: Claim,
    pub fix_version: u32,
    pub fix: Fix,
    pub recipe: Recipe,
}

impl ReplaySummary {
    /// 0 to 9, to break ties within a score. A finding that was never replayed has [`Self::NO_EVIDENCE`].
    pub fn strength(self) -> u8 {
        let mended = self.patch == PatchOutcome::Fixes && !self.breaks_tests;
        match self.outcome {
            _ if self.fixed_in_latest == Some(true) => 2,
            ReplayOutcome::Reproduced => 7 + 2 * u8::from(mended),
            ReplayOutcome::Flaky => 6 + 2 * u8::from(mended),
            ReplayOutcome::NeedsReading | ReplayOutcome::Error => Self::NO_EVIDENCE,
            ReplayOutcome::BrokenTest => 1,
            ReplayOutcome::NotReproduced => 0,
        }
    }

    pub const NO_EVIDENCE: u8 = 4;
}

impl Evidence {
    pub fn failed(fix_version: u32, error: impl ToString) -> Self {
        Self { fix_version, error: Some(error.to_string()), ..Self::default() }
    }

    pub fn validate(&self) -> Result<(), String> {
        let mut sides = [&self.before, &self.after, &self.latest].into_iter().flatten();
        if self.before.is_some() == self.error.is_some() {
            Err("a replay has exactly one of `before` and `error`".into())
        } else if self.after.is_some() && !matches!(self.patch, Some(Placement::Applied { .. })) {
            Err("`after` needs a `patch` that was applied".into())
        } else if sides.any(|side| side.attempts.len() > 20) {
            Err("a side holds at most 20 attempts".into())
        } else {
            Ok(())
        }
    }

    pub fn clean_patch(&self) -> Option<&str> {
        if let Some(Placement::Applied { clean, .. }) = &self.patch { Some(clean) } else { None }
    }
}
