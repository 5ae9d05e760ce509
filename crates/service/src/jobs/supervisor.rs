//! Runs the server's jobs. Each kind has a task of its own, so a slow or broken one holds up no other.

use std::{collections::BTreeSet, panic::AssertUnwindSafe, time::Duration};

use casebook_model::{access::Scope, jobs::JobKind};
use casebook_store::LeasedJob;
use futures_util::FutureExt;
use tokio::{sync::watch, task::JoinSet};

use super::{
    JobFailure, LEASE,
    kinds::{KINDS, Kind},
};
use crate::{Error, Result, Service, access::secrets::new_secret};

const HEARTBEAT: Duration = Duration::from_secs(20);
/// How soon a job is noticed that another process has queued.
const IDLE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Supervisor {
    /// Every kind's task looks for work when this is sent, whatever its value.
    is_stopping: watch::Sender<bool>,
    stalled: watch::Sender<BTreeSet<JobKind>>,
}

impl Supervisor {
    /// Call it after a commit that may have queued a job.
    pub fn wake(&self) {
        self.is_stopping.send_modify(|_| {});
    }
}

/// Repeats a chore that has no job of its own. An error or a panic costs one turn.
async fn keep_doing<Turn: Future<Output = Result<()>>>(chore: &str, turn: impl Fn() -> Turn) {
    loop {
        match AssertUnwindSafe(turn()).catch_unwind().await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::error!(%error, "cannot {chore}"),
            Err(_) => tracing::error!("panicked while trying to {chore}"),
        }
        tokio::time::sleep(IDLE).await;
    }
}

impl Service {
    /// Does the server's jobs as they fall due, until [`Self::stop_working`]. Several servers may do so at once.
    pub async fn work(&self) {
        self.workers.begin_to_listen();
        let jobs = JoinSet::from_iter(self.enabled_kinds().map(|kind| self.clone().supervise(kind))).join_all();
        let (reports, campaigns) = (self.reports(), self.campaigns());
        // The other two can be given up at any moment.
        tokio::select! {
            _ = jobs => {}
            () = keep_doing("store the rollups of reports", || reports.store_rollups()) => {}
            () = keep_doing("queue the suites of scheduled campaigns", || campaigns.fire_due_ticks()) => {}
        }
    }

    /// Lets the jobs in hand finish, and begins no other.
    pub fn stop_working(&self) {
        self.supervisor.is_stopping.send_replace(true);
    }

    pub fn is_stopping(&self) -> bool {
        *self.supervisor.is_stopping.borrow()
    }

    /// The kinds of which no job can be begun, because looking for one panics.
    pub fn stalled_jobs(&self) -> BTreeSet<JobKind> {
        self.supervisor.stalled.borrow().clone()
    }

    /// Does one job at a time, and returns once nothing more is due. It is for callers that move the clock.
    pub async fn do_due_jobs(&self) -> Result<()> {
        self.campaigns().fire_due_ticks().await?;
        loop {
            let mut is_busy = false;
            for kind in self.enabled_kinds() {
                is_busy |= (kind.plan)(self).await?;
                if let Some(job) = self.take_job(kind.name).await? {
                    self.carry_out(kind, job).await?;
                    is_busy = true;
                }
            }
            if !is_busy {
                return self.reports().store_rollups().await;
            }
        }
    }

    fn enabled_kinds(&self) -> impl Iterator<Item = &'static Kind> {
        KINDS.iter().filter(|kind| (kind.is_enabled)(self))
    }

    async fn supervise(self, kind: &'static Kind) {
        let mut running = JoinSet::new();
        let mut woken = self.supervisor.is_stopping.subscribe();
        while !self.is_stopping() {
            let begun = AssertUnwindSafe(self.begin_due_jobs(kind, &mut running)).catch_unwind().await;
            self.supervisor.stalled.send_modify(|stalled| {
                _ = if begun.is_err() { stalled.insert(kind.name) } else { stalled.remove(&kind.name) };
            });
            match begun {
                Ok(Ok(())) => {}
                Ok(Err(error)) => tracing::error!(kind = %kind.name, %error, "cannot look for jobs"),
                Err(_) => tracing::error!(kind = %kind.name, "looking for jobs panicked"),
            }
            tokio::select! {
                // It may have queued a job of another kind.
                Some(_) = running.join_next() => self.supervisor.wake(),
                _ = tokio::time::timeout(IDLE, woken.changed()) => {}
            }
        }
        while running.join_next().await.is_some() {}
    }

    async fn begin_due_jobs(&self, kind: &'static Kind, running: &mut JoinSet<()>) -> Result<()> {
        if running.len() < kind.at_once {
            (kind.plan)(self).await?;
        }
        while running.len() < kind.at_once
            && let Some(job) = self.take_job(kind.name).await?
        {
            let service = self.clone();
            let subject = job.subject;
            running.spawn(async move {
                if let Err(error) = service.carry_out(kind, job).await {
                    tracing::error!(kind = %kind.name, subject, %error, "cannot record how a job ended");
                }
            });
        }
        Ok(())
    }

    async fn take_job(&self, kind: JobKind) -> Result<Option<LeasedJob>> {
        let now = self.now();
        if self.is_stopping() || !self.store.read().await?.has_due_job(kind, now).await? {
            return Ok(None);
        }
        let mut db = self.store.write().await?;
        let job = db.take_job(kind, &Scope::All, &new_secret(), now, now + LEASE).await?;
        db.commit().await?;
        Ok(job)
    }

    async fn carry_out(&self, kind: &Kind, job: LeasedJob) -> Result<()> {
        let lease_lost = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                if let Err(Error::Conflict(_)) = self.jobs().renew(job.id, &job.lease, LEASE).await {
                    break;
                }
            }
        };
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe((kind.run)(self, &job)).catch_unwind() => outcome,
            () = lease_lost => return Ok(()),
        };
        let mut db = self.store.write().await?;
        match outcome.unwrap_or_else(|_| Err(Error::Internal("a job panicked".into()).into())) {
            Ok(()) => drop(db.finish_job(&job).await?),
            Err(failure) => {
                if !matches!(failure, JobFailure::Again(_)) {
                    tracing::warn!(kind = %kind.name, subject = job.subject, ?failure, "a job did not finish");
                }
                self.jobs().record_failure(&mut db, job, failure).await?;
            }
        }
        Ok(db.commit().await?)
    }
}
