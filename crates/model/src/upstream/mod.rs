//! The way from a confirmed finding to a merged fix. [`gate`] decides what may go out.

pub mod forge;
pub mod gate;
pub mod hook;
pub mod offer;
pub mod parcel;
pub mod policy;
pub mod writing;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    ids::{EventId, FindingId, RepoId, SubmissionId},
    invalid::Invalid,
    review::{Reason, Submission, SubmissionState},
};

words! {
    ThreadKind {
        PullRequest "pull_request" "pull request",
        Issue "issue" "issue",
    }
}

/// A pull request or an issue, as a forge tells of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Thread {
    pub kind: ThreadKind,
    pub number: i64,
    pub url: String,
    pub title: String,
    pub state: SubmissionState,
    /// Why it was closed, where the forge records that.
    pub reason: Option<Reason>,
    #[schema(value_type = String, format = DateTime)]
    pub opened_at: Time,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub closed_at: Option<Time>,
}

/// What a search of the forge found on a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EarlierThreads {
    pub query: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub threads: Vec<Thread>,
}

/// One pull request or issue about a finding, from the moment that we set out to open it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredSubmission {
    pub id: SubmissionId,
    pub finding: FindingId,
    pub repo: RepoId,
    pub progress: Progress,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub kind: ThreadKind,
    /// `None` for what was filed elsewhere and linked.
    pub ours: Option<Dispatch>,
    pub begun_at: Time,
    /// `None` until it is known to exist.
    pub filed: Option<Submission>,
    /// The forge's repo, and the number there.
    pub place: Option<(String, i64)>,
    pub etag: Option<String>,
    /// The event that recorded its merge or its closing, and the time.
    pub ended: Option<(EventId, Time)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispatch {
    /// Stands in its branch name and its body, so that it can be found again.
    pub mark: String,
    pub fix_version: u32,
    /// When the forge was last asked to open it, unless the forge plainly refused.
    pub asked_at: Option<Time>,
    /// The forge account that asked then. The token may be another's by the next try.
    pub asked_by: Option<String>,
}

impl Progress {
    pub fn new(kind: ThreadKind, ours: Option<Dispatch>, begun_at: Time) -> Self {
        Self { kind, ours, begun_at, filed: None, place: None, etag: None, ended: None }
    }

    pub fn state(&self) -> Option<SubmissionState> {
        self.filed.as_ref().map(|it| it.state)
    }

    pub fn url(&self) -> Option<&str> {
        self.filed.as_ref()?.url.as_deref()
    }

    /// By our own clock. `None` for what was filed elsewhere.
    pub fn sent_at(&self) -> Option<Time> {
        self.ours.as_ref().map(|ours| ours.asked_at.unwrap_or(self.begun_at))
    }

    /// Open, or on its way.
    pub fn is_live(&self) -> bool {
        matches!(self.state(), None | Some(SubmissionState::Open))
    }
}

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
}

/// Checks a link that pages will show.
pub fn check_link(what: &str, url: &str) -> Result<(), Invalid> {
    static LINK: crate::text::Pattern = crate::pattern!(r"^https?://[^\s/@\p{C}]+(/[^\s\p{C}]*)?$");
    if LINK.is_match(url) && url.len() <= 1_000 {
        return Ok(());
    }
    Err(Invalid::Link { what: what.into() })
}
