//! Reading from the rows of runs and findings what reports need to know of them.

use casebook_model::{
    access::Scope,
    findings::{
        check_summary::CheckSummary,
        review::{Facts, Verdict},
    },
    ids::RepoId,
    reports::{FindingRecord, GroupRecord, RunRecord, Tags},
};

use crate::{
    Db, Result,
    database::{
        row::Row,
        sql::{Sql, within},
    },
    findings::search::rows::score,
    ingest::runs::run_figures,
};

const RUNS: &str = "SELECT u.id, u.target, u.agent, u.model, u.finding_count, u.cost, u.estimated_cost, u.unpriced, u.tokens,
        u.duration_ms, u.passed, u.failed, u.discarded, c.name AS campaign, COALESCE(u.started_at, u.finished_at) AS at,
        EXISTS (SELECT 1 FROM run_results WHERE run_id = u.id) AS has_results,
        CASE WHEN u.cost IS NULL AND u.tokens IS NULL
            THEN EXISTS (SELECT 1 FROM findings WHERE run_id = u.id AND source_sha256 IS NOT NULL) ELSE FALSE END AS has_unpaid_report,
        u.branch IS NOT NULL AS is_from_ci, u.agent_role
    FROM runs u LEFT JOIN campaigns c ON c.id = u.campaign_id WHERE ?";
#[rustfmt::skip]
const RUN_COLUMNS: [&str; 19] = [
    "id", "target", "agent", "model", "finding_count", "cost", "estimated_cost", "unpriced", "tokens", "duration_ms",
    "passed", "failed", "discarded", "campaign", "at", "has_results", "has_unpaid_report", "is_from_ci", "agent_role",
];

const FINDINGS: &str = "SELECT f.id, g.repo_id, f.origin_repo_id, f.run_id, f.total, f.reproducibility, f.legitimacy, f.impact,
        f.provisional, f.replay_outcome IS NOT NULL AS replayed, f.proved, f.ready, f.imported_scores, f.facts, f.group_id,
        f.seen_at AS at, g.stage, g.accepted, g.reason,
        (SELECT name FROM campaigns WHERE id = f.campaign_id) AS campaign,
        (SELECT model FROM runs WHERE id = f.run_id) AS model,
        (SELECT CAST(SUM(cost) AS BIGINT) FROM judgements WHERE finding_id = f.id) AS judge_cost,
        (SELECT conclusion FROM checks WHERE finding_id = f.id AND NOT is_imported ORDER BY id DESC LIMIT 1) AS our_check,
        (SELECT conclusion FROM checks WHERE finding_id = f.id AND is_imported ORDER BY id DESC LIMIT 1) AS imported_check
    FROM finding_groups g CROSS JOIN findings f WHERE f.group_id = g.id AND ?";
#[rustfmt::skip]
const FINDING_COLUMNS: [&str; 24] = [
    "id", "repo_id", "origin_repo_id", "run_id", "total", "reproducibility", "legitimacy", "impact", "provisional", "replayed",
    "proved", "ready", "imported_scores", "facts", "group_id", "at", "stage", "accepted", "reason", "campaign", "model",
    "judge_cost", "our_check", "imported_check",
];

fn tags(row: &Row) -> Result<Tags> {
    Ok(Tags { campaign: row.opt("campaign")?, model: row.opt("model")?, at: row.opt("at")? })
}

fn run(row: &Row) -> Result<RunRecord> {
    Ok(RunRecord {
        id: row.get("id")?,
        target: row.opt("target")?,
        agent: row.opt("agent")?,
        tags: tags(row)?,
        figures: run_figures(row)?,
        has_results: row.get("has_results")?,
        has_unpaid_report: row.get("has_unpaid_report")?,
        is_from_ci: row.get("is_from_ci")?,
        role: row.opt_word("agent_role")?,
    })
}

/// The group, with the row's finding as its only member.
fn group_of_one(row: &Row) -> Result<GroupRecord> {
    let own: Facts = row.json_or_default("facts")?;
    let verdict = own.verdict.map(|fact| fact.value);
    let mut checks = Vec::new();
    for (column, is_imported) in [("our_check", false), ("imported_check", true)] {
        checks.extend(row.opt_word(column)?.map(|conclusion| CheckSummary { conclusion, is_imported }));
    }
    let finding = FindingRecord {
        id: row.get("id")?,
        origin: row.get("origin_repo_id")?,
        run: row.opt("run_id")?,
        tags: tags(row)?,
        score: score(row)?,
        imported_scores: row.json_or_default("imported_scores")?,
        is_valid: verdict.and_then(|verdict| verdict.is_valid()),
        is_confirmed: verdict == Some(Verdict::Confirmed),
        submission: own.submission.map(|fact| Box::new(fact.value)),
        judge_cost: row.opt("judge_cost")?,
        is_replayed: row.get("replayed")?,
        is_proved: row.get("proved")?,
        is_ready: row.get("ready")?,
        checks,
    };
    Ok(GroupRecord {
        id: row.get("group_id")?,
        repo: row.get("repo_id")?,
        stage: row.word("stage")?,
        accepted: row.get("accepted")?,
        reason: row.opt_word("reason")?,
        members: vec![finding],
    })
}

impl Db {
    /// The repo, and those to or from which its findings have been moved, where a finding and its run are apart.
    pub async fn repos_around(&mut self, repo: RepoId) -> Result<Vec<RepoId>> {
        let select = "SELECT CASE WHEN repo_id = ? THEN origin_repo_id ELSE repo_id END AS id FROM findings
            WHERE repo_id <> origin_repo_id AND ? IN (repo_id + 0, origin_repo_id + 0) UNION SELECT ? ORDER BY id";
        self.all(sql!(select, repo, repo, repo), |row| row.get("id")).await
    }

    /// All at once, so only for a scope that has few.
    pub async fn run_records(&mut self, scope: &Scope) -> Result<Vec<RunRecord>> {
        self.run_records_where(within("u.repo_id", scope)).await
    }

    pub(super) async fn run_records_where(&mut self, condition: Sql) -> Result<Vec<RunRecord>> {
        let mut runs = Vec::new();
        self.each_packed(&RUN_COLUMNS, sql!(RUNS, condition), |row| run(row).map(|it| runs.push(it))).await?;
        Ok(runs)
    }

    /// `condition` is on the group `g`.
    pub(super) async fn group_records_where(&mut self, condition: Sql) -> Result<Vec<GroupRecord>> {
        let mut groups = Vec::new();
        self.each_packed(&FINDING_COLUMNS, sql!(FINDINGS, condition), |row| {
            group_of_one(row).map(|it| groups.push(it))
        })
        .await?;
        groups.sort_by_key(|group| group.id);
        groups.dedup_by(|later, first| {
            let is_same = later.id == first.id;
            if is_same {
                first.members.append(&mut later.members);
            }
            is_same
        });
        Ok(groups)
    }
}
