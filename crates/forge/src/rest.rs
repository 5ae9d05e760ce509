//! The two forges' REST APIs, which differ in few enough places to share their steps.

use std::time::Duration;

use casebook_model::{
    Time,
    upstream::{
        Thread, ThreadKind,
        forge::{ForgeKind, ForgeSettings},
        parcel::{Commit, Parcel},
    },
};
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::sleep};

use crate::{
    Error, Forge, Pushed, Remark, Result, Update,
    api::{Api, Reply},
    async_trait,
    push::Push,
    wire::{Comment, Found, Item, Repo, User},
};

pub struct Rest {
    kind: ForgeKind,
    api: Api,
    home: Url,
    settings: ForgeSettings,
    token: String,
    /// The token's account, and the repo under the name that it has now.
    parties: OnceCell<(User, Repo)>,
}

fn branch(mark: &str) -> String {
    format!("casebook/{mark}")
}

fn hidden(mark: &str) -> String {
    format!("<!-- casebook:{mark} -->")
}

fn api_base(kind: ForgeKind, home: &Url) -> std::result::Result<Url, casebook_http::Error> {
    match (kind, home.host_str().unwrap_or_default()) {
        (ForgeKind::Gitea, _) => Ok(casebook_http::join(home, &["api", "v1"])),
        (ForgeKind::GitHub, host) if host == "github.com" || host.ends_with(".ghe.com") => {
            casebook_http::url(&format!("https://api.{host}"))
        }
        (ForgeKind::GitHub, _) => Ok(casebook_http::join(home, &["api", "v3"])),
    }
}

impl Rest {
    pub fn new(settings: &ForgeSettings) -> Result<Self> {
        let (kind, token) =
            settings.kind.zip(settings.token.clone()).ok_or(Error::Refused("no forge is set up".into()))?;
        let home = casebook_http::url(settings.home()).map_err(Error::refused)?;
        let api = Api::new(api_base(kind, &home).map_err(Error::refused)?, &token.0)?;
        Ok(Self { kind, api, home, settings: settings.clone(), token: token.0, parties: OnceCell::new() })
    }

    fn named(&self) -> Vec<&str> {
        self.settings.repo.as_deref().unwrap_or_default().split('/').collect()
    }

    fn under(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let known = self.parties.get().map(|(_, repo)| vec![repo.owner.login.as_str(), &repo.name]);
        self.api.url(&[&["repos"], &known.unwrap_or_else(|| self.named())[..], path].concat(), query)
    }

    fn page_size(&self) -> (&'static str, &'static str) {
        if self.kind == ForgeKind::GitHub { ("per_page", "100") } else { ("limit", "50") }
    }

    async fn parties(&self) -> Result<&(User, Repo)> {
        let ask = async || {
            let user = self.api.get(self.api.url(&["user"], &[]), "read the token's account").await?;
            Ok((user, self.api.get(self.under(&[], &[]), "read the repo").await?))
        };
        self.parties.get_or_try_init(ask).await
    }

    async fn post(&self, path: &str, body: &Value) -> Result<Reply> {
        if self.kind == ForgeKind::GitHub {
            // GitHub asks for a second between writes.
            sleep(Duration::from_secs(1)).await;
        }
        self.api.ask(Method::POST, self.under(&[path], &[]), Some(body), None).await
    }

    /// The repo to push to. A fork is made if there is none.
    async fn own_copy(&self) -> Result<Repo> {
        let (me, repo) = self.parties().await?;
        if !self.settings.fork || me.login == repo.owner.login {
            return Ok(repo.clone());
        }
        let wish = if self.kind == ForgeKind::GitHub { json!({ "default_branch_only": true }) } else { json!({}) };
        let reply = self.post("forks", &wish).await?;
        // For a fork that exists, GitHub gives that one and Gitea a conflict.
        let fork: Repo = match reply.status {
            StatusCode::CONFLICT => {
                self.api.get(self.api.url(&["repos", &me.login, &repo.name], &[]), "read the fork").await?
            }
            _ => self.api.accept(reply, "fork the repo").and_then(|reply| reply.read())?,
        };
        if fork.parent.as_ref().is_none_or(|it| (&it.owner.login, &it.name) != (&repo.owner.login, &repo.name)) {
            return Err(Error::Refused(format!("{}/{} exists, and is no fork of the repo", me.login, fork.name)));
        }
        if self.kind == ForgeKind::Gitea {
            return Ok(fork);
        }
        // GitHub answers before the fork's git objects are there.
        let tip = self.api.url(&["repos", &fork.owner.login, &fork.name, "branches", &fork.default_branch], &[]);
        for seconds in [1, 2, 4, 8] {
            if self.api.ask(Method::GET, tip.clone(), None, None).await?.status.is_success() {
                return Ok(fork);
            }
            sleep(Duration::from_secs(seconds)).await;
        }
        Err(Error::Unsure("the fork is not ready yet".into()))
    }

