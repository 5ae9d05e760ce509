//! A repo's forge: setting it up, its token, and reading from it how the project wants to be contributed to.

use casebook_api::repos::settings::{RepoSettings, Section};
use casebook_forge::{Checked, Error as ForgeError};
use casebook_model::{
    access::{Ability, Actor},
    ids::RepoId,
    jobs::JobKind,
    proof::Recipe,
    upstream::{forge::ForgeSettings, proposed_settings::ProposedSettings},
};
use casebook_store::{Db, LeasedJob, NewJob};

use super::{Connection, LIMITED, UpstreamService, gate_input::Destination, next_job};
use crate::{
    Error, Result, Service,
    access::vault::Purpose,
    guard,
    jobs::{JobFailure, ServerJob},
};

/// Reads the project's template, guide and changelog.
pub(crate) struct SurveyJob(RepoId);

impl ServerJob for SurveyJob {
    const KIND: JobKind = JobKind::Survey;
    const AT_ONCE: usize = 1;

    fn from_row(row: &LeasedJob) -> Self {
        Self(RepoId(row.subject))
    }

    async fn run(self, service: &Service) -> std::result::Result<(), JobFailure> {
        service.upstream().survey(self.0, &service.upstream().connect(self.0).await?).await
    }
}

/// A proposed forge shares its token, and has one if another repo there does so already.
pub(super) async fn proposed(db: &mut Db, to: &Destination) -> Result<ProposedSettings> {
    let recipe: Recipe = db.setting(to.repo.id, Section::Replay).await?;
    let mut proposed = to.project.propose(recipe.git.as_deref(), &to.forge, to.policy.source_url.as_deref());
    if let Some(forge) = &mut proposed.forge {
        (forge.shares_token, forge.has_token) = (true, db.shared_token(forge.home()).await?.is_some());
    }
    Ok(proposed)
}

impl UpstreamService {
    pub async fn proposed_settings(&self, actor: &Actor, repo: &str) -> Result<ProposedSettings> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Read, repo).await?;
        let to = Destination::of(&mut db, repo.id, self.clock.now()).await?;
        proposed(&mut db, &to).await
    }

    /// For admins of all repos alone, since it makes the server call an address. What had failed is tried again.
    pub async fn set_forge(&self, actor: &Actor, repo: &str, forge: ForgeSettings) -> Result<RepoSettings> {
        let id = guard::repo(&mut self.store.read().await?, actor, Ability::Manage, repo).await?.id;
        guard::require(actor, Ability::Manage, None)?;
        let mut forge = forge.checked()?;
        let warnings = self.try_forge(id, forge.clone()).await?;

        let (mut db, repo) = self.repos.edit_settings(actor, Ability::Manage, repo).await?;
        let old = db.setting::<ForgeSettings>(repo, Section::Forge).await?;
        let home = forge.home().to_owned();
        let has_shared_token = db.shared_token(forge.home()).await?.is_some();
        forge = self.vault.seal_forge(forge.replacing(old.clone(), has_shared_token)?)?;
        let mut others = db.settings_of_all::<ForgeSettings>(Section::Forge).await?;
        let mut served = vec![repo];
        others.retain(|it| it.0 != repo && it.1.shares_token);
        if old.shares_token
            && others.iter().map(|it| &it.1).chain([&forge]).all(|it| !it.shares_token || it.home() != old.home())
        {
            db.remove_shared_token(old.home()).await?;
        }
        if let Some(token) = forge.token.take_if(|_| forge.shares_token) {
            db.put_shared_token(&home, &token).await?;
            served.extend(others.iter().filter(|it| it.1.home() == home).map(|it| it.0));
        }
        for repo in served {
            for submission in db.recent_submissions(repo, self.clock.now()).await? {
                db.queue_job(next_job(&submission), self.clock.now()).await?;
            }
        }
        if forge.place() != old.place() {
            db.forget_survey(repo).await?;
        }
        db.remove_job(JobKind::Survey, repo.0).await?;
        if forge.kind.is_some() {
            db.queue_job(NewJob::of_repo(JobKind::Survey, repo), self.clock.now()).await?;
        }
        Ok(RepoSettings { warnings, ..self.repos.save_settings((db, repo), actor, Section::Forge, &forge).await? })
    }

    /// Refuses a token or a repo that the forge refuses. A forge that does not answer may be down for a while only, so
    /// that is a warning.
    async fn try_forge(&self, repo: RepoId, given: ForgeSettings) -> Result<Vec<String>> {
        if given.kind.is_none() {
            return Ok(Vec::new());
        }
        let mut db = self.store.read().await?;
        let old = db.setting::<ForgeSettings>(repo, Section::Forge).await?;
        let shared = db.shared_token(given.home()).await?;
        drop(db);
        let typed = given.token.clone();
        let mut settings = given.replacing(old, shared.is_some())?;
        if typed.is_none() {
            let sealed = settings.token.take().or(shared);
            settings.token = sealed.map(|it| self.vault.open(Purpose::ForgeToken(settings.home()), it)).transpose()?;
        }

        let checked = async { (self.forges)(&settings)?.check().await }.await;
        let untried = |why: &str| format!("The token and the repo could not be tried: {why}.");
        match checked {
            Ok(Checked::Works { warnings }) => Ok(warnings.iter().map(|why| format!("Note that {why}.")).collect()),
            Ok(Checked::Wrong(mistake)) => Err(mistake.into()),
            Err(ForgeError::Refused(why)) => Err(Error::in_field("url", why)),
            Err(ForgeError::Unsure(why)) => Ok(vec![untried(&why)]),
            Err(ForgeError::Limited(_)) => Ok(vec![untried(LIMITED)]),
        }
    }

    /// With the token that is to be used, unsealed.
    pub(crate) async fn forge_with_token(&self, db: &mut Db, repo: RepoId) -> Result<ForgeSettings> {
        let forge: ForgeSettings = db.setting(repo, Section::Forge).await?;
        let token = if forge.shares_token { db.shared_token(forge.home()).await? } else { forge.token.clone() };
        let token = token.map(|it| self.vault.open(Purpose::ForgeToken(forge.home()), it)).transpose()?;
        Ok(ForgeSettings { token, ..forge })
    }

    pub(super) async fn survey(&self, repo: RepoId, to: &Connection) -> std::result::Result<(), JobFailure> {
        let project = self.or_job_failure(&to.settings, to.forge.survey().await).await?;
        project.validate().map_err(Error::from)?;
        let mut db = self.store.write().await?;
        db.lock_repos(&[repo]).await?;
        if db.setting::<ForgeSettings>(repo, Section::Forge).await?.place() == to.settings.place() {
            db.put_project(repo, project, true).await?;
        }
        Ok(db.commit().await?)
    }
}
