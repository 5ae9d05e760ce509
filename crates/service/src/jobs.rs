//! Background work: leases, retries, and the loop that does the server's share.

use std::{sync::atomic::Ordering, time::Duration};

use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{FindingId, JobId, SubmissionId},
    job::{Job, JobKind, back_off},
    text::clipped,
};
use casebook_store::{Db, Held, NewJob};
use chrono::TimeDelta;

use crate::{
    Done, Error, Result, Service,
    edit::Edit,
    guard,
    secrets::{digest, new_secret},
    upstream::{has_forge, next_job},
};

/// How long after its holder's last sign of life a job goes to someone else.
pub(crate) const LEASE: TimeDelta = TimeDelta::seconds(90);
const HEARTBEAT: Duration = Duration::from_secs(20);
/// How soon a job is noticed that another process has queued.
const IDLE: Duration = Duration::from_secs(3);
const JOBS_LISTED: usize = 500;
/// The kinds that the server does itself, in turn.
const OURS: [JobKind; 5] = [JobKind::Follow, JobKind::Send, JobKind::Announce, JobKind::Search, JobKind::Judge];

/// Why a job did not finish.
#[derive(Debug)]
pub(crate) enum Setback {
    /// It may pass.
    Retry(String),
    /// It is nobody's fault, so this does not count as an attempt.
    Wait(Duration, String),
    /// It will not pass by itself.
    Fail(String),
    /// All is well, and it is to be done again after this time.
    Again(Duration),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Retry(error.public_message())
    }
}

impl From<casebook_store::Error> for Setback {
    fn from(error: casebook_store::Error) -> Self {
        Error::from(error).into()
    }
}

pub(crate) fn lost() -> Error {
    Error::Conflict("the lease has ended: the job is done, or is someone else's now".into())
}

impl Service {
    /// The first 500 in one repo or in all, the failed ones first.
    pub async fn jobs(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<Job>> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        Ok(db.jobs(&scope, self.now(), JOBS_LISTED).await?)
    }

    /// Asks for a finding to be replayed, judged or searched for, or for its sending or following to be tried again.
    pub async fn request_job(&self, actor: &Actor, id: FindingId, kind: JobKind) -> Result<Done> {
        let (mut edit, state) = Edit::of(self, actor, Ability::Review, id).await?;
        let summary = match kind {
            JobKind::Replay => format!("#{id} waits for a worker to replay it"),
            JobKind::Judge if self.judge.is_some() => format!("#{id} waits for the model judge"),
            JobKind::Judge => {
                return Err(Error::Conflict("this server has no model judge; see `casebook serve --help`".into()));
            }
            JobKind::Announce | JobKind::Agent | JobKind::Rerun | JobKind::Sources | JobKind::Setup => {
                return Err(Error::Invalid(format!("a job of the kind `{kind}` is not about a finding")));
            }
            _ if !has_forge(&mut edit.db, state.repo).await? => {
                return Err(Error::Conflict("this repo has no forge; see its settings".into()));
            }
            JobKind::Search => format!("The forge will be searched for #{id}"),
            JobKind::Send | JobKind::Follow => format!("The forge will be asked about #{id} again"),
        };
        if let JobKind::Send | JobKind::Follow = kind {
            for filing in edit.db.filings_of_group(state.group).await? {
                edit.db.queue_job(next_job(&filing), self.now()).await?;
            }
        } else {
            edit.db.queue_job(NewJob::about(kind, state.repo, id), self.now()).await?;
        }
        let done = edit.finish_for_good(summary).await?;
        self.bell.notify_one();
        Ok(done)
    }

    /// Renews a worker's lease.
    pub async fn renew_lease(&self, actor: &Actor, id: JobId, secret: &str) -> Result<()> {
        self.held(actor, id, secret).await.map(drop)
    }

    pub(crate) async fn held(&self, actor: &Actor, id: JobId, secret: &str) -> Result<Held> {
        guard::scope(actor, Ability::Upload)?;
        self.renew(id, &digest(secret), self.lease).await
    }

