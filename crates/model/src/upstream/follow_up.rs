//! What happens on a pull request or issue once it is open: what its maintainers say, and what we do about that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    ids::{EventId, ReplayId},
    text::clipped,
    version::Version,
};

const REMARKS_KEPT: usize = 50;
const UPSTREAM: &str = " (upstream)";

words! {
    RemarkKind {
        Comment "comment" "Comment",
        Inline "inline" "On a line",
        ChangesRequested "changes_requested" "Changes requested",
        Approved "approved" "Approved",
    }
}

/// A comment or review by someone who maintains the repo.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Remark {
    /// Unique within its thread.
    pub key: String,
    /// The forge's own. Of two comments, the later has the higher.
    pub id: i64,
    pub kind: RemarkKind,
    pub by: String,
    /// The forge says so. It does not tell every account, so `false` is no denial.
    pub may_write: bool,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// `path:line`, for one on a line.
    pub place: Option<String>,
    /// Markdown.
    pub text: String,
}

impl Remark {
    /// An approving review with no words of its own.
    pub fn is_bare_approval(&self) -> bool {
        self.kind == RemarkKind::Approved && self.text == "Approved."
    }

    /// Its author, as the history names them.
    pub fn speaker(&self) -> String {
        format!("{}{UPSTREAM}", clipped(&self.by, 100))
    }

    /// Whether a name in the history is that of someone on the forge.
    pub fn is_speaker(name: &str) -> bool {
        name.ends_with(UPSTREAM)
    }
}

words! {
    ForgeCiState {
        Failed "failed" "Failed",
        /// It has ended, and will not pass until someone does what it asks, such as signing off.
        NeedsAction "needs_action" "Needs action",
        /// A workflow that does not start until a maintainer approves it.
        AwaitsApproval "awaits_approval" "Waits for a maintainer's approval",
        Pending "pending" "Pending",
        Passed "passed" "Passed",
    }
}

/// One job of the project's CI.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ForgeCiRun {
    pub name: String,
    pub state: ForgeCiState,
    pub url: Option<String>,
}

/// Whether a pull request could be merged.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Readiness {
    /// False if it conflicts. Null while the forge does not know.
    pub mergeable: Option<bool>,
    /// Of its last commit, the failed ones first. Null if they could not be read.
    pub checks: Option<Vec<ForgeCiRun>>,
}

impl Readiness {
    /// The checks that will not pass unless we do something.
    pub fn failing(&self) -> impl Iterator<Item = &ForgeCiRun> {
        self.checks
            .iter()
            .flatten()
            .filter(|check| matches!(check.state, ForgeCiState::Failed | ForgeCiState::NeedsAction))
    }
}

/// How a thread stood when it was last looked at.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Review {
    /// The last 50, the oldest first. The history has all.
    pub remarks: Vec<Remark>,
    /// Those whose latest review asks for changes.
    pub changes_requested_by: Vec<String>,
    /// Null for an issue.
    pub readiness: Option<Readiness>,
}

impl Review {
    /// `remarks` are all there are, the oldest first.
    pub fn set_remarks(&mut self, remarks: &[Remark]) {
        let verdicts =
            remarks.iter().filter(|it| matches!(it.kind, RemarkKind::ChangesRequested | RemarkKind::Approved));
        let latest: BTreeMap<_, _> = verdicts.map(|it| (&it.by, it.kind)).collect();
        let asking = latest.into_iter().filter(|it| it.1 == RemarkKind::ChangesRequested);
        self.changes_requested_by = asking.map(|it| it.0.clone()).collect();
        let kept = remarks[remarks.len().saturating_sub(REMARKS_KEPT)..].iter();
        self.remarks = kept.map(|it| Remark { text: clipped(&it.text, 2_000), ..it.clone() }).collect();
    }

    pub fn has_conflicts(&self) -> bool {
        self.readiness.as_ref().is_some_and(|readiness| readiness.mergeable == Some(false))
    }

    /// When a maintainer last said something other than that all is well.
    pub fn last_request(&self) -> Option<Time> {
        self.remarks.iter().filter(|it| it.kind != RemarkKind::Approved).map(|it| it.at).max()
    }
}

/// The very fix that an issue, or a comment on it, shows and asks about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub fix_version: u32,
    pub replay: Option<ReplayId>,
    /// The id of the comment that asks it, or 0 for the issue itself. Only what comes later answers it.
    pub comment: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum FollowUpAction {
    Comment {
        text: String,
    },
    /// A comment that asks about a later version than the issue did.
    Ask {
        text: String,
        question: Question,
    },
    /// `commit` is the digest of what the person saw.
    Push {
        fix_version: u32,
        commit: Version,
    },
    Close,
}

/// Something that a person has asked Casebook to do on the forge. It is gone once it is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FollowUp {
    /// The event that asked for it.
    pub event: EventId,
    pub by: String,
    pub deed: FollowUpAction,
    /// When the forge was last asked to post it.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub asked_at: Option<Time>,
    /// Why it was given up.
    pub failure: Option<String>,
}

impl FollowUp {
    pub fn describe(&self) -> String {
        let what = match &self.deed {
            FollowUpAction::Comment { text } => format!("reply “{}”", clipped(text, 300)),
            FollowUpAction::Ask { question, .. } => format!("question on version {}", question.fix_version),
            FollowUpAction::Push { fix_version, .. } => format!("push of version {fix_version}"),
            FollowUpAction::Close => "withdrawal".into(),
        };
        match &self.failure {
            Some(why) => format!("{}'s {what} failed: {why}", self.by),
            None => format!("{}'s {what} is on its way", self.by),
        }
    }
}
