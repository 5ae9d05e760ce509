//! The runs that two repos have in common, in whole or in part. A merge treats them as an import into one repo would.

use std::collections::{HashMap, HashSet};

use casebook_model::{ids::RunId, ingest::run::Run, repo::Repo};
use casebook_store::{Db, StoredCopy, StoredRun, Tx};

use crate::{
    Error, Result,
    ingest::{
        complete,
        overlap::{leave_out, rewrite_run, same_revision, shares_execution, shares_session},
    },
};

/// So many runs are in memory at once, with their results.
const AT_ONCE: usize = 128;

/// A run of the repo that goes, and what the repo that stays has of it.
pub(super) struct SharedRun {
    pub id: RunId,
    /// The run that it becomes a part of. Without one, it stays a run of its own.
    pub home: Option<RunId>,
    /// The other runs that account for a session or an execution of it.
    others: Vec<RunId>,
    /// A run that it is not the same as has its id.
    has_namesake: bool,
    /// Its home knows all that it does, so joining them rewrites neither.
    is_copy: bool,
    /// The runs with which it may have findings in common.
    holders: Vec<RunId>,
    /// It is in another campaign than its home.
    pub leaves_campaign: bool,
    /// Its findings that those runs have too, its own first.
    pub findings: Vec<[StoredCopy; 2]>,
}

async fn whole_run(db: &mut Db, id: RunId) -> Result<StoredRun> {
    db.whole_run(id).await?.ok_or_else(|| Error::NotFound(format!("run {id}")))
}

async fn whole_runs(db: &mut Db, ids: &[RunId]) -> Result<Vec<StoredRun>> {
    let mut runs = Vec::new();
    for id in ids {
        runs.push(whole_run(db, *id).await?);
    }
    Ok(runs)
}

/// The run as it was uploaded. A key of 32 hexadecimal digits was made from its content, and is no id.
fn as_uploaded(stored: &StoredRun) -> Run {
    let key = &stored.row.key;
    let is_digest = key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    Run { id: (!is_digest).then(|| key.clone()), ..stored.run.clone() }
}

pub(super) async fn shared_runs(db: &mut Db, from: &Repo, into: &Repo) -> Result<Vec<SharedRun>> {
    let related = db.related_runs(from.id, into.id).await?;
    let mut all = Vec::new();
    for some in Vec::from_iter(related.chunk_by(|a, b| a.0 == b.0)).chunks(AT_ONCE) {
        let ids = Vec::from_iter(some.iter().copied().flatten().flat_map(|(ours, theirs)| [*ours, *theirs]));
        let runs = db.whole_runs(&ids).await?;
        for pairs in some {
            let theirs = Vec::from_iter(pairs.iter().filter_map(|(_, theirs)| runs.get(theirs)));
            all.extend(runs.get(&pairs[0].0).map(|ours| SharedRun::of(ours, &theirs)));
        }
    }

    let pairs = Vec::from_iter(all.iter().flat_map(|run| run.holders.iter().map(|holder| (run.id, *holder))));
    let mut findings = HashMap::<_, Vec<_>>::new();
    for copies in db.findings_of_both(&pairs).await? {
        findings.entry(copies[0].run).or_default().push(copies);
    }
    for run in &mut all {
        run.findings = findings.remove(&Some(run.id)).unwrap_or_default();
    }
    Ok(all)
}

/// Most shared runs are plain copies, and those are handed over together.
pub(super) async fn join_all(db: &mut Tx, runs: &[SharedRun], from: &Repo) -> Result<()> {
    let mut homes = HashSet::new();
    let mut copies = Vec::new();
    let mut others = Vec::new();
    for run in runs {
        match run.home {
            Some(home) if run.is_copy && homes.insert(home) => copies.push((run.id, home)),
            _ => others.push(run),
        }
    }
    let with_transcripts = db.runs_with_transcripts(&Vec::from_iter(copies.iter().map(|(run, _)| *run))).await?;
    for run in runs.iter().filter(|run| with_transcripts.contains(&run.id)) {
        run.pass_on_transcripts(db).await?;
    }
    db.hand_over_runs(&copies).await?;
    for run in others {
        run.join(db, from).await?;
    }
    Ok(())
}

