//! Audits.

use casebook_model::{
    ids::{AuditId, FindingId, RepoId},
    repo::Repo,
    reports::{Audit, AuditEstimate},
};

use crate::{
    Db, Result, Tx,
    database::{deferred::Order, row::Row, sql::json},
};

impl Db {
    /// Each with the repos that it was drawn from, the latest first.
    pub async fn audits(&mut self) -> Result<Vec<(Audit, Vec<RepoId>)>> {
        let select = "SELECT a.*, a.removed + COUNT(*) AS size, a.removed + COUNT(COALESCE(s.valid, f.valid)) AS reviewed,
                a.removed_valid + COUNT(CASE WHEN COALESCE(s.valid, f.valid) THEN 1 END) AS valid
            FROM audits a JOIN audit_findings s ON s.audit_id = a.id JOIN findings f ON f.id = s.finding_id GROUP BY a.id ORDER BY a.id DESC";
        let read = |row: &Row| {
            let valid = row.get("valid")?;
            let reviewed = row.get("reviewed")?;
            let population = row.get("population")?;
            let cost_usd = row.opt("cost")?;
            let size = row.get("size")?;
            let audit = Audit {
                id: row.get("id")?,
                filter: row.json("filter")?,
                seed: row.get("seed")?,
                by: row.get("created_by")?,
                at: row.get("created_at")?,
                size,
                estimate: if reviewed * 2 >= size {
                    AuditEstimate::of(valid, reviewed, population, cost_usd)
                } else {
                    None
                },
                population,
                newest_finding: row.opt("newest_finding")?,
                is_current: false,
                cost_usd,
                reviewed,
                valid,
            };
            Ok((audit, row.json("repos")?))
        };
        self.all(sql!(select), read).await
    }
}

impl Tx {
    /// The audit's id and verdict counts are ignored. `repos` are those that it was drawn from.
    pub async fn add_audit(&mut self, audit: &Audit, repos: &[RepoId], sample: &[FindingId]) -> Result<AuditId> {
        let insert = "INSERT INTO audits (filter, repos, seed, created_by, created_at, population, newest_finding, cost) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let values = sql!(
            insert,
            json(&audit.filter),
            json(&repos),
            i64::from(audit.seed),
            audit.by.as_str(),
            audit.at,
            audit.population,
            audit.newest_finding,
            audit.cost_usd
        );
        let id: AuditId = self.value(values, "id").await?;
        let rows = sample.iter().enumerate().map(|(position, finding)| sql!("(?, ?, ?)", *finding, id, position));
        self.defer(Order::Details, "INSERT INTO audit_findings (finding_id, audit_id, position) VALUES ?", rows);
        self.end_audits().await.map(|()| id)
    }

    /// Copies the verdicts into each audit that has them all, so that no later change reaches it.
    pub(crate) async fn end_audits(&mut self) -> Result<()> {
        let ended = "SELECT s.audit_id FROM audit_findings s CROSS JOIN findings f WHERE f.id = s.finding_id AND s.valid IS NULL
            GROUP BY s.audit_id HAVING COUNT(f.valid) = COUNT(*)";
        let update = "UPDATE audit_findings SET valid = (SELECT valid FROM findings WHERE id = finding_id)
            WHERE valid IS NULL AND audit_id IN (?)";
        self.run(sql!(update, sql!(ended))).await
    }

    /// Takes a slip out of the audits that had copied it, where undo has left the finding with no verdict.
    pub async fn reopen_audits(&mut self, findings: &[FindingId]) -> Result<()> {
        let update = "UPDATE audit_findings SET valid = NULL WHERE finding_id IN (SELECT id FROM findings WHERE id IN (?) AND valid IS NULL)";
        self.run(sql!(update, findings)).await
    }

    /// Lets the audits follow a repo that is renamed or merged into another or, given `None`, deleted.
    pub(crate) async fn redirect_audits(&mut self, from: &Repo, to: Option<&Repo>) -> Result<()> {
        for (Audit { id, mut filter, .. }, mut repos) in
            self.audits().await?.into_iter().filter(|it| it.1.contains(&from.id))
        {
            repos.retain(|it| *it != from.id && Some(*it) != to.map(|to| to.id));
            repos.extend(to.map(|it| it.id));
            if let Some(to) = to
                && filter.repo.is_some()
            {
                filter.repo = Some(to.name.clone());
            }
            self.run(sql!("UPDATE audits SET filter = ?, repos = ? WHERE id = ?", json(&filter), json(&repos), id))
                .await?;
        }
        Ok(())
    }

    pub async fn remove_audit(&mut self, id: AuditId) -> Result<()> {
        self.run(sql!("DELETE FROM audits WHERE id = ?", id)).await
    }
}
