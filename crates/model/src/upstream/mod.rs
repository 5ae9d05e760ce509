//! The way from a confirmed finding to a merged fix. [`gate`] decides what may go out.

mod commit_message;
mod first_summary;
pub mod follow_up;
pub mod forge;
pub mod gate;
pub mod offer;
pub mod policy;
pub mod proposed_settings;
pub mod sending_state;
pub mod submission_draft;
pub mod template;
pub mod waiver;
pub mod writing;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::follow_up::{FollowUp, FollowUpAction, Question, Review};
use crate::{
    Time,
    findings::review::{Fact, Reason, Submission, SubmissionState},
    ids::{EventId, FindingId, RepoId, SubmissionId},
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
    /// What Casebook keeps of one that it opens itself. `None` for what was filed elsewhere and linked.
    pub ours: Option<OurSubmission>,
    pub begun_at: Time,
    /// Its address and state on the forge. `None` until it is known to exist.
    pub filed: Option<Submission>,
    /// The forge's repo, and the number there.
    pub place: Option<(String, i64)>,
    pub etag: Option<String>,
    /// The event that recorded its merge or its closing, and the time.
    pub ended: Option<(EventId, Time)>,
    #[serde(default)]
    pub review: Review,
    /// What is still to be done there, in order, and what was given up.
    #[serde(default)]
    pub follow_ups: Vec<FollowUp>,
    /// Something has happened since the last look at it began.
    #[serde(default)]
    pub is_due: bool,
    /// It has been transferred to another repo. `place` is where it began, from which the forge leads on.
    #[serde(default)]
    pub is_moved: bool,
    /// Casebook has closed it.
    #[serde(default)]
    pub is_withdrawn: bool,
    /// The imported outcome that linking it replaced, and that unlinking brings back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced: Option<Fact<Submission>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OurSubmission {
    /// Stands in its branch name and its body, so that it can be found again.
    pub mark: String,
    /// The one that is there.
    pub fix_version: u32,
    /// When the last HTTP request to open it was made, unless the forge plainly refused that.
    pub asked_at: Option<Time>,
    /// The forge account that asked then. The token may be another's by the next try.
    pub asked_by: Option<String>,
    /// Those of an issue that asks whether a fix is wanted, in order. Any other has none.
    #[serde(default)]
    pub questions: Vec<Question>,
    /// The time of the last of the maintainers' remarks that a new version has answered.
    #[serde(default)]
    pub answered_until: Option<Time>,
}

impl Progress {
    pub fn new(kind: ThreadKind, ours: Option<OurSubmission>, begun_at: Time) -> Self {
        Self {
            kind,
            ours,
            begun_at,
            filed: None,
            place: None,
            etag: None,
            ended: None,
            review: Review::default(),
            follow_ups: Vec::new(),
            is_due: false,
            is_moved: false,
            is_withdrawn: false,
            replaced: None,
        }
    }

    pub fn is_question(&self) -> bool {
        self.ours.as_ref().is_some_and(|it| !it.questions.is_empty())
    }

    /// It asks about this version, or is about to. One that is not there yet can ask nothing more.
    pub fn is_asking(&self, version: u32) -> bool {
        let is_posted =
            self.ours.as_ref().and_then(|it| it.questions.last()).is_some_and(|it| it.fix_version == version);
        self.filed.is_none() || is_posted || self.pending().any(|it| matches!(it.deed, FollowUpAction::Ask { .. }))
    }

    /// The follow-ups that are still to be done.
    pub fn pending(&self) -> impl Iterator<Item = &FollowUp> {
        self.follow_ups.iter().filter(|it| it.failure.is_none())
    }

    /// The version of the fix that is in it, if it is a pull request of ours.
    pub fn fix_version(&self) -> Option<u32> {
        match self.kind {
            ThreadKind::PullRequest => self.ours.as_ref().map(|ours| ours.fix_version),
            _ => None,
        }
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

    /// It surely does not exist upstream.
    pub fn is_untried(&self) -> bool {
        self.filed.is_none() && self.ours.as_ref().is_none_or(|it| it.asked_at.is_none())
    }

    /// Open, or on its way.
    pub fn is_live(&self) -> bool {
        matches!(self.state(), None | Some(SubmissionState::Open))
    }
}
