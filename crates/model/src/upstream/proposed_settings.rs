//! Guessing a repo's forge and contribution guide from its source.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::forge::{ForgeKind, ForgeSettings};
use crate::{pattern, proof::project::Project, text::Pattern};

/// The kind, the home page and `OWNER/NAME`, where the address is on a host that says what it is.
fn forge_at(address: &str) -> Option<(ForgeKind, String, String)> {
    static ADDRESS: Pattern = pattern!(
        r"^(?:(?:git\+)?(https?)://|(?:ssh://|git://)?(?:git@)?)(?:www\.)?([\w.-]+(?::\d+)?)[/:]([\w.-]+)/([\w.-]+?)(?:\.git)?(?:[/#?].*)?$"
    );
    let parts = ADDRESS.captures(address)?;
    let host = parts[2].to_lowercase();
    let kind = match host.as_str() {
        _ if &parts[3] == "sponsors" => return None,
        name if name.starts_with("github.") || name.ends_with(".ghe.com") => ForgeKind::GitHub,
        name if ["codeberg.org", "gitea", "forgejo"].iter().any(|it| name.contains(it)) => ForgeKind::Gitea,
        _ => return None,
    };
    let scheme = parts.get(1).map_or("https", |it| it.as_str());
    Some((kind, format!("{scheme}://{host}"), format!("{}/{}", &parts[3], &parts[4])))
}

/// The page of the repo that an address leads into, on a forge that Casebook knows by its name.
pub fn home_at(address: &str) -> Option<String> {
    forge_at(address).map(|(_, url, repo)| format!("{url}/{repo}"))
}

/// What Casebook would put into a repo's settings. Nothing of it has effect until a person saves it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProposedSettings {
    /// Null if a forge is set up, or the source names none.
    pub forge: Option<ForgeSettings>,
    /// For the policy's `source_url`. Null if that is set, or no guide was found.
    pub source_url: Option<String>,
}

impl Project {
    /// `git` is the address that replays clone, and `forge` what is set up already.
    pub fn propose(&self, git: Option<&str>, forge: &ForgeSettings, source_url: Option<&str>) -> ProposedSettings {
        // Any other server that is cloned over HTTP, with two parts to its path, is likeliest to be a Gitea.
        static OTHER: Pattern = pattern!(r"^(https?://[^/@]+)/([\w.-]+/[\w.-]+?)(?:\.git)?/?$");
        let other = || {
            let (_, [url, repo]) = OTHER
                .captures(git.filter(|it| ["github", "gitlab", "bitbucket"].iter().all(|name| !it.contains(name)))?)?
                .extract();
            Some((ForgeKind::Gitea, url.into(), repo.into()))
        };
        let found = git.and_then(forge_at).or_else(other).or_else(|| forge_at(self.home.as_deref()?));
        let found = if forge.kind.is_none() { found } else { None };
        let proposed = found.map(|(kind, url, repo)| ForgeSettings {
            kind: Some(kind),
            url: Some(url).filter(|it| it != "https://github.com"),
            repo: Some(repo),
            branch: forge.branch.clone().or(self.default_branch.clone()),
            ..forge.clone()
        });
        let hosted = proposed.as_ref().unwrap_or(forge);
        let branch = hosted.branch.as_deref().or(self.default_branch.as_deref());
        let guide = hosted.place().zip(self.guide.as_deref()).map(|(place, guide)| match (hosted.kind, branch) {
            (Some(ForgeKind::Gitea), _) => format!("{place}/src/branch/{}/{guide}", branch.unwrap_or("main")),
            _ => format!("{place}/blob/{}/{guide}", branch.unwrap_or("HEAD")),
        });
        ProposedSettings { source_url: if source_url.is_none() { guide } else { None }, forge: proposed }
    }
}
