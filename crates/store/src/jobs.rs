//! The job queue. Taking a job is one statement, so that no two takers get the same.

use std::collections::HashMap;

use casebook_model::{
    Time,
    access::Scope,
    findings::review::Stage,
    ids::{CampaignId, FindingId, JobId, RepoId},
    jobs::{Job, JobKind, JobState},
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Dialect, Sql, within},
    },
    findings::search::at_stages,
};

#[derive(Debug, Clone, Copy)]
pub struct NewJob {
    pub kind: JobKind,
    pub subject: i64,
    pub repo: RepoId,
    pub finding: Option<FindingId>,
}

impl NewJob {
    pub fn of_repo(kind: JobKind, repo: RepoId) -> Self {
        Self { kind, subject: repo.0, repo, finding: None }
    }

    pub fn about(kind: JobKind, repo: RepoId, finding: FindingId) -> Self {
        Self { kind, subject: finding.0, repo, finding: Some(finding) }
    }
}

/// A job in the hands of whoever took it.
#[derive(Debug, Clone)]
pub struct LeasedJob {
    pub id: JobId,
    pub kind: JobKind,
    pub subject: i64,
    /// This one included.
    pub attempts: i64,
    pub lease: String,
}

const JOINED: &str = "jobs j LEFT JOIN findings f ON f.id = j.finding_id";
const REPO: &str = "COALESCE(f.repo_id, j.repo_id)";

fn held(row: &Row) -> Result<LeasedJob> {
    Ok(LeasedJob {
        id: row.get("id")?,
        kind: row.word("kind")?,
        subject: row.get("subject")?,
        attempts: row.get("attempts")?,
        lease: row.get("lease")?,
    })
}

fn ours(job: &LeasedJob) -> Sql {
    sql!("id = ? AND lease = ?", job.id, job.lease.as_str())
}

pub(crate) fn without_job(kind: JobKind) -> Sql {
    sql!("NOT EXISTS (SELECT 1 FROM jobs WHERE kind = ? AND subject = f.id)", kind.word())
}

impl Db {
    /// Lets an idle server look without writing.
    pub async fn has_due_job(&mut self, kind: JobKind, now: Time) -> Result<bool> {
        self.any(sql!("SELECT 1 FROM jobs WHERE kind = ? AND NOT failed AND due_at <= ? LIMIT 1", kind.word(), now))
            .await
    }

    /// The job, if nobody has taken it since it was given out under this lease.
    pub async fn job_under(&mut self, kind: JobKind, subject: i64, lease: &str) -> Result<Option<LeasedJob>> {
        self.first(
            sql!("SELECT * FROM jobs WHERE kind = ? AND subject = ? AND lease = ?", kind.word(), subject, lease),
            held,
        )
        .await
    }

    async fn jobs_where(&mut self, condition: Sql, now: Time, limit: usize) -> Result<Vec<Job>> {
        let select = "SELECT j.*, r.name AS repo FROM ? JOIN repos r ON r.id = ? WHERE ? ORDER BY j.failed DESC, j.due_at, j.id LIMIT ?";
        let read = |row: &Row| {
            let due_at = row.get("due_at")?;
            let state = match (row.get("failed")?, row.opt::<String>("lease")?) {
                (true, _) => JobState::Failed,
                (false, Some(_)) if due_at > now => JobState::Running,
                (false, _) => JobState::Waiting,
            };
            Ok(Job {
                id: row.get("id")?,
                kind: row.word("kind")?,
                repo: row.get("repo")?,
                finding: row.opt("finding_id")?,
                state,
                attempts: row.get("attempts")?,
                due_at,
                error: row.opt("error")?,
            })
        };
        self.all(sql!(select, sql!(JOINED), sql!(REPO), condition, limit), read).await
    }

    /// The failed ones first.
    pub async fn jobs(&mut self, scope: &Scope, now: Time, limit: usize) -> Result<Vec<Job>> {
        self.jobs_where(within("r.id", scope), now, limit).await
    }

    pub async fn jobs_of(&mut self, finding: FindingId, now: Time) -> Result<Vec<Job>> {
        self.jobs_where(sql!("j.finding_id = ?", finding), now, 20).await
    }

    /// Those of one kind that are about repos, not findings.
    pub async fn repo_jobs(&mut self, kind: JobKind, scope: &Scope, now: Time) -> Result<Vec<Job>> {
        self.jobs_where(sql!("j.kind = ? AND ?", kind.word(), within("r.id", scope)), now, usize::MAX).await
    }

    /// Whether some worker holds a job of this kind.
    pub async fn has_running_job(&mut self, kind: JobKind, scope: &Scope, now: Time) -> Result<bool> {
        let select =
            "SELECT 1 FROM jobs WHERE kind = ? AND NOT failed AND due_at > ? AND lease IS NOT NULL AND ? LIMIT 1";
        self.any(sql!(select, kind.word(), now, within("repo_id", scope))).await
    }

