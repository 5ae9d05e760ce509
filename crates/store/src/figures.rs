//! The rows that reports are summed from.

use casebook_model::{
    access::Scope,
    figures::{RunFigures, StageFigures},
    ids::RepoId,
};

use crate::{Db, Result, row::Row, runs::run_figures, sql::within};

impl Db {
    pub async fn run_figures(&mut self, scope: &Scope) -> Result<Vec<(RepoId, RunFigures)>> {
        let select = "SELECT repo_id, finding_count, cost, estimated_cost, unpriced, tokens, duration_ms, passed, failed, discarded FROM runs WHERE ?";
        self.all(sql!(select, within("repo_id", scope)), |row| Ok((row.get("repo_id")?, run_figures(row)?))).await
    }

    pub async fn stage_figures(&mut self, scope: &Scope) -> Result<Vec<(RepoId, StageFigures)>> {
        let select = "SELECT g.repo_id, g.stage, COUNT(DISTINCT g.id) AS group_count, COUNT(*) AS findings,
                COUNT(f.valid) AS reviewed, COUNT(CASE WHEN f.valid THEN 1 END) AS valid
            FROM findings f JOIN finding_groups g ON g.id = f.group_id WHERE ? GROUP BY g.repo_id, g.stage";
        let read = |row: &Row| {
            let figures = StageFigures {
                stage: row.word("stage")?,
                groups: row.get("group_count")?,
                findings: row.get("findings")?,
                reviewed: row.get("reviewed")?,
                valid: row.get("valid")?,
            };
            Ok((row.get("repo_id")?, figures))
        };
        self.all(sql!(select, within("g.repo_id", scope)), read).await
    }
}
