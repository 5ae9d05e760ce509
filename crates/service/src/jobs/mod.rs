//! Background work: leases and retries, for the server's jobs and for workers' alike.

mod kinds;
mod supervisor;

use crate::proof::order;
use std::{sync::Arc, time::Duration};

use casebook_model::{
    access::{Ability, Actor},
    ids::{FindingId, JobId},
    jobs::{Job, JobKind},
    text::clipped,
};
use casebook_store::{LeasedJob, NewJob, Store, Tx};
use chrono::TimeDelta;

pub(crate) use self::{kinds::ServerJob, supervisor::Supervisor};
use crate::{
    Done, Error, Result, Service,
    access::secrets::digest,
    clock::Clock,
    findings::{edit::Edit, judge::Judge},
    guard,
    upstream::{has_forge, next_job},
};

/// How long after its holder's last sign of life a job goes to someone else.
pub(crate) const LEASE: TimeDelta = TimeDelta::seconds(90);
const JOBS_LISTED: usize = 500;

/// Why a job did not finish.
#[derive(Debug)]
pub(crate) enum JobFailure {
    /// It may pass.
    Retry(String),
    /// It is nobody's fault, so this does not count as an attempt.
    Wait(Duration, String),
    /// It will not pass by itself.
    Fail(String),
    /// All is well, and it is to be done again after this time.
    Again(Duration),
}

impl From<Error> for JobFailure {
    fn from(error: Error) -> Self {
        match error {
            Error::Key(why) => Self::Fail(why.to_string()),
            other => Self::Retry(other.public_message()),
        }
    }
}

impl From<casebook_store::Error> for JobFailure {
    fn from(error: casebook_store::Error) -> Self {
        Error::from(error).into()
    }
}

pub(crate) fn lost() -> Error {
    Error::Conflict("the lease has ended: the job is done, or is someone else's now".into())
}

/// Listing and asking for jobs, and their leases and retries.
#[derive(Clone)]
pub struct JobService {
    store: Store,
    clock: Clock,
    judge: Option<Arc<Judge>>,
    supervisor: Arc<Supervisor>,
    lease: TimeDelta,
}

impl Service {
    pub fn jobs(&self) -> JobService {
        JobService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            judge: self.judge.clone(),
            supervisor: self.supervisor.clone(),
            lease: self.lease,
        }
    }
}

impl JobService {
    /// The first 500 in one repo or in all, the failed ones first.
    pub async fn list(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<Job>> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        Ok(db.jobs(&scope, self.clock.now(), JOBS_LISTED).await?)
    }

    /// Asks for a finding to be replayed, judged or searched for, or for its sending or following to be tried again.
    pub async fn request_job(&self, actor: &Actor, id: FindingId, kind: JobKind) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let summary = match kind {
            JobKind::Replay if !order(&mut edit.db, &state, None).await?.has_source() => {
                return Err(Error::Conflict(format!(
                    "#{id} cannot be replayed until Casebook knows where its code is. An admin can approve a source \
                    under Campaigns, Replay, or set one in the repo's settings"
                )));
            }
            JobKind::Replay => format!("#{id} waits for a worker to replay it"),
            JobKind::Judge if self.judge.is_some() => format!("#{id} waits for the model judge"),
            JobKind::Judge => {
                return Err(Error::Conflict("this server has no model judge; see `casebook serve --help`".into()));
            }
            JobKind::Announce
            | JobKind::Mail
            | JobKind::Agent
            | JobKind::Rerun
            | JobKind::Sources
            | JobKind::Setup
            | JobKind::Survey => {
                return Err(Error::Invalid(format!("a job of the kind `{kind}` is not about a finding")));
            }
            _ if !has_forge(&mut edit.db, state.repo).await? => {
                return Err(Error::Conflict("this repo has no forge; see its settings".into()));
            }
            JobKind::Search => format!("The forge will be searched for #{id}"),
            JobKind::Send | JobKind::Follow => format!("The forge will be asked about #{id} again"),
        };
        if let JobKind::Send | JobKind::Follow = kind {
            for submission in edit.db.submissions_of_group(state.group).await? {
                edit.db.queue_job(next_job(&submission), self.clock.now()).await?;
            }
        } else {
            edit.db.queue_job(NewJob::about(kind, state.repo, id), self.clock.now()).await?;
        }
        let done = edit.finish_for_good(summary).await?;
        self.supervisor.wake();
        Ok(done)
    }

    /// Renews a worker's lease.
    pub async fn renew_lease(&self, actor: &Actor, id: JobId, secret: &str) -> Result<()> {
        self.held(actor, id, secret).await.map(drop)
    }

    pub(crate) async fn held(&self, actor: &Actor, id: JobId, secret: &str) -> Result<LeasedJob> {
        guard::scope(actor, Ability::Work)?;
        self.renew(id, &digest(secret), self.lease).await
    }

    pub(crate) async fn renew(&self, id: JobId, lease: &str, time: TimeDelta) -> Result<LeasedJob> {
        let mut db = self.store.write().await?;
        let job = db.renew_job(id, lease, self.clock.now() + time).await?.ok_or_else(lost)?;
        db.commit().await?;
        Ok(job)
    }

    pub(crate) async fn record_failure(&self, db: &mut Tx, mut job: LeasedJob, failure: JobFailure) -> Result<()> {
        let (due, why) = match failure {
            JobFailure::Retry(why) => {
                (job.kind.retry_rule().wait_after(job.attempts).map(|wait| self.clock.now() + wait), why)
            }
            JobFailure::Fail(why) => (None, why),
            JobFailure::Again(time) => {
                job.attempts = 0;
                return Ok(db.release_job(&job, Some(self.clock.now() + time), None).await?);
            }
            JobFailure::Wait(time, why) => {
                job.attempts -= 1;
                (Some(self.clock.now() + time.max(Duration::from_secs(1))), why)
            }
        };
        Ok(db.release_job(&job, due, Some(&clipped(&why, 1_000))).await?)
    }
}
