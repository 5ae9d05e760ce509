//! Calls to the model judge, and what they cost.

use std::collections::HashMap;

use casebook_model::{
    Time,
    access::Scope,
    ids::{FindingId, RepoId},
    money::Usd,
};

use crate::{
    Db, Result, Tx,
    database::sql::{Sql, within},
};

/// What the judge has cost for findings `f` of campaign `c`, where `condition` holds.
pub(crate) fn judging_cost(condition: Sql) -> Sql {
    let select = "(SELECT CAST(SUM(j.cost) AS BIGINT) FROM judgements j CROSS JOIN findings f
        WHERE f.id = j.finding_id AND f.campaign_id = c.id AND ?)";
    sql!(select, condition)
}

impl Db {
    /// How many tokens this judge once sent, if that was more than it was asked for.
    pub async fn judge_overrun(&mut self, judge: &str) -> Result<Option<i64>> {
        self.first(sql!("SELECT output_tokens FROM judge_overruns WHERE judge = ?", judge), |row| {
            row.get("output_tokens")
        })
        .await
    }

    pub async fn judge_costs(&mut self, scope: &Scope) -> Result<HashMap<RepoId, Usd>> {
        let select = "SELECT f.repo_id, CAST(SUM(j.cost) AS BIGINT) AS cost FROM judgements j CROSS JOIN findings f
            WHERE f.id = j.finding_id AND ? GROUP BY f.repo_id";
        let costs =
            self.all(sql!(select, within("f.repo_id", scope)), |row| Ok((row.get("repo_id")?, row.get("cost")?)));
        Ok(costs.await?.into_iter().collect())
    }
}

impl Tx {
    /// All that the judge has cost. No other call can be booked until the transaction ends.
    pub async fn lock_judge_spend(&mut self) -> Result<Usd> {
        self.lock(sql!("LOCK TABLE judgements IN EXCLUSIVE MODE")).await?;
        self.value(sql!("SELECT CAST(COALESCE(SUM(cost), 0) AS BIGINT) AS spent FROM judgements"), "spent").await
    }

    pub async fn add_judgement(
        &mut self,
        finding: FindingId,
        at: Time,
        model: &str,
        saw_replay: bool,
        cost: Usd,
    ) -> Result<i64> {
        self.changed.findings.insert(finding);
        let insert = "INSERT INTO judgements (finding_id, created_at, model, saw_replay, cost) VALUES (?, ?, ?, ?, ?) RETURNING id";
        self.value(sql!(insert, finding, at, model, saw_replay, cost), "id").await
    }

    pub async fn add_judge_overrun(&mut self, judge: &str, output_tokens: i64) -> Result<()> {
        let insert = "INSERT INTO judge_overruns (judge, output_tokens) VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.run(sql!(insert, judge, output_tokens)).await
    }

    /// `None` removes a call that was refused, and so cost nothing.
    pub async fn settle_judgement(&mut self, id: i64, cost: Option<Usd>) -> Result<()> {
        let statement = match cost {
            Some(cost) => sql!("UPDATE judgements SET cost = ? WHERE id = ? RETURNING finding_id", cost, id),
            None => sql!("DELETE FROM judgements WHERE id = ? RETURNING finding_id", id),
        };
        let finding: Option<FindingId> = self.first(statement, |row| row.get("finding_id")).await?;
        self.changed.findings.extend(finding);
        Ok(())
    }
}
