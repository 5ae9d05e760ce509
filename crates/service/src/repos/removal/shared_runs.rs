//! The runs that two repos have in common, in whole or in part. A merge treats them as an import into one repo would.

use casebook_model::{ids::RunId, ingest::run::Run, repo::Repo};
use casebook_store::{Db, StoredCopy, StoredRun, Tx};

use crate::{
    Error, Result,
    ingest::{
        complete,
        overlap::{leave_out, rewrite_run, same_revision, shares_execution, shares_session},
    },
};

/// A run of the repo that goes, and what the repo that stays has of it.
pub(super) struct SharedRun {
    pub id: RunId,
    /// The run that it becomes a part of. Without one, it stays a run of its own.
    pub home: Option<RunId>,
    /// The other runs that account for a session or an execution of it.
    others: Vec<RunId>,
    /// A run that it is not the same as has its id.
    has_namesake: bool,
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
    let mut all = Vec::new();
    for pairs in db.related_runs(from.id, into.id).await?.chunk_by(|a, b| a.0 == b.0) {
        let ours = whole_run(db, pairs[0].0).await?;
        let related = whole_runs(db, &Vec::from_iter(pairs.iter().map(|pair| pair.1))).await?;
        all.push(SharedRun::of(db, &ours, &related).await?);
    }
    Ok(all)
}

impl SharedRun {
    async fn of(db: &mut Db, stored: &StoredRun, related: &[StoredRun]) -> Result<Self> {
        let ours = as_uploaded(stored);
        let namesake = related.iter().find(|it| it.row.key == stored.row.key);
        let by_session = related.iter().filter(|it| shares_session(&ours, &it.run));
        let overlapping =
            Vec::from_iter(by_session.chain(related.iter().filter(|it| shares_execution(&ours, &it.run))));

        let by_key = namesake.filter(|it| same_revision(&ours, &it.run));
        let by_content = if ours.id.is_none() { overlapping.first().copied() } else { None };
        let home = by_key.or(by_content).filter(|it| complete(it.run.clone(), &ours).is_ok());
        let home_id = home.map(|it| it.row.id);

        let mut others = Vec::from_iter(overlapping.iter().map(|it| it.row.id).filter(|id| Some(*id) != home_id));
        others.sort_unstable();
        others.dedup();
        let mut findings = Vec::new();
        for theirs in related
            .iter()
            .filter(|it| Some(it.row.id) == home_id || (others.contains(&it.row.id) && same_revision(&ours, &it.run)))
        {
            findings.extend(db.findings_of_both(stored.row.id, theirs.row.id).await?);
        }
        let campaigns = ours.campaign.as_ref().zip(home.and_then(|it| it.run.campaign.as_ref()));
        Ok(Self {
            id: stored.row.id,
            home: home_id,
            others,
            has_namesake: namesake.is_some() && home.is_none(),
            leaves_campaign: campaigns.is_some_and(|(ours, theirs)| ours != theirs),
            findings,
        })
    }

    /// Gives its home all that only it knows, or else keeps that. The caller removes a run that has a home, and settles the
    /// sessions again.
    pub async fn join(&self, db: &mut Tx, from: &Repo) -> Result<()> {
        self.pass_on_transcripts(db).await?;
        let stored = whole_run(db, self.id).await?;
        let mut rest = as_uploaded(&stored);
        leave_out(&mut rest, &whole_runs(db, &self.others).await?);

        if let Some(home) = self.home {
            db.hand_over_run(self.id, home).await?;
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
