//! Storing the findings of an upload: scored, grouped, and with what was said of them elsewhere.

use std::collections::HashMap;

use casebook_model::{
    access::Ability,
    grouping::{EXEMPLARS, Fingerprint, SAME, Sighting, is_newer},
    history::Change,
    ids::{FindingId, GroupId},
    review::{Fact, Facts, Regression, Stamp},
    rubric,
    run::Finding,
    stored::{FindingState, Joined},
};
use casebook_store::{KnownFinding, NewFinding, Origin, Subject};

use super::{Intake, Neighbours, key_of};
use crate::{Result, edit::not_found};

/// Identifies a finding. Keys are stored, so what goes into them must not change.
///
/// A report is known by its file, so that a better reader does not make it new; line ends and a
/// byte order mark do not count.
pub(super) fn finding_key(Finding { claim, source, .. }: &Finding) -> String {
    match source {
        Some(source) => {
            let text =
                casebook_formats::decode::text(&source.bytes).unwrap_or_else(|_| casebook_store::sha256(&source.bytes));
            key_of(&(&source.name, text.trim(), &claim.title))
        }
        None => key_of(&(&claim.title, claim.severity, &claim.types, claim.texts())),
    }
}

/// Whether an upload from `origin` means this stored finding, given that their keys agree.
fn is_meant(known: &KnownFinding, origin: &Origin) -> bool {
    let same_run = known.run.is_some() && known.run == origin.run;
    same_run || known.revision.is_none() || origin.revision.is_none() || known.revision == origin.revision
}

