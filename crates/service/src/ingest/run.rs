//! Storing a run, or completing one that is known.

use std::{borrow::Cow, collections::HashSet};

use casebook_api::history::Change;
use casebook_model::{Time, findings::claim::package_of, ids::RunId, ingest::run::Run};
use casebook_store::{Addition, Numbered, Origin, StoredRun, Subject, sha256};

use super::{
    Intake,
    completion::complete,
    findings::content_key,
    intake::Keyed,
    key_of,
    overlap::{self, marks, same_revision, shares_execution, shares_session},
};
use crate::Result;

/// A run's id, or else a digest of its content. The fields are named, so that one added later changes no key.
pub(super) fn run_key(run: &Run) -> String {
    if let Some(id) = &run.id {
        return id.clone();
    }
    let spend: Vec<_> = run
        .spend
        .iter()
        .map(|it| (&it.model, &it.session, it.counts(), it.cost_usd.map(|cost| cost.nanos())))
        .collect();
    let results: Vec<_> = run.properties.iter().map(|it| (&it.name, it.outcome, it.cases, &it.marks)).collect();
    let findings: Vec<_> = run.findings.iter().map(content_key).collect();
    let about = (
        &run.revision,
        &run.target,
        &run.agent,
        &run.model,
        run.started_at,
        run.finished_at,
        run.duration_ms,
        run.turns,
    );
    let key = key_of(&(about, &run.summary, spend, results, findings));
    run.branch.as_ref().map(|branch| key_of(&(&key, branch))).unwrap_or(key)
}

