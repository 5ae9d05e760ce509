//! A repo on a forge whose REST API is laid out as GitHub's is. These are the steps that GitHub and Gitea share.

use std::time::Duration;

use casebook_model::{
    Time,
    findings::review::SubmissionState,
    proof::project::Project,
    upstream::{
        Thread, ThreadKind,
        forge::{ForgeSettings, thread_at},
        submission_draft::{Commit, SubmissionDraft},
    },
};
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::sleep};

use crate::{
    Error, Followed, Pushed, Result,
    api::{Api, Reply},
    commit::Change,
    remote::{Branch, Push, with_git},
    wire::{Comment, Item, Pull, Repo, User},
};

/// How one forge wants to be called.
pub struct Conventions {
    /// The parameter that asks for the longest pages.
    pub page_size: (&'static str, &'static str),
    pub pause_before_write: Duration,
    /// The address that commits of an account get, given the forge's host.
    pub noreply_address: fn(&User, &str) -> String,
}

pub struct HostedRepo {
    pub api: Api,
    pub settings: ForgeSettings,
    conventions: Conventions,
    home: Url,
    pub token: String,
    parties: OnceCell<Parties>,
}

pub struct Parties {
    /// The token's.
    pub account: User,
    /// Under the name that it has now.
    pub repo: Repo,
}

/// A thread, in the repo where it is now.
pub struct Located {
    pub owner: String,
    pub repo: String,
    pub thread: Thread,
    pub etag: Option<String>,
}

pub fn branch_name(mark: &str) -> String {
    format!("casebook/{mark}")
}

/// The text, with a mark that readers do not see.
fn marked(text: &str, mark: &str) -> String {
    format!("{text}\n\n{}", hidden(mark))
}

fn hidden(mark: &str) -> String {
    format!("<!-- casebook:{mark} -->")
}

fn has_mark(body: Option<&str>, mark: &str) -> bool {
    body.is_some_and(|body| body.contains(&hidden(mark)))
}

/// The body of the request that opens a pull request.
pub fn pull_request(mark: &str, draft: &SubmissionDraft, branch: &Pushed) -> Value {
    json!({ "title": draft.title, "body": marked(&draft.body, mark), "head": branch.head, "base": branch.base })
}

/// Whether the forge refused a pull request because its branch has one.
pub fn is_duplicate(reply: &Reply) -> bool {
    reply.status.is_client_error() && reply.complaint().contains("pull request already exists")
}

/// The pull request that [`is_duplicate`] spoke of, given what a search for it gave.
pub fn existing(found: Result<Option<Thread>>) -> Result<Thread> {
    found.ok().flatten().ok_or(Error::Unsure("the pull request exists, but the forge does not list it yet".into()))
}

impl HostedRepo {
    pub fn new(settings: &ForgeSettings, home: Url, api: Api, token: &str, conventions: Conventions) -> Self {
        Self { api, settings: settings.clone(), conventions, home, token: token.into(), parties: OnceCell::new() }
    }