    /// For each kind that has any: those that have not failed, and those that have.
    pub async fn job_counts(&mut self) -> Result<Vec<(JobKind, i64, i64)>> {
        let select = "SELECT kind, COUNT(CASE WHEN NOT failed THEN 1 END) AS pending, COUNT(CASE WHEN failed THEN 1 END) AS lost FROM jobs GROUP BY kind";
        self.all(sql!(select), |row| Ok((row.word("kind")?, row.get("pending")?, row.get("lost")?))).await
    }

    /// Why the jobs of these kinds and subjects did not finish, by subject.
    pub async fn troubles(&mut self, kinds: &[JobKind], subjects: &[i64]) -> Result<HashMap<i64, String>> {
        let kinds: Vec<String> = kinds.iter().map(ToString::to_string).collect();
        let select = "SELECT subject, error FROM jobs WHERE kind IN (?) AND subject IN (?) AND error IS NOT NULL";
        let read = |row: &Row| Ok((row.get("subject")?, row.get("error")?));
        Ok(self.all(sql!(select, kinds.as_slice(), subjects), read).await?.into_iter().collect())
    }

    /// Those of these subjects whose job is not tried again until someone asks.
    pub async fn given_up(&mut self, kind: JobKind, subjects: &[i64]) -> Result<Vec<i64>> {
        if subjects.is_empty() {
            return Ok(Vec::new());
        }
        let select =
            sql!("SELECT subject FROM jobs WHERE kind = ? AND subject IN (?) AND failed", kind.word(), subjects);
        self.all(select, |row| row.get("subject")).await
    }

    /// The best report of the best open group that the judge has not seen as it is now, and that replay
    /// has not refuted. In the repos that are `replayed`, it waits for its replay. The campaigns that are `spent` are
    /// left out.
    pub async fn next_to_judge(&mut self, replayed: &[RepoId], spent: &[String]) -> Result<Option<NewJob>> {
        let select = "SELECT f.id, f.repo_id FROM finding_groups g JOIN findings f ON f.id = g.best_id JOIN repos r ON r.id = g.repo_id
            WHERE ? AND NOT r.is_sample AND NOT EXISTS (SELECT 1 FROM campaigns WHERE id = f.campaign_id AND name IN (?))
                AND (f.replay IS NOT NULL OR f.repo_id NOT IN (?))
                AND (f.replay IS NULL OR f.replay_outcome <> 'not_reproduced') AND NOT COALESCE(f.fixed_in_latest, FALSE) AND ?
                AND NOT EXISTS (SELECT 1 FROM judgements WHERE finding_id = f.id
                    AND (saw_replay OR COALESCE(f.replay_outcome, 'error') = 'error'))
            ORDER BY g.best_rank DESC, g.best_id LIMIT 1";
        let select = sql!(select, at_stages(Stage::OPEN), spent, replayed, without_job(JobKind::Judge));
        self.first(select, |row| Ok(NewJob::about(JobKind::Judge, row.get("repo_id")?, row.get("id")?))).await
    }

    /// Whether a job of this kind has met trouble and waits to be tried again, or has failed in the time `since`.
    pub async fn has_troubled_job(&mut self, kind: JobKind, since: Time) -> Result<bool> {
        let select = "SELECT 1 FROM jobs WHERE kind = ? AND error IS NOT NULL AND (NOT failed OR due_at > ?) LIMIT 1";
        self.any(sql!(select, kind.word(), since)).await
    }
}

impl Tx {
    /// Adds a job, or starts a waiting or failed one afresh. One that is running is left.
    pub async fn queue_job(&mut self, job: NewJob, now: Time) -> Result<()> {
        let insert = "INSERT INTO jobs (kind, subject, repo_id, finding_id, due_at) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (kind, subject) DO UPDATE SET due_at = excluded.due_at, attempts = 0, lease = NULL, failed = FALSE, error = NULL
            WHERE jobs.lease IS NULL OR jobs.due_at <= excluded.due_at";
        self.run(sql!(insert, job.kind.word(), job.subject, job.repo, job.finding, now)).await
    }

    /// For a new subject that belongs to no repo. Such a job is in no list of jobs.
    pub async fn queue_job_of_install(&mut self, kind: JobKind, subject: i64, now: Time) -> Result<()> {
        self.run(sql!("INSERT INTO jobs (kind, subject, due_at) VALUES (?, ?, ?)", kind.word(), subject, now)).await
    }

