//! The checks before a change: that the actor may make it, and has seen what it replaces.

use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{FindingId, RepoId},
    repo::Repo,
    version::Unseen,
};
use casebook_store::{Db, FindingState};

use crate::{Error, Result, findings::edit::not_found};

pub(crate) fn refusal(ability: Ability) -> Error {
    Error::Forbidden(format!("this needs {}", ability.holders()))
}

/// The repos where the actor has the ability. Having it nowhere is refused.
pub(crate) fn scope(actor: &Actor, ability: Ability) -> Result<Scope> {
    Some(actor.scope(ability)).filter(|scope| !scope.is_empty()).ok_or_else(|| refusal(ability))
}

/// Requires the ability in one repo or, given `None`, in all.
pub(crate) fn require(actor: &Actor, ability: Ability, repo: Option<RepoId>) -> Result<()> {
    match (actor.scope(ability).covers(repo), repo) {
        (true, _) => Ok(()),
        (false, Some(_)) => Err(Error::Forbidden(format!("this needs {} in this repo", ability.holders()))),
        (false, None) => Err(Error::Forbidden(format!("this needs {} for all repos", ability.holders()))),
    }
}

/// A repo that the actor can see and has the ability in.
pub(crate) async fn repo(db: &mut Db, actor: &Actor, ability: Ability, name: &str) -> Result<Repo> {
    scope(actor, ability)?;
    let repo = db.repo_named(name).await?.filter(|repo| actor.can(Ability::Read, repo.id));
    let repo = repo.ok_or_else(|| Error::NotFound(format!("the repo `{name}`")))?;
    require(actor, ability, Some(repo.id)).map(|()| repo)
}

/// A finding that the actor can see and has the ability on.
pub(crate) async fn finding(db: &mut Db, actor: &Actor, ability: Ability, id: FindingId) -> Result<FindingState> {
    scope(actor, ability)?;
    let state =
        db.states(&[id]).await?.pop().filter(|it| actor.can(Ability::Read, it.repo)).ok_or_else(|| not_found(id))?;
    require(actor, ability, Some(state.repo)).map(|()| state)
}

/// Where a role is to be granted: one repo or all. The actor must be an admin there.
pub(crate) async fn managed(db: &mut Db, actor: &Actor, name: Option<&str>) -> Result<Option<RepoId>> {
    match name {
        Some(name) => Ok(Some(repo(db, actor, Ability::Manage, name).await?.id)),
        None => require(actor, Ability::Manage, None).map(|()| None),
    }
}

/// One repo, or all that the actor can read.
pub(crate) async fn readable(db: &mut Db, actor: &Actor, name: Option<&str>) -> Result<Scope> {
    match name {
        Some(name) => Ok(Scope::Repos(vec![repo(db, actor, Ability::Read, name).await?.id])),
        None => scope(actor, Ability::Read),
    }
}

/// Refuses an actor who says what they saw, if this is not among it. Ask with the lock held.
pub(crate) fn seen(actor: &Actor, it: Unseen) -> Result<()> {
    if actor.has_seen(&it.version) { Ok(()) } else { Err(it.into()) }
}
