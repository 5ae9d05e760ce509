//! Taking in an upload: whole or not at all, and the same however often it comes.
//!
//! A second upload of a run may complete it (a missing report, an unknown cost), but never
//! replaces what is known.

mod ci;
mod closing;
mod completion;
mod earlier;
mod findings;
mod fix_branches;
pub(crate) mod import;
mod intake;
mod inventory;
mod neighbours;
pub(crate) mod overlap;
pub(crate) mod properties;
pub(crate) mod prune;
mod run;
pub(crate) mod runs;
pub(crate) mod sample;
mod spend;

use std::sync::Arc;

use casebook_model::{
    access::{Ability, Actor},
    findings::claim::package_of,
    ingest::{
        run::{Receipt, Upload},
        source,
    },
    repo::Repo,
};
use casebook_store::{Added, Store, Tx};
use tokio::sync::Semaphore;

use self::import::ImportSlots;
pub(crate) use self::{
    completion::complete,
    intake::{Intake, Prepared, models_to_price},
    neighbours::Neighbours,
    spend::settle_again,
};
use crate::{
    Error, Result, Service, clock::Clock, findings::FindingService, guard, history::HistoryService, new_secret,
};

/// Ties the uploads of one import together, so that they are undone together.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct ImportKey(String);

impl Default for ImportKey {
    fn default() -> Self {
        Self(new_secret())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode<'a> {
    Store(&'a ImportKey),
    DryRun,
    Sample,
}

/// Uploads and imports, and reading the runs and properties that they stored.
#[derive(Clone)]
pub struct IngestService {
    store: Store,
    clock: Clock,
    upload_slots: Arc<Semaphore>,
    import_slots: ImportSlots,
    public_url: Option<Arc<str>>,
    findings: FindingService,
    campaigns: crate::campaigns::CampaignService,
    history: HistoryService,
}

impl Service {
    pub fn ingest(&self) -> IngestService {
        IngestService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            upload_slots: self.upload_slots.clone(),
            import_slots: self.import_slots.clone(),
            public_url: self.public_url.clone(),
            findings: self.findings(),
            campaigns: self.campaigns(),
            history: self.history(),
        }
    }
}

impl IngestService {
    /// With `dry_run`, does all the same work and then rolls it back.
    pub async fn upload(&self, actor: &Actor, upload: Upload, dry_run: bool) -> Result<Receipt> {
        self.upload_within(actor, upload, &ImportKey::default(), dry_run).await
    }

    pub async fn upload_within(
        &self,
        actor: &Actor,
        upload: Upload,
        import: &ImportKey,
        dry_run: bool,
    ) -> Result<Receipt> {
        let mut outcomes = self.upload_all(actor, vec![upload], import, dry_run).await?;
        outcomes.pop().unwrap_or_else(|| Err(Error::Internal("an upload gave no receipt".into())))
    }

    /// One outcome for each upload. Consecutive uploads to one repo share a transaction, which is much faster.
    pub async fn upload_all(
        &self,
        actor: &Actor,
        mut uploads: Vec<Upload>,
        import: &ImportKey,
        dry_run: bool,
    ) -> Result<Vec<Result<Receipt>>> {
        self.check_uploader(actor)?;
        let mode = if dry_run { Mode::DryRun } else { Mode::Store(import) };
        let mut outcomes = Vec::new();
        for batch in uploads.chunk_by_mut(|a, b| a.repo() == b.repo()) {
            if batch.len() > 1 {
                match self.check_and_store(actor, batch, mode).await {
                    Ok(receipts) => {
                        outcomes.extend(receipts.into_iter().map(Ok));
                        continue;
                    }
                    Err(error) if error.status() >= 500 => return Err(error),
                    // One of them is refused: go one by one, so that the rest go in.
                    Err(_) => {}
                }
            }
            for one in batch.chunks_mut(1) {
                match self.check_and_store(actor, one, mode).await {
                    Ok(receipts) => outcomes.extend(receipts.into_iter().map(Ok)),
                    Err(error) if error.status() >= 500 => return Err(error),
                    Err(refusal) => outcomes.push(Err(refusal)),
                }
            }
        }
        Ok(outcomes)
    }

