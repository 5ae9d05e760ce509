//! A batch of uploads to one repo on its way in.
//!
//! All that the batch needs to know is read first, so that its inserts can go out together.

use std::collections::{BTreeSet, HashMap, VecDeque};

use casebook_api::history::Change;
use casebook_model::{
    Time,
    access::{Ability, Actor},
    findings::{grouping::Fingerprint, score::Ratings},
    ids::{CampaignId, FindingId, GroupId, RepoId, RunId},
    ingest::{
        ci::CiSettings,
        run::{Finding, Receipt, Run, Upload},
    },
    proof::rubric,
    spend::price::Prices,
};
use casebook_store::{Added, Addition, KnownFinding, NewEvent, Numbered, Origin, StoredRun, Subject, Tx};
use rayon::prelude::*;

use super::{Neighbours, ci::Comparison, earlier::EarlierFiles, findings::finding_key, run::run_key};
use crate::{Error, Result};

pub(crate) struct Intake<'a> {
    pub db: &'a mut Tx,
    pub actor: &'a Actor,
    pub repo: RepoId,
    pub now: Time,
    /// That of the upload in hand.
    pub receipt: Receipt,
    /// What tells the new failures of the upload in hand from known ones.
    pub comparison: Comparison,
    /// All that undoing this import would take back.
    pub added: Added,
    /// Read when it is first needed.
    pub ci: Option<CiSettings>,
    /// `None` for a run that this batch has touched, and that must be read again.
    pub runs: HashMap<String, Option<StoredRun>>,
    /// The stored findings that the batch may bring again, by their keys.
    pub known: HashMap<String, Vec<KnownFinding>>,
    pub earlier: EarlierFiles,
    /// The groups that the batch's findings could join.
    pub neighbours: Neighbours,
    pub prices: Prices,
    /// The groups that have gained a member, and so must be recounted.
    pub grown: BTreeSet<GroupId>,
    /// The repo's fixed groups, once they have been needed.
    pub fixed: Option<BTreeSet<GroupId>>,
    campaigns: HashMap<String, CampaignId>,
    ids: HashMap<Numbered, VecDeque<i64>>,
    /// How many uploads and findings are still to come, the one in hand included.
    pub uploads_left: usize,
    pub findings_left: usize,
}

/// A finding with what is derived from it.
pub(super) struct Keyed<'a> {
    pub finding: &'a Finding,
    pub key: String,
    /// The key that an earlier version gave its file, if that is another.
    pub earlier_key: Option<String>,
    pub fingerprint: Fingerprint,
    pub ratings: Ratings,
}

fn keyed(upload: &Upload) -> Vec<Keyed<'_>> {
    let module = upload.run().and_then(|run| run.target.as_deref());
    let derive = |finding| Keyed {
        finding,
        key: finding_key(finding, upload.run().is_some()),
        earlier_key: None,
        fingerprint: Fingerprint::of(&finding.claim, module),
        ratings: rubric::rate(&finding.claim),
    };
    let mut all: Vec<Keyed> = upload.findings().par_iter().with_min_len(16).map(derive).collect();
    let tests = upload.run().into_iter().flat_map(|run| &run.properties).map(|it| it.name.as_str());
    Fingerprint::set_apart(all.iter_mut().map(|it| &mut it.fingerprint), tests);
    all
}

fn keys_of<'a>(findings: impl Iterator<Item = &'a Keyed<'a>>) -> Vec<String> {
    findings.flat_map(|it| [&it.key].into_iter().chain(&it.earlier_key)).cloned().collect()
}

/// Uploads with all that needs no database worked out, so that their transaction is short.
pub(crate) struct Prepared<'a> {
    batch: &'a [Upload],
    findings: Vec<Vec<Keyed<'a>>>,
    run_keys: Vec<String>,
}

impl<'a> Prepared<'a> {
    pub fn of(batch: &'a [Upload]) -> Self {
        let findings = batch.par_iter().with_min_len(16).map(keyed).collect();
        Self { batch, findings, run_keys: batch.iter().filter_map(Upload::run).map(run_key).collect() }
    }
}

pub(crate) fn models_to_price(run: &Run) -> Vec<&str> {
    run.spend
        .iter()
        .filter(|spend| spend.cost_usd.is_none())
        .filter_map(|spend| spend.model.as_deref().or(run.model.as_deref()))
        .collect()
}

/// The stored findings that have one of the keys, in these runs or else in the whole repo.
async fn known_by_key(
    db: &mut Tx,
    repo: RepoId,
    runs: Option<&[StoredRun]>,
    keys: &[String],
) -> Result<HashMap<String, Vec<KnownFinding>>> {
    let run_ids = runs.map(|runs| Vec::from_iter(runs.iter().map(|run| run.row.id)));
    let mut known: HashMap<String, Vec<KnownFinding>> = HashMap::new();
    for finding in db.known_findings(repo, run_ids.as_deref(), keys).await? {
        known.entry(finding.key.clone()).or_default().push(finding);
    }
    Ok(known)
}

