//! The ways in which replay tries to break a fix, and how each ended. `proof/challenges/` works that out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    Challenge {
        MoreInputs "more_inputs" "More inputs",
        SameElsewhere "same_elsewhere" "Same elsewhere",
        ProjectTests "project_tests" "The project's tests",
        NothingSpare "nothing_spare" "Nothing spare",
        RealTest "real_test" "A real test",
        ProjectStyle "project_style" "The project's style",
    }
}

words! {
    ChallengeOutcome {
        Passed "passed" "Passed",
        Failed "failed" "Failed",
        CouldNotRun "could_not_run" "Could not run",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ChallengeResult {
    pub name: Challenge,
    pub outcome: ChallengeOutcome,
    /// A sentence or two on what was seen.
    pub why: String,
}

impl ChallengeResult {
    pub fn has_passed(&self) -> bool {
        self.outcome == ChallengeOutcome::Passed
    }

    pub fn has_failed(&self) -> bool {
        self.outcome == ChallengeOutcome::Failed
    }

    /// Such as `The challenge “More inputs” failed.`
    pub fn headline(&self) -> String {
        format!("The challenge “{}” {}.", self.name.label(), self.outcome.label().to_lowercase())
    }
}
