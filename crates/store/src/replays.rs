//! Replays, and the versions of a finding's fix.

use casebook_model::{
    Time,
    finding::Claim,
    ids::{FindingId, ReplayId, RepoId},
    replay::{Evidence, FixVersion, Replay, ReplayOutcome, assess::Assessment},
};

use crate::{Db, Result, row::Row, sql::json};

fn replay(row: &Row) -> Result<Replay> {
    Ok(Replay {
        id: row.get("id")?,
        by: row.get("created_by")?,
        at: row.get("created_at")?,
        assessment: row.json("assessment")?,
        evidence: row.json("evidence")?,
    })
}

fn fix(row: &Row) -> Result<FixVersion> {
    Ok(FixVersion {
        version: row.get("version")?,
        fix: row.json("fix")?,
        by: row.opt("created_by")?,
        at: row.opt("created_at")?,
    })
}

impl Db {
    pub async fn add_replay(
        &mut self,
        finding: FindingId,
        by: &str,
        at: Time,
        assessment: &Assessment,
        evidence: &Evidence,
    ) -> Result<ReplayId> {
        let insert = "INSERT INTO replays (finding_id, created_by, created_at, assessment, evidence) VALUES (?, ?, ?, ?, ?) RETURNING id";
        self.value(sql!(insert, finding, by, at, json(assessment), json(evidence)), "id").await
    }

    pub async fn replay(&mut self, id: Option<ReplayId>) -> Result<Option<Replay>> {
        let Some(id) = id else { return Ok(None) };
        self.first(sql!("SELECT * FROM replays WHERE id = ?", id), replay).await
    }

    /// The latest first.
    pub async fn replays(&mut self, finding: FindingId, limit: usize) -> Result<Vec<Replay>> {
        self.all(sql!("SELECT * FROM replays WHERE finding_id = ? ORDER BY id DESC LIMIT ?", finding, limit), replay)
            .await
    }

    pub async fn failed_replays(&mut self, repo: RepoId) -> Result<Vec<FindingId>> {
        let select = "SELECT id FROM findings WHERE repo_id = ? AND replay_outcome = ? ORDER BY rank DESC, id";
        self.all(sql!(select, repo, ReplayOutcome::Error.word()), |row| row.get("id")).await
    }

    pub async fn add_fix(&mut self, finding: FindingId, it: &FixVersion) -> Result<()> {
        let insert = "INSERT INTO fixes (finding_id, version, created_by, created_at, fix) VALUES (?, ?, ?, ?, ?)";
        self.run(sql!(insert, finding, it.version, it.by.as_deref(), it.at, json(&it.fix))).await
    }

    pub async fn fix(&mut self, finding: FindingId, version: u32, claim: &Claim) -> Result<FixVersion> {
        if version == 0 {
            return Ok(FixVersion::reported(claim));
        }
        let select = sql!("SELECT * FROM fixes WHERE finding_id = ? AND version = ?", finding, version);
        self.first(select, fix).await?.ok_or(sqlx::Error::RowNotFound.into())
    }

    /// People's versions, the latest first.
    pub async fn fixes(&mut self, finding: FindingId) -> Result<Vec<FixVersion>> {
        self.all(sql!("SELECT * FROM fixes WHERE finding_id = ? ORDER BY version DESC", finding), fix).await
    }
}