impl SharedRun {
    /// Its `findings` are left empty.
    fn of(stored: &StoredRun, related: &[&StoredRun]) -> Self {
        let ours = as_uploaded(stored);
        let related = || related.iter().copied();
        let namesake = related().find(|it| it.row.key == stored.row.key);
        let by_session = related().filter(|it| shares_session(&ours, &it.run));
        let overlapping = Vec::from_iter(by_session.chain(related().filter(|it| shares_execution(&ours, &it.run))));

        let by_key = namesake.filter(|it| same_revision(&ours, &it.run));
        let by_content = if ours.id.is_none() { overlapping.first().copied() } else { None };
        let home = by_key.or(by_content).filter(|it| complete(it.run.clone(), &ours).is_ok());
        let home_id = home.map(|it| it.row.id);

        let mut others = Vec::from_iter(overlapping.iter().map(|it| it.row.id).filter(|id| Some(*id) != home_id));
        others.sort_unstable();
        others.dedup();
        let is_holder = |it: &&StoredRun| {
            Some(it.row.id) == home_id || (others.contains(&it.row.id) && same_revision(&ours, &it.run))
        };
        let holders = related().filter(is_holder).map(|it| it.row.id).collect();
        let adds_nothing =
            |home: &StoredRun| complete(home.run.clone(), &ours).is_ok_and(|(joined, _)| joined == home.run);
        let campaigns = ours.campaign.as_ref().zip(home.and_then(|it| it.run.campaign.as_ref()));
        Self {
            id: stored.row.id,
            home: home_id,
            is_copy: others.is_empty() && home.is_some_and(adds_nothing),
            holders,
            others,
            has_namesake: namesake.is_some() && home.is_none(),
            leaves_campaign: campaigns.is_some_and(|(ours, theirs)| ours != theirs),
            findings: Vec::new(),
        }
    }

    /// Gives its home all that only it knows, or else keeps that. The caller removes a run that has a home, and settles the
    /// sessions again.
    async fn join(&self, db: &mut Tx, from: &Repo) -> Result<()> {
        self.pass_on_transcripts(db).await?;
        let stored = whole_run(db, self.id).await?;
        let mut rest = as_uploaded(&stored);
        leave_out(&mut rest, &whole_runs(db, &self.others).await?);

        if let Some(home) = self.home {
            db.hand_over_runs(&[(self.id, home)]).await?;
            let home = whole_run(db, home).await?;
            let (joined, _) = complete(home.run.clone(), &rest)?;
            return rewrite_run(db, &home, &joined).await;
        }
        if self.has_namesake {
            db.qualify_run_key(self.id, &from.name).await?;
        }
        rewrite_run(db, &stored, &rest).await
    }

    /// A session's transcript stays with the run that has its spend.
    async fn pass_on_transcripts(&self, db: &mut Tx) -> Result<()> {
        let holders = whole_runs(db, &Vec::from_iter(self.home.iter().chain(&self.others).copied())).await?;
        for ours in db.transcripts_of(&[self.id]).await? {
            let holder = holders.iter().find(|it| it.run.spend.iter().any(|spend| ours.accounts_for(spend)));
            let Some(holder) = holder else { continue };
            db.remove_transcript(self.id, &ours.session).await?;
            let theirs = db.transcripts_of(&[holder.row.id]).await?.into_iter().find(|it| it.session == ours.session);
            if let Some(mut theirs) = theirs {
                theirs.absorb(ours);
                db.put_transcript(holder.repo, holder.row.id, &theirs);
            }
        }
        Ok(())
    }
}
