//! Each time that a worker took a target.

use casebook_api::campaigns::Assignment;
use casebook_model::{
    Time,
    access::Scope,
    campaigns::work::{Progress, RefusedHost, WorkEnding},
    ids::{AssignmentId, CampaignId, FindingId, RunId, TargetId},
    jobs::JobKind,
    money::Usd,
};

use crate::{
    Db, LeasedJob, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, json, json_or_null, within},
    },
};

/// What is kept of a worker's result with its assignment.
pub struct AssignmentEnd {
    pub ending: WorkEnding,
    pub note: Option<String>,
    pub run: Option<RunId>,
    /// What it counts as against the budget while its run's cost is not wholly known.
    pub charge: Option<Usd>,
    pub sandboxed: Option<bool>,
    pub refused: Vec<RefusedHost>,
}

impl Db {
    /// The latest first.
    async fn assignments_where(&mut self, condition: Sql, now: Time) -> Result<Vec<Assignment>> {
        let select = "SELECT a.*, COALESCE(j.due_at > ?, FALSE) AS is_running,
                (a.ending IS NULL AND t.state IN ('done', 'dismissed')
                    AND NOT EXISTS (SELECT 1 FROM jobs WHERE kind IN ('agent', 'rerun') AND subject = t.id)
                    AND NOT EXISTS (SELECT 1 FROM assignments WHERE target_id = t.id AND id > a.id)) AS is_stopping
            FROM assignments a JOIN targets t ON t.id = a.target_id
            LEFT JOIN jobs j ON j.kind IN ('agent', 'rerun') AND j.subject = t.id AND j.lease = a.lease WHERE ? ORDER BY a.id DESC";
        let read = |row: &Row| {
            Ok(Assignment {
                id: row.get("id")?,
                target: row.get("target_id")?,
                is_rerun: row.get("is_rerun")?,
                worker: row.get("worker")?,
                started_at: row.get("started_at")?,
                is_running: row.get("is_running")?,
                is_stopping: row.get("is_stopping")?,
                ending: row.opt_word("ending")?,
                note: row.opt("note")?,
                run: row.opt("run_id")?,
                share_usd: row.opt("share")?,
                sandboxed: row.opt("sandboxed")?,
                refused: row.json_or_default("refused")?,
                progress: row.json_or_default("progress")?,
            })
        };
        self.all(sql!(select, now, condition), read).await
    }

    /// `lease` is the digest of the secret that it was given out with.
    pub async fn assignment(&mut self, id: AssignmentId, lease: &str, now: Time) -> Result<Option<Assignment>> {
        Ok(self.assignments_where(sql!("a.id = ? AND a.lease = ?", id, lease), now).await?.pop())
    }

    /// False once its job was done or dismissed, even if the target has been queued anew.
    pub async fn is_job_undone(&mut self, id: AssignmentId) -> Result<bool> {
        self.any(sql!("SELECT 1 FROM assignments a JOIN jobs j ON j.id = a.job_id WHERE a.id = ?", id)).await
    }

    pub async fn assignments_of_target(&mut self, id: TargetId, now: Time) -> Result<Vec<Assignment>> {
        self.assignments_where(sql!("t.id = ?", id), now).await
    }

    pub async fn assignment_of_run(&mut self, id: RunId, now: Time) -> Result<Option<Assignment>> {
        Ok(self.assignments_where(sql!("a.run_id = ?", id), now).await?.pop())
    }

    pub async fn assignments_of_campaign(
        &mut self,
        id: CampaignId,
        scope: &Scope,
        now: Time,
    ) -> Result<Vec<Assignment>> {
        self.assignments_where(sql!("t.campaign_id = ? AND ?", id, within("t.repo_id", scope)), now).await
    }

    /// Those that its runs reported, and that are still in its repo.
    pub async fn findings_of_target(&mut self, id: TargetId) -> Result<Vec<FindingId>> {
        let select =
            "SELECT f.id FROM targets t JOIN assignments a ON a.target_id = t.id JOIN findings f ON f.run_id = a.run_id
            WHERE t.id = ? AND f.repo_id = t.repo_id ORDER BY f.id";
        self.all(sql!(select, id), |row| row.get("id")).await
    }
}

impl Tx {
    /// `share` is reserved until the assignment is ended.
    pub async fn add_assignment(
        &mut self,
        job: &LeasedJob,
        worker: &str,
        share: Option<Usd>,
        now: Time,
    ) -> Result<AssignmentId> {
        let insert = "INSERT INTO assignments (target_id, job_id, is_rerun, lease, worker, share, started_at) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let is_rerun = job.kind == JobKind::Rerun;
        self.value(sql!(insert, job.subject, job.id, is_rerun, job.lease.as_str(), worker, share, now), "id").await
    }

    pub async fn put_progress(&mut self, id: AssignmentId, progress: &Progress) -> Result<()> {
        self.run(sql!("UPDATE assignments SET progress = ? WHERE id = ?", json(progress), id)).await
    }

    pub async fn end_assignment(&mut self, id: AssignmentId, end: AssignmentEnd) -> Result<()> {
        let AssignmentEnd { ending, note, run, charge, sandboxed, refused } = end;
        let update = "UPDATE assignments SET ending = ?, note = ?, run_id = ?, charge = ?, sandboxed = ?, refused = ? WHERE id = ?";
        self.run(sql!(update, ending.word(), note, run, charge, sandboxed, json_or_null(&refused), id)).await
    }
}
