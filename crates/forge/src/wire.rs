//! The parts of replies that we read. GitHub and Gitea spell them alike.

use casebook_model::{
    Time,
    findings::review::{Reason, SubmissionState},
    link::check_link,
    text::clipped,
    upstream::{
        Thread, ThreadKind,
        follow_up::{ForgeCiRun, ForgeCiState, Remark, RemarkKind},
    },
};
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Page<T> {
    Bare(Option<Vec<T>>),
    Checks { check_runs: Vec<T> },
    Workflows { workflow_runs: Vec<T> },
}

impl<T> Page<T> {
    pub fn items(self) -> Vec<T> {
        match self {
            Self::Bare(items) => items.unwrap_or_default(),
            Self::Checks { check_runs } => check_runs,
            Self::Workflows { workflow_runs } => workflow_runs,
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct User {
    pub id: i64,
    pub login: String,
    /// GitHub's `User` or `Organization`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// What the token's account may do in a repo.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub admin: bool,
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Repo {
    pub owner: User,
    pub name: String,
    pub default_branch: String,
    pub parent: Option<Box<Repo>>,
    #[serde(default)]
    pub archived: bool,
    pub has_issues: Option<bool>,
    pub has_pull_requests: Option<bool>,
    pub pull_request_creation_policy: Option<String>,
    #[serde(default)]
    pub permissions: Permissions,
}

#[derive(Deserialize)]
pub struct Merge {
    merged_at: Option<Time>,
}

#[derive(Deserialize)]
pub struct Head {
    #[serde(default)]
    pub label: String,
}

#[derive(Deserialize)]
pub struct Tip {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// Null once a fork is deleted.
    pub repo: Option<Repo>,
}

#[derive(Deserialize)]
pub struct Pull {
    pub state: String,
    pub mergeable: Option<bool>,
    pub head: Tip,
    pub base: Tip,
}

/// A commit's status, or one of GitHub's check runs.
#[derive(Deserialize)]
pub struct Status {
    pub id: i64,
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "state")]
    status: String,
    conclusion: Option<String>,
    #[serde(alias = "target_url")]
    html_url: Option<String>,
}

impl Status {
    pub fn check(self) -> ForgeCiRun {
        let state = match self.conclusion.as_deref().unwrap_or(&self.status) {
            "success" | "neutral" | "skipped" | "warning" => ForgeCiState::Passed,
            "failure" | "error" | "cancelled" | "timed_out" | "startup_failure" | "stale" => ForgeCiState::Failed,
            "action_required" => ForgeCiState::NeedsAction,
            _ => ForgeCiState::Pending,
        };
        ci_run(&self.name, state, self.html_url)
    }
}

fn ci_run(name: &str, state: ForgeCiState, url: Option<String>) -> ForgeCiRun {
    ForgeCiRun { name: clipped(name, 200), state, url: url.filter(|url| check_link("", url).is_ok()) }
}

/// A run of GitHub Actions. Once it has started, its jobs are check runs.
#[derive(Deserialize)]
pub struct WorkflowRun {
    name: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

impl WorkflowRun {
    pub fn check_if_unstarted(self) -> Option<ForgeCiRun> {
        let state = match self.conclusion.or(self.status)?.as_str() {
            "action_required" => ForgeCiState::AwaitsApproval,
            "startup_failure" => ForgeCiState::Failed,
            "queued" | "requested" | "pending" => ForgeCiState::Pending,
            _ => return None,
        };
        Some(ci_run(self.name.as_deref().unwrap_or("Workflow"), state, self.html_url))
    }
}

/// An issue, a pull request, or a pull request seen as an issue.
#[derive(Deserialize)]
pub struct Item {
    number: i64,
    html_url: String,
    title: String,
    state: String,
    state_reason: Option<String>,
    created_at: Time,
    closed_at: Option<Time>,
    merged_at: Option<Time>,
    pull_request: Option<Merge>,
    pub head: Option<Head>,
    pub body: Option<String>,
}

impl Item {
    pub fn thread(self) -> Result<Thread> {
        check_link("the link that the forge gave", &self.html_url).map_err(|error| Error::Unsure(error.to_string()))?;
        let is_pull = self.head.is_some() || self.pull_request.is_some();
        let state = match self.merged_at.or(self.pull_request.and_then(|it| it.merged_at)) {
            Some(_) => SubmissionState::Merged,
            None if self.state == "open" => SubmissionState::Open,
            None => SubmissionState::Closed,
        };
        // `completed` says nothing: it is what the plain "Close" button records.
        let why_closed = if state == SubmissionState::Closed { self.state_reason.as_deref() } else { None };
        let reason = match why_closed {
            Some("duplicate") => Some(Reason::KnownUpstream),
            Some("not_planned") => Some(Reason::NotWanted),
            _ => None,
        };
        Ok(Thread {
            kind: if is_pull { ThreadKind::PullRequest } else { ThreadKind::Issue },
            number: self.number,
            url: self.html_url,
            title: clipped(&self.title, 300),
            state,
            reason,
            opened_at: self.created_at,
            closed_at: self.closed_at,
        })
    }
}

#[derive(Deserialize)]
pub struct Found {
    pub items: Vec<Item>,
}

/// A comment or a review.
#[derive(Deserialize)]
pub struct Comment {
    pub id: i64,
    pub user: Option<User>,
    pub author_association: Option<String>,
    pub body: Option<String>,
    state: Option<String>,
    #[serde(default)]
    dismissed: bool,
    /// How many of Gitea's comments on lines belong to this review.
    #[serde(default)]
    pub comments_count: u32,
    path: Option<String>,
    line: Option<u32>,
    original_line: Option<u32>,
    /// A line to Gitea, and to GitHub a place in the diff.
    position: Option<u32>,
    original_position: Option<u32>,
    created_at: Option<Time>,
    submitted_at: Option<Time>,
}

impl Comment {
    pub fn is_draft(&self) -> bool {
        matches!(self.state.as_deref(), Some("PENDING" | "REQUEST_REVIEW"))
    }

    /// `None` if it says nothing. `list` tells the forge's lists apart, whose ids may be the same.
    pub fn remark(&self, list: &str, may_write: bool) -> Option<Remark> {
        let standing_state = if self.dismissed { None } else { self.state.as_deref() };
        let (kind, verdict) = match standing_state {
            Some("APPROVED") => (RemarkKind::Approved, "Approved. "),
            Some("CHANGES_REQUESTED" | "REQUEST_CHANGES") => (RemarkKind::ChangesRequested, "Changes requested. "),
            _ if self.path.is_some() => (RemarkKind::Inline, ""),
            _ => (RemarkKind::Comment, ""),
        };
        let lines = [self.line, self.original_line, self.position, self.original_position];
        let line = lines.into_iter().flatten().find(|it| *it > 0).map(|it| format!(":{it}")).unwrap_or_default();
        let text = format!("{verdict}{}", self.body.as_deref().unwrap_or_default());
        Some(Remark {
            key: format!("{list}/{}", self.id),
            id: self.id,
            kind,
            by: clipped(&self.user.as_ref()?.login, 100),
            may_write,
            at: self.submitted_at.or(self.created_at)?,
            place: self.path.as_deref().map(|path| clipped(path, 300) + &line),
            text: Some(clipped(text.trim(), 5_000)).filter(|it| !it.is_empty())?,
        })
    }
}