    /// The address of something in the repo.
    pub fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let repo: Vec<&str> = match self.parties.get() {
            Some(Parties { repo, .. }) => vec![&repo.owner.login, &repo.name],
            None => self.settings.repo.as_deref().unwrap_or_default().split('/').collect(),
        };
        self.api.url(&[&["repos"], &repo[..], path].concat(), query)
    }

    /// The address of something in the repo where a thread is now.
    pub fn url_beside(&self, at: &Located, path: &[&str], query: &[(&str, &str)]) -> Url {
        self.api.url(&[&["repos", &at.owner, &at.repo], path].concat(), query)
    }

    pub fn page_size(&self) -> (&'static str, &'static str) {
        self.conventions.page_size
    }

    pub async fn parties(&self) -> Result<&Parties> {
        let ask = async || {
            let account = self.api.get(self.api.url(&["user"], &[]), "read the token's account").await?;
            let repo = self.api.get(self.url(&[], &[]), "read the repo").await?;
            Ok(Parties { account, repo })
        };
        self.parties.get_or_try_init(ask).await
    }

    pub async fn account(&self) -> Result<String> {
        Ok(self.parties().await?.account.login.clone())
    }

    pub async fn write(&self, method: Method, url: Url, body: &Value) -> Result<Reply> {
        if !self.conventions.pause_before_write.is_zero() {
            sleep(self.conventions.pause_before_write).await;
        }
        self.api.ask(method, url, Some(body), None).await
    }

    /// A write is not redirected, so it goes to the name that the repo has now.
    pub async fn post(&self, path: &str, body: &Value) -> Result<Reply> {
        self.parties().await?;
        self.write(Method::POST, self.url(&[path], &[]), body).await
    }

    pub async fn locate_if_changed(&self, number: i64, etag: Option<&str>) -> Result<Followed<Located>> {
        let reply = self.api.ask(Method::GET, self.url(&["issues", &number.to_string()], &[]), None, etag).await?;
        match reply.status {
            StatusCode::NOT_MODIFIED => return Ok(Followed::Unchanged),
            // A repo that the token can no longer read answers so too, and is an error.
            StatusCode::GONE | StatusCode::NOT_FOUND => return self.parties().await.map(|_| Followed::Deleted),
            _ => {}
        }
        let reply = self.api.accept(reply, &format!("read #{number}"))?;
        let thread = reply.read::<Item>()?.thread()?;
        let etag = casebook_http::header(&reply.headers, "etag").map(Into::into);

        let mut parts = thread_at(&thread.url).map_or("", |it| it.0).rsplit('/').map(str::to_owned);
        let (Some(repo), Some(owner)) = (parts.next(), parts.next()) else {
            return Err(Error::Unsure("the forge gave a strange link".into()));
        };
        Ok(Followed::Changed(Located { owner, repo, thread, etag }))
    }

    async fn locate(&self, number: i64) -> Result<Located> {
        match self.locate_if_changed(number, None).await? {
            Followed::Changed(at) => Ok(at),
            Followed::Deleted => Err(Error::Refused(format!("#{number} was deleted"))),
            Followed::Unchanged => Err(Error::Unsure(format!("the forge says nothing of #{number}"))),
        }
    }

    async fn pull(&self, number: i64) -> Result<Pull> {
        self.api.get(self.url(&["pulls", &number.to_string()], &[]), &format!("read #{number}")).await
    }

    pub fn branch_of(&self, repo: &Repo, name: &str) -> Branch {
        let url = casebook_http::join(&self.home, &[&repo.owner.login, &format!("{}.git", repo.name)]);
        Branch { repo: url, name: name.into() }
    }

    /// The branch that takes pull requests.
    fn base(&self, repo: &Repo) -> Branch {
        self.branch_of(repo, self.settings.branch.as_deref().unwrap_or(&repo.default_branch))
    }

    fn change(&self, account: &User, base: &Branch, commit: &Commit, at: Time) -> Change {
        let address = (self.conventions.noreply_address)(account, self.home.host_str().unwrap_or_default());
        let committer = self.settings.author.clone().unwrap_or(format!("{} <{address}>", account.login));
        Change { base: base.name.clone(), committer, commit: commit.clone(), at }
    }

    pub async fn needs_fork(&self) -> Result<bool> {
        let Parties { account, repo } = self.parties().await?;
        Ok(self.settings.fork && account.login != repo.owner.login)
    }

    /// The fork that a reply describes. A repo of that name may have been there, and be no fork of this one.
    pub async fn fork_in(&self, reply: Reply) -> Result<Repo> {
        let Parties { account, repo } = self.parties().await?;
        let fork: Repo = self.api.accept(reply, "fork the repo")?.read()?;
        if fork.parent.as_ref().is_none_or(|it| (&it.owner.login, &it.name) != (&repo.owner.login, &repo.name)) {
            return Err(Error::Refused(format!("{}/{} exists, and is no fork of the repo", account.login, fork.name)));
        }
        Ok(fork)
    }

    /// Pushes to the fork or, without one, to the repo itself.
    pub async fn push(&self, fork: Option<Repo>, mark: &str, commit: &Commit, at: Time) -> Result<Pushed> {
        let Parties { account, repo } = self.parties().await?;
        let target = fork.as_ref().unwrap_or(repo);
        let base = self.base(repo);
        let head = if target.owner.login == repo.owner.login {
            branch_name(mark)
        } else {
            format!("{}:{}", target.owner.login, branch_name(mark))
        };
        let pushed = Pushed { head, base: base.name.clone() };

        let push = Push {
            head: self.branch_of(target, &branch_name(mark)),
            trunk: self.branch_of(target, &target.default_branch),
            change: self.change(account, &base, commit, at),
            base,
        };
        with_git(&account.login, &self.token, move |git| push.open(git)).await?;
        Ok(pushed)
    }

    pub async fn open_issue(&self, mark: &str, draft: &SubmissionDraft) -> Result<Thread> {
        self.require_that_it_takes(ThreadKind::Issue).await?;
        let request = json!({ "title": draft.title, "body": marked(&draft.body, mark) });
        self.api.accept(self.post("issues", &request).await?, "open the issue")?.read::<Item>()?.thread()
    }

    /// Looks for the mark among the pull requests or issues that `filter` selects.
    pub async fn find(&self, mark: &str, kind: ThreadKind, filter: (&str, &str)) -> Result<Option<Thread>> {
        let is_marked = |item: &Item| {
            item.head.as_ref().is_some_and(|head| head.label.ends_with(&branch_name(mark)))
                || has_mark(item.body.as_deref(), mark)
        };
        let url = self.url(&[list_of(kind)], &[filter, ("state", "all"), self.page_size()]);
        let items = self.api.list::<Item>(url, "look for what was sent").await?;
        items.into_iter().find(is_marked).map(Item::thread).transpose()
    }

    pub async fn revise(&self, number: i64, commit: &Commit, at: Time) -> Result<()> {
        let Parties { account, repo } = self.parties().await?;
        let Pull { state, head, base, .. } = self.pull(number).await?;
        let (Some(head_repo), "open") = (head.repo, state.as_str()) else {
            return Err(Error::refused("the pull request is no longer open, or its branch is gone"));
        };
        let base = self.branch_of(repo, &base.branch);
        let push = Push {
            head: self.branch_of(&head_repo, &head.branch),
            trunk: self.branch_of(&head_repo, &head_repo.default_branch),
            change: self.change(account, &base, commit, at),
            base,
        };
        with_git(&account.login, &self.token, move |git| push.revise(git)).await
    }

    pub async fn comment(&self, number: i64, mark: &str, text: &str) -> Result<i64> {
        let at = self.locate(number).await?;
        let url = self.url_beside(&at, &["issues", &at.thread.number.to_string(), "comments"], &[]);
        let reply = self.write(Method::POST, url, &json!({ "body": marked(text, mark) })).await?;
        Ok(self.api.accept(reply, "comment")?.read::<Comment>()?.id)
    }

    pub async fn find_comment(&self, number: i64, mark: &str) -> Result<Option<i64>> {
        let at = self.locate(number).await?;
        let comments = self.comments(&at, &["issues", &at.thread.number.to_string(), "comments"]).await?;
        Ok(comments.into_iter().find(|comment| has_mark(comment.body.as_deref(), mark)).map(|comment| comment.id))
    }

    pub async fn close(&self, number: i64) -> Result<()> {
        let at = self.locate(number).await?;
        if at.thread.state != SubmissionState::Open {
            return Ok(());
        }
        let url = self.url_beside(&at, &[list_of(at.thread.kind), &at.thread.number.to_string()], &[]);
        self.api.accept(self.write(Method::PATCH, url, &json!({ "state": "closed" })).await?, "close it").map(drop)
    }

    pub async fn read_branch(&self, branch: Branch) -> Result<Project> {
        with_git(&self.account().await?, &self.token, move |git| branch.survey(git)).await
    }

    pub async fn survey(&self) -> Result<Project> {
        let repo = &self.parties().await?.repo;
        let project = self.read_branch(self.base(repo)).await?;
        let home = format!("{}/{}/{}", self.settings.home(), repo.owner.login, repo.name);
        Ok(Project { home: Some(home), default_branch: Some(repo.default_branch.clone()), ..project })
    }
}

fn list_of(kind: ThreadKind) -> &'static str {
    match kind {
        ThreadKind::Issue => "issues",
        ThreadKind::PullRequest => "pulls",
    }
}
