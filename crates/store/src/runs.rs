//! Runs.

use casebook_model::{
    Time,
    access::Scope,
    figures::{Cases, RunFigures, sum, sum_usd},
    ids::{CampaignId, RepoId, RunId},
    run::{FORMAT_VERSION, Run, Spend},
    stored::RunRow,
};

use crate::{
    Db, Result,
    deferred::Order,
    row::Row,
    sql::{Sql, json, maybe, within},
};

/// A run as it was stored, without its properties, findings and sources.
pub struct StoredRun {
    pub row: RunRow,
    pub repo: RepoId,
    pub run: Run,
}

const RUNS: &str = "SELECT u.*, r.name AS repo, r.is_sample, c.name AS campaign
    FROM runs u JOIN repos r ON r.id = u.repo_id LEFT JOIN campaigns c ON c.id = u.campaign_id WHERE ?";

macro_rules! columns {
    () => {
        "campaign_id, revision, target, agent, model, started_at, finished_at, duration_ms, turns, summary, spend,
         cost, tokens, passed, failed, discarded, finding_count"
    };
}

fn values(run: &Run, campaign: Option<CampaignId>, findings: i64) -> Sql {
    let cases: Cases = run.properties.iter().map(|result| result.cases).sum();
    sql!(
        "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?",
        campaign,
        run.revision.as_deref(),
        run.target.as_deref(),
        run.agent.as_deref(),
        run.model.as_deref(),
        run.started_at,
        run.finished_at,
        run.duration_ms(),
        run.turns,
        run.summary.as_deref(),
        json(&run.spend),
        sum_usd(run.spend.iter().map(|spend| spend.cost_usd)),
        sum(run.spend.iter().map(Spend::tokens)),
        cases.passed,
        cases.failed,
        cases.discarded,
        findings
    )
}

pub(crate) fn run_figures(row: &Row) -> Result<RunFigures> {
    Ok(RunFigures {
        findings: row.get("finding_count")?,
        cost_usd: row.opt("cost")?,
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
        target: row.opt("target")?,
        agent: row.opt("agent")?,
        model: row.opt("model")?,
        started_at: row.opt("started_at")?,
        finished_at: row.opt("finished_at")?,
        turns: row.opt("turns")?,
        figures: run_figures(row)?,
    })
}

fn stored_run(row: &Row) -> Result<StoredRun> {
    let listed = run_row(row)?;
    let RunRow { repo, key, campaign, revision, target, agent, model, started_at, finished_at, turns, figures, .. } =
        listed.clone();
    let run = Run {
        version: FORMAT_VERSION,
        repo,
        id: Some(key),
        campaign,
        revision,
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
    Ok(StoredRun { row: listed, repo: row.get("repo_id")?, run })
}

impl Db {
    pub async fn stored_run(&mut self, id: RunId) -> Result<Option<StoredRun>> {
        self.first(sql!(RUNS, sql!("u.id = ?", id)), stored_run).await
    }

    pub async fn runs_with_keys(&mut self, repo: RepoId, keys: &[String]) -> Result<Vec<StoredRun>> {
        self.all(sql!(RUNS, sql!("u.repo_id = ? AND u.key IN (?)", repo, keys)), stored_run).await
    }

    /// The latest stored first.
    pub async fn runs(&mut self, scope: &Scope, before: Option<RunId>, limit: usize) -> Result<Vec<RunRow>> {
        let older = maybe(before.map(|id| sql!("u.id < ?", id)));
        self.all(
            sql!(RUNS, sql!("? AND ? ORDER BY u.id DESC LIMIT ?", within("u.repo_id", scope), older, limit)),
            run_row,
        )
        .await
    }

    pub fn add_run(
        &mut self,
        (id, key): (RunId, &str),
        repo: RepoId,
        run: &Run,
        campaign: Option<CampaignId>,
        now: Time,
    ) {
        let row = sql!("(?, ?, ?, ?, ?)", id, repo, key, now, values(run, campaign, run.findings.len() as i64));
        self.defer(
            Order::Runs,
            concat!("INSERT INTO runs (id, repo_id, key, stored_at, ", columns!(), ") VALUES ?"),
            [row],
        );
    }

    /// Rewrites a run from `run` and its properties, and passes its campaign and revision to its findings.
    pub async fn update_run(&mut self, id: RunId, run: &Run, campaign: Option<CampaignId>) -> Result<()> {
        let findings = self.value(sql!("SELECT COUNT(*) AS count FROM findings WHERE run_id = ?", id), "count").await?;
        self.run(sql!("UPDATE runs SET (?) = (?) WHERE id = ?", sql!(columns!()), values(run, campaign, findings), id))
            .await?;
        let update = "UPDATE findings SET campaign_id = COALESCE(?, campaign_id), revision = COALESCE(?, revision),
            seen_at = ? WHERE run_id = ?";
        self.run(sql!(update, campaign, run.revision.as_deref(), run.started_at.or(run.finished_at), id)).await
    }
}