impl Intake<'_> {
    pub(super) async fn run(&mut self, run: &Run, findings: &[Keyed<'_>]) -> Result<()> {
        let key = run_key(run);
        let mut stored = match self.runs.insert(key.clone(), None) {
            Some(None) => self.db.runs_with_keys(self.repo, std::slice::from_ref(&key)).await?.pop(),
            other => other.flatten(),
        };
        if let Some(stored) = &mut stored {
            stored.run.properties = self.db.run_results(stored.row.id).await?;
        }
        // A path such as `src/lib.rs` says nothing about the repo's packages.
        self.db.add_repo_package(
            self.repo,
            run.target.as_deref().filter(|target| !target.contains(['/', ' '])).and_then(package_of),
        );

        let mut others = self.overlapping(run).await?;
        let earlier = self.earlier_runs(run).await?;
        if stored.is_none() && run.id.is_none() {
            let candidates = || others.iter().chain(&earlier.runs);
            let first = if earlier.have_all { earlier.runs.first() } else { others.first() };
            stored = candidates().find(|it| shares_session(run, &it.run)).or(first).cloned();
            if let Some(home) = &stored {
                self.runs.insert(home.row.key.clone(), None);
                self.learn_findings_of(home.row.id, findings).await?;
            }
        }
        let home = stored.as_ref().map(|it| it.row.id);
        others.retain(|other| home != Some(other.row.id));
        for other in &others {
            self.learn_findings_of(other.row.id, findings).await?;
        }
        let family = self.family(&run.transcripts, &Vec::from_iter(stored.iter().chain(&others))).await?;

        let mut run = Cow::Borrowed(run);
        let mut findings = Vec::from_iter(findings);
        if run.campaign.is_some() && !self.admits_campaign() {
            run.to_mut().campaign = None;
        }
        if !others.is_empty() {
            self.leave_out(run.to_mut(), &mut findings, &others);
        }
        if !run.transcripts.is_empty() {
            family.share_out(run.to_mut(), home);
        }
        if home.is_some() && !earlier.runs.is_empty() {
            self.leave_as_read(run.to_mut(), &mut findings, &earlier);
        }
        let id = match stored {
            None => self.new_run(&key, &run, &findings).await?,
            Some(stored) => self.known_run(stored, &run, &findings).await?,
        };
        self.receipt.run = Some(id);
        self.keep_family(&family, id);
        if earlier.have_all { Ok(()) } else { self.correct_family(&family).await }
    }

    /// The stored runs that account for a session or an execution of this one.
    async fn overlapping(&mut self, run: &Run) -> Result<Vec<StoredRun>> {
        let marks = marks(run);
        let mut found = if marks.is_empty() {
            Vec::new()
        } else {
            self.db.runs_with_marks(self.repo, &marks, run.revision.as_deref()).await?
        };
        for it in &mut found {
            it.run.properties = self.db.run_results(it.row.id).await?;
        }
        found.retain(|known| shares_session(run, &known.run) || shares_execution(run, &known.run));
        Ok(found)
    }

    /// Takes out of an upload what other runs account for.
    fn leave_out(&mut self, rest: &mut Run, findings: &mut Vec<&Keyed<'_>>, others: &[StoredRun]) {
        self.warn("some of these files were imported before as part of another run, and stay counted there".into());
        let elsewhere = overlap::leave_out(rest, others);
        let is_ours =
            |name: &String| !elsewhere.contains(name) || rest.properties.iter().any(|result| result.name == *name);
        let holders = Vec::from_iter(others.iter().filter(|it| same_revision(rest, &it.run)).map(|it| it.row.id));
        let is_their_report = |keyed: &Keyed| {
            let mut runs = self.known.get(&keyed.key).into_iter().flatten().filter_map(|known| known.run);
            keyed.finding.source.is_some() && runs.any(|run| holders.contains(&run))
        };
        findings.retain(|it| it.finding.claim.property.as_ref().is_none_or(is_ours) && !is_their_report(it));
    }

    async fn origin(&mut self, id: RunId, run: &Run, first_source: Option<&str>) -> Result<Origin> {
        Ok(Origin {
            repo: self.repo,
            run: Some(id),
            campaign: self.campaign(run.campaign.as_deref()).await?,
            revision: run.revision.clone(),
            seen_at: run.started_at.or(run.finished_at),
            source_name: first_source.map(str::to_owned),
        })
    }

    async fn add_details(&mut self, id: RunId, run: &Run, stored_at: Time) -> Result<()> {
        self.db.add_run_sources(id, &run.sources);
        self.db.add_marks(self.repo, id, &marks(run));
        Ok(self
            .db
            .add_results(self.repo, id, run.finished_at.or(run.started_at).unwrap_or(stored_at), &run.properties)
            .await?)
    }

    async fn new_run(&mut self, key: &str, run: &Run, findings: &[&Keyed<'_>]) -> Result<RunId> {
        let id = RunId(self.next_id(Numbered::Runs).await?);
        let origin = self.origin(id, run, run.sources.first().map(|it| it.name.as_str())).await?;
        self.db.add_run(id, key, &origin, run, &self.prices, self.now);
        self.add_details(id, run, self.now).await?;
        self.findings(&origin, findings).await?;
        let findings = self.receipt.findings.new + self.receipt.findings.updated;
        if findings != run.findings.len() as i64 {
            // The upload listed one finding twice, or some are in another run.
            self.db.update_run(id, run, origin.campaign, &self.prices).await?;
        }
        self.log(Subject::Run(self.repo, id), Change::RunStored { findings });
        self.receipt.runs.new = 1;
        self.added.runs.push(id);
        Ok(id)
    }

    async fn known_run(&mut self, stored: StoredRun, new: &Run, findings: &[&Keyed<'_>]) -> Result<RunId> {
        let id = stored.row.id;
        let (mut run, warnings) = complete(stored.run.clone(), new)?;
        warnings.into_iter().for_each(|warning| self.warn(warning));
        let origin = self.origin(id, &run, new.sources.first().map(|it| it.name.as_str())).await?;
        self.findings(&origin, findings).await?;
        let learnt = run != stored.run || self.receipt.findings.new + self.receipt.findings.updated > 0;

        // A file that adds nothing, such as the same log with other line ends, is not kept twice, nor again after a prune.
        let kept = self.db.run_sources(id).await?;
        let digests: HashSet<&str> = kept.iter().map(|it| it.sha256.as_str()).collect();
        let is_unseen = |source: &&casebook_model::ingest::source::Source| {
            (learnt || (stored.row.pruned_at.is_none() && kept.iter().all(|it| it.name != source.name)))
                && !digests.contains(sha256(&source.bytes).as_str())
        };
        run.sources = new.sources.iter().filter(is_unseen).cloned().collect();
        let changed = learnt || !run.sources.is_empty();
        if changed {
            self.check_may_change(&stored.run)?;
            let prices = self.db.prices_for(&super::models_to_price(&run)).await?;
            self.db.remove_results(&[id]).await?;
            self.add_details(id, &run, stored.stored_at).await?;
            self.db.update_run(id, &run, origin.campaign, &prices).await?;
            self.log(Subject::Run(self.repo, id), Change::RunCompleted);
            let files = std::mem::take(&mut run.sources).iter().map(|it| sha256(&it.bytes)).collect();
            self.added.additions.push(Addition::Run { id, before: Box::new(stored.run), after: Box::new(run), files });
        }
        self.receipt.runs.updated = changed.into();
        self.receipt.runs.unchanged = (!changed).into();
        Ok(id)
    }
}
