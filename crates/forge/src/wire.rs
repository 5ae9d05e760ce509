//! The parts of replies that we read. GitHub and Gitea spell them alike.

use casebook_model::{
    Time,
    review::{Reason, SubmissionState},
    text::clipped,
    upstream::{Thread, ThreadKind, check_link},
};
use serde::Deserialize;

use crate::{Error, Result};

#[derive(Clone, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Clone, Deserialize)]
pub struct Repo {
    pub owner: User,
    pub name: String,
    pub default_branch: String,
    pub parent: Option<Box<Repo>>,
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
        let reason = match self.state_reason.as_deref().filter(|_| state == SubmissionState::Closed) {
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
    body: Option<String>,
    state: Option<String>,
    created_at: Option<Time>,
    submitted_at: Option<Time>,
}

impl Comment {
    /// `None` if it says nothing, or is a draft.
    pub fn said(&self) -> Option<(Time, String)> {
        let verdict = match self.state.as_deref() {
            Some("PENDING" | "REQUEST_REVIEW") => return None,
            Some("APPROVED") => "Approved. ",
            Some("CHANGES_REQUESTED" | "REQUEST_CHANGES") => "Changes requested. ",
            _ => "",
        };
        let text = format!("{verdict}{}", self.body.as_deref().unwrap_or_default());
        self.submitted_at.or(self.created_at).zip(Some(clipped(text.trim(), 5_000)).filter(|it| !it.is_empty()))
    }
}
