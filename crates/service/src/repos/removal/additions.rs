//! Taking back what an import added to earlier runs and findings, and to the inventory.
//!
//! What a person or a later import has changed again since stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use casebook_model::{
    ids::{FindingId, RepoId, RunId},
    ingest::run::Run,
    money::Usd,
    proof::FixVersion,
    reports::figures::RunFigures,
    sums::sum_usd,
    text::counted,
};
use casebook_store::{Added, Addition, Contents, Db, FindingState, StoredRun, Tx, revert_run};

use crate::{
    Result,
    ingest::{key_of, models_to_price, overlap::rewrite_run},
    proof::fixes::store_version,
};

struct RevertedRun {
    stored: StoredRun,
    reverted: Run,
    /// The digests of the files that it loses.
    files: Vec<String>,
}

pub(super) struct Additions {
    /// The latest first, without those to runs and findings that go or are gone.
    all: Vec<(RepoId, Addition)>,
    runs: BTreeMap<RunId, RevertedRun>,
    /// The findings that they were made to.
    pub findings: Vec<FindingState>,
    /// What the earlier runs will cost less.
    pub cost: Option<Usd>,
}

impl Additions {
    pub async fn of(db: &mut Db, parts: &[(RepoId, Added)], going: &Contents) -> Result<Self> {
        let mut all = Vec::new();
        for (repo, added) in parts.iter().rev() {
            all.extend(added.additions.iter().rev().map(|addition| (*repo, addition.clone())));
        }
        let stays = |id: &FindingId| going.findings.binary_search(id).is_err();
        let findings = db.states(&Vec::from_iter(all.iter().filter_map(|(_, it)| it.finding()).filter(stays))).await?;
        let staying = BTreeSet::from_iter(findings.iter().map(|state| state.id));
        all.retain(|(_, addition)| addition.finding().is_none_or(|id| staying.contains(&id)));

        let mut runs = BTreeMap::new();
        for (_, addition) in &all {
            let (Addition::Run { id, .. } | Addition::Transcript { run: id, .. }) = addition else { continue };
            if going.runs.binary_search(id).is_err()
                && !runs.contains_key(id)
                && let Some(stored) = db.whole_run(*id).await?
            {
                runs.insert(*id, RevertedRun { reverted: stored.run.clone(), stored, files: Vec::new() });
            }
            if let (Addition::Run { before, after, files, .. }, Some(run)) = (addition, runs.get_mut(id)) {
                revert_run(&mut run.reverted, before, after);
                run.files.extend(files.iter().cloned());
            }
        }

        let mut cost = None;
        for RevertedRun { stored, reverted, .. } in runs.values() {
            let left = RunFigures::of(reverted, 0, &db.prices_for(&models_to_price(reverted)).await?).cost_usd;
            let less = stored.row.figures.cost_usd.map(|now| now.saturating_sub(left.unwrap_or_default()));
            cost = sum_usd([cost, less.filter(|less| less.nanos() > 0)]);
        }
        Ok(Self { all, runs, findings, cost })
    }

    /// A sentence, if there is anything to take back.
    pub fn describe(&self) -> Option<String> {
        let count = |is_it: fn(&Addition) -> bool| self.all.iter().filter(|(_, addition)| is_it(addition)).count();
        let counts = [
            (self.runs.len(), "addition"),
            (count(|it| matches!(it, Addition::Verdict { .. })), "verdict"),
            (count(|it| matches!(it, Addition::Submission { .. })), "upstream outcome"),
            (count(|it| matches!(it, Addition::Scores { .. })), "imported score"),
            (count(|it| matches!(it, Addition::Check(_))), "imported check"),
            (count(|it| matches!(it, Addition::Fix { .. })), "new fix version"),
            (count(|it| matches!(it, Addition::Profile { .. } | Addition::Calibration { .. })), "inventory change"),
        ];
        let named = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count as i64, noun));
        let list = named.reduce(|a, b| format!("{a}, {b}"))?;
        let cost = self.cost.map(|cost| format!(" That includes {cost} of their cost.")).unwrap_or_default();
        Some(format!("Taken back from earlier runs, findings and properties: {list}.{cost}"))
    }

    /// The caller settles the sessions again.
    pub async fn take_back(&self, db: &mut Tx) -> Result<()> {
        for (repo, addition) in &self.all {
            take_back(db, *repo, addition).await?;
        }
        for (id, RevertedRun { stored, reverted, files }) in &self.runs {
            let loses = |now: &Option<String>, then: &Option<String>| now.is_some() && then.is_none();
            let now = &stored.run;
            db.forget_origin(*id, loses(&now.campaign, &reverted.campaign), loses(&now.revision, &reverted.revision))
                .await?;
            db.remove_run_sources(*id, files).await?;
            rewrite_run(db, stored, reverted).await?;
        }
        db.reopen_audits(&Vec::from_iter(self.findings.iter().map(|state| state.id))).await?;
        Ok(())
    }

    pub fn runs(&self) -> impl Iterator<Item = RunId> {
        self.runs.keys().copied()
    }
}

