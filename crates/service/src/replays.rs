//! Handing out findings to replay, and taking in the evidence. Nothing is executed here.

use casebook_model::{
    access::{Ability, Actor, Scope},
    campaign::CodeSource,
    history::Change,
    ids::{FindingId, JobId, RepoId},
    job::{JobKind, Lease},
    replay::{Evidence, Recipe, Replay, ReplayOrder, ReplayOutcome, assess::Assessment},
    settings::Section,
    stored::FindingState,
};
use casebook_store::Db;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Error, Result, Service,
    edit::{Edit, not_found},
    guard,
    jobs::{Setback, lost},
    secrets::{digest, new_secret},
};

const REPLAYS_LISTED: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LeasedReplay {
    pub lease: Lease,
    pub order: ReplayOrder,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayResult {
    /// The lease's.
    pub secret: String,
    pub evidence: Evidence,
}

/// The repos whose settings say where their code is.
pub(crate) async fn replayable(db: &mut Db, scope: &Scope) -> Result<Vec<RepoId>> {
    let recipes = db.settings_of_all::<Recipe>(Section::Replay).await?;
    Ok(recipes.into_iter().filter(|(repo, it)| it.has_source() && scope.covers(Some(*repo))).map(|it| it.0).collect())
}

async fn order(db: &mut Db, state: &FindingState) -> Result<ReplayOrder> {
    let text = db.finding_text(state.id).await?.ok_or_else(|| not_found(state.id))?;
    let repo = db.repos(&Scope::Repos(vec![state.repo])).await?.pop().ok_or_else(|| not_found(state.id))?;
    let mut recipe: Recipe = db.setting(state.repo, Section::Replay).await?;
    match db.campaign_source(state.id).await?.filter(|_| !recipe.has_source()) {
        Some(CodeSource::Git(url)) => recipe.git = Some(url),
        Some(CodeSource::Package(name)) => recipe.package = Some(name),
        Some(CodeSource::Standard(_)) | None => {}
    }
    Ok(ReplayOrder {
        finding: state.id,
        repo: repo.name,
        revision: text.revision,
        fix_version: state.fix_version,
        fix: db.fix(state.id, state.fix_version, &text.claim).await?.fix,
        claim: text.claim,
        recipe,
    })
}

impl Service {
    pub async fn replay_order(&self, actor: &Actor, id: FindingId) -> Result<ReplayOrder> {
        let mut db = self.store.read().await?;
        let state = guard::finding(&mut db, actor, Ability::Review, id).await?;
        order(&mut db, &state).await
    }

    /// The latest 20, the latest first.
    pub async fn replays(&self, actor: &Actor, id: FindingId) -> Result<Vec<Replay>> {
        let mut db = self.store.read().await?;
        guard::finding(&mut db, actor, Ability::Read, id).await?;
        Ok(db.replays(id, REPLAYS_LISTED).await?)
    }

    /// Stores a replay that a reviewer ran.
    pub async fn add_replay(&self, actor: &Actor, id: FindingId, evidence: Evidence) -> Result<Replay> {
        let (mut edit, state) = Edit::of(self, actor, Ability::Review, id).await?;
        let replay = self.keep_replay(&mut edit, actor, &state, evidence).await?;
        if replay.evidence.error.is_none() && replay.evidence.fix_version == state.fix_version {
            edit.db.drop_job(JobKind::Replay, id.0).await?;
        }
        edit.finish_for_good(String::new()).await?;
        self.bell.notify_one();
        Ok(replay)
    }

    /// Every replay is kept. It comes to stand unless the fix has been edited since, or unless it is an
    /// error and an earlier one was not.
    async fn keep_replay(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        state: &FindingState,
        evidence: Evidence,
    ) -> Result<Replay> {
        evidence.validate().map_err(Error::Invalid)?;
        let fix_version = evidence.fix_version;
        if fix_version > state.fix_version {
            return Err(Error::Invalid(format!("the fix of #{} has no version {fix_version}", state.id)));
        }
        let assessment = Assessment::of(&evidence, state.has_patch);
        let (by, at) = (actor.name.clone(), self.now());
        let id = edit.db.add_replay(state.id, &by, at, &assessment, &evidence).await?;
        let Assessment { outcome, patch, .. } = assessment;
        let note = (outcome == ReplayOutcome::Error).then(|| casebook_model::text::clipped(&assessment.why, 1_000));
        edit.log(state, Change::Replayed { outcome, patch, fix_version }, note.as_deref()).await?;
        let is_worse = outcome == ReplayOutcome::Error && state.replay.is_some_and(|it| it.outcome != outcome);
        if fix_version == state.fix_version && !is_worse {
            edit.change(state, |it| {
                it.replay = Some(assessment.summary(id));
                assessment.rating().into_iter().for_each(|rating| it.ratings.set(rating));
            })
            .await?;
        }
        Ok(Replay { id, by, at, assessment, evidence })
    }

    /// Gives a worker a replay that someone asked for, or else the best finding that has had none.
    pub async fn lease_replay(&self, actor: &Actor) -> Result<Option<LeasedReplay>> {
        let scope = guard::scope(actor, Ability::Upload)?;
        let (secret, now) = (new_secret(), self.now());
        let mut db = self.store.write().await?;
        let job = loop {
            if let Some(job) = db.take_job(JobKind::Replay, &scope, &digest(&secret), now, now + self.lease).await? {
                break job;
            }
            let repos = replayable(&mut db, &scope).await?;
            match db.next_to_replay(&repos).await? {
                Some(job) => db.queue_job(job, now).await?,
                None => return Ok(db.commit().await.map(|()| None)?),
            }
        };
        let id = FindingId(job.subject);
        let state = db.states(&[id]).await?.pop().ok_or_else(|| not_found(id))?;
        let order = order(&mut db, &state).await?;
        db.commit().await?;
        Ok(Some(LeasedReplay { lease: Lease { job: job.id, secret, seconds: self.lease.num_seconds() as u32 }, order }))
    }

    /// Ends a worker's job. If nothing could be run, the job is tried again later.
    pub async fn finish_replay(
        &self,
        actor: &Actor,
        id: JobId,
        ReplayResult { secret, evidence }: ReplayResult,
    ) -> Result<Assessment> {
        let job = self.held(actor, id, &secret).await?;
        if job.kind != JobKind::Replay {
            return Err(lost());
        }
        let (mut edit, state) = Edit::of_job(self, actor, FindingId(job.subject)).await?;
        let mut job = edit.db.renew_job(id, &job.lease, self.now() + self.lease).await?.ok_or_else(lost)?;
        let (error, is_stale) = (evidence.error.clone(), evidence.fix_version < state.fix_version);
        let assessment = match error {
            Some(_) if job.attempts > 1 && state.replay.is_some() => Assessment::of(&evidence, state.has_patch),
            _ => self.keep_replay(&mut edit, actor, &state, evidence).await?.assessment,
        };
        if let Some(error) = error {
            self.set_back(&mut edit.db, job, Setback::Retry(error)).await?;
        } else if is_stale {
            job.attempts = 0;
            edit.db.release_job(&job, Some(self.now()), None).await?;
        } else {
            edit.db.finish_job(&job).await?;
        }
        edit.finish_for_good(String::new()).await?;
        self.bell.notify_one();
        Ok(assessment)
    }
}
