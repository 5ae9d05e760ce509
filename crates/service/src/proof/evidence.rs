//! Handing out findings to replay, and taking in the evidence. Nothing is executed here.

use casebook_api::{
    history::Change,
    jobs::{LeasedReplay, ReplayResult},
};
use casebook_model::{
    Time,
    access::{Ability, Actor},
    findings::{
        replay_summary::ReplayOutcome,
        score::{Dimension, Rater},
    },
    ids::{FindingId, JobId, ReplayId},
    ingest::{
        ci::BranchKind,
        fixed::{News, Position, TestRun},
        source::Source,
    },
    jobs::{JobKind, Lease},
    proof::{Evidence, Replay, assess::Assessment, order::ReplayOrder, rubric, source_file::SourceFile},
};
use casebook_store::{FindingState, Tx};

use super::{
    ProofService, cross_tests,
    order::{order, sourced},
    sources::propose_requirements,
};
use crate::{
    Error, Result,
    access::secrets::{digest, new_secret},
    campaigns::ask_for_repair,
    findings::{
        edit::{Edit, not_found},
        fixed::{self, Witness},
    },
    guard,
    jobs::{JobFailure, lost},
};

const REPLAYS_LISTED: usize = 20;

/// Takes a group out of the queue once its bug is gone from the latest version, and puts it back if it is not.
async fn weigh_latest(db: &mut Tx, state: &FindingState, is_gone: bool, replay: (&str, Time, &Evidence)) -> Result<()> {
    let (by, at, evidence) = replay;
    let Some(latest) = evidence.latest.as_ref().map(fixed::revision_of) else { return Ok(()) };
    let run = TestRun {
        branch: BranchKind::Default,
        revision: Some(latest.clone()),
        passed: is_gone,
        is_confirmed: is_gone,
        at: Some(at),
    };
    let news = News { run, position: Position::Latest, is_replay: true };
    let ruling = fixed::ruling(db, state.repo, state.group, &news, None).await?;
    let revision = if is_gone { evidence.fixed_in.clone().unwrap_or(latest) } else { latest };
    fixed::record(db, state, ruling, Witness { by, at, revision, is_replay: true }).await.map(drop)
}

impl ProofService {
    pub async fn replay_order(&self, actor: &Actor, id: FindingId) -> Result<ReplayOrder> {
        let mut db = self.store.read().await?;
        let state = guard::finding(&mut db, actor, Ability::Review, id).await?;
        order(&mut db, &state, Some(actor)).await
    }

    /// The latest 20, the latest first.
    pub async fn replays(&self, actor: &Actor, id: FindingId) -> Result<Vec<Replay>> {
        let mut db = self.store.read().await?;
        guard::finding(&mut db, actor, Ability::Read, id).await?;
        Ok(db.replays(id, REPLAYS_LISTED).await?)
    }

    /// All that a replay printed.
    pub async fn replay_log(&self, actor: &Actor, id: ReplayId) -> Result<Source> {
        guard::scope(actor, Ability::Read)?;
        let mut db = self.store.read().await?;
        let missing = || Error::NotFound(format!("a log of replay {id}"));
        let (finding, log) = db.replay_log(id).await?.ok_or_else(missing)?;
        guard::finding(&mut db, actor, Ability::Read, finding).await.map_err(|_| missing())?;
        Ok(Source { name: format!("replay-{id}.log"), bytes: log.into() })
    }