    async fn remarks(&self, thread: &Thread) -> Result<Vec<Remark>> {
        let number = thread.number.to_string();
        let lists: &[[&str; 2]] = match (thread.kind, self.kind) {
            (ThreadKind::Issue, _) => &[["issues", "comments"]],
            (_, ForgeKind::Gitea) => &[["issues", "comments"], ["pulls", "reviews"]],
            (_, ForgeKind::GitHub) => &[["issues", "comments"], ["pulls", "reviews"], ["pulls", "comments"]],
        };
        let mut comments = Vec::new();
        for [of, what] in lists {
            let list =
                self.api.list::<Comment>(self.under(&[of, &number, what], &[self.page_size()]), "read the comments");
            comments.extend(list.await?.into_iter().map(|it| (format!("{of}/{what}/{}", it.id), it)));
        }
        if comments.is_empty() {
            return Ok(Vec::new());
        }
        // Gitea does not say who is a maintainer, but lists those who can be assigned.
        let staff: Vec<User> = match self.kind {
            ForgeKind::Gitea => self.api.list(self.under(&["assignees"], &[]), "read who maintains the repo").await?,
            ForgeKind::GitHub => Vec::new(),
        };
        let (me, _) = self.parties().await?;
        let remark = |(key, comment): (String, Comment)| {
            let ((at, text), by) = (comment.said()?, comment.user?.login);
            let is_member = matches!(comment.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
            let is_maintainer = is_member || staff.iter().any(|user| user.login == by);
            (is_maintainer && by != me.login).then_some(Remark { key, by, at, text })
        };
        let mut remarks: Vec<Remark> = comments.into_iter().filter_map(remark).collect();
        remarks.sort_by_key(|it| it.at);
        Ok(remarks)
    }
}

#[async_trait]
impl Forge for Rest {
    async fn push(&self, mark: &str, commit: &Commit, at: Time) -> Result<Pushed> {
        let (copy, (me, repo)) = (self.own_copy().await?, self.parties().await?);
        let address = |it: &Repo| casebook_http::join(&self.home, &[&it.owner.login, &format!("{}.git", it.name)]);
        let account = format!("{0} <{0}@users.noreply.{1}>", me.login, self.home.host_str().unwrap_or_default());
        let push = Push {
            from: address(repo),
            to: address(&copy),
            base: repo.default_branch.clone(),
            branch: branch(mark),
            login: me.login.clone(),
            token: self.token.clone(),
            committer: self.settings.author.clone().unwrap_or(account),
            commit: commit.clone(),
            at,
        };
        tokio::task::spawn_blocking(|| push.run()).await.map_err(|error| Error::Unsure(error.to_string()))??;
        let owner = if copy.owner.login == repo.owner.login { String::new() } else { format!("{}:", copy.owner.login) };
        Ok(Pushed { head: owner + &branch(mark), base: repo.default_branch.clone() })
    }

