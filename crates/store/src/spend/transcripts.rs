//! What has been heard of agents' sessions.

use casebook_model::{
    ids::{RepoId, RunId},
    spend::transcript::Transcript,
};

use crate::{
    Db, Result, Tx,
    database::{deferred::Order, sql::json},
};

impl Db {
    pub async fn runs_with_transcripts(&mut self, runs: &[RunId]) -> Result<std::collections::BTreeSet<RunId>> {
        Ok(self
            .column(sql!("SELECT run_id AS id FROM transcripts WHERE run_id IN (?)", runs))
            .await?
            .into_iter()
            .collect())
    }

    /// Those of the runs, but for `known`, that have a transcript with one of these links.
    pub async fn linked_transcripts(
        &mut self,
        repo: RepoId,
        links: &[String],
        known: &[RunId],
    ) -> Result<Vec<(RunId, Transcript)>> {
        let select = "SELECT run_id, transcript FROM transcripts
            WHERE run_id IN (SELECT run_id FROM run_marks WHERE repo_id = ? AND mark IN (?)) AND run_id NOT IN (?)";
        self.all(sql!(select, repo, links, known), |row| Ok((row.get("run_id")?, row.json("transcript")?))).await
    }

    pub async fn transcripts_of(&mut self, runs: &[RunId]) -> Result<Vec<Transcript>> {
        self.all(sql!("SELECT transcript FROM transcripts WHERE run_id IN (?)", runs), |row| row.json("transcript"))
            .await
    }
}

impl Tx {
    pub async fn remove_transcript(&mut self, run: RunId, session: &str) -> Result<()> {
        self.run(sql!("DELETE FROM transcripts WHERE run_id = ? AND session = ?", run, session)).await
    }

    pub fn put_transcript(&mut self, repo: RepoId, run: RunId, it: &Transcript) {
        let insert = "INSERT INTO transcripts (run_id, session, transcript) VALUES ?
            ON CONFLICT (run_id, session) DO UPDATE SET transcript = excluded.transcript";
        self.defer(Order::Details, insert, [sql!("(?, ?, ?)", run, it.session.as_str(), json(it))]);
        self.add_marks(repo, run, &Vec::from_iter(it.links()));
    }
}
