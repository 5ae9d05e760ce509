//! GitHub and Gitea behind one trait. Nothing here decides what may be sent.
//!
//! Start with [`Forge`], which `github.rs` and `gitea.rs` implement. The steps that their APIs have in common are in
//! `hosted.rs`, `access.rs`, `remarks.rs` and `checks.rs`, and `remote.rs` does what takes git.
//!
//! To add a forge, implement [`Forge`] in a file of its own, add its word to [`ForgeKind`], and give it a line in [`connect`].

mod access;
mod api;
mod checks;
mod commit;
mod gitea;
mod github;
mod hosted;
mod remarks;
mod remote;
mod reply_cache;
pub mod signature;
mod wire;

use std::{sync::Arc, time::Duration};

use casebook_model::{
    Time,
    mistake::Mistake,
    proof::project::Project,
    upstream::{
        Thread, ThreadKind,
        follow_up::{Readiness, Remark},
        forge::{ForgeKind, ForgeSettings},
        submission_draft::{Commit, SubmissionDraft},
    },
};

pub use async_trait::async_trait;

pub use self::{api::TIME_LIMIT, reply_cache::ReplyCache};

/// None of these holds the token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// A rate limit: ask this forge nothing for so long. The request had no effect.
    Limited(Duration),
    /// It will not succeed until someone changes something. The request had no effect.
    Refused(String),
    /// It may pass. The request may or may not have had its effect.
    Unsure(String),
}

impl Error {
    fn refused(why: impl ToString) -> Self {
        Self::Refused(why.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// A branch that is ready for a pull request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pushed {
    /// `branch` or `owner:branch`
    pub head: String,
    pub base: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    pub thread: Thread,
    /// The oldest first.
    pub remarks: Vec<Remark>,
    pub etag: Option<String>,
    /// It has been transferred, so its number is one of another repo.
    pub is_moved: bool,
}

/// What a look at a thread found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Followed<T = Update> {
    /// Nothing has changed since the ETag was given.
    Unchanged,
    Changed(T),
    /// The repo is there, and the thread is not.
    Deleted,
}

/// What a try of the settings found.
#[derive(Debug)]
pub enum Checked {
    /// `warnings` name what the repo does not take at present.
    Works {
        warnings: Vec<String>,
    },
    Wrong(Mistake),
}

/// One repo on a forge. A `mark` tells one submission from all others.
#[async_trait]
pub trait Forge: Send + Sync {
    /// Tries the token and the repo's name. It changes nothing.
    async fn check(&self) -> Result<Checked>;

    /// Puts one commit on top of the default branch. Doing so again replaces it.
    async fn push(&self, mark: &str, commit: &Commit, at: Time) -> Result<Pushed>;

    /// Opens a pull request from the branch or, without one, an issue. It makes a single request that has effect.
    async fn open(&self, mark: &str, draft: &SubmissionDraft, branch: Option<&Pushed>) -> Result<Thread>;

    /// The name of the token's account.
    async fn account(&self) -> Result<String>;

    /// What an earlier `open` opened, in whatever state it is now. Without `by`, it was this account's.
    async fn find(&self, mark: &str, kind: ThreadKind, by: Option<&str>) -> Result<Option<Thread>>;

    async fn follow(&self, number: i64, etag: Option<&str>) -> Result<Followed>;

    async fn readiness(&self, number: i64) -> Result<Readiness>;

    /// Makes an open pull request hold this commit's change in the place of our last, and keeps what others have
    /// pushed. `at` is what [`Forge::push`] was given. Doing so again changes nothing.
    async fn revise(&self, number: i64, commit: &Commit, at: Time) -> Result<()>;

    /// Gives the comment's id.
    async fn comment(&self, number: i64, mark: &str, text: &str) -> Result<i64>;

    /// The id of what an earlier `comment` posted.
    async fn find_comment(&self, number: i64, mark: &str) -> Result<Option<i64>>;

    async fn close(&self, number: i64) -> Result<()>;

    /// What the branch that takes pull requests says of contributing. `home` has the name that the repo has now.
    async fn survey(&self) -> Result<Project>;

    /// Issues and pull requests that hold the word.
    async fn search(&self, word: &str) -> Result<Vec<Thread>>;
}

pub fn connect(settings: &ForgeSettings, cache: ReplyCache) -> Result<Arc<dyn Forge>> {
    let (Some(kind), Some(token)) = (settings.kind, &settings.token) else {
        return Err(Error::refused("no forge is set up"));
    };
    let home = casebook_http::url(settings.home()).map_err(Error::refused)?;
    Ok(match kind {
        ForgeKind::GitHub => Arc::new(github::GitHub::new(settings, home, &token.0, cache)?),
        ForgeKind::Gitea => Arc::new(gitea::Gitea::new(settings, home, &token.0, cache)?),
    })
}
