//! Runs.

use std::collections::HashMap;

use casebook_api::ingest::RunRow;
use casebook_model::{
    Time,
    access::Scope,
    campaigns::AgentRole,
    ids::{CampaignId, RepoId, RunId},
    ingest::run::Run,
    limits::FORMAT_VERSION,
    reports::{Filter, figures::RunFigures},
    spend::price::Prices,
};

use crate::{
    Db, Origin, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Sql, json, within},
    },
};

/// A run as it was stored, without its properties, findings and sources.
#[derive(Clone)]
pub struct StoredRun {
    pub row: RunRow,
    pub repo: RepoId,
    pub run: Run,
    pub stored_at: Time,
}

const RUNS: &str = "SELECT u.*, r.name AS repo, r.is_sample, c.name AS campaign
    FROM runs u JOIN repos r ON r.id = u.repo_id LEFT JOIN campaigns c ON c.id = u.campaign_id WHERE ?";

macro_rules! columns {
    () => {
        "campaign_id, revision, branch, target, agent, model, started_at, finished_at, duration_ms, turns, summary, spend,
         cost, estimated_cost, unpriced, tokens, passed, failed, discarded, finding_count"
    };
}

fn values(run: &Run, campaign: Option<CampaignId>, figures: RunFigures) -> Sql {
    sql!(
        "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?",
        campaign,
        run.revision.as_deref(),
        run.branch.as_deref(),
        run.target.as_deref(),
        run.agent.as_deref(),
        run.model.as_deref(),
        run.started_at,
        run.finished_at,
        figures.duration_ms,
        run.turns,
        run.summary.as_deref(),
        json(&run.spend),
        figures.cost_usd,
        figures.estimated_cost_usd,
        figures.unpriced,
        figures.tokens,
        figures.cases.passed,
        figures.cases.failed,
        figures.cases.discarded,
        figures.findings
    )
}

pub(crate) fn run_figures(row: &Row) -> Result<RunFigures> {
    Ok(RunFigures {
        findings: row.get("finding_count")?,
        cost_usd: row.opt("cost")?,
        estimated_cost_usd: row.opt("estimated_cost")?,
        unpriced: row.get("unpriced")?,
        tokens: row.opt("tokens")?,
        duration_ms: row.opt("duration_ms")?,
        cases: row.cases()?,
    })
}

fn run_row(row: &Row) -> Result<RunRow> {
    Ok(RunRow {
        id: row.get("id")?,
        repo: row.get("repo")?,
        sample: row.get("is_sample")?,
        key: row.get("key")?,
        campaign: row.opt("campaign")?,
        revision: row.opt("revision")?,
        branch: row.opt("branch")?,
        target: row.opt("target")?,
        agent: row.opt("agent")?,
        model: row.opt("model")?,
        started_at: row.opt("started_at")?,
        finished_at: row.opt("finished_at")?,
        turns: row.opt("turns")?,
        pruned_at: row.opt("pruned_at")?,
        figures: run_figures(row)?,
    })
}

fn stored_run(row: &Row) -> Result<StoredRun> {
    let listed = run_row(row)?;
    let RunRow {
        repo,
        key,
        campaign,
        revision,
        branch,
        target,
        agent,
        model,
        started_at,
        finished_at,
        turns,
        figures,
        ..
    } = listed.clone();
    let run = Run {
        version: FORMAT_VERSION,
        repo,
        id: Some(key),
        campaign,
        revision,
        branch,
        target,
        agent,
        model,
        started_at,
        finished_at,
        duration_ms: figures.duration_ms,
        turns,
        summary: row.opt("summary")?,
        spend: row.json("spend")?,
        ..Run::default()
    };
    Ok(StoredRun { row: listed, repo: row.get("repo_id")?, run, stored_at: row.get("stored_at")? })
}

impl Db {
    pub async fn stored_run(&mut self, id: RunId) -> Result<Option<StoredRun>> {
        self.first(sql!(RUNS, sql!("u.id = ?", id)), stored_run).await
    }

    /// With its results.
    pub async fn whole_run(&mut self, id: RunId) -> Result<Option<StoredRun>> {
        let Some(mut stored) = self.stored_run(id).await? else { return Ok(None) };
        stored.run.properties = self.run_results(id).await?;
        Ok(Some(stored))
    }

    /// Likewise, by id.
    pub async fn whole_runs(&mut self, ids: &[RunId]) -> Result<HashMap<RunId, StoredRun>> {
        let mut results = self.results_by_run(ids).await?;
        let with_results = |mut stored: StoredRun| {
            stored.run.properties = results.remove(&stored.row.id).unwrap_or_default();
            (stored.row.id, stored)
        };
        Ok(self.all(sql!(RUNS, sql!("u.id IN (?)", ids)), stored_run).await?.into_iter().map(with_results).collect())
    }

    pub async fn runs_with_keys(&mut self, repo: RepoId, keys: &[String]) -> Result<Vec<StoredRun>> {
        self.all(sql!(RUNS, sql!("u.repo_id = ? AND u.key IN (?)", repo, keys)), stored_run).await
    }

