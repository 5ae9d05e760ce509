//! What waits to go upstream, and what has gone.

pub mod hook;

use casebook_model::{
    Time,
    findings::review::{AnswerCertainty, Decision, Fact, Plan, Reason},
    ids::FindingId,
    upstream::{
        ThreadKind,
        follow_up::{FollowUp, Review},
        gate,
    },
    words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    OutboxState {
        Held "held" "Held",
        Sending "sending" "Sending",
        Open "open" "Open",
        Merged "merged" "Merged",
        Closed "closed" "Closed",
    }
}

/// A line of the outbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Outgoing {
    pub finding: FindingId,
    pub repo: String,
    pub title: String,
    pub kind: ThreadKind,
    pub state: OutboxState,
    /// Why it is held.
    pub holds: Vec<gate::Hold>,
    pub url: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub filed_at: Option<Time>,
    /// The last thing that a maintainer said there.
    pub answer: Option<String>,
    pub reason: Option<Reason>,
    /// Why the last try at sending or following it did not succeed.
    pub trouble: Option<String>,
    /// The version of the fix that is in the pull request. Null unless Casebook opened that.
    #[serde(default)]
    pub fix_version: Option<u32>,
    #[serde(default)]
    pub acceptance: Option<Acceptance>,
    /// It is an issue that asks whether the fix is wanted.
    #[serde(default)]
    pub is_question: bool,
    /// It was filed elsewhere, and linked.
    #[serde(default)]
    pub is_linked: bool,
    #[serde(default)]
    pub review: Review,
    #[serde(default)]
    pub follow_ups: Vec<FollowUp>,
}

/// Who asked for a fix to be sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Acceptance {
    pub by: String,
    pub how: Option<AnswerCertainty>,
    pub fix_version: u32,
    /// What they wrote with it, in Markdown.
    pub note: Option<String>,
}

impl Acceptance {
    /// `None` for any other decision.
    pub fn of(Fact { stamp, value }: &Fact<Decision>, note: Option<String>) -> Option<Self> {
        let Decision::Accepted { plan: Plan::SendPr, fix_version, .. } = *value else { return None };
        Some(Self { by: stamp.by.clone(), how: stamp.assurance(), fix_version, note })
    }
}