    async fn renew(&self, id: JobId, lease: &str, time: TimeDelta) -> Result<Held> {
        let mut db = self.store.write().await?;
        let job = db.renew_job(id, lease, self.now() + time).await?.ok_or_else(lost)?;
        db.commit().await?;
        Ok(job)
    }

    pub(crate) async fn set_back(&self, db: &mut Db, mut job: Held, setback: Setback) -> Result<()> {
        let (due, why) = match setback {
            Setback::Retry(why) if job.attempts < job.kind.max_attempts() => {
                (Some(self.now() + back_off(job.attempts)), why)
            }
            Setback::Retry(why) | Setback::Fail(why) => (None, why),
            Setback::Again(time) => {
                job.attempts = 0;
                return Ok(db.release_job(&job, Some(self.now() + time), None).await?);
            }
            Setback::Wait(time, why) => {
                job.attempts -= 1;
                (Some(self.now() + time.max(Duration::from_secs(1))), why)
            }
        };
        Ok(db.release_job(&job, due, Some(&clipped(&why, 1_000))).await?)
    }

    /// Does the server's jobs as they fall due, until [`Self::stop_working`]. Several servers may do so at once.
    pub async fn work(&self) {
        while !self.is_stopping() {
            if let Err(error) = self.do_due_jobs().await {
                tracing::error!(%error, "background work failed");
            }
            let _ = tokio::time::timeout(IDLE, self.bell.notified()).await;
        }
    }

    /// Lets the job in hand finish, and begins no other.
    pub fn stop_working(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.bell.notify_one();
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Returns once nothing more is due.
    pub async fn do_due_jobs(&self) -> Result<()> {
        loop {
            let mut is_busy = self.queue_judging().await? | self.dispatch().await?;
            for kind in OURS.into_iter().filter(|kind| *kind != JobKind::Judge || self.judge.is_some()) {
                is_busy |= self.do_one(kind).await?;
            }
            if !is_busy {
                return Ok(());
            }
        }
    }

    async fn do_one(&self, kind: JobKind) -> Result<bool> {
        let now = self.now();
        if self.is_stopping() || !self.store.read().await?.has_due_job(kind, now).await? {
            return Ok(false);
        }
        let mut db = self.store.write().await?;
        let job = db.take_job(kind, &Scope::All, &new_secret(), now, now + LEASE).await?;
        db.commit().await?;
        let Some(job) = job else { return Ok(false) };
        let heartbeat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                if let Err(Error::Conflict(_)) = self.renew(job.id, &job.lease, LEASE).await {
                    break;
                }
            }
        };
        let outcome = tokio::select! {
            outcome = Box::pin(self.perform(&job)) => outcome,
            () = heartbeat => return Ok(true),
        };
        let mut db = self.store.write().await?;
        match outcome {
            Ok(()) => drop(db.finish_job(&job).await?),
            Err(setback) => {
                if !matches!(setback, Setback::Again(_)) {
                    tracing::warn!(%kind, subject = job.subject, ?setback, "a job did not finish");
                }
                self.set_back(&mut db, job, setback).await?;
            }
        }
        Ok(db.commit().await.map(|()| true)?)
    }

    async fn perform(&self, job: &Held) -> std::result::Result<(), Setback> {
        match job.kind {
            JobKind::Judge => self.judge_finding(FindingId(job.subject)).await,
            JobKind::Send => self.send(job).await,
            JobKind::Follow => self.follow(SubmissionId(job.subject)).await,
            JobKind::Search => self.search_upstream(FindingId(job.subject)).await,
            JobKind::Announce => self.deliver(job.subject).await,
            JobKind::Replay | JobKind::Agent | JobKind::Rerun | JobKind::Sources | JobKind::Setup => {
                Err(Setback::Fail("the server never executes code".into()))
            }
        }
    }
}
