//! GitHub, and GitHub Enterprise.

use std::{collections::BTreeSet, time::Duration};

use casebook_model::{
    Time,
    proof::project::Project,
    upstream::{
        Thread, ThreadKind,
        follow_up::{ForgeCiRun, Readiness},
        forge::ForgeSettings,
        submission_draft::{Commit, SubmissionDraft},
    },
};
use reqwest::{Method, StatusCode, Url};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    Checked, Error, Followed, Forge, Pushed, ReplyCache, Result,
    api::Api,
    async_trait,
    hosted::{self, Conventions, HostedRepo, Parties, branch_name},
    remarks::{COMMENTS_ON_LINES, Listed, Maintainers},
    wire::{Found, Item, Repo, Status, WorkflowRun},
};

/// GitHub is asked about each stranger apart, so only about the last so many.
const STRANGERS_ASKED_ABOUT: usize = 20;

const CONVENTIONS: Conventions = Conventions {
    page_size: ("per_page", "100"),
    pause_before_write: Duration::from_secs(1),
    noreply_address: |user, host| format!("{}+{}@users.noreply.{host}", user.id, user.login),
};

pub struct GitHub {
    repo: HostedRepo,
}

fn api_base(home: &Url) -> Result<Url> {
    let host = home.host_str().unwrap_or_default();
    if host == "github.com" || host.ends_with(".ghe.com") {
        casebook_http::url(&format!("https://api.{host}")).map_err(Error::refused)
    } else {
        Ok(casebook_http::join(home, &["api", "v3"]))
    }
}

impl GitHub {
    pub fn new(settings: &ForgeSettings, home: Url, token: &str, cache: ReplyCache) -> Result<Self> {
        let api = Api::new(api_base(&home)?, token, cache)?;
        Ok(Self { repo: HostedRepo::new(settings, home, api, token, CONVENTIONS) })
    }

    /// Makes the account's fork, or gives the one that it has.
    async fn fork(&self) -> Result<Repo> {
        let reply = self.repo.post("forks", &json!({ "default_branch_only": true })).await?;
        let fork = self.repo.fork_in(reply).await?;

        // GitHub answers before the fork's git objects are there.
        let tip = self.repo.api.url(&["repos", &fork.owner.login, &fork.name, "branches", &fork.default_branch], &[]);
        for seconds in [1, 2, 4, 8] {
            if self.repo.api.ask(Method::GET, tip.clone(), None, None).await?.status.is_success() {
                return Ok(fork);
            }
            sleep(Duration::from_secs(seconds)).await;
        }
        Err(Error::Unsure("the fork is not ready yet".into()))
    }

    /// A comment does not show a member whose membership is private, but GitHub says who can be assigned.
    async fn maintainers(&self, comments: &[Listed]) -> Result<Maintainers> {
        let is_member = |it: &&Listed| {
            matches!(it.comment.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"))
        };
        let mut names = BTreeSet::from_iter(comments.iter().filter(is_member).filter_map(Listed::author));
        let mut seen = names.clone();
        let strangers =
            Vec::from_iter(comments.iter().rev().filter_map(Listed::author).filter(|name| seen.insert(name)));
        for name in strangers.into_iter().take(STRANGERS_ASKED_ABOUT) {
            if self.repo.status_of(&["assignees", name]).await?.is_success() {
                names.insert(name);
            }
        }

        let mut maintainers = Maintainers::new();
        for name in names {
            // In a person's repo, all who can be assigned are collaborators, and may write.
            let may_write = match self.repo.may_write(name).await? {
                Some(may_write) => may_write,
                None => self.is_a_persons().await? && self.repo.status_of(&["assignees", name]).await?.is_success(),
            };
            maintainers.insert(name.into(), may_write);
        }
        Ok(maintainers)
    }

    async fn is_a_persons(&self) -> Result<bool> {
        Ok(self.repo.parties().await?.repo.owner.kind.as_deref() == Some("User"))
    }

    async fn checks(&self, commit: &str) -> Result<Vec<ForgeCiRun>> {
        let mut checks = self.repo.statuses(commit).await?;

        // GitHub lists only the latest try of each. Those that share a name are different jobs.
        let url = self.repo.url(&["commits", commit, "check-runs"], &[self.repo.page_size()]);
        let check_runs: Vec<Status> = self.repo.api.poll_list(url, "read the checks").await?;
        checks.extend(check_runs.into_iter().map(Status::check));

        let url = self.repo.url(&["actions", "runs"], &[("head_sha", commit), self.repo.page_size()]);
        match self.repo.api.poll_list::<WorkflowRun>(url, "read the workflows").await {
            Ok(workflows) => checks.extend(workflows.into_iter().filter_map(WorkflowRun::check_if_unstarted)),
            // A server may have no Actions. Workflows are public wherever check runs are.
            Err(Error::Refused(_)) => {}
            Err(other) => return Err(other),
        }
        Ok(checks)
    }

    /// A repo with no template of its own has that of its owner's `.github` repo.
    async fn owners_template(&self) -> Result<Option<String>> {
        let owner = &self.repo.parties().await?.repo.owner.login;
        let url = self.repo.api.url(&["repos", owner, ".github"], &[]);
        let reply = self.repo.api.ask(Method::GET, url, None, None).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let defaults: Repo = self.repo.api.accept(reply, "read the owner's `.github` repo")?.read()?;

        // A repo with no commit has no branch to fetch.
        let tip = self.repo.api.url(&["repos", owner, ".github", "branches", &defaults.default_branch], &[]);
        if self.repo.api.ask(Method::GET, tip, None, None).await?.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(self.repo.read_branch(self.repo.branch_of(&defaults, &defaults.default_branch)).await?.template)
    }
}

#[async_trait]
impl Forge for GitHub {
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
        request["maintainer_can_modify"] = json!(true);
        let mut reply = self.repo.post("pulls", &request).await?;
        if reply.status == StatusCode::UNPROCESSABLE_ENTITY && reply.complaint().contains("fork_collab") {
            request["maintainer_can_modify"] = json!(false);
            reply = self.repo.post("pulls", &request).await?;
        }
        if hosted::is_duplicate(&reply) {
            return hosted::existing(self.find(mark, ThreadKind::PullRequest, None).await);
        }
        self.repo.api.accept(reply, "open the pull request")?.read::<Item>()?.thread()
    }

