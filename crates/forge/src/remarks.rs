//! What maintainers have said on a thread, as far as GitHub and Gitea tell it alike.

use std::collections::BTreeMap;

use casebook_model::upstream::ThreadKind;
use reqwest::{Method, StatusCode};
use serde_json::Value;

use crate::{
    Error, Result, Update,
    hosted::{HostedRepo, Located},
    wire::Comment,
};

pub const COMMENTS_ON_LINES: &str = "pulls/comments";

/// A comment, with the name of the list that it is in. Two lists may give the same id.
pub struct Listed {
    pub list: &'static str,
    pub comment: Comment,
}

impl Listed {
    pub fn all(list: &'static str, comments: Vec<Comment>) -> impl Iterator<Item = Self> {
        comments.into_iter().map(move |comment| Self { list, comment })
    }

    pub fn author(&self) -> Option<&str> {
        Some(&self.comment.user.as_ref()?.login)
    }
}

/// Each maintainer who has commented, with whether they may write to the repo.
pub type Maintainers = BTreeMap<String, bool>;

impl HostedRepo {
    pub async fn comments(&self, at: &Located, list: &[&str]) -> Result<Vec<Comment>> {
        let url = self.url_beside(at, list, &[self.page_size()]);
        Ok(self.api.list::<Comment>(url, "read the comments").await?.into_iter().filter(|it| !it.is_draft()).collect())
    }

    /// The thread's comments and reviews, and the comments on lines that a review says it has.
    pub async fn comments_and_reviews(&self, at: &Located) -> Result<Vec<Listed>> {
        let number = at.thread.number.to_string();
        let mut all =
            Vec::from_iter(Listed::all("issues/comments", self.comments(at, &["issues", &number, "comments"]).await?));
        if at.thread.kind == ThreadKind::Issue {
            return Ok(all);
        }
        let reviews = self.comments(at, &["pulls", &number, "reviews"]).await?;
        let with_lines = Vec::from_iter(reviews.iter().filter(|it| it.comments_count > 0).map(|it| it.id.to_string()));
        all.extend(Listed::all("pulls/reviews", reviews));
        for review in with_lines {
            let comments = self.comments(at, &["pulls", &number, "reviews", &review, "comments"]).await?;
            all.extend(Listed::all(COMMENTS_ON_LINES, comments));
        }
        Ok(all)
    }

    pub async fn without_our_own(&self, mut comments: Vec<Listed>) -> Result<Vec<Listed>> {
        let account = self.account().await?;
        comments.retain(|it| it.author().is_some_and(|author| author != account));
        Ok(comments)
    }

    pub async fn status_of(&self, path: &[&str]) -> Result<StatusCode> {
        let reply = self.api.ask(Method::GET, self.url(path, &[]), None, None).await?;
        let status = reply.status;
        if status.is_server_error() {
            self.api.accept(reply, "read who maintains the repo")?;
        }
        Ok(status)
    }

    /// `None` if the forge will not say. It tells that only to an account with rights of its own.
    pub async fn may_write(&self, name: &str) -> Result<Option<bool>> {
        if self.parties().await?.repo.owner.login.eq_ignore_ascii_case(name) {
            return Ok(Some(true));
        }
        match self.api.get::<Value>(self.url(&["collaborators", name, "permission"], &[]), "read a right").await {
            Ok(right) => Ok(Some(matches!(right["permission"].as_str(), Some("owner" | "admin" | "write")))),
            Err(Error::Refused(_)) => Ok(None),
            Err(other) => Err(other),
        }
    }

    /// The thread, with the maintainers' remarks among its comments.
    pub async fn update(&self, at: Located, comments: &[Listed], maintainers: &Maintainers) -> Result<Update> {
        let remark = |it: &Listed| it.comment.remark(it.list, *maintainers.get(it.author()?)?);
        let mut remarks = Vec::from_iter(comments.iter().filter_map(remark));
        remarks.sort_by_key(|it| (it.at, it.id));

        let repo = &self.parties().await?.repo;
        let is_moved = !at.owner.eq_ignore_ascii_case(&repo.owner.login) || !at.repo.eq_ignore_ascii_case(&repo.name);
        Ok(Update { remarks, thread: at.thread, etag: at.etag, is_moved })
    }
}
