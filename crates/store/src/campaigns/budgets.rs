//! Campaigns' budgets, and what counts against them.

use casebook_model::{
    Time,
    ids::{CampaignId, RepoId},
    money::Usd,
    proof::checker::CHECKS_CAMPAIGN,
};

use crate::{Db, Result, Tx, database::row::Row, findings::judgements::judging_cost};

/// One repo's runs, or its assignments, in a campaign that has a budget.
pub struct CampaignSpend {
    pub campaign: String,
    /// `None` for the campaign of single checks, until an admin sets one.
    pub budget: Option<Usd>,
    /// `None` for a campaign where nothing has begun.
    pub repo: Option<RepoId>,
    pub spent: Option<Usd>,
    pub runs_without_cost: i64,
    pub assumed: Option<Usd>,
    pub reserved: Option<Usd>,
    pub lapsed: Option<Usd>,
    /// What the model judge has cost in the whole campaign.
    pub judging: Option<Usd>,
}

impl Db {
    /// In the order of their campaigns. It is one statement, so that a result which commits meanwhile is seen either
    /// as its share or as its cost, and never as neither.
    pub async fn campaign_spend(&mut self, now: Time) -> Result<Vec<CampaignSpend>> {
        let of_runs = "SELECT campaign_id, repo_id, CASE WHEN cost_known > 0 THEN cost END AS spent, runs - cost_known AS unknown,
                NULL AS assumed, NULL AS reserved, NULL AS lapsed
            FROM run_tallies WHERE runs > 0";
        let of_assignments = "SELECT t.campaign_id, t.repo_id, NULL, 0,
                CAST(SUM(a.charge - COALESCE(u.cost, 0)) AS BIGINT),
                CAST(SUM(CASE WHEN a.ending IS NULL THEN a.share END) AS BIGINT),
                CAST(SUM(CASE WHEN a.ending IS NULL AND NOT COALESCE(j.due_at > ?, FALSE) THEN a.share END) AS BIGINT)
            FROM assignments a JOIN targets t ON t.id = a.target_id LEFT JOIN runs u ON u.id = a.run_id
            LEFT JOIN jobs j ON j.id = a.job_id AND j.lease = a.lease
            WHERE (a.ending IS NULL AND a.share IS NOT NULL) OR (a.charge > COALESCE(u.cost, 0) AND (u.cost IS NULL OR u.unpriced))
            GROUP BY t.campaign_id, t.repo_id";
        let select = "SELECT c.name, c.budget, part.*, ? AS judging FROM campaigns c LEFT JOIN (? UNION ALL ?) part ON part.campaign_id = c.id
            WHERE c.budget IS NOT NULL OR c.name = ? ORDER BY c.id";
        let read = |row: &Row| {
            Ok(CampaignSpend {
                campaign: row.get("name")?,
                budget: row.opt("budget")?,
                repo: row.opt("repo_id")?,
                spent: row.opt("spent")?,
                runs_without_cost: row.opt("unknown")?.unwrap_or(0),
                assumed: row.opt("assumed")?,
                reserved: row.opt("reserved")?,
                lapsed: row.opt("lapsed")?,
                judging: row.opt("judging")?,
            })
        };
        let judging = judging_cost(sql!("TRUE"));
        self.all(sql!(select, judging, sql!(of_runs), sql!(of_assignments, now), CHECKS_CAMPAIGN), read).await
    }

    /// The budget that an admin has set.
    pub async fn budget(&mut self, campaign: &str) -> Result<Option<Usd>> {
        let select = sql!("SELECT budget FROM campaigns WHERE name = ?", campaign);
        Ok(self.first(select, |row| row.opt("budget")).await?.flatten())
    }

    /// How many of a campaign's targets wait for an agent, now or to be tried again.
    pub async fn count_waiting_targets(&mut self, campaign: CampaignId, now: Time) -> Result<i64> {
        let select = "SELECT COUNT(*) AS waiting FROM targets t JOIN jobs j ON j.kind = 'agent' AND j.subject = t.id
            WHERE t.campaign_id = ? AND NOT j.failed AND (j.lease IS NULL OR j.due_at <= ?)";
        self.value(sql!(select, campaign, now), "waiting").await
    }
}

impl Tx {
    pub async fn set_budget(&mut self, campaign: &str, budget: Option<Usd>) -> Result<()> {
        let id = self.campaign_id(campaign).await?;
        self.run(sql!("UPDATE campaigns SET budget = ? WHERE id = ?", budget, id)).await
    }

    /// Makes those who reserve shares take turns, so that no two are promised the same money. Take it before any other lock.
    pub async fn lock_shares(&mut self) -> Result<()> {
        self.lock(sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtext('shares'), 0)")).await
    }
}