    async fn find(&self, mark: &str, kind: ThreadKind, by: Option<&str>) -> Result<Option<Thread>> {
        let Parties { account, repo } = self.repo.parties().await?;
        let author = by.unwrap_or(&account.login);
        if kind == ThreadKind::Issue {
            return self.repo.find(mark, kind, ("creator", author)).await;
        }
        let owners = match by {
            // Whether to fork may have changed since it was opened.
            Some(_) => vec![author, &repo.owner.login],
            None if self.repo.settings.fork => vec![author],
            None => vec![repo.owner.login.as_str()],
        };
        for owner in owners {
            if let Some(thread) =
                self.repo.find(mark, kind, ("head", &format!("{owner}:{}", branch_name(mark)))).await?
            {
                return Ok(Some(thread));
            }
        }
        Ok(None)
    }

    async fn follow(&self, number: i64, etag: Option<&str>) -> Result<Followed> {
        let at = match self.repo.locate_if_changed(number, etag).await? {
            Followed::Changed(at) => at,
            Followed::Unchanged => return Ok(Followed::Unchanged),
            Followed::Deleted => return Ok(Followed::Deleted),
        };
        let mut comments = self.repo.comments_and_reviews(&at).await?;
        if at.thread.kind == ThreadKind::PullRequest {
            let on_lines = self.repo.comments(&at, &["pulls", &at.thread.number.to_string(), "comments"]).await?;
            comments.extend(Listed::all(COMMENTS_ON_LINES, on_lines));
        }
        let comments = self.repo.without_our_own(comments).await?;
        let maintainers = self.maintainers(&comments).await?;
        self.repo.update(at, &comments, &maintainers).await.map(Followed::Changed)
    }

    async fn readiness(&self, number: i64) -> Result<Readiness> {
        self.repo.readiness(number, async |commit| self.checks(&commit).await).await
    }

    async fn search(&self, word: &str) -> Result<Vec<Thread>> {
        // A search does not follow a repo that was renamed.
        let Repo { owner, name, .. } = &self.repo.parties().await?.repo;
        let mut items = Vec::new();
        for kind in ["issue", "pull-request"] {
            let query = format!("repo:{}/{name} is:{kind} \"{word}\"", owner.login);
            let url = self.repo.api.url(&["search", "issues"], &[("q", &query)]);
            items.extend(self.repo.api.get::<Found>(url, "search the repo").await?.items);
        }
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
        let mut project = self.repo.survey().await?;
        if project.template.is_none() {
            project.template = self.owners_template().await?;
        }
        let tells_rights = self.repo.parties().await?.repo.permissions.push || self.is_a_persons().await?;
        Ok(Project { hides_maintainers: !tells_rights, ..project })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_api() {
        let base = |home| api_base(&Url::parse(home).unwrap()).unwrap().to_string();
        assert_eq!(base("https://github.com"), "https://api.github.com/");
        assert_eq!(base("https://acme.ghe.com"), "https://api.acme.ghe.com/");
        assert_eq!(base("https://git.example"), "https://git.example/api/v3");
    }
}
