//! Reading and changing a repo's settings.

use casebook_api::{
    history::Change,
    repos::settings::{RepoSettings, Section},
};
use casebook_model::{
    access::{Ability, Actor},
    ids::RepoId,
    ingest::ci::{CiSettings, branch_name},
    mistake::InField,
    repo::Repo,
    text::check_name,
    upstream::policy::{Channel, Policy},
    version::Unseen,
};
use casebook_store::{Subject, Tx};
use serde::Serialize;

use super::RepoService;
use crate::{Error, Result, guard};

impl RepoService {
    /// The repos that the actor can read, by name.
    pub async fn list(&self, actor: &Actor) -> Result<Vec<Repo>> {
        let scope = guard::scope(actor, Ability::Read)?;
        Ok(self.store.read().await?.repos(&scope).await?)
    }

    pub async fn settings(&self, actor: &Actor, repo: &str) -> Result<RepoSettings> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Read, repo).await?;
        Ok(db.settings(repo.id).await?)
    }

    /// Begins a change of settings, with the repo locked.
    pub(crate) async fn edit_settings(&self, actor: &Actor, ability: Ability, repo: &str) -> Result<(Tx, RepoId)> {
        let mut db = self.store.write().await?;
        let repo = guard::repo(&mut db, actor, ability, repo).await?;
        db.lock_repos(&[repo.id]).await?;
        Ok((db, repo.id))
    }

    pub(crate) async fn save_settings(
        &self,
        (mut db, repo): (Tx, RepoId),
        actor: &Actor,
        section: Section,
        value: &(impl Serialize + Sync),
    ) -> Result<RepoSettings> {
        require_seen(&mut db, actor, repo, section).await?;
        db.put_setting(repo, section, value).await?;
        self.history.record(&mut db, &actor.name, Subject::Team(Some(repo)), Change::SettingsChanged { section });
        let settings = db.settings(repo).await?;
        db.commit().await?;
        self.supervisor.wake();
        Ok(settings)
    }

    pub async fn set_ci(&self, actor: &Actor, repo: &str, settings: &CiSettings) -> Result<RepoSettings> {
        let edit = self.edit_settings(actor, Ability::Manage, repo).await?;
        let default_branch = branch_name(settings.default_branch.trim()).to_owned();
        check_name("the default branch", &default_branch).in_field("default_branch")?;
        self.save_settings(edit, actor, Section::Ci, &CiSettings { default_branch }).await
    }

    pub async fn set_policy(&self, actor: &Actor, repo: &str, policy: &Policy) -> Result<RepoSettings> {
        let (mut db, repo) = self.edit_settings(actor, Ability::Decide, repo).await?;
        policy.validate()?;
        // Whoever loaded the form before a stop may not have meant to change the channel, so they hear of the change first.
        require_seen(&mut db, actor, repo, Section::Policy).await?;
        if policy.channel != Channel::Nothing
            && let Some(stop) = db.stop(repo).await?
        {
            return Err(Error::Conflict(format!("{} Lift that stop first, with a reason.", stop.describe())));
        }
        self.save_settings((db, repo), actor, Section::Policy, policy).await
    }
}

async fn require_seen(db: &mut Tx, actor: &Actor, repo: RepoId, section: Section) -> Result<()> {
    let version = db.settings(repo).await?.version(section);
    guard::seen(actor, Unseen::change(version, &format!("the {section} settings")))
}
