//! Proposed sources, and what is needed to make them.

use casebook_model::{
    access::Scope,
    ids::{FindingId, ProposalId, RepoId},
    proof::sources::{Guess, Proposal, ProposalState},
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, json, within},
    },
};

/// A repo's findings whose targets are in one top-level module.
pub struct ModuleShare {
    pub module: String,
    pub findings: i64,
}

const OF_MODULE: &str = "SELECT 1 FROM source_proposals p
    WHERE p.repo_id = f.repo_id AND p.module = COALESCE(f.package, '') AND p.has_source";

/// True for a finding `f` whose code may be fetched. `repos` are those that have a source of their own.
pub(crate) fn has_source(repos: &[RepoId]) -> Sql {
    let condition =
        "(EXISTS (? AND p.state = 'approved') OR (f.repo_id IN (?) AND NOT EXISTS (? AND p.state = 'proposed')))";
    sql!(condition, sql!(OF_MODULE), repos, sql!(OF_MODULE))
}

fn proposal(row: &Row) -> Result<(RepoId, Proposal)> {
    let proposal = Proposal {
        id: row.get("id")?,
        repo: row.get("repo")?,
        state: row.word("state")?,
        is_main: row.get("is_main")?,
        findings: row.get("findings")?,
        guess: row.json("guess")?,
    };
    Ok((row.get("repo_id")?, proposal))
}

impl Db {
    /// By the name of their repo.
    pub async fn proposals(&mut self, scope: &Scope) -> Result<Vec<(RepoId, Proposal)>> {
        let select = "SELECT p.*, r.name AS repo FROM source_proposals p JOIN repos r ON r.id = p.repo_id WHERE ?
            ORDER BY p.is_main DESC, p.id";
        let mut all = self.all(sql!(select, within("p.repo_id", scope)), proposal).await?;
        all.sort_by_cached_key(|it| it.1.repo.to_lowercase());
        Ok(all)
    }

    /// The largest first.
    pub async fn module_shares(&mut self, repo: RepoId, limit: usize) -> Result<Vec<ModuleShare>> {
        let select = "SELECT COALESCE(f.package, '') AS module, COUNT(*) AS findings
            FROM finding_groups g JOIN findings f ON f.group_id = g.id WHERE g.repo_id = ?
            GROUP BY COALESCE(f.package, '') ORDER BY COUNT(*) DESC, MIN(f.id) LIMIT ?";
        self.all(sql!(select, repo, limit), |row| {
            Ok(ModuleShare { module: row.get("module")?, findings: row.get("findings")? })
        })
        .await
    }

    /// The best first.
    pub async fn findings_of_module(&mut self, repo: RepoId, module: &str, limit: usize) -> Result<Vec<FindingId>> {
        let select = "SELECT f.id FROM finding_groups g JOIN findings f ON f.group_id = g.id
            WHERE g.repo_id = ? AND COALESCE(f.package, '') = ? ORDER BY f.rank DESC, f.id LIMIT ?";
        self.all(sql!(select, repo, module, limit), |row| row.get("id")).await
    }

    /// The repos that have gained or lost findings since their sources were looked for, with how many they have.
    pub async fn unsearched_repos(&mut self, scope: &Scope) -> Result<Vec<(RepoId, i64)>> {
        let select = "SELECT t.repo_id, CAST(SUM(t.findings) AS BIGINT) AS findings
            FROM stage_tallies t JOIN repos r ON r.id = t.repo_id LEFT JOIN repo_setups s ON s.repo_id = r.id
            WHERE NOT r.is_sample AND ? GROUP BY t.repo_id HAVING SUM(t.findings) <> COALESCE(MAX(s.searched_findings), 0) ORDER BY t.repo_id";
        self.all(sql!(select, within("t.repo_id", scope)), |row| Ok((row.get("repo_id")?, row.get("findings")?))).await
    }
}

impl Tx {
    pub async fn add_proposal(
        &mut self,
        repo: RepoId,
        guess: &Guess,
        state: ProposalState,
        is_main: bool,
        findings: i64,
    ) -> Result<()> {
        let insert = "INSERT INTO source_proposals (repo_id, module, state, is_main, has_source, findings, guess) VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.run(sql!(
            insert,
            repo,
            guess.module.as_str(),
            state.word(),
            is_main,
            guess.source.is_some(),
            findings,
            json(guess)
        ))
        .await
    }

    pub async fn set_proposal_state(&mut self, id: ProposalId, state: ProposalState) -> Result<()> {
        self.run(sql!("UPDATE source_proposals SET state = ? WHERE id = ?", state.word(), id)).await
    }

    pub async fn remove_proposal(&mut self, id: ProposalId) -> Result<()> {
        self.run(sql!("DELETE FROM source_proposals WHERE id = ?", id)).await
    }

    pub async fn mark_searched(&mut self, repo: RepoId, findings: i64) -> Result<()> {
        let insert = "INSERT INTO repo_setups (repo_id, searched_findings) VALUES (?, ?)
            ON CONFLICT (repo_id) DO UPDATE SET searched_findings = excluded.searched_findings";
        self.run(sql!(insert, repo, findings)).await
    }
}
