//! Replays, and the versions of a finding's fix.

use std::collections::HashMap;

use casebook_model::{
    Time,
    findings::{claim::Claim, replay_summary::ReplayOutcome},
    ids::{FindingId, ReplayId, RepoId, RunId},
    proof::{Evidence, FixVersion, Replay, assess::Assessment, source_file::SourceFile},
};

use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::json},
    findings::state::FindingState,
};

const REPLAYS: &str =
    "SELECT *, EXISTS (SELECT 1 FROM replay_logs WHERE replay_id = replays.id) AS has_log FROM replays";

fn replay(row: &Row) -> Result<Replay> {
    Ok(Replay {
        id: row.get("id")?,
        by: row.get("created_by")?,
        at: row.get("created_at")?,
        assessment: row.json("assessment")?,
        evidence: row.json("evidence")?,
        has_log: row.get("has_log")?,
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
    /// The replay that stands, unless the fix has been edited since.
    pub async fn current_replay(&mut self, state: &FindingState) -> Result<Option<Replay>> {
        Ok(self.replay(state.replay.as_ref().map(|it| it.id)).await?.filter(|it| it.is_of(state.fix_version)))
    }

    pub async fn replay(&mut self, id: Option<ReplayId>) -> Result<Option<Replay>> {
        let Some(id) = id else { return Ok(None) };
        self.first(sql!("? WHERE id = ?", sql!(REPLAYS), id), replay).await
    }

    pub async fn replays_with_ids(&mut self, ids: &[ReplayId]) -> Result<HashMap<ReplayId, Replay>> {
        let replays = self.all(sql!("? WHERE id IN (?)", sql!(REPLAYS), ids), replay).await?;
        Ok(replays.into_iter().map(|replay| (replay.id, replay)).collect())
    }

    /// The latest first.
    pub async fn replays(&mut self, finding: FindingId, limit: usize) -> Result<Vec<Replay>> {
        self.all(sql!("? WHERE finding_id = ? ORDER BY id DESC LIMIT ?", sql!(REPLAYS), finding, limit), replay).await
    }

    /// Those that a migration has marked, because the rules have changed since they were judged.
    pub async fn replays_to_judge(&mut self) -> Result<Vec<(FindingId, ReplayId)>> {
        let select = "SELECT finding_id, id FROM replays WHERE needs_judging ORDER BY id";
        self.all(sql!(select), |row| Ok((row.get("finding_id")?, row.get("id")?))).await
    }

    /// With the finding that it is of.
    pub async fn replay_log(&mut self, id: ReplayId) -> Result<Option<(FindingId, String)>> {
        let select =
            "SELECT r.finding_id, l.log FROM replay_logs l JOIN replays r ON r.id = l.replay_id WHERE r.id = ?";
        self.first(sql!(select, id), |row| Ok((row.get("finding_id")?, row.get("log")?))).await
    }

    /// Empty unless the replay is of this finding, and kept any.
    pub async fn replay_files(&mut self, finding: FindingId, id: ReplayId) -> Result<Vec<SourceFile>> {
        let select = "SELECT f.files FROM replay_files f JOIN replays r ON r.id = f.replay_id WHERE r.id = ? AND r.finding_id = ?";
        Ok(self.first(sql!(select, id, finding), |row| row.json("files")).await?.unwrap_or_default())
    }

    /// Texts that may name the Python of a finding's run: that run's small files, and its repo's best reports that do.
    pub async fn python_clues(&mut self, run: Option<RunId>, repo: RepoId) -> Result<Vec<String>> {
        let files = "SELECT b.bytes FROM run_sources s JOIN blobs b USING (sha256) WHERE s.run_id = ? AND s.size < 1000000 ORDER BY s.name LIMIT 4";
        let mut clues = self
            .all(sql!(files, run), |row| Ok(String::from_utf8_lossy(&row.get::<Vec<u8>>("bytes")?).into_owned()))
            .await?;
        let reports = "SELECT claim FROM finding_texts WHERE claim LIKE '%/python3.%' AND finding_id IN (
            SELECT best_id FROM finding_groups WHERE repo_id = ? ORDER BY best_rank DESC, best_id LIMIT 200) ORDER BY finding_id LIMIT 1";
        clues.extend(self.all(sql!(reports, repo), |row| row.get::<String>("claim")).await?);
        Ok(clues)
    }

    pub async fn failed_replays(&mut self, repo: RepoId) -> Result<Vec<FindingId>> {
        let select = "SELECT id FROM findings WHERE repo_id = ? AND replay_outcome = ? ORDER BY rank DESC, id";
        self.all(sql!(select, repo, ReplayOutcome::Error.word()), |row| row.get("id")).await
    }

    pub async fn fix(&mut self, finding: FindingId, version: u32, claim: &Claim) -> Result<FixVersion> {
        if version == 0 {
            return Ok(FixVersion::reported(claim));
        }
        let select = sql!("SELECT * FROM fixes WHERE finding_id = ? AND version = ?", finding, version);
        self.first(select, fix).await?.ok_or(sqlx::Error::RowNotFound.into())
    }

    /// The version that each finding is at, unless that is the report's own.
    pub async fn current_fixes(&mut self, findings: &[FindingId]) -> Result<HashMap<FindingId, FixVersion>> {
        let select = "SELECT x.* FROM findings f JOIN fixes x ON x.finding_id = f.id AND x.version = f.fix_version WHERE f.id IN (?)";
        Ok(self.all(sql!(select, findings), |row| Ok((row.get("finding_id")?, fix(row)?))).await?.into_iter().collect())
    }

    /// People's versions, the latest first.
    pub async fn fixes(&mut self, finding: FindingId) -> Result<Vec<FixVersion>> {
        self.all(sql!("SELECT * FROM fixes WHERE finding_id = ? ORDER BY version DESC", finding), fix).await
    }
}

impl Tx {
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

    pub async fn put_assessment(&mut self, id: ReplayId, assessment: &Assessment) -> Result<()> {
        self.run(sql!("UPDATE replays SET assessment = ?, needs_judging = FALSE WHERE id = ?", json(assessment), id))
            .await
    }

    pub async fn add_replay_log(&mut self, id: ReplayId, log: &str) -> Result<()> {
        self.run(sql!("INSERT INTO replay_logs (replay_id, log) VALUES (?, ?)", id, log)).await
    }

    pub async fn add_replay_files(&mut self, id: ReplayId, files: &[SourceFile]) -> Result<()> {
        self.run(sql!("INSERT INTO replay_files (replay_id, files) VALUES (?, ?)", id, json(&files))).await
    }

    pub async fn add_fix(&mut self, finding: FindingId, it: &FixVersion) -> Result<()> {
        let insert = "INSERT INTO fixes (finding_id, version, created_by, created_at, fix) VALUES (?, ?, ?, ?, ?)";
        self.run(sql!(insert, finding, it.version, it.by.as_deref(), it.at, json(&it.fix))).await
    }
}
