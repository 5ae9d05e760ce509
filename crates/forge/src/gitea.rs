//! Gitea, and forges that have its API.

use std::time::Duration;

use casebook_model::{
    Time,
    proof::project::Project,
    upstream::{
        Thread, ThreadKind,
        follow_up::Readiness,
        forge::ForgeSettings,
        submission_draft::{Commit, SubmissionDraft},
    },
};
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};

use crate::{
    Checked, Error, Followed, Forge, Pushed, ReplyCache, Result,
    api::Api,
    async_trait,
    hosted::{self, Conventions, HostedRepo, Parties},
    remarks::{Listed, Maintainers},
    wire::{Item, Repo, User},
};

const CONVENTIONS: Conventions = Conventions {
    page_size: ("limit", "50"),
    pause_before_write: Duration::ZERO,
    noreply_address: |user, host| format!("{}@noreply.{host}", user.login),
};

pub struct Gitea {
    repo: HostedRepo,
}

fn api_base(home: &Url) -> Url {
    casebook_http::join(home, &["api", "v1"])
}

impl Gitea {
    pub fn new(settings: &ForgeSettings, home: Url, token: &str, cache: ReplyCache) -> Result<Self> {
        let api = Api::new(api_base(&home), token, cache)?;
        Ok(Self { repo: HostedRepo::new(settings, home, api, token, CONVENTIONS) })
    }

    /// Makes the account's fork, or gives the one that it has.
    async fn fork(&self) -> Result<Repo> {
        let reply = self.repo.post("forks", &json!({})).await?;
        if reply.status != StatusCode::CONFLICT {
            return self.repo.fork_in(reply).await;
        }
        // The fork exists, and may have been renamed since.
        let Parties { account, repo } = self.repo.parties().await?;
        let url = self.repo.url(&["forks"], &[self.repo.page_size()]);
        let forks: Vec<Repo> = self.repo.api.list(url, "read the forks").await?;
        let name_is_taken =
            || Error::Refused(format!("{}/{} exists, and is no fork of the repo", account.login, repo.name));
        forks.into_iter().find(|fork| fork.owner.login == account.login).ok_or_else(name_is_taken)
    }

    /// Gitea does not say who belongs to a project, but it says who can be assigned.
    async fn maintainers(&self, comments: &[Listed]) -> Result<Maintainers> {
        let mut maintainers = Maintainers::new();
        if comments.is_empty() {
            return Ok(maintainers);
        }
        let staff: Vec<User> =
            self.repo.api.list(self.repo.url(&["assignees"], &[]), "read who maintains the repo").await?;
        for User { login, .. } in staff {
            if comments.iter().any(|it| it.author() == Some(&login)) {
                let may_write = self.may_write(&login).await?;
                maintainers.insert(login, may_write);
            }
        }
        Ok(maintainers)
    }

    async fn may_write(&self, assignee: &str) -> Result<bool> {
        match self.repo.may_write(assignee).await? {
            Some(may_write) => Ok(may_write),
            // In a person's repo, Gitea assigns no one who may not write.
            None => self.is_a_persons().await,
        }
    }

    /// Only the repo of an organisation has teams.
    async fn is_a_persons(&self) -> Result<bool> {
        Ok(self.repo.status_of(&["teams"]).await? == StatusCode::METHOD_NOT_ALLOWED)
    }
}

#[async_trait]
impl Forge for Gitea {
    async fn check(&self) -> Result<Checked> {
        self.repo.check().await
    }

    async fn push(&self, mark: &str, commit: &Commit, at: Time) -> Result<Pushed> {
        self.repo.require_that_it_takes(ThreadKind::PullRequest).await?;
        let fork = if self.repo.needs_fork().await? { Some(self.fork().await?) } else { None };
        self.repo.push(fork, mark, commit, at).await
    }

    async fn open(&self, mark: &str, draft: &SubmissionDraft, branch: Option<&Pushed>) -> Result<Thread> {
        let Some(branch) = branch else { return self.repo.open_issue(mark, draft).await };
        let mut request = hosted::pull_request(mark, draft, branch);
        request["allow_maintainer_edit"] = json!(true);
        let reply = self.repo.post("pulls", &request).await?;
        if hosted::is_duplicate(&reply) {
            return hosted::existing(self.find(mark, ThreadKind::PullRequest, None).await);
        }

        let reply = self.repo.api.accept(reply, "open the pull request")?;
        let thread = reply.read::<Item>()?.thread()?;
        if reply.read::<Value>()?["allow_maintainer_edit"] == false {
            // Before 1.26, Gitea takes this only in an edit. The pull request is open, whatever comes of that.
            let url = self.repo.url(&["pulls", &thread.number.to_string()], &[]);
            let _ = self.repo.write(Method::PATCH, url, &json!({ "allow_maintainer_edit": true })).await;
        }
        Ok(thread)
    }

    async fn find(&self, mark: &str, kind: ThreadKind, by: Option<&str>) -> Result<Option<Thread>> {
        let account = self.repo.account().await?;
        let parameter = match kind {
            ThreadKind::PullRequest => "poster",
            ThreadKind::Issue => "created_by",
        };
        self.repo.find(mark, kind, (parameter, by.unwrap_or(&account))).await
    }

    async fn follow(&self, number: i64, etag: Option<&str>) -> Result<Followed> {
        let at = match self.repo.locate_if_changed(number, etag).await? {
            Followed::Changed(at) => at,
            Followed::Unchanged => return Ok(Followed::Unchanged),
            Followed::Deleted => return Ok(Followed::Deleted),
        };
        let comments = self.repo.without_our_own(self.repo.comments_and_reviews(&at).await?).await?;
        let maintainers = self.maintainers(&comments).await?;
        self.repo.update(at, &comments, &maintainers).await.map(Followed::Changed)
    }

    async fn readiness(&self, number: i64) -> Result<Readiness> {
        self.repo.readiness(number, async |commit| self.repo.statuses(&commit).await).await
    }

    async fn search(&self, word: &str) -> Result<Vec<Thread>> {
        let url = self.repo.url(&["issues"], &[("q", word), ("state", "all"), self.repo.page_size()]);
        let items: Vec<Item> = self.repo.api.get(url, "search the repo").await?;
        items.into_iter().map(Item::thread).collect()
    }

    async fn account(&self) -> Result<String> {
        self.repo.account().await
    }

    async fn revise(&self, number: i64, commit: &Commit, at: Time) -> Result<()> {
        self.repo.revise(number, commit, at).await
    }

    async fn comment(&self, number: i64, mark: &str, text: &str) -> Result<i64> {
        self.repo.comment(number, mark, text).await
    }

    async fn find_comment(&self, number: i64, mark: &str) -> Result<Option<i64>> {
        self.repo.find_comment(number, mark).await
    }

    async fn close(&self, number: i64) -> Result<()> {
        self.repo.close(number).await
    }

    async fn survey(&self) -> Result<Project> {
        let tells_rights = self.repo.parties().await?.repo.permissions.admin || self.is_a_persons().await?;
        Ok(Project { hides_maintainers: !tells_rights, ..self.repo.survey().await? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_is_below_the_forges_own_path() {
        assert_eq!(
            api_base(&Url::parse("https://example.org/git").unwrap()).as_str(),
            "https://example.org/git/api/v1"
        );
    }
}