    /// Stores a replay that a reviewer ran.
    pub async fn add_replay(&self, actor: &Actor, id: FindingId, evidence: Evidence) -> Result<Replay> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let replay = self.keep_replay(&mut edit, actor, &state, evidence).await?;
        if replay.evidence.error.is_none() && replay.is_of(state.fix_version) {
            edit.db.drop_job(JobKind::Replay, id.0).await?;
        }
        edit.finish_for_good(String::new()).await?;
        self.supervisor.wake();
        Ok(replay)
    }

    /// Every replay is kept. It comes to stand unless the fix has been edited since, or unless it is an
    /// error and an earlier one was not. But a test that was blamed may have lacked a package all along.
    async fn keep_replay(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        state: &FindingState,
        mut evidence: Evidence,
    ) -> Result<Replay> {
        evidence.validate()?;
        let log = std::mem::take(&mut evidence.log);
        let files = std::mem::take(&mut evidence.files);
        if let Some(project) = evidence.project.take() {
            edit.db.put_project(state.repo, project, false).await?;
        }
        let fix_version = evidence.fix_version;
        if fix_version > state.fix_version {
            return Err(Error::Invalid(format!("the fix of #{} has no version {fix_version}", state.id)));
        }
        let assessment = Assessment::of(&evidence, state.has_patch);
        let by = actor.name.clone();
        let at = self.clock.now();
        let id = edit.db.add_replay(state.id, &by, at, &assessment, &evidence).await?;
        if !log.is_empty() {
            edit.db.add_replay_log(id, &log).await?;
        }
        if !files.is_empty() && SourceFile::can_keep(&files) {
            edit.db.add_replay_files(id, &files).await?;
        }
        let Assessment { outcome, patch, .. } = assessment;
        let note = (outcome == ReplayOutcome::Error).then(|| casebook_model::text::clipped(&assessment.why, 1_000));
        edit.log(state, Change::Replayed { outcome, patch, fix_version }, note.as_deref()).await?;
        let is_excused = |old: ReplayOutcome| {
            evidence.lacking().next().is_some()
                && matches!(old, ReplayOutcome::BrokenTest | ReplayOutcome::NeedsReading)
        };
        let standing = state.replay.as_ref().map(|it| it.outcome);
        let is_worse = outcome == ReplayOutcome::Error && standing.is_some_and(|it| it != outcome && !is_excused(it));
        let stands = fix_version == state.fix_version && !is_worse;
        if stands {
            let claim = edit.db.finding_text(state.id).await?.ok_or_else(|| not_found(state.id))?.claim;
            let changed = edit.change(state, |it| {
                it.replay = Some(assessment.summary(id, &evidence));
                it.ratings.clear(Dimension::Reproducibility, Rater::Replay);
                let of_rules = rubric::rate_with(&claim, &evidence).0;
                of_rules.into_iter().chain(assessment.rating()).for_each(|rating| it.ratings.set(rating));
            });
            let state = changed.await?;
            if let Some(is_fixed) = assessment.fixed_in_latest {
                weigh_latest(&mut edit.db, &state, is_fixed, (&by, at, &evidence)).await?;
            }
            edit.db.settle_group(state.group).await?;
        }
        if evidence.lacking().next().is_some() {
            propose_requirements(&mut edit.db, state, &evidence).await?;
        }
        self.pass_turn(edit, state).await?;
        if stands {
            cross_tests::weigh(edit, state, &evidence).await?;
            if assessment.summary(id, &evidence).needs_repair() {
                ask_for_repair(edit, state, at).await?;
            }
        }
        Ok(Replay { id, by, at, assessment, evidence, has_log: !log.is_empty() })
    }

    /// Moves on the batches that waited for this finding.
    async fn pass_turn(&self, edit: &mut Edit<'_>, state: &FindingState) -> Result<()> {
        let next = edit.db.untried_member(state.group).await?;
        Ok(edit.db.advance_batches((state.id, state.group), next, self.clock.now()).await?)
    }

    /// Gives a worker a replay that someone asked for, or else the next that is worth doing.
    pub async fn lease_replay(&self, actor: &Actor) -> Result<Option<LeasedReplay>> {
        let scope = guard::scope(actor, Ability::Work)?;
        let secret = new_secret();
        let now = self.clock.now();
        self.workers.heard_from(actor, now);
        let mut next = None;
        let job = loop {
            let mut db = self.store.write().await?;
            if let Some(job) = next {
                db.queue_job(job, now).await?;
            }
            let job = db.take_job(JobKind::Replay, &scope, &digest(&secret), now, now + self.lease).await?;
            db.pass_over_failed_replays(now).await?;
            db.commit().await?;
            if let Some(job) = job {
                break job;
            }
            // Looking may take a while, so it keeps no writer waiting.
            let mut db = self.store.read().await?;
            let repos = sourced(&mut db).await?;
            next = db.next_to_replay(&scope, &repos).await?;
            if next.is_none() {
                return Ok(None);
            }
        };
        let id = FindingId(job.subject);
        let mut db = self.store.read().await?;
        let state = db.states(&[id]).await?.pop().ok_or_else(|| not_found(id))?;
        if !scope.covers(Some(state.repo)) {
            // It was moved after the job was taken, which has also ended the lease.
            return Ok(None);
        }
        let order = order(&mut db, &state, None).await?;
        Ok(Some(LeasedReplay { lease: Lease { job: job.id, secret, seconds: self.lease.num_seconds() as u32 }, order }))
    }

    /// Ends a worker's job. If nothing could be run, the job is tried again later.
    pub async fn finish_replay(
        &self,
        actor: &Actor,
        id: JobId,
        ReplayResult { secret, evidence }: ReplayResult,
    ) -> Result<Assessment> {
        let job = self.jobs.held(actor, id, &secret).await?;
        if job.kind != JobKind::Replay {
            return Err(lost());
        }
        let (mut edit, state) = Edit::of_job(&self.store, &self.clock, actor, FindingId(job.subject)).await?;
        let mut job = edit.db.renew_job(id, &job.lease, self.clock.now() + self.lease).await?.ok_or_else(lost)?;
        let error = evidence.error.clone();
        let is_stale = evidence.fix_version < state.fix_version;
        let assessment = match error {
            Some(_) if job.attempts > 1 && state.replay.is_some() => {
                self.pass_turn(&mut edit, &state).await?;
                Assessment::of(&evidence, state.has_patch)
            }
            _ => self.keep_replay(&mut edit, actor, &state, evidence).await?.assessment,
        };
        if let Some(error) = error {
            self.jobs.record_failure(&mut edit.db, job, JobFailure::Retry(error)).await?;
        } else if is_stale {
            job.attempts = 0;
            edit.db.release_job(&job, Some(self.clock.now()), None).await?;
        } else {
            edit.db.finish_job(&job).await?;
        }
        edit.finish_for_good(String::new()).await?;
        self.supervisor.wake();
        Ok(assessment)
    }
}
