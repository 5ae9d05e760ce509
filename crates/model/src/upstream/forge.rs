//! Where a repo is hosted, and the account that sends to it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ThreadKind, writing::split_author};
use crate::{
    link::check_link,
    mistake::{InField, Mistake},
    pattern,
    proof::project::check_branch,
    text::Pattern,
};

words! {
    ForgeKind {
        GitHub "github" "GitHub",
        Gitea "gitea" "Gitea or Forgejo",
    }
}

/// Text that no log may show.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("(secret)")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    /// Null for no forge: patches are then exported.
    pub kind: Option<ForgeKind>,
    /// The forge's home page. For GitHub the default is `https://github.com`.
    pub url: Option<String>,
    /// `owner/name`
    pub repo: Option<String>,
    /// The default branch, which pull requests are for. Without it, the one that the forge names.
    pub branch: Option<String>,
    /// Push to a fork that the token's account owns, and not to the repo itself.
    pub fork: bool,
    /// `Name <email>`, for commits that nobody signs off. The default is the token's account.
    pub author: Option<String>,
    /// Never returned. Left out, it stays as it is, unless `url` changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(write_only, value_type = Option<String>)]
    pub token: Option<Secret>,
    /// The token is the one that serves all repos on this forge, so a new one replaces it for them all. A repo that is
    /// given no token takes that one.
    pub shares_token: bool,
    /// Checks the forge's webhooks. Never returned. Left out, it stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(write_only, value_type = Option<String>)]
    pub webhook_secret: Option<Secret>,
    #[schema(read_only)]
    pub has_token: bool,
    #[schema(read_only)]
    pub has_webhook_secret: bool,
}

impl Default for ForgeSettings {
    fn default() -> Self {
        Self {
            kind: None,
            url: None,
            repo: None,
            branch: None,
            fork: true,
            author: None,
            token: None,
            shares_token: false,
            webhook_secret: None,
            has_token: false,
            has_webhook_secret: false,
        }
    }
}

impl ForgeSettings {
    pub fn home(&self) -> &str {
        self.url.as_deref().unwrap_or("https://github.com").trim_end_matches('/')
    }

    /// The repo's page.
    pub fn place(&self) -> Option<String> {
        Some(format!("{}/{}", self.home(), self.kind.and(self.repo.as_deref())?))
    }

    /// The number of the pull request or issue at `url`, if that is in this repo.
    pub fn number_in(&self, url: &str) -> Option<i64> {
        let (place, _, number) = thread_at(url)?;
        place.eq_ignore_ascii_case(&self.place()?).then_some(number)
    }

    pub fn redacted(self) -> Self {
        let has_token = self.token.is_some() || self.shares_token;
        let has_webhook_secret = self.webhook_secret.is_some();
        Self { token: None, webhook_secret: None, has_token, has_webhook_secret, ..self }
    }

    /// Checks settings as they were given. With no forge, only what an exported patch needs is kept.
    pub fn checked(self) -> Result<Self, Mistake> {
        static REPO: Pattern = pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]{0,99}$");
        static TOKEN: Pattern = pattern!(r"^[!-~]{8,1000}$");
        self.author.as_deref().map(split_author).transpose().in_field("author")?;
        self.branch.as_deref().map(check_branch).transpose().in_field("branch")?;
        let Some(kind) = self.kind else {
            return match self.token.is_some() {
                true => Err("to save a token, set `kind` to `github` or `gitea`").in_field("kind"),
                false => Ok(Self { author: self.author, branch: self.branch, ..Self::default() }),
            };
        };
        self.url.as_deref().map(|url| check_link("`url`", url)).transpose().in_field("url")?;
        let secrets = [("token", &self.token), ("webhook_secret", &self.webhook_secret)];
        let malformed = secrets.into_iter().find(|it| it.1.as_ref().is_some_and(|it| !TOKEN.is_match(&it.0)));
        // With no address, the token goes to github.com.
        if kind != ForgeKind::GitHub && self.url.is_none() {
            Err(format!("{} needs its `url`", kind.label())).in_field("url")
        } else if !self.repo.as_deref().is_some_and(|repo| REPO.is_match(repo)) {
            Err("`repo` must be OWNER/NAME").in_field("repo")
        } else if let Some((field, _)) = malformed {
            Err("a token or secret is 8 to 1,000 characters, with no spaces").in_field(field)
        } else {
            Ok(self)
        }
    }

    /// These settings, with the secrets that they leave out. A token never follows to another host.
    pub fn replacing(mut self, old: Self, has_shared_token: bool) -> Result<Self, Mistake> {
        if self.kind.is_none() {
            return Ok(self);
        }
        let is_same_host = old.home() == self.home();
        let takes_shared = self.shares_token && has_shared_token;
        if self.token.is_none() && is_same_host && !takes_shared {
            self.token = old.token;
        }
        self.webhook_secret = self.webhook_secret.or(old.webhook_secret);
        self.shares_token |= self.token.is_none();
        if self.token.is_none() && !has_shared_token {
            return Err("the forge needs a `token`, and needs it again when `url` changes").in_field("token");
        }
        Ok(self)
    }
}

/// The repo's page, the kind and the number in the address of a pull request or issue.
pub fn thread_at(url: &str) -> Option<(&str, ThreadKind, i64)> {
    static THREAD: Pattern = pattern!(r"^(.+?)(?:/-)?/(pulls?|merge_requests|issues)/([0-9]{1,12})(?:[/?#].*)?$");
    let (_, [place, kind, number]) = THREAD.captures(url)?.extract();
    Some((place, if kind == "issues" { ThreadKind::Issue } else { ThreadKind::PullRequest }, number.parse().ok()?))
}