    async fn open(&self, mark: &str, parcel: &Parcel, branch: Option<&Pushed>) -> Result<Thread> {
        let mut wish = json!({ "title": parcel.title, "body": format!("{}\n\n{}", parcel.body, hidden(mark)) });
        let Some(Pushed { head, base }) = branch else {
            return self.api.accept(self.post("issues", &wish).await?, "open the issue")?.read::<Item>()?.thread();
        };
        (wish["head"], wish["base"]) = (json!(head), json!(base));
        let mut reply = self.post("pulls", &wish).await?;
        if reply.status == StatusCode::UNPROCESSABLE_ENTITY && reply.complaint().contains("fork_collab") {
            wish["maintainer_can_modify"] = json!(false);
            reply = self.post("pulls", &wish).await?;
        }
        if reply.status.is_client_error() && reply.complaint().contains("pull request already exists") {
            let unlisted = || Error::Unsure("the pull request exists, but the forge does not list it yet".into());
            return self.find(mark, ThreadKind::PullRequest, None).await.ok().flatten().ok_or_else(unlisted);
        }
        self.api.accept(reply, "open the pull request")?.read::<Item>()?.thread()
    }

    async fn account(&self) -> Result<String> {
        Ok(self.parties().await?.0.login.clone())
    }

    async fn find(&self, mark: &str, kind: ThreadKind, by: Option<&str>) -> Result<Option<Thread>> {
        let (me, repo) = self.parties().await?;
        let author = by.unwrap_or(&me.login);
        // Whether to fork may have changed since, too.
        let owners = [(author, self.settings.fork), (repo.owner.login.as_str(), !self.settings.fork)];
        let heads = owners.iter().filter(|it| it.1 || by.is_some()).map(|it| format!("{}:{}", it.0, branch(mark)));
        let (path, filter, values) = match (kind, self.kind) {
            (ThreadKind::PullRequest, ForgeKind::GitHub) => ("pulls", "head", heads.collect()),
            (ThreadKind::PullRequest, ForgeKind::Gitea) => ("pulls", "poster", vec![author.to_owned()]),
            (ThreadKind::Issue, ForgeKind::GitHub) => ("issues", "creator", vec![author.to_owned()]),
            (ThreadKind::Issue, ForgeKind::Gitea) => ("issues", "created_by", vec![author.to_owned()]),
        };
        let is_marked = |it: &Item| {
            it.head.as_ref().is_some_and(|head| head.label.ends_with(&branch(mark)))
                || it.body.as_ref().is_some_and(|body| body.contains(&hidden(mark)))
        };
        for value in values {
            let url = self.under(&[path], &[(filter, &value), ("state", "all"), self.page_size()]);
            if let Some(item) = self.api.list::<Item>(url, "look for what was sent").await?.into_iter().find(is_marked)
            {
                return item.thread().map(Some);
            }
        }
        Ok(None)
    }

    async fn follow(&self, number: i64, etag: Option<&str>) -> Result<Option<Update>> {
        let reply = self.api.ask(Method::GET, self.under(&["issues", &number.to_string()], &[]), None, etag).await?;
        if reply.status == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        let reply = self.api.accept(reply, &format!("read #{number}"))?;
        let (thread, etag) = (reply.read::<Item>()?.thread()?, casebook_http::header(&reply.headers, "etag"));
        Ok(Some(Update { remarks: self.remarks(&thread).await?, thread, etag: etag.map(Into::into) }))
    }

    async fn search(&self, word: &str) -> Result<Vec<Thread>> {
        let mut items: Vec<Item> = Vec::new();
        if self.kind == ForgeKind::Gitea {
            let url = self.under(&["issues"], &[("q", word), ("state", "all"), self.page_size()]);
            items = self.api.get(url, "search the repo").await?;
        } else {
            for kind in ["issue", "pull-request"] {
                let query = format!("repo:{} is:{kind} \"{word}\"", self.named().join("/"));
                let url = self.api.url(&["search", "issues"], &[("q", &query)]);
                items.extend(self.api.get::<Found>(url, "search the repo").await?.items);
            }
        }
        items.into_iter().map(Item::thread).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_api() {
        let base = |kind, home| api_base(kind, &Url::parse(home).unwrap()).unwrap().to_string();
        assert_eq!(base(ForgeKind::GitHub, "https://github.com"), "https://api.github.com/");
        assert_eq!(base(ForgeKind::GitHub, "https://acme.ghe.com"), "https://api.acme.ghe.com/");
        assert_eq!(base(ForgeKind::GitHub, "https://git.example"), "https://git.example/api/v3");
        assert_eq!(base(ForgeKind::Gitea, "https://example.org/git"), "https://example.org/git/api/v1");
    }
}
