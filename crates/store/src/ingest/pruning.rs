//! Dropping the files of old runs in which every test passed.

use casebook_api::ingest::Pruning;
use casebook_model::{Time, access::Scope, ids::RunId};

use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::within},
};

impl Db {
    /// Runs from before then that still have files, in which no test failed, nothing was found and no agent worked.
    pub async fn prunable_runs(&mut self, scope: &Scope, before: Time) -> Result<Vec<RunId>> {
        let select = "SELECT u.id FROM run_results s JOIN runs u ON u.id = s.run_id
            WHERE ? AND s.at < ? AND s.is_passing AND u.finding_count = 0 AND u.agent_role IS NULL AND u.model IS NULL
                AND COALESCE(u.cost, 0) = 0 AND COALESCE(u.tokens, 0) = 0 AND EXISTS (SELECT 1 FROM run_sources WHERE run_id = u.id)
            ORDER BY u.id";
        self.column(sql!(select, within("s.repo_id", scope), before)).await
    }

    pub async fn files_of(&mut self, runs: &[RunId]) -> Result<Pruning> {
        let select = "SELECT COUNT(*) AS files, CAST(COALESCE(SUM(size), 0) AS BIGINT) AS bytes FROM run_sources WHERE run_id IN (?)";
        let read =
            |row: &Row| Ok(Pruning { runs: runs.len() as i64, files: row.get("files")?, bytes: row.get("bytes")? });
        Ok(self.first(sql!(select, runs), read).await?.unwrap_or_default())
    }
}

impl Tx {
    pub async fn prune_runs(&mut self, runs: &[RunId], now: Time) -> Result<()> {
        let repos = self.column(sql!("SELECT DISTINCT repo_id AS id FROM runs WHERE id IN (?)", runs)).await?;
        self.lock_repos(&repos).await?;
        let digests: Vec<String> =
            self.column(sql!("DELETE FROM run_sources WHERE run_id IN (?) RETURNING sha256 AS id", runs)).await?;
        self.remove_unused_blobs(&digests).await?;
        self.run(sql!("UPDATE runs SET pruned_at = ? WHERE id IN (?)", now, runs)).await
    }
}
