//! One execution of one of a finding's tests, and how it ended.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    TestKind {
        Script "script" "Script",
        Property "property" "Property test",
        Regression "regression" "Regression test",
        /// The plain test that replay made from a failure, where none is pinned.
        Derived "derived" "Generated regression test",
        Suite "suite" "The repo's tests",
    }
}

words! {
    /// How one execution ended.
    Ending {
        Passed "passed" "passes",
        /// A script that checks nothing, so that its exit code means nothing.
        Printed "printed" "only prints, and checks nothing",
        Failed "failed" "fails",
        /// It failed, but not in a way that the report describes.
        FailedOtherwise "failed_otherwise" "fails in a different way",
        /// The fault is in the test, not in the code under test.
        Broken "broken" "broken",
        /// It met a limit on time, memory, processes, disk or output.
        Stopped "stopped" "stopped",
        /// It needs a package, a program or the network. That is a fault of our environment.
        Lacking "lacking" "cannot run here",
    }
}

words! {
    /// Where the exception behind a failure came from.
    Cause {
        Assertion "assertion" "An assertion",
        /// The test's own call, or its own use of a result.
        Test "test" "The test",
        /// A `raise` in the code under test.
        Refusal "refusal" "An error raised on purpose",
        Crash "crash" "A crash",
    }
}

/// What a failed assertion wanted, and what it got.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Mismatch {
    pub expected: String,
    pub actual: String,
}

/// One execution of one check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    pub check: TestKind,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The module that could not be imported, for the ending `lacking`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lacks: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
}

impl Attempt {
    pub fn has_failed(&self) -> bool {
        matches!(self.ending, Ending::Failed | Ending::FailedOtherwise)
    }

    pub fn has_passed(&self) -> bool {
        matches!(self.ending, Ending::Passed | Ending::Printed)
    }

    /// Whether both failed, with the same exception or whatever else stands first in their explanations.
    pub fn fails_like(&self, other: &Self) -> bool {
        fn kind(it: &Attempt) -> Option<&str> {
            it.why.as_deref()?.split([':', ' ', ',']).next()
        }
        let is_as_weighed = self.ending == other.ending || self.ending == Ending::Failed;
        self.has_failed() && other.has_failed() && is_as_weighed && kind(self) == kind(other)
    }
}

/// All that ran on one version of the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestAttempts {
    pub version: String,
    pub attempts: Vec<Attempt>,
}

impl TestAttempts {
    pub fn of(&self, check: TestKind) -> Vec<&Attempt> {
        self.attempts.iter().filter(|it| it.check == check).collect()
    }

    pub fn has(&self, check: TestKind, ending: Ending) -> bool {
        self.of(check).iter().any(|it| it.ending == ending)
    }

    /// At least once.
    pub fn fails(&self, check: TestKind) -> bool {
        self.of(check).iter().any(|it| it.has_failed())
    }

    pub fn always_fails(&self, check: TestKind) -> bool {
        self.fails(check) && self.of(check).iter().all(|it| it.has_failed())
    }

    /// Every time, and it was run.
    pub fn passes(&self, check: TestKind) -> bool {
        let attempts = self.of(check);
        !attempts.is_empty() && attempts.iter().all(|it| it.has_passed())
    }

    /// Whether the check fails here as it did `earlier`.
    pub fn fails_as(&self, earlier: &Self, check: TestKind) -> bool {
        self.of(check).iter().any(|it| earlier.of(check).iter().any(|old| it.fails_like(old)))
    }
}
