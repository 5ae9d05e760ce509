//! Storing a run, or completing one that is known.

use casebook_model::{
    figures::Cases,
    finding::package_of,
    history::Change,
    ids::{CampaignId, RunId},
    run::{PropertyResult, Run, Spend},
};
use casebook_store::{Numbered, Origin, StoredRun, Subject, sha256};

use super::{Intake, findings::finding_key, intake::Keyed, key_of};
use crate::{Error, Result};

/// A run's id, or else a digest of its content. The fields are named, so that one added later changes no key.
pub(super) fn run_key(run: &Run) -> String {
    if let Some(id) = &run.id {
        return id.clone();
    }
    let spend: Vec<_> =
        run.spend.iter().map(|it| (&it.model, it.counts(), it.cost_usd.map(|cost| cost.nanos()))).collect();
    let results: Vec<_> = run.properties.iter().map(|it| (&it.name, it.outcome, it.cases)).collect();
    let findings: Vec<_> = run.findings.iter().map(finding_key).collect();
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
    key_of(&(about, &run.summary, spend, results, findings))
}

/// Fills in what is unknown. False if both are known and differ.
fn fill<T: PartialEq + Clone>(known: &mut Option<T>, new: &Option<T>) -> bool {
    if known.is_none() {
        known.clone_from(new);
    }
    new.is_none() || known == new
}

fn fill_spend(known: &mut Vec<Spend>, new: &[Spend]) -> bool {
    if known.is_empty() {
        new.clone_into(known);
    }
    new.iter().all(|new| {
        known.iter_mut().find(|it| it.model == new.model).is_some_and(|it| {
            fill(&mut it.input_tokens, &new.input_tokens)
                && fill(&mut it.cache_write_tokens, &new.cache_write_tokens)
                && fill(&mut it.cache_read_tokens, &new.cache_read_tokens)
                && fill(&mut it.output_tokens, &new.output_tokens)
                && fill(&mut it.cost_usd, &new.cost_usd)
        })
    })
}

fn fill_results(known: &mut Vec<PropertyResult>, new: &[PropertyResult]) -> bool {
    new.iter().all(|new| match known.iter_mut().find(|it| it.name == new.name) {
        Some(it) => {
            let Cases { passed, failed, discarded } = &mut it.cases;
            it.outcome == new.outcome
                && fill(passed, &new.cases.passed)
                && fill(failed, &new.cases.failed)
                && fill(discarded, &new.cases.discarded)
        }
        None => {
            known.push(new.clone());
            true
        }
    })
}

impl Intake<'_> {
    pub(super) async fn run(&mut self, run: &Run, findings: &[Keyed<'_>]) -> Result<()> {
        let key = run_key(run);
        let stored = match self.runs.insert(key.clone(), None) {
            Some(None) => self.db.runs_with_keys(self.repo, std::slice::from_ref(&key)).await?.pop(),
            other => other.flatten(),
        };
        // A path such as `src/lib.rs` says nothing about the repo's packages.
        self.db.add_repo_package(
            self.repo,
            run.target.as_deref().filter(|target| !target.contains(['/', ' '])).and_then(package_of),
        );
        match stored {
            None => self.new_run(&key, run, findings).await,
            Some(stored) => self.known_run(stored, run, findings).await,
        }
    }

    fn origin(&self, id: RunId, run: &Run, campaign: Option<CampaignId>) -> Origin {
        Origin {
            repo: self.repo,
            run: Some(id),
            campaign,
            revision: run.revision.clone(),
            seen_at: run.started_at.or(run.finished_at),
            source_name: run.sources.first().map(|source| source.name.clone()),
        }
    }

    async fn new_run(&mut self, key: &str, run: &Run, findings: &[Keyed<'_>]) -> Result<()> {
        let campaign = self.campaign(run.campaign.as_deref()).await?;
        let id = RunId(self.next_id(Numbered::Runs).await?);
        self.db.add_run((id, key), self.repo, run, campaign, self.now);
        self.db.add_run_sources(id, &run.sources);
        self.db.put_results(self.repo, id, &run.properties);
        self.findings(&self.origin(id, run, campaign), findings).await?;
        let findings = self.receipt.findings.new + self.receipt.findings.updated;
        if findings != run.findings.len() as i64 {
            // The upload listed one finding twice.
            self.db.update_run(id, run, campaign).await?;
        }
        self.log(Subject::Run(self.repo, id), Change::RunStored { findings });
        (self.receipt.run, self.receipt.runs.new) = (Some(id), 1);
        Ok(())
    }

    async fn known_run(&mut self, stored: StoredRun, new: &Run, findings: &[Keyed<'_>]) -> Result<()> {
        let id = stored.row.id;
        let before = Run { properties: self.db.run_results(id).await?, ..stored.run };
        let mut run = self.completed(before.clone(), new)?;
        let mut changed = run != before;

        let kept = self.db.run_sources(id).await?;
        run.sources.clone_from(&new.sources);
        let unseen = run.sources.iter().filter(|source| {
            let digest = sha256(&source.bytes);
            !kept.iter().any(|it| it.sha256 == digest)
        });
        let unseen: Vec<_> = unseen.cloned().collect();
        let campaign = self.campaign(run.campaign.as_deref()).await?;
        self.findings(&self.origin(id, &run, campaign), findings).await?;
        changed |= self.receipt.findings.new + self.receipt.findings.updated > 0;

        // A file that adds nothing, such as the same run saved with other line ends, is not kept twice.
        if changed {
            self.db.add_run_sources(id, &unseen);
            self.db.put_results(self.repo, id, &run.properties);
            self.db.update_run(id, &run, campaign).await?;
            self.log(Subject::Run(self.repo, id), Change::RunCompleted);
        }
        self.receipt.run = Some(id);
        (self.receipt.runs.updated, self.receipt.runs.unchanged) = (changed.into(), (!changed).into());
        Ok(())
    }

    /// The known run with its gaps filled. Contradicting its figures is refused.
    fn completed(&mut self, mut run: Run, new: &Run) -> Result<Run> {
        for (field, known, given) in
            [("campaign", &mut run.campaign, &new.campaign), ("revision", &mut run.revision, &new.revision)]
        {
            if !fill(known, given) {
                self.warn(format!(
                    "a run that is stored already keeps its {field}, `{}`",
                    known.as_deref().unwrap_or_default()
                ));
            }
        }
        fill(&mut run.summary, &new.summary);
        let agreements = [
            ("target", fill(&mut run.target, &new.target)),
            ("agent", fill(&mut run.agent, &new.agent)),
            ("model", fill(&mut run.model, &new.model)),
            ("started_at", fill(&mut run.started_at, &new.started_at)),
            ("finished_at", fill(&mut run.finished_at, &new.finished_at)),
            ("duration_ms", fill(&mut run.duration_ms, &new.duration_ms())),
            ("turns", fill(&mut run.turns, &new.turns)),
            ("spend", fill_spend(&mut run.spend, &new.spend)),
            ("properties", fill_results(&mut run.properties, &new.properties)),
        ];
        match agreements.into_iter().find(|(_, agrees)| !agrees) {
            None => Ok(run),
            Some((field, _)) => Err(Error::Conflict(format!(
                "run `{}` is stored already with other `{field}`; nothing was changed. Give a different run its own `id`",
                run.id.unwrap_or_default()
            ))),
        }
    }
}
