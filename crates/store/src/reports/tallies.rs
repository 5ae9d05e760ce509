//! Running sums of runs and groups, which let the overview, the queue's count and budgets read no more than a
//! row for each repo. A row's share is taken out before a transaction first changes it, and put back at commit.

use std::collections::BTreeSet;

use casebook_model::{
    access::Scope,
    findings::cases::Cases,
    ids::{GroupId, RepoId, RunId},
    money::Usd,
    reports::figures::{RunSums, StageFigures},
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, within},
    },
};

/// The rows whose share is out.
#[derive(Default)]
pub(crate) struct Untallied {
    pub runs: BTreeSet<RunId>,
    pub groups: BTreeSet<GroupId>,
}

/// Each column of a tally, and its value for some rows. A sum is unknown while its `…_known` is 0.
const OF_RUNS: [(&str, &str); 18] = [
    ("runs", "COUNT(*)"),
    ("empty", "COUNT(CASE WHEN finding_count = 0 AND COALESCE(agent_role, 'tester') = 'tester' THEN 1 END)"),
    ("unpriced", "COUNT(CASE WHEN unpriced THEN 1 END)"),
    ("with_cases", "COUNT(COALESCE(passed, failed, discarded))"),
    ("cost_known", "COUNT(cost)"),
    ("cost", "SUM(cost)"),
    ("estimated_known", "COUNT(estimated_cost)"),
    ("estimated", "SUM(estimated_cost)"),
    ("tokens_known", "COUNT(tokens)"),
    ("tokens", "SUM(tokens)"),
    ("duration_known", "COUNT(duration_ms)"),
    ("duration", "SUM(duration_ms)"),
    ("passed_known", "COUNT(passed)"),
    ("passed", "SUM(passed)"),
    ("failed_known", "COUNT(failed)"),
    ("failed", "SUM(failed)"),
    ("discarded_known", "COUNT(discarded)"),
    ("discarded", "SUM(discarded)"),
];
const OF_GROUPS: [(&str, &str); 4] =
    [("group_count", "COUNT(*)"), ("findings", "SUM(size)"), ("reviewed", "SUM(reviewed)"), ("valid", "SUM(valid)")];

/// Adds `sign` times what `rows` come to. They are grouped by `key`, which is `named` in the table.
fn adding(
    table: &'static str,
    (named, key): (&'static str, &'static str),
    columns: &[(&'static str, &'static str)],
    rows: Sql,
    sign: &'static str,
) -> Sql {
    let each =
        |part: &dyn Fn(&'static str, &'static str) -> Sql| Sql::join(columns.iter().map(|it| part(it.0, it.1)), ", ");
    sql!(
        "INSERT INTO ? (?, ?) SELECT ?, ? FROM ? GROUP BY ? ORDER BY ? ON CONFLICT (?) DO UPDATE SET ?",
        sql!(table),
        sql!(named),
        each(&|name, _| sql!(name)),
        sql!(key),
        each(&|_, value| sql!("?COALESCE(?, 0)", sql!(sign), sql!(value))),
        rows,
        sql!(key),
        sql!(key),
        sql!(named),
        each(&|name, _| sql!("? = ?.? + excluded.?", sql!(name), sql!(table), sql!(name), sql!(name)))
    )
}

fn run_sums(row: &Row) -> Result<RunSums> {
    let known = |name: &str| -> Result<Option<i64>> {
        let is_known = row.get::<i64>(&format!("{name}_known")).is_ok_and(|count| count > 0);
        if is_known { row.opt(name) } else { Ok(None) }
    };
    Ok(RunSums {
        runs: row.get("runs")?,
        empty: row.get("empty")?,
        unpriced: row.get("unpriced")?,
        with_cost: row.get("cost_known")?,
        with_cases: row.get("with_cases")?,
        cost_usd: known("cost")?.map(Usd::from_nanos),
        estimated_cost_usd: known("estimated")?.map(Usd::from_nanos),
        tokens: known("tokens")?,
        duration_ms: known("duration")?,
        cases: Cases { passed: known("passed")?, failed: known("failed")?, discarded: known("discarded")? },
    })
}

impl Db {
    /// A repo may come several times.
    pub async fn run_sums(&mut self, scope: &Scope) -> Result<Vec<(RepoId, RunSums)>> {
        self.all(sql!("SELECT * FROM run_tallies WHERE ?", within("repo_id", scope)), |row| {
            Ok((row.get("repo_id")?, run_sums(row)?))
        })
        .await
    }

    pub async fn stage_figures(&mut self, scope: &Scope) -> Result<Vec<(RepoId, StageFigures)>> {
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
        self.all(sql!("SELECT * FROM stage_tallies WHERE group_count > 0 AND ?", within("repo_id", scope)), read).await
    }
}

impl Tx {
    async fn tally(&mut self, runs: &[RunId], groups: &[GroupId], sign: &'static str) -> Result<()> {
        if !runs.is_empty() {
            let key = ("repo_id, campaign_id", "repo_id, COALESCE(campaign_id, 0)");
            self.run(adding("run_tallies", key, &OF_RUNS, sql!("runs WHERE id IN (?)", runs), sign)).await?;
        }
        if !groups.is_empty() {
            let rows = sql!("finding_groups WHERE id IN (?) AND size > 0", groups);
            self.run(adding("stage_tallies", ("repo_id, stage", "repo_id, stage"), &OF_GROUPS, rows, sign)).await?;
        }
        Ok(())
    }

    /// Call it before changing these rows.
    pub(crate) async fn untally(&mut self, runs: &[RunId], groups: &[GroupId]) -> Result<()> {
        let runs: Vec<RunId> = runs.iter().copied().filter(|id| self.untallied.runs.insert(*id)).collect();
        let groups: Vec<GroupId> = groups.iter().copied().filter(|id| self.untallied.groups.insert(*id)).collect();
        self.tally(&runs, &groups, "-").await
    }

    pub(crate) async fn retally(&mut self) -> Result<()> {
        let Untallied { runs, groups } = std::mem::take(&mut self.untallied);
        self.changed.runs.extend(&runs);
        self.changed.groups.extend(&groups);
        self.tally(&Vec::from_iter(runs), &Vec::from_iter(groups), "").await
    }
}