    /// Lets a caller refuse before it reads a large body.
    pub fn check_uploader(&self, actor: &Actor) -> Result<()> {
        guard::scope(actor, Ability::Upload).map(drop)
    }

    /// Stores uploads to one repo, all or none.
    pub(crate) async fn check_and_store(
        &self,
        actor: &Actor,
        batch: &mut [Upload],
        mode: Mode<'_>,
    ) -> Result<Vec<Receipt>> {
        batch.iter_mut().try_for_each(Upload::validate)?;
        let warnings = Vec::from_iter(batch.iter_mut().map(|upload| match upload {
            Upload::Run(run) => source::drop_excess(&mut run.sources),
            Upload::Loose(_) => Vec::new(),
        }));
        let Some(first) = batch.first() else { return Ok(Vec::new()) };
        let prepared = Prepared::of(batch);

        let _turn = self.upload_slots.acquire().await;
        let mut db = self.store.write().await?;
        let (repo, is_new_repo) = open_repo(&mut db, actor, first.repo(), mode == Mode::Sample).await?;
        let now = self.clock.now();
        let (mut receipts, added) = Intake::take(&mut db, actor, repo.id, now, prepared).await?;
        receipts.iter_mut().zip(warnings).for_each(|(receipt, warnings)| receipt.warnings.extend(warnings));

        if let Mode::Store(key) = mode
            && added != Added::default()
        {
            // Nobody can add to another's import by guessing its key.
            let key = key_of(&(actor.identity, key));
            let added = Added { is_new_repo, ..added };
            let import = db.add_import_part(&key, (&actor.name, now), repo.id, &added, &file_names(batch)).await?;
            for receipt in &mut receipts {
                receipt.import = Some(import);
            }
        }

        if mode == Mode::DryRun {
            receipts.iter_mut().for_each(forget_ids);
        } else {
            db.commit().await?;
        }
        Ok(receipts)
    }
}

/// In order. A file that holds several runs or reports is named once.
fn file_names(batch: &[Upload]) -> Vec<&str> {
    let mut names = Vec::new();
    for upload in batch {
        let (sources, findings) = match upload {
            Upload::Run(run) => (&run.sources[..], &run.findings),
            Upload::Loose(loose) => (&[][..], &loose.findings),
        };
        let reports = findings.iter().filter_map(|finding| finding.source.as_ref());
        names.extend(sources.iter().chain(reports).map(|source| source.name.as_str()));
    }
    names.dedup();
    names
}

/// A dry run is rolled back, so its ids would name nothing.
fn forget_ids(receipt: &mut Receipt) {
    receipt.run = None;
    receipt.finding_ids = Vec::new();
    for failure in &mut receipt.failures.named {
        failure.finding = None;
    }
}

/// Finds or creates the repo, and locks it. True if it is new.
pub(crate) async fn open_repo(db: &mut Tx, actor: &Actor, name: &str, sample: bool) -> Result<(Repo, bool)> {
    let known = db.repo_named(name).await?;
    // One answer whether or not the repo exists.
    if !actor.scope(Ability::Upload).covers(known.as_ref().map(|repo| repo.id)) {
        return Err(Error::Forbidden(format!("you may not upload to `{name}`")));
    }
    let is_new = known.is_none();
    let repo = match known {
        Some(repo) => repo,
        None => {
            let repo = db.add_repo(name, sample).await?;
            db.add_repo_package(repo.id, name.rsplit('/').next().and_then(package_of));
            repo
        }
    };
    if repo.sample != sample {
        return Err(Error::Conflict(format!("the name `{name}` is shared with the sample campaign; use another")));
    }
    db.lock_repos(&[repo.id]).await?;
    Ok((repo, is_new))
}

/// A digest of a value's JSON, for use as a key.
pub(crate) fn key_of(value: &impl serde::Serialize) -> String {
    let mut key = casebook_store::sha256(&serde_json::to_vec(value).expect("upload types serialise"));
    key.truncate(32);
    key
}
