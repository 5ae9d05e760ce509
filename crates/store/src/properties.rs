//! Properties and their results.

use casebook_model::{
    access::Scope,
    ids::{RepoId, RunId},
    run::PropertyResult,
    stored::PropertyRow,
};

use crate::{Db, Result, deferred::Order, row::Row, sql::within};

impl Db {
    /// Adds results, or replaces those that the run already has for the same properties.
    pub fn put_results(&mut self, repo: RepoId, run: RunId, results: &[PropertyResult]) {
        let names = results.iter().map(|result| sql!("(?, ?)", repo, result.name.as_str()));
        self.defer(Order::Independent, "INSERT INTO properties (repo_id, name) VALUES ? ON CONFLICT DO NOTHING", names);
        let row = |PropertyResult { name, outcome, cases }: &PropertyResult| {
            let id = sql!("(SELECT id FROM properties WHERE repo_id = ? AND name = ?)", repo, name.as_str());
            sql!("(?, ?, ?, ?, ?, ?)", run, id, outcome.word(), cases.passed, cases.failed, cases.discarded)
        };
        let insert = "INSERT INTO property_results (run_id, property_id, outcome, passed, failed, discarded) VALUES ?
            ON CONFLICT (run_id, property_id) DO UPDATE
            SET passed = excluded.passed, failed = excluded.failed, discarded = excluded.discarded";
        self.defer(Order::Details, insert, results.iter().map(row));
    }

    pub async fn run_results(&mut self, run: RunId) -> Result<Vec<PropertyResult>> {
        let select = "SELECT p.name, s.* FROM property_results s JOIN properties p ON p.id = s.property_id WHERE s.run_id = ? ORDER BY p.id";
        let read = |row: &Row| {
            Ok(PropertyResult { name: row.get("name")?, outcome: row.word("outcome")?, cases: row.cases()? })
        };
        self.all(sql!(select, run), read).await
    }

    pub async fn properties(&mut self, scope: &Scope) -> Result<Vec<PropertyRow>> {
        let select = "SELECT r.name AS repo, p.name, COUNT(*) AS results, CAST(SUM(s.passed) AS BIGINT) AS passed,
                CAST(SUM(s.failed) AS BIGINT) AS failed, CAST(SUM(s.discarded) AS BIGINT) AS discarded,
                (SELECT outcome FROM property_results WHERE property_id = p.id ORDER BY run_id DESC LIMIT 1) AS outcome
            FROM properties p JOIN repos r ON r.id = p.repo_id JOIN property_results s ON s.property_id = p.id
            WHERE ? GROUP BY p.id, r.name ORDER BY p.id";
        let read = |row: &Row| {
            Ok(PropertyRow {
                repo: row.get("repo")?,
                name: row.get("name")?,
                last_outcome: row.word("outcome")?,
                results: row.get("results")?,
                cases: row.cases()?,
            })
        };
        self.all(sql!(select, within("p.repo_id", scope)), read).await
    }
}
