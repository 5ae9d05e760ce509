//! The rows that reports are summed from.

use casebook_model::{
    access::Scope,
    figures::RunFigures,
    ids::RepoId,
    report::{Filter, FindingRecord, RunRecord, Tags},
    review::Facts,
};

use crate::{Db, Result, row::Row, runs::run_figures, sql::within};

fn tags(row: &Row) -> Result<Tags> {
    Ok(Tags { campaign: row.opt("campaign")?, model: row.opt("model")?, at: row.opt("at")? })
}

impl Db {
    pub async fn run_figures(&mut self, scope: &Scope) -> Result<Vec<(RepoId, RunFigures)>> {
        let select = "SELECT repo_id, finding_count, cost, estimated_cost, unpriced, tokens, duration_ms, passed, failed, discarded FROM runs WHERE ?";
        self.all(sql!(select, within("repo_id", scope)), |row| Ok((row.get("repo_id")?, run_figures(row)?))).await
    }

    /// The repo, and those to or from which its findings have been moved, where a finding and its run are apart.
    pub async fn repos_around(&mut self, repo: RepoId) -> Result<Vec<RepoId>> {
        let select = "SELECT CASE WHEN repo_id = ? THEN origin_repo_id ELSE repo_id END AS id FROM findings
            WHERE repo_id <> origin_repo_id AND ? IN (repo_id + 0, origin_repo_id + 0) UNION SELECT ? ORDER BY id";
        self.all(sql!(select, repo, repo, repo), |row| row.get("id")).await
    }

    /// In the order of their times, those with none last.
    pub async fn each_run_record(&mut self, scope: &Scope, mut take: impl FnMut(RunRecord) + Send) -> Result<()> {
        let runs = "SELECT u.id, u.repo_id, u.target, u.model, u.finding_count, u.cost, u.estimated_cost, u.unpriced, u.tokens,
                u.duration_ms, u.passed, u.failed, u.discarded, c.name AS campaign, COALESCE(u.started_at, u.finished_at) AS at,
                EXISTS (SELECT 1 FROM property_results WHERE run_id = u.id) AS has_results
            FROM runs u LEFT JOIN campaigns c ON c.id = u.campaign_id WHERE ? ORDER BY at NULLS LAST, u.id";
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
        self.each(sql!(runs, within("u.repo_id", scope)), |row| run(row).map(&mut take)).await
    }

    /// Group by group. The model is looked up only if the filter asks about it.
    pub async fn each_finding_record(
        &mut self,
        scope: &Scope,
        filter: &Filter,
        mut take: impl FnMut(FindingRecord) + Send,
    ) -> Result<()> {
        let model = match filter.model {
            Some(_) => sql!("(SELECT model FROM runs u WHERE u.id = f.run_id AND ?)", within("u.repo_id", scope)),
            None => sql!("CAST(NULL AS TEXT)"),
        };
        let findings =
            "SELECT f.id, f.repo_id, f.run_id, f.total, f.imported_scores, f.facts, f.group_id, f.seen_at AS at,
                g.stage, g.accepted, g.reason, c.name AS campaign, ? AS model,
                (SELECT CAST(SUM(cost) AS BIGINT) FROM judgements WHERE finding_id = f.id) AS judge_cost
            FROM findings f JOIN finding_groups g ON g.id = f.group_id LEFT JOIN campaigns c ON c.id = f.campaign_id
            WHERE ? ORDER BY g.id";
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
                judge_cost: row.opt("judge_cost")?,
                group: row.get("group_id")?,
                stage: row.word("stage")?,
                accepted: row.get("accepted")?,
                reason: row.opt_word("reason")?,
            })
        };
        self.each(sql!(findings, model, within("g.repo_id", scope)), |row| finding(row).map(&mut take)).await
    }
}