    /// The latest stored first. The scope, not the filter, names the repos.
    pub async fn runs(
        &mut self,
        scope: &Scope,
        filter: &Filter,
        before: Option<RunId>,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let (from, until) = filter.span();
        let conditions = [
            Some(within("u.repo_id", scope)),
            filter.campaign.as_deref().map(|name| sql!("c.name = ?", name)),
            filter.model.as_deref().map(|name| sql!("u.model = ?", name)),
            from.map(|time| sql!("COALESCE(u.started_at, u.finished_at) >= ?", time)),
            until.map(|time| sql!("COALESCE(u.started_at, u.finished_at) < ?", time)),
            before.map(|id| sql!("u.id < ?", id)),
        ];
        self.all(
            sql!(
                RUNS,
                sql!("? ORDER BY u.id DESC LIMIT ?", Sql::join(conditions.into_iter().flatten(), " AND "), limit)
            ),
            run_row,
        )
        .await
    }

    /// The runs that have any of these marks, the oldest first. Given a `revision`, a run of another one counts only for a
    /// session: the same output there is another execution.
    pub async fn runs_with_marks(
        &mut self,
        repo: RepoId,
        marks: &[String],
        revision: Option<&str>,
    ) -> Result<Vec<StoredRun>> {
        let marked = sql!(
            "u.id IN (SELECT m.run_id FROM run_marks m CROSS JOIN runs o WHERE m.repo_id = ? AND m.mark IN (?) AND o.id = m.run_id
                AND (m.mark LIKE 'session:%' OR COALESCE(o.revision = ?, TRUE))) ORDER BY u.id",
            repo,
            marks,
            revision
        );
        self.all(sql!(RUNS, marked), stored_run).await
    }

    /// The runs whose cost depends on the price table.
    pub async fn runs_priced_by_us(&mut self) -> Result<Vec<StoredRun>> {
        self.all(sql!(RUNS, sql!("unpriced OR estimated_cost IS NOT NULL")), stored_run).await
    }
}

impl Tx {
    pub fn add_marks(&mut self, repo: RepoId, run: RunId, marks: &[String]) {
        let rows = marks.iter().map(|mark| sql!("(?, ?, ?)", repo, mark.as_str(), run));
        self.defer(
            Order::Details,
            "INSERT INTO run_marks (repo_id, mark, run_id) VALUES ? ON CONFLICT DO NOTHING",
            rows,
        );
    }

    pub async fn remove_marks(&mut self, run: RunId) -> Result<()> {
        self.run(sql!("DELETE FROM run_marks WHERE run_id = ?", run)).await
    }

    pub async fn set_agent_role(&mut self, id: RunId, role: AgentRole) -> Result<()> {
        self.untally(&[id], &[]).await?;
        self.run(sql!("UPDATE runs SET agent_role = ? WHERE id = ?", role.word(), id)).await
    }

    /// Takes a campaign and a revision away from the run's findings. [`Self::update_run`] only ever gives them one.
    pub async fn forget_origin(&mut self, run: RunId, campaign: bool, revision: bool) -> Result<()> {
        self.changed.runs.insert(run);
        let update = "UPDATE findings SET campaign_id = CASE WHEN NOT ? THEN campaign_id END,
            revision = CASE WHEN NOT ? THEN revision END WHERE run_id = ?";
        self.run(sql!(update, campaign, revision, run)).await
    }

    pub async fn set_cost(&mut self, id: RunId, figures: RunFigures) -> Result<()> {
        self.untally(&[id], &[]).await?;
        let update = "UPDATE runs SET cost = ?, estimated_cost = ?, unpriced = ? WHERE id = ?";
        self.run(sql!(update, figures.cost_usd, figures.estimated_cost_usd, figures.unpriced, id)).await
    }

    pub fn add_run(&mut self, id: RunId, key: &str, origin: &Origin, run: &Run, prices: &Prices, now: Time) {
        self.untallied.runs.insert(id);
        let figures = RunFigures::of(run, run.findings.len() as i64, prices);
        let row = sql!("(?, ?, ?, ?, ?)", id, origin.repo, key, now, values(run, origin.campaign, figures));
        self.defer(
            Order::Runs,
            concat!("INSERT INTO runs (id, repo_id, key, stored_at, ", columns!(), ") VALUES ?"),
            [row],
        );
    }

    /// Rewrites a run from `run` and its properties, and passes its campaign and revision to its findings.
    pub async fn update_run(
        &mut self,
        id: RunId,
        run: &Run,
        campaign: Option<CampaignId>,
        prices: &Prices,
    ) -> Result<()> {
        self.untally(&[id], &[]).await?;
        let findings = self.value(sql!("SELECT COUNT(*) AS count FROM findings WHERE run_id = ?", id), "count").await?;
        let values = values(run, campaign, RunFigures::of(run, findings, prices));
        self.run(sql!("UPDATE runs SET (?) = (?) WHERE id = ?", sql!(columns!()), values, id)).await?;
        let update = "UPDATE findings SET campaign_id = COALESCE(?, campaign_id), revision = COALESCE(?, revision),
            seen_at = ? WHERE run_id = ?";
        self.run(sql!(update, campaign, run.revision.as_deref(), run.started_at.or(run.finished_at), id)).await
    }
}
