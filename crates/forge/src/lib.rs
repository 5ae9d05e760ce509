//! GitHub and Gitea behind one trait. Nothing here decides what may be sent, or remembers anything.
//!
//! Start with [`Forge`]. `rest.rs` implements it for both, and `push.rs` makes the commit.

mod api;
mod push;
mod rest;
pub mod signature;
mod wire;

use std::{sync::Arc, time::Duration};

pub use async_trait::async_trait;
use casebook_model::{
    Time,
    upstream::{
        Thread, ThreadKind,
        forge::ForgeSettings,
        parcel::{Commit, Parcel},
    },
};

pub use self::api::TIME_LIMIT;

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

/// A comment or review by someone who maintains the repo.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remark {
    /// Unique within its thread.
    pub key: String,
    pub by: String,
    pub at: Time,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    pub thread: Thread,
    /// The oldest first.
    pub remarks: Vec<Remark>,
    pub etag: Option<String>,
}

/// One repo on a forge. A `mark` tells one submission from all others.
#[async_trait]
pub trait Forge: Send + Sync {
    /// Puts one commit on top of the default branch. Doing so again replaces it.
    async fn push(&self, mark: &str, commit: &Commit, at: Time) -> Result<Pushed>;

    /// Opens a pull request from the branch or, without one, an issue. It makes a single request that has effect.
    async fn open(&self, mark: &str, parcel: &Parcel, branch: Option<&Pushed>) -> Result<Thread>;

    /// The name of the token's account.
    async fn account(&self) -> Result<String>;

    /// What an earlier `open` opened, in whatever state it is now. Without `by`, it was this account's.
    async fn find(&self, mark: &str, kind: ThreadKind, by: Option<&str>) -> Result<Option<Thread>>;

    /// `None` if nothing has changed since `etag` was given.
    async fn follow(&self, number: i64, etag: Option<&str>) -> Result<Option<Update>>;

    /// Issues and pull requests that hold the word.
    async fn search(&self, word: &str) -> Result<Vec<Thread>>;
}

pub fn connect(settings: &ForgeSettings) -> Result<Arc<dyn Forge>> {
    Ok(Arc::new(rest::Rest::new(settings)?))
}