impl<'a> Intake<'a> {
    pub async fn take(
        db: &'a mut Tx,
        actor: &'a Actor,
        repo: RepoId,
        now: Time,
        Prepared { batch, mut findings, run_keys }: Prepared<'_>,
    ) -> Result<(Vec<Receipt>, Added)> {
        let earlier = EarlierFiles::among(db, repo, batch).await?;
        for keyed in findings.iter_mut().flatten() {
            keyed.earlier_key = earlier.key_of(keyed.finding).filter(|key| *key != keyed.key);
        }

        let runs = db.runs_with_keys(repo, &run_keys).await?;
        // A loose finding may be one that any run has brought.
        let has_loose_findings = run_keys.len() < batch.len();
        let among_runs = if has_loose_findings { None } else { Some(&runs[..]) };
        let known = known_by_key(db, repo, among_runs, &keys_of(findings.iter().flatten())).await?;

        let fingerprints: Vec<&Fingerprint> = findings.iter().flatten().map(|it| &it.fingerprint).collect();
        let models: Vec<&str> = batch.iter().filter_map(Upload::run).flat_map(models_to_price).collect();
        let mut intake = Self {
            prices: db.prices_for(&models).await?,
            neighbours: Neighbours::of(db, repo, &fingerprints).await?,
            db,
            actor,
            repo,
            now,
            receipt: Receipt::default(),
            comparison: Comparison::default(),
            added: Added::default(),
            ci: None,
            runs: runs.into_iter().map(|it| (it.row.key.clone(), Some(it))).collect(),
            known,
            earlier,
            grown: BTreeSet::new(),
            fixed: None,
            campaigns: HashMap::new(),
            ids: HashMap::new(),
            uploads_left: batch.len(),
            findings_left: fingerprints.len(),
        };

        let mut receipts = Vec::new();
        for (upload, findings) in batch.iter().zip(&findings) {
            receipts.push(intake.upload(upload, findings).await?);
        }
        if !intake.grown.is_empty() {
            intake.db.recount_groups(&Vec::from_iter(intake.grown)).await?;
        }
        Ok((receipts, intake.added))
    }

    async fn upload(&mut self, upload: &Upload, findings: &[Keyed<'_>]) -> Result<Receipt> {
        self.begin_comparison(upload).await?;
        match upload {
            Upload::Run(run) => self.run(run, findings).await?,
            Upload::Loose(loose) => {
                let campaign = match loose.campaign.as_deref() {
                    Some(name) if self.admits_campaign() => self.campaign(Some(name)).await?,
                    _ => None,
                };
                let revision = loose.revision.clone();
                let origin =
                    Origin { repo: self.repo, run: None, campaign, revision, seen_at: None, source_name: None };
                self.findings(&origin, &Vec::from_iter(findings)).await?;
            }
        }
        self.inventory(upload.inventory()).await?;
        self.end_comparison(upload).await?;
        self.uploads_left -= 1;
        Ok(std::mem::take(&mut self.receipt))
    }

    /// Reads the findings of a run that was found by its marks, and so was not foreseen.
    pub(super) async fn learn_findings_of(&mut self, run: RunId, findings: &[Keyed<'_>]) -> Result<()> {
        let keys = keys_of(findings.iter());
        for finding in self.db.known_findings(self.repo, Some(&[run]), &keys).await? {
            let same_key = self.known.entry(finding.key.clone()).or_default();
            same_key.retain(|it| it.id != finding.id);
            same_key.push(finding);
        }
        Ok(())
    }

    /// Keeps what it takes to undo a change to a finding. One that this import has brought is simply deleted.
    pub(super) fn note_addition(&mut self, finding: FindingId, addition: Addition) {
        if self.added.findings.binary_search(&finding).is_err() {
            self.added.additions.push(addition);
        }
    }

    /// Whether the imported verdict, score or check with this key is new. Importing it again must not undo what people
    /// have done since.
    pub(super) async fn take_once(&mut self, finding: FindingId, key: String) -> Result<bool> {
        let is_first = self.db.take_once(self.repo, &key).await?;
        if is_first {
            self.note_addition(finding, Addition::TakenOnce(key));
        }
        Ok(is_first)
    }

    pub async fn next_id(&mut self, table: Numbered) -> Result<i64> {
        let ids = self.ids.entry(table).or_default();
        if ids.is_empty() {
            let at_most = if table == Numbered::Runs { self.uploads_left } else { self.findings_left };
            ids.extend(self.db.reserve_ids(table, at_most).await?);
        }
        ids.pop_front().ok_or_else(|| Error::Internal(format!("no id is left for {table:?}")))
    }

    pub fn log(&mut self, subject: Subject, change: Change) {
        self.db.add_event(NewEvent { at: self.now, by: &self.actor.name, subject, change: &change, note: None });
    }

    /// Whether the sender may name a campaign, and so spend its budget. If not, the receipt says so.
    pub(super) fn admits_campaign(&mut self) -> bool {
        let is_allowed = self.actor.can(Ability::Work, self.repo);
        if !is_allowed {
            self.warn(format!("the campaign was left out, because naming one needs {}", Ability::Work.holders()));
        }
        is_allowed
    }

    /// Every run that a worker hands in is in a campaign, so this keeps uploads from adding to those too.
    pub(super) fn check_may_change(&self, stored: &Run) -> Result<()> {
        if stored.campaign.is_some() && !self.actor.can(Ability::Work, self.repo) {
            let holders = Ability::Work.holders();
            return Err(Error::Forbidden(format!("this would change a run of a campaign, which needs {holders}")));
        }
        Ok(())
    }

    pub async fn campaign(&mut self, name: Option<&str>) -> Result<Option<CampaignId>> {
        let Some(name) = name else { return Ok(None) };
        if !self.campaigns.contains_key(name) {
            self.campaigns.insert(name.into(), self.db.campaign_id(name).await?);
        }
        Ok(self.campaigns.get(name).copied())
    }

    pub fn warn(&mut self, warning: String) {
        if !self.receipt.warnings.contains(&warning) {
            self.receipt.warnings.push(warning);
        }
    }
}