impl Intake<'_> {
    /// `module` is the run's target.
    pub(super) async fn findings(&mut self, origin: &Origin, module: Option<&str>, findings: &[Finding]) -> Result<()> {
        if findings.is_empty() {
            return Ok(());
        }
        let keys: Vec<String> = findings.iter().map(finding_key).collect();
        let mut stored = self.db.known_findings(origin.repo, origin.run, &keys).await?;
        stored.retain(|known| is_meant(known, origin));
        // Of two with one key, the last stays in the map: the one that has a run.
        stored.sort_by_key(|known| known.run.is_some());
        let mut stored: HashMap<String, KnownFinding> =
            stored.into_iter().map(|known| (known.key.clone(), known)).collect();

        for (finding, key) in findings.iter().zip(keys) {
            let is_new = !stored.contains_key(&key);
            let mut known = match stored.remove(&key) {
                Some(known) => known,
                None => self.new_finding(origin, module, finding, &key).await?,
            };
            let changed = self.complete(origin, &mut known, finding).await?;
            let tally = &mut self.receipt.findings;
            *match (is_new, changed) {
                (true, _) => &mut tally.new,
                (false, true) => &mut tally.updated,
                (false, false) => &mut tally.unchanged,
            } += 1;
            self.receipt.finding_ids.push(known.id);
            stored.insert(key, known);
        }
        Ok(())
    }

    async fn new_finding(
        &mut self,
        origin: &Origin,
        module: Option<&str>,
        finding: &Finding,
        key: &str,
    ) -> Result<KnownFinding> {
        let fingerprint = Fingerprint::of(&finding.claim, module);
        let neighbours = Neighbours::find(&mut self.db, origin.repo, &fingerprint).await?;
        let twin = neighbours.matches.first().filter(|it| it.likeness.percent >= SAME);
        let (group, cluster, joined) = match twin {
            Some(it) => {
                let joined = Joined::Matched { nearest: it.nearest, likeness: it.likeness.clone() };
                (it.group, (it.exemplars < EXEMPLARS).then_some(it.cluster), joined)
            }
            None => self.db.add_group(origin.repo).await.map(|group| (group, Some(group), Joined::First))?,
        };
        let regression = if twin.is_some() { self.regression(origin, group).await? } else { None };
        let mut state = FindingState {
            id: FindingId(0),
            repo: origin.repo,
            group,
            cluster,
            joined,
            facts: Facts::default(),
            ratings: rubric::rate(&finding.claim),
            has_patch: finding.claim.patch.is_some(),
        };
        state.id =
            self.db.add_finding(origin, NewFinding { key, finding, fingerprint: &fingerprint, state: &state }).await?;
        self.db.grow_group(group, state.id, state.rank()).await?;
        if let Some(cluster) = cluster {
            neighbours.post(&mut self.db, origin.repo, cluster).await?;
        }
        self.log(Subject::Finding(state.repo, state.id), Change::Reported).await?;
        if let Some(value) = regression {
            let stamp = self.stamp(&state, Change::Regressed { revision: value.revision.clone() }).await?;
            state.facts.regression = Some(Fact { stamp, value });
            self.put(&state).await?;
        }
        if !finding.imported_scores.is_empty() {
            self.db
                .put_imported_scores(state.id, &finding.imported_scores, finding.imported_rationale.as_deref())
                .await?;
        }
        Ok(KnownFinding {
            id: state.id,
            key: key.into(),
            run: origin.run,
            revision: origin.revision.clone(),
            imported_scores: finding.imported_scores.clone(),
            verdict_offered: false,
            submission: None,
        })
    }

    async fn regression(&mut self, origin: &Origin, group: GroupId) -> Result<Option<Regression>> {
        let Some(revision) = origin.revision.clone() else { return Ok(None) };
        let sighting = Sighting { revision, at: origin.seen_at };
        let is_back =
            self.db.group(group).await?.facts.is_fixed() && is_newer(&sighting, &self.db.sightings(group).await?);
        Ok(is_back.then_some(Regression { revision: sighting.revision }))
    }

    /// Adds what the upload knows and the store does not. True if there was any.
    async fn complete(&mut self, origin: &Origin, known: &mut KnownFinding, finding: &Finding) -> Result<bool> {
        let adopt =
            known.run.is_none() && (origin.run.is_some() || (known.revision.is_none() && origin.revision.is_some()));
        if adopt {
            self.db.adopt_finding(known.id, origin).await?;
            (known.run, known.revision) = (origin.run, origin.revision.clone());
        }
        let rescored = finding.imported_scores.iter().any(|score| !known.imported_scores.contains(score));
        if rescored {
            known.imported_scores.retain(|old| finding.imported_scores.iter().all(|new| new.name != old.name));
            known.imported_scores.extend(finding.imported_scores.iter().cloned());
            self.db
                .put_imported_scores(known.id, &known.imported_scores, finding.imported_rationale.as_deref())
                .await?;
            self.log(Subject::Finding(origin.repo, known.id), Change::ScoresImported).await?;
        }
        Ok(self.answers(known, finding).await? || adopt || rescored)
    }

    /// Takes a verdict given elsewhere, once, and the latest upstream outcome.
    async fn answers(&mut self, known: &mut KnownFinding, finding: &Finding) -> Result<bool> {
        let verdict = finding.verdict.filter(|_| !known.verdict_offered);
        let submission = finding.submission.clone().filter(|new| known.submission.as_ref() != Some(new));
        if verdict.is_none() && submission.is_none() {
            return Ok(false);
        }
        // It may have been moved to a repo that this upload has not locked.
        let repo = self.db.states(&[known.id]).await?.pop().ok_or_else(|| not_found(known.id))?.repo;
        self.db.lock_repos(&[repo]).await?;
        let mut state = self.db.states(&[known.id]).await?.pop().ok_or_else(|| not_found(known.id))?;
        if !self.actor.can(Ability::Review, state.repo) {
            self.warn(
                "verdicts and upstream outcomes were left out, because they need the reviewer role or higher".into(),
            );
            return Ok(false);
        }
        if let Some(value) = verdict {
            known.verdict_offered = true;
            self.db.mark_verdict_offered(known.id).await?;
            let stamp = self.stamp(&state, Change::Verdict { value, imported: true }).await?;
            state.facts.verdict.get_or_insert(Fact { stamp, value });
        }
        if let Some(value) = submission {
            known.submission = Some(value.clone());
            let stamp = self.stamp(&state, Change::Submission { value: value.clone() }).await?;
            state.facts.submission = Some(Fact { stamp, value });
        }
        self.put(&state).await.map(|()| true)
    }

    async fn stamp(&mut self, state: &FindingState, change: Change) -> Result<Stamp> {
        let event = self.log(Subject::Finding(state.repo, state.id), change).await?;
        Ok(Stamp { event, finding: state.id, by: self.actor.name.clone(), identity: None, at: self.now })
    }

    async fn put(&mut self, state: &FindingState) -> Result<()> {
        self.db.put_state(state).await?;
        self.db.settle_group(state.group).await?;
        Ok(())
    }
}