async fn take_back(db: &mut Tx, repo: RepoId, addition: &Addition) -> Result<()> {
    match addition {
        // All that was added to one run is taken back at once.
        Addition::Run { .. } => {}
        Addition::Transcript { run, session, before, after } => {
            if db.transcripts_of(&[*run]).await?.iter().any(|now| key_of(now) == *after) {
                db.remove_transcript(*run, session).await?;
                before.iter().for_each(|before| db.put_transcript(repo, *run, before));
            }
        }
        Addition::Verdict { finding, event } => {
            db.set_verdict_offered(*finding, false).await?;
            change(db, *finding, |state| _ = state.facts.verdict.take_if(|fact| fact.stamp.event == *event)).await?;
        }
        Addition::Submission { finding, event, before } => {
            let restore = |state: &mut FindingState| {
                if state.facts.submission.as_ref().is_some_and(|fact| fact.stamp.event == *event) {
                    state.facts.submission = before.as_deref().cloned();
                }
            };
            change(db, *finding, restore).await?;
        }
        Addition::Scores { finding, before, after } => {
            if db.imported_scores(*finding).await? == *after {
                db.put_imported_scores(*finding, before, None).await?;
            }
        }
        Addition::Fix { finding, earlier, revision } => restore_fix(db, *finding, earlier, revision.as_deref()).await?,
        Addition::Check(check) => db.remove_check(check).await?,
        Addition::Profile { name, before, after } => {
            if db.profiles(repo, std::slice::from_ref(name)).await?.get(name) == Some(after) {
                match before.clone().filter(|before| *before != Default::default()) {
                    Some(before) => db.put_profiles(repo, &[(name.clone(), before)].into()),
                    None => db.remove_profile(repo, name).await?,
                }
            }
        }
        Addition::Calibration { before, after } => {
            if db.calibrations(repo).await?.get(&after.subject) == Some(after) {
                db.remove_calibration(repo, &after.subject).await?;
                db.put_calibrations(repo, before.as_slice());
            }
        }
        Addition::TakenOnce(key) => db.forget_taken(repo, key).await?,
    }
    Ok(())
}

/// Versions are never deleted, so the earlier one becomes the next, unless someone has edited the fix since.
async fn restore_fix(db: &mut Tx, finding: FindingId, earlier: &FixVersion, revision: Option<&str>) -> Result<()> {
    let state = db.states(&[finding]).await?.pop().filter(|state| state.fix_version == earlier.version + 1);
    let (Some(mut state), Some(by), Some(at)) = (state, &earlier.by, earlier.at) else { return Ok(()) };
    db.set_revision(finding, revision).await?;
    store_version(db, &mut state, earlier.fix.clone(), by, at).await?;
    change(db, finding, |stored| *stored = state).await
}

async fn change(db: &mut Tx, finding: FindingId, apply: impl FnOnce(&mut FindingState)) -> Result<()> {
    let Some(mut state) = db.states(&[finding]).await?.pop() else { return Ok(()) };
    apply(&mut state);
    db.put_state(&state).await?;
    Ok(db.settle_group(state.group).await?)
}
