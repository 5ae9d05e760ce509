//! A reason why something may not go out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    HoldKind {
        NotAccepted "not_accepted" "Not accepted",
        AlreadySent "already_sent" "Already sent",
        Rejected "rejected" "Rejected",
        Policy "policy" "Policy",
        Security "security" "Security",
        Evidence "evidence" "Evidence",
        /// The fix is not ready, and no reviewer has waived that.
        Challenge "challenge" "Challenge",
        Test "test" "Regression test",
        Description "description" "Description",
        Pace "pace" "Pace",
        /// Sending it has failed, and is not tried again until someone asks.
        Failed "failed" "Sending failed",
        /// Nothing else holds it, so it can be exported.
        NoForge "no_forge" "No forge",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    pub kind: HoldKind,
    pub why: String,
}

/// The holds that the rules have found so far.
#[derive(Default)]
pub(super) struct Holds(Vec<Hold>);

impl Holds {
    pub fn add(&mut self, kind: HoldKind, why: impl Into<String>) {
        self.0.push(Hold { kind, why: why.into() });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `allowed`, unless anything holds it.
    pub fn into_result<T>(self, allowed: T) -> Result<T, Vec<Hold>> {
        if self.is_empty() { Ok(allowed) } else { Err(self.0) }
    }
}
