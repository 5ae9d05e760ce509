//! The rows that reports are summed from.

use casebook_model::{
    access::Scope,
    findings::review::Facts,
    ids::RepoId,
    reports::{Filter, FindingRecord, RunRecord, Tags},
};

use crate::{
    Db, Result,
    database::{row::Row, sql::within},
    findings::search::rows::score,
    ingest::runs::run_figures,
};

/// How many runs or groups are read at once.
const SLICE: usize = 2_048;

fn tags(row: &Row) -> Result<Tags> {
    Ok(Tags { campaign: row.opt("campaign")?, model: row.opt("model")?, at: row.opt("at")? })
}

impl Db {
    async fn ids(&mut self, table: &'static str, scope: &Scope) -> Result<Vec<i64>> {
        let select = sql!("SELECT id FROM ? WHERE ?", sql!(table), within("repo_id", scope));
        let mut ids = Vec::new();
        self.each_packed(&["id"], select, |row| row.get("id").map(|id| ids.push(id))).await?;
        ids.sort_unstable();
        Ok(ids)
    }

    /// The repo, and those to or from which its findings have been moved, where a finding and its run are apart.
    pub async fn repos_around(&mut self, repo: RepoId) -> Result<Vec<RepoId>> {
        let select = "SELECT CASE WHEN repo_id = ? THEN origin_repo_id ELSE repo_id END AS id FROM findings
            WHERE repo_id <> origin_repo_id AND ? IN (repo_id + 0, origin_repo_id + 0) UNION SELECT ? ORDER BY id";
        self.all(sql!(select, repo, repo, repo), |row| row.get("id")).await
    }

    /// In no order.
    pub async fn each_run_record(&mut self, scope: &Scope, mut take: impl FnMut(RunRecord) + Send) -> Result<()> {
        let runs = "SELECT u.id, u.repo_id, u.target, u.agent, u.model, u.finding_count, u.cost, u.estimated_cost, u.unpriced, u.tokens,
                u.duration_ms, u.passed, u.failed, u.discarded, c.name AS campaign, COALESCE(u.started_at, u.finished_at) AS at,
                EXISTS (SELECT 1 FROM property_results WHERE run_id = u.id) AS has_results,
                CASE WHEN u.cost IS NULL AND u.tokens IS NULL
                    THEN EXISTS (SELECT 1 FROM findings WHERE run_id = u.id AND source_sha256 IS NOT NULL) ELSE FALSE END AS has_unpaid_report,
                u.branch IS NOT NULL AS is_from_ci, u.agent_role
            FROM runs u LEFT JOIN campaigns c ON c.id = u.campaign_id WHERE u.id IN (?)";
        #[rustfmt::skip]
        let names = [
            "id", "repo_id", "target", "agent", "model", "finding_count", "cost", "estimated_cost", "unpriced", "tokens", "duration_ms",
            "passed", "failed", "discarded", "campaign", "at", "has_results", "has_unpaid_report", "is_from_ci", "agent_role",
        ];
        let run = |row: &Row| {
            Ok(RunRecord {
                id: row.get("id")?,
                repo: row.get("repo_id")?,
                target: row.opt("target")?,
                agent: row.opt("agent")?,
                tags: tags(row)?,
                figures: run_figures(row)?,
                has_results: row.get("has_results")?,
                has_unpaid_report: row.get("has_unpaid_report")?,
                is_from_ci: row.get("is_from_ci")?,
                role: row.opt_word("agent_role")?,
            })
        };
        for ids in self.ids("runs", scope).await?.chunks(SLICE) {
            self.each_packed(&names, sql!(runs, ids), |row| run(row).map(&mut take)).await?;
        }
        Ok(())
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
            "SELECT f.id, f.repo_id, f.run_id, f.total, f.reproducibility, f.legitimacy, f.impact, f.provisional,
                f.replay_outcome IS NOT NULL AS replayed, f.proved, f.ready, f.imported_scores, f.facts, f.group_id, f.seen_at AS at,
                g.stage, g.accepted, g.reason, c.name AS campaign, ? AS model,
                (SELECT CAST(SUM(cost) AS BIGINT) FROM judgements WHERE finding_id = f.id) AS judge_cost
            FROM findings f JOIN finding_groups g ON g.id = f.group_id LEFT JOIN campaigns c ON c.id = f.campaign_id
            WHERE g.id IN (?)";
        #[rustfmt::skip]
        let names = [
            "id", "repo_id", "run_id", "total", "reproducibility", "legitimacy", "impact", "provisional", "replayed", "proved", "ready",
            "imported_scores", "facts", "group_id", "at", "stage", "accepted", "reason", "campaign", "model", "judge_cost",
        ];
        let checks = self.latest_checks(scope).await?;
        let finding = |row: &Row| {
            let own: Facts = row.json_or_default("facts")?;
            Ok(FindingRecord {
                id: row.get("id")?,
                repo: row.get("repo_id")?,
                run: row.opt("run_id")?,
                tags: tags(row)?,
                score: score(row)?,
                imported_scores: row.json_or_default("imported_scores")?,
                verdict: own.verdict.map(|fact| fact.value),
                submission: own.submission.map(|fact| fact.value),
                judge_cost: row.opt("judge_cost")?,
                is_replayed: row.get("replayed")?,
                is_proved: row.get("proved")?,
                is_ready: row.get("ready")?,
                checks: checks.get(&row.get("id")?).cloned().unwrap_or_default(),
                group: row.get("group_id")?,
                stage: row.word("stage")?,
                accepted: row.get("accepted")?,
                reason: row.opt_word("reason")?,
            })
        };
        for ids in self.ids("finding_groups", scope).await?.chunks(SLICE) {
            let mut slice = Vec::new();
            self.each_packed(&names, sql!(findings, model.clone(), ids), |row| finding(row).map(|it| slice.push(it)))
                .await?;
            slice.sort_by_key(|it| (it.group, it.id));
            slice.into_iter().for_each(&mut take);
        }
        Ok(())
    }
}
