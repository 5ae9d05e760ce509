//! Each time that a worker took a target.

use casebook_model::{
    Time,
    access::Scope,
    campaign::{Assignment, work::WorkEnding},
    ids::{AssignmentId, CampaignId, FindingId, RunId, TargetId},
    job::JobKind,
};

use crate::{
    Db, Held, Result, Tx,
    row::Row,
    sql::{Sql, within},
};

impl Db {
    /// The latest first.
    async fn assignments_where(&mut self, condition: Sql, now: Time) -> Result<Vec<Assignment>> {
        let select = "SELECT a.*, COALESCE(j.due_at > ?, FALSE) AS is_running FROM assignments a JOIN targets t ON t.id = a.target_id
            LEFT JOIN jobs j ON j.kind IN ('agent', 'rerun') AND j.subject = t.id AND j.lease = a.lease WHERE ? ORDER BY a.id DESC";
        let read = |row: &Row| {
            Ok(Assignment {
                id: row.get("id")?,
                target: row.get("target_id")?,
                is_rerun: row.get("is_rerun")?,
                worker: row.get("worker")?,
                started_at: row.get("started_at")?,
                is_running: row.get("is_running")?,
                ending: row.opt_word("ending")?,
                note: row.opt("note")?,
                run: row.opt("run_id")?,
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
    pub async fn add_assignment(&mut self, job: &Held, worker: &str, now: Time) -> Result<AssignmentId> {
        let insert = "INSERT INTO assignments (target_id, job_id, is_rerun, lease, worker, started_at) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
        self.value(sql!(insert, job.subject, job.id, job.kind == JobKind::Rerun, job.lease.as_str(), worker, now), "id")
            .await
    }

    pub async fn end_assignment(
        &mut self,
        id: AssignmentId,
        ending: WorkEnding,
        note: Option<&str>,
        run: Option<RunId>,
    ) -> Result<()> {
        self.run(sql!(
            "UPDATE assignments SET ending = ?, note = ?, run_id = ? WHERE id = ?",
            ending.word(),
            note,
            run,
            id
        ))
        .await
    }
}
