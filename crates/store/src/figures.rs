//! The rows that reports are summed from.

use casebook_model::{
    access::Scope,
    figures::{RunFigures, StageFigures},
    ids::RepoId,
    report::{FindingRecord, Records, RunRecord, Tags},
    review::Facts,
};

use crate::{Db, Error, Result, row::Row, runs::run_figures, sql::within};

impl Db {
    pub async fn run_figures(&mut self, scope: &Scope) -> Result<Vec<(RepoId, RunFigures)>> {
        let select = "SELECT repo_id, finding_count, cost, estimated_cost, unpriced, tokens, duration_ms, passed, failed, discarded FROM runs WHERE ?";
        self.all(sql!(select, within("repo_id", scope)), |row| Ok((row.get("repo_id")?, run_figures(row)?))).await
    }

    pub async fn records(&mut self, scope: &Scope) -> Result<Records> {
        let tags = |row: &Row| {
            Ok::<_, Error>(Tags { campaign: row.opt("campaign")?, model: row.opt("model")?, at: row.opt("at")? })
        };
        let runs = "SELECT u.id, u.repo_id, u.target, u.model, u.finding_count, u.cost, u.estimated_cost, u.unpriced, u.tokens,
                u.duration_ms, u.passed, u.failed, u.discarded, c.name AS campaign, COALESCE(u.started_at, u.finished_at) AS at,
                EXISTS (SELECT 1 FROM property_results WHERE run_id = u.id) AS has_results
            FROM runs u LEFT JOIN campaigns c ON c.id = u.campaign_id WHERE ?";
        let run = |row: &Row| {
            Ok(RunRecord {
                id: row.get("id")?,
                repo: row.get("repo_id")?,
                target: row.opt("target")?,
                tags: tags(row)?,
                figures: run_figures(row)?,
                has_results: row.get("has_results")?,
            })
        };
        let findings =
            "SELECT f.id, f.repo_id, f.run_id, f.total, f.imported_scores, f.facts, f.group_id, f.seen_at AS at,
                g.stage, g.accepted, g.reason, c.name AS campaign, u.model
            FROM findings f JOIN finding_groups g ON g.id = f.group_id LEFT JOIN campaigns c ON c.id = f.campaign_id
            LEFT JOIN runs u ON u.id = f.run_id AND ? WHERE ? ORDER BY f.id";
        let finding = |row: &Row| {
            let own: Facts = row.json_or_default("facts")?;
            Ok(FindingRecord {
                id: row.get("id")?,
                repo: row.get("repo_id")?,
                run: row.opt("run_id")?,
                tags: tags(row)?,
                score: row.get("total")?,
                imported_scores: row.json_or_default("imported_scores")?,
                verdict: own.verdict.map(|fact| fact.value),
                submission: own.submission.map(|fact| fact.value),
                group: row.get("group_id")?,
                stage: row.word("stage")?,
                accepted: row.get("accepted")?,
                reason: row.opt_word("reason")?,
            })
        };
        Ok(Records {
            repos: self.repos(scope).await?,
            runs: self.all(sql!(runs, within("u.repo_id", scope)), run).await?,
            findings: self.all(sql!(findings, within("u.repo_id", scope), within("f.repo_id", scope)), finding).await?,
        })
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
