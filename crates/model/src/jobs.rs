//! Work that is done in the background, by the server or by a worker.

use chrono::TimeDelta;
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
        Survey "survey" "Read the project's rules",
        Announce "announce" "Webhook",
        Mail "mail" "Mail",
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

/// What becomes of a job whose attempt has failed.
#[derive(Debug, Clone, Copy)]
pub struct RetryRule {
    /// How often it is begun before it counts as failed.
    pub attempts: i64,
    /// The wait after the first attempt. Each further one is four times longer.
    pub first_wait: TimeDelta,
}

impl RetryRule {
    /// `None` if that attempt was the last.
    pub fn wait_after(self, attempt: i64) -> Option<TimeDelta> {
        (attempt < self.attempts).then(|| self.first_wait * (1 << (2 * (attempt.max(1) - 1))))
    }
}

impl JobKind {
    pub fn retry_rule(self) -> RetryRule {
        let attempts = match self {
            // Each try of an agent costs money.
            Self::Agent | Self::Rerun => 3,
            Self::Replay | Self::Sources | Self::Setup => 5,
            // A relay may be away for hours.
            Self::Mail => 7,
            Self::Judge | Self::Send | Self::Follow | Self::Search | Self::Survey | Self::Announce => 5,
        };
        RetryRule { attempts, first_wait: TimeDelta::seconds(30) }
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