    /// Takes the job that has been due longest. One whose takers keep vanishing is marked as failed instead.
    pub async fn take_job(
        &mut self,
        kind: JobKind,
        scope: &Scope,
        lease: &str,
        now: Time,
        until: Time,
    ) -> Result<Option<LeasedJob>> {
        self.take_job_where(kind, within(REPO, scope), lease, (now, until)).await
    }

    /// As [`Db::take_job`], for a target of one of these campaigns. A checker's waits for a replay that is under way.
    pub async fn take_target_job(
        &mut self,
        kind: JobKind,
        scope: &Scope,
        (campaigns, with_checks): (&[CampaignId], bool),
        lease: &str,
        times: (Time, Time),
    ) -> Result<Option<LeasedJob>> {
        let condition = sql!(
            "? AND j.subject IN (SELECT id FROM targets t WHERE campaign_id IN (?) AND (t.finding_id IS NULL OR (?
                AND NOT EXISTS (SELECT 1 FROM jobs WHERE kind = 'replay' AND subject = t.finding_id AND error IS NULL))))",
            within(REPO, scope),
            campaigns,
            with_checks
        );
        self.take_job_where(kind, condition, lease, times).await
    }

    async fn take_job_where(
        &mut self,
        kind: JobKind,
        condition: Sql,
        lease: &str,
        (now, until): (Time, Time),
    ) -> Result<Option<LeasedJob>> {
        let abandon =
            "UPDATE jobs SET failed = TRUE, lease = NULL, error = 'it was begun again and again, and never finished'
            WHERE kind = ? AND NOT failed AND due_at <= ? AND lease IS NOT NULL AND attempts >= ?";
        self.run(sql!(abandon, kind.word(), now, kind.retry_rule().attempts)).await?;
        let locking = if self.dialect() == Dialect::Postgres { "FOR UPDATE OF j SKIP LOCKED" } else { "" };
        let next = "SELECT j.id FROM ? WHERE j.kind = ? AND NOT j.failed AND j.due_at <= ? AND ? ORDER BY j.due_at, j.id LIMIT 1 ?";
        let next = sql!(next, sql!(JOINED), kind.word(), now, condition, sql!(locking));
        let take = "UPDATE jobs SET lease = ?, due_at = ?, attempts = attempts + 1 WHERE id = (?) RETURNING *";
        self.first(sql!(take, lease, until, next), held).await
    }

    /// Extends a lease. `None` if someone else has taken the job since, or if it is gone.
    pub async fn renew_job(&mut self, id: JobId, lease: &str, until: Time) -> Result<Option<LeasedJob>> {
        self.first(sql!("UPDATE jobs SET due_at = ? WHERE id = ? AND lease = ? RETURNING *", until, id, lease), held)
            .await
    }

    /// False if the lease was lost.
    pub async fn finish_job(&mut self, job: &LeasedJob) -> Result<bool> {
        self.any(sql!("DELETE FROM jobs WHERE ? RETURNING id", ours(job))).await
    }

    /// Gives a job back, to be tried again at `due` or, given `None`, not until someone asks.
    pub async fn release_job(&mut self, job: &LeasedJob, due: Option<Time>, error: Option<&str>) -> Result<()> {
        let update =
            "UPDATE jobs SET lease = NULL, due_at = COALESCE(?, due_at), failed = ?, attempts = ?, error = ? WHERE ?";
        self.run(sql!(update, due, due.is_none(), job.attempts, error, ours(job))).await
    }

    /// Takes a job from its holder, who learns so at the next heartbeat, and starts it afresh.
    pub async fn revoke_lease(&mut self, kind: JobKind, subject: i64, now: Time) -> Result<()> {
        let update = "UPDATE jobs SET lease = NULL, due_at = ?, attempts = 0 WHERE kind = ? AND subject = ? AND lease IS NOT NULL";
        self.run(sql!(update, now, kind.word(), subject)).await
    }

    /// Removes a job even if it is running. Its holder learns so at the next heartbeat.
    pub async fn remove_job(&mut self, kind: JobKind, subject: i64) -> Result<()> {
        self.run(sql!("DELETE FROM jobs WHERE kind = ? AND subject = ?", kind.word(), subject)).await
    }

    /// Removes a job that nobody is running.
    pub async fn drop_job(&mut self, kind: JobKind, subject: i64) -> Result<()> {
        self.run(sql!("DELETE FROM jobs WHERE kind = ? AND subject = ? AND lease IS NULL", kind.word(), subject)).await
    }

    pub async fn drop_troubled_jobs(&mut self, kind: JobKind, subjects: &[i64]) -> Result<()> {
        let delete = "DELETE FROM jobs WHERE kind = ? AND subject IN (?) AND lease IS NULL AND error IS NOT NULL";
        self.run(sql!(delete, kind.word(), subjects)).await
    }
}
