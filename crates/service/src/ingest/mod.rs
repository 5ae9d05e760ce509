//! Taking in an upload: whole or not at all, and the same however often it comes.
//!
//! A second upload of a run may complete it (a missing report, an unknown cost), but never
//! replaces what is known.

mod findings;
mod neighbours;
mod run;

use casebook_model::{
    Time,
    access::{Ability, Actor},
    finding::package_of,
    history::Change,
    ids::EventId,
    run::{Receipt, Upload},
    stored::Repo,
};
use casebook_store::{Db, NewEvent, Origin, Subject};

pub(crate) use self::neighbours::Neighbours;
use crate::{Error, Result, Service, guard};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Store,
    DryRun,
    Sample,
}

/// One upload on its way in.
struct Intake<'a> {
    db: Db,
    actor: &'a Actor,
    repo: Repo,
    now: Time,
    receipt: Receipt,
}

impl Service {
    /// With `dry_run`, does all the same work and then rolls it back.
    pub async fn upload(&self, actor: &Actor, upload: Upload, dry_run: bool) -> Result<Receipt> {
        self.store_upload(actor, upload, if dry_run { Mode::DryRun } else { Mode::Store }).await
    }

    /// Lets a caller refuse before it reads a large body.
    pub fn check_uploader(&self, actor: &Actor) -> Result<()> {
        guard::scope(actor, Ability::Upload).map(drop)
    }

    pub(crate) async fn store_upload(&self, actor: &Actor, mut upload: Upload, mode: Mode) -> Result<Receipt> {
        self.check_uploader(actor)?;
        upload.validate().map_err(Error::Invalid)?;
        let mut db = self.store.write().await?;
        let repo = open_repo(&mut db, actor, upload.repo(), mode == Mode::Sample).await?;
        let mut intake = Intake { db, actor, repo, now: self.now(), receipt: Receipt::default() };
        match upload {
            Upload::Run(run) => intake.run(*run).await?,
            Upload::Loose(loose) => {
                let campaign = intake.campaign(loose.campaign.as_deref()).await?;
                let origin = Origin {
                    repo: intake.repo.id,
                    run: None,
                    campaign,
                    revision: loose.revision,
                    seen_at: None,
                    source_name: None,
                };
                intake.findings(&origin, None, &loose.findings).await?;
            }
        }
        if mode == Mode::DryRun {
            return Ok(Receipt { run: None, finding_ids: Vec::new(), ..intake.receipt });
        }
        intake.db.commit().await?;
        Ok(intake.receipt)
    }
}

/// Finds or creates the repo, and locks it.
async fn open_repo(db: &mut Db, actor: &Actor, name: &str, sample: bool) -> Result<Repo> {
    let known = db.repo_named(name).await?;
    // One answer whether or not the repo exists.
    if !actor.scope(Ability::Upload).covers(known.as_ref().map(|repo| repo.id)) {
        return Err(Error::Forbidden(format!("you may not upload to `{name}`")));
    }
    let repo = match known {
        Some(repo) => repo,
        None => {
            let repo = db.add_repo(name, sample).await?;
            let package = name.rsplit('/').next().and_then(package_of);
            db.add_repo_packages(repo.id, package.as_slice()).await?;
            repo
        }
    };
    if repo.sample != sample {
        return Err(Error::Conflict(format!("the name `{name}` is shared with the sample campaign; use another")));
    }
    db.lock_repos(&[repo.id]).await?;
    Ok(repo)
}

impl Intake<'_> {
    async fn log(&mut self, subject: Subject, change: Change) -> Result<EventId> {
        Ok(self
            .db
            .add_event(NewEvent { at: self.now, by: &self.actor.name, subject, change: &change, note: None })
            .await?)
    }

    async fn campaign(&mut self, name: Option<&str>) -> Result<Option<casebook_model::ids::CampaignId>> {
        match name {
            Some(name) => Ok(Some(self.db.campaign_id(name).await?)),
            None => Ok(None),
        }
    }

    fn warn(&mut self, warning: String) {
        if !self.receipt.warnings.contains(&warning) {
            self.receipt.warnings.push(warning);
        }
    }
}

/// A digest of a value's JSON, for use as a key.
fn key_of(value: &impl serde::Serialize) -> String {
    let mut key = casebook_store::sha256(&serde_json::to_vec(value).expect("upload types serialise"));
    key.truncate(32);
    key
}
