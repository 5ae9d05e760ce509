//! What the token's account may do in the repo, and what the repo takes from anyone.

use casebook_model::{mistake::Mistake, upstream::ThreadKind};

use crate::{
    Checked, Error, Result,
    hosted::{HostedRepo, Parties},
    wire::User,
};

impl HostedRepo {
    /// Why the forge would take nothing at all from this token.
    fn token_obstacle(&self, Parties { account, repo }: &Parties) -> Option<String> {
        let is_fine_grained = self.token.starts_with("github_pat_");
        let is_anothers = account.login != repo.owner.login && !repo.permissions.push;
        (is_fine_grained && is_anothers).then(|| {
            "a fine-grained token cannot open pull requests or issues on the repos of others; use a classic token with the `public_repo` scope".into()
        })
    }

    /// Refuses what the forge would refuse, before anything is forked or pushed.
    pub async fn require_that_it_takes(&self, kind: ThreadKind) -> Result<()> {
        let parties = self.parties().await?;
        match self.token_obstacle(parties).or_else(|| repo_obstacle(parties, kind).map(Into::into)) {
            Some(why) => Err(Error::Refused(why)),
            None => Ok(()),
        }
    }

    pub async fn check(&self) -> Result<Checked> {
        let wrong = |field: &'static str, why: String| Ok(Checked::Wrong(Mistake::new(field, why)));
        if let Err(error) = self.api.get::<User>(self.api.url(&["user"], &[]), "read the token's account").await {
            let Error::Refused(why) = error else { return Err(error) };
            return wrong("token", format!("{why}. Check the token, and the forge's address"));
        }
        let parties = match self.parties().await {
            Err(Error::Refused(why)) => {
                return wrong("repo", format!("{why}. Check its name, and that the token's account can see it"));
            }
            other => other?,
        };

        if let Some(why) = self.token_obstacle(parties) {
            return wrong("token", why);
        }
        let Parties { account, repo } = parties;
        if !self.settings.fork && !repo.permissions.push {
            return wrong("fork", format!("{} may not push to this repo, so it must push to a fork", account.login));
        }
        let mut warnings = Vec::from_iter(ThreadKind::ALL.iter().filter_map(|kind| repo_obstacle(parties, *kind)));
        warnings.dedup();
        Ok(Checked::Works { warnings: warnings.into_iter().map(Into::into).collect() })
    }
}

fn repo_obstacle(Parties { repo, .. }: &Parties, kind: ThreadKind) -> Option<&'static str> {
    let is_for_collaborators = repo.pull_request_creation_policy.as_deref() == Some("collaborators_only");
    match kind {
        _ if repo.archived => Some("the repo is archived, so it takes no pull requests or issues"),
        ThreadKind::Issue if repo.has_issues == Some(false) => Some("the repo has turned issues off"),
        ThreadKind::PullRequest if repo.has_pull_requests == Some(false) => {
            Some("the repo has turned pull requests off")
        }
        ThreadKind::PullRequest if is_for_collaborators && !repo.permissions.push => {
            Some("the repo takes pull requests from its collaborators only")
        }
        _ => None,
    }
}
