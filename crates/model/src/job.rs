//! Work that is done in the background, by the server or by a worker.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    ids::{FindingId, JobId},
};

words! {
    JobKind {
        Replay "replay" "Replay",
        Judge "judge" "Model judge",
        Send "send" "Send upstream",
        Follow "follow" "Follow upstream",
        Search "search" "Search upstream",
        Announce "announce" "Webhook",
        Agent "agent" "Agent",
        Rerun "rerun" "Re-run",
        Sources "sources" "Source search",
        Setup "setup" "Setup check",
    }
}

words! {
    JobState {
        Waiting "waiting" "Waiting",
        Running "running" "Running",
        /// It is not tried again until someone asks.
        Failed "failed" "Failed",
    }
}

impl JobKind {
    /// How often a job is begun before it counts as failed. Each try of an agent costs money.
    pub fn max_attempts(self) -> i64 {
        if matches!(self, Self::Agent | Self::Rerun) { 3 } else { 5 }
    }
}

/// A job is gone once it is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: JobId,
    pub kind: JobKind,
    pub repo: String,
    pub finding: Option<FindingId>,
    pub state: JobState,
    pub attempts: i64,
    /// When it may next begin or, while it runs, when its lease ends.
    #[schema(value_type = String, format = DateTime)]
    pub due_at: Time,
    /// Why the last attempt did not finish.
    pub error: Option<String>,
}

/// The right to do a job. It lapses unless it is renewed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lease {
    pub job: JobId,
    pub secret: String,
    /// Renew it well within this time.
    pub seconds: u32,
}

/// The wait after a failed attempt: 30 seconds, and four times longer for each further one.
pub fn back_off(attempts: i64) -> chrono::TimeDelta {
    chrono::TimeDelta::seconds(30 << (2 * (attempts.clamp(1, 6) - 1)))
}
