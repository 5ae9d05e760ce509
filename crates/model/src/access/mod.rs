//! Who may do what, and where.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ids::{OfferId, RepoId, TokenId, UserId},
    version::Version,
};

words! {
    /// Uploader and worker are for tokens only. From viewer on, each role can do all that the one before it can.
    Role {
        Uploader "uploader" "Uploader",
        Worker "worker" "Worker",
        Viewer "viewer" "Viewer",
        Reviewer "reviewer" "Reviewer",
        Maintainer "maintainer" "Maintainer",
        Admin "admin" "Admin",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ability {
    Upload,
    /// Take jobs, read what they hold, hand in their results, and book runs to a campaign.
    Work,
    Read,
    Review,
    Decide,
    Manage,
}

impl Ability {
    /// The roles that have this ability, for a refusal to name.
    pub fn holders(self) -> &'static str {
        match self {
            Self::Upload => "the uploader, worker, reviewer, maintainer or admin role",
            Self::Work => "the worker, reviewer, maintainer or admin role",
            Self::Read => "the viewer role or higher",
            Self::Review => "the reviewer role or higher",
            Self::Decide => "the maintainer or admin role",
            Self::Manage => "the admin role",
        }
    }
}

impl Role {
    pub fn is_for_people(self) -> bool {
        self >= Self::Viewer
    }

    pub fn allows(self, ability: Ability) -> bool {
        match ability {
            Ability::Upload => self != Self::Viewer,
            Ability::Work => self == Self::Worker || self >= Self::Reviewer,
            Ability::Read => self >= Self::Viewer,
            Ability::Review => self >= Self::Reviewer,
            Ability::Decide => self >= Self::Maintainer,
            Ability::Manage => self == Self::Admin,
        }
    }
}

/// A role in one repo, or in all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Grant {
    pub role: Role,
    pub repo: Option<RepoId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    User(UserId),
    Token(TokenId),
    /// Whoever holds a maintainer's link.
    Offer(OfferId),
    /// The author of a comment on the repo's forge, which says that they may write to the repo.
    Forge,
    /// Whoever can open the database itself.
    Operator,
}

/// Someone whose identity has been checked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Actor {
    pub identity: Identity,
    pub name: String,
    pub grants: Vec<Grant>,
    /// The versions that they were shown before they asked. `None` if they do not say, and so replace whatever is there.
    pub seen: Option<Vec<Version>>,
}

/// The repos in which an actor has some ability.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Scope {
    All,
    Repos(Vec<RepoId>),
}

impl Scope {
    /// Whether the scope covers one repo or, given `None`, the whole install.
    pub fn covers(&self, repo: Option<RepoId>) -> bool {
        match self {
            Self::All => true,
            Self::Repos(repos) => repo.is_some_and(|repo| repos.contains(&repo)),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Repos(repos) if repos.is_empty())
    }
}

impl Actor {
    pub fn has_seen(&self, version: &Version) -> bool {
        self.seen.as_ref().is_none_or(|seen| seen.contains(version))
    }

    pub fn operator() -> Self {
        Self {
            identity: Identity::Operator,
            seen: None,
            name: "command line".into(),
            grants: vec![Grant { role: Role::Admin, repo: None }],
        }
    }

    pub fn scope(&self, ability: Ability) -> Scope {
        let grants = self.grants.iter().filter(|grant| grant.role.allows(ability));
        grants.map(|grant| grant.repo).collect::<Option<_>>().map_or(Scope::All, Scope::Repos)
    }

    pub fn can(&self, ability: Ability, repo: RepoId) -> bool {
        self.scope(ability).covers(Some(repo))
    }

    pub fn can_somewhere(&self, ability: Ability) -> bool {
        !self.scope(ability).is_empty()
    }

    pub fn can_everywhere(&self, ability: Ability) -> bool {
        self.scope(ability) == Scope::All
    }

    pub fn user(&self) -> Option<UserId> {
        match self.identity {
            Identity::User(id) => Some(id),
            _ => None,
        }
    }

    /// The private link that they hold, if that is all that is known of them.
    pub fn offer(&self) -> Option<OfferId> {
        if let Identity::Offer(id) = self.identity { Some(id) } else { None }
    }
}
