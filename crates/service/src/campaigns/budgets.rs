//! Setting campaigns' budgets, and how they stand.
//! Each sums over repos, so it is shown only to those who can read all of its repos.

use casebook_api::{history::Change, versions};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaigns::{
        TargetRow, TargetState,
        budget::{Budget, BudgetState, Commitments},
        share::{BudgetWait, DEFAULT_CHECKS_BUDGET},
    },
    ids::RepoId,
    mistake::InField,
    money::Usd,
    sums::sum_usd,
    text::check_name,
    version::Unseen,
};
use casebook_store::{CampaignSpend, Db, Subject, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::CampaignService;
use crate::{Error, Result, guard};

pub(crate) struct BudgetInForce {
    pub budget: Budget,
    /// Those that have spent or reserved some of it. `None` stands for no repo yet.
    pub repos: Vec<Option<RepoId>>,
}

impl BudgetInForce {
    /// From the rows of one campaign, of which there is at least one.
    fn of(rows: &[CampaignSpend]) -> Self {
        let first = &rows[0];
        let total = |part: fn(&CampaignSpend) -> Option<Usd>| sum_usd(rows.iter().map(part));
        let runs_without_cost = rows.iter().map(|row| row.runs_without_cost).sum();
        let spent = match sum_usd([total(|row| row.spent), first.judging]) {
            None if runs_without_cost == 0 => Some(Usd::default()),
            spent => spent,
        };
        let commitments = Commitments {
            assumed: total(|row| row.assumed).unwrap_or_default(),
            reserved: total(|row| row.reserved).unwrap_or_default(),
            lapsed: total(|row| row.lapsed).unwrap_or_default(),
        };

        let amount = first.budget.unwrap_or(DEFAULT_CHECKS_BUDGET);
        let budget = Budget::new(first.campaign.clone(), amount, spent, runs_without_cost, commitments);
        Self {
            budget: Budget { is_default: first.budget.is_none(), ..budget },
            repos: rows.iter().map(|row| row.repo).collect(),
        }
    }

    pub fn is_within(&self, scope: &Scope) -> bool {
        self.repos.iter().all(|repo| scope.covers(*repo))
    }
}

/// Every budget, whoever may see it.
pub(crate) struct Budgets(pub Vec<BudgetInForce>);

impl Budgets {
    pub async fn load(db: &mut Db, now: Time) -> Result<Self> {
        let rows = db.campaign_spend(now).await?;
        Ok(Self(rows.chunk_by(|a, b| a.campaign == b.campaign).map(BudgetInForce::of).collect()))
    }

    pub fn of(&self, campaign: &str) -> Option<&Budget> {
        self.0.iter().map(|it| &it.budget).find(|budget| budget.campaign == campaign)
    }

    /// Why the campaign can start no agent now, if it cannot.
    pub fn why_waiting(&self, campaign: &str) -> Option<BudgetWait> {
        self.of(campaign)?.wait()
    }

    pub fn readable(&self, actor: &Actor) -> impl Iterator<Item = &Budget> + use<'_> {
        let scope = actor.scope(Ability::Read);
        self.0.iter().filter(move |it| it.is_within(&scope)).map(|it| &it.budget)
    }

    /// For reports. A budget that nobody has set is left out until it is nearly spent.
    pub fn listed(&self, actor: &Actor) -> Vec<Budget> {
        self.readable(actor).filter(|it| !it.is_default || it.state != BudgetState::Within).cloned().collect()
    }

    /// Says on a target that waits for an agent why its budget holds it back, if that does.
    pub fn explain(&self, mut target: TargetRow) -> TargetRow {
        if target.state == TargetState::Queued && !target.is_rerun {
            target.budget_wait = self.why_waiting(&target.campaign).map(|wait| wait.describe().into());
        }
        target
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BudgetRequest {
    pub campaign: String,
    /// Null removes the budget. The campaign `Checks` then has its default one again.
    pub budget_usd: Option<Usd>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BudgetReceipt {
    /// No campaign had this name, which may be a typing error.
    pub is_new_campaign: bool,
}

impl CampaignService {
    pub async fn set_budget(
        &self,
        actor: &Actor,
        BudgetRequest { campaign, budget_usd }: BudgetRequest,
    ) -> Result<BudgetReceipt> {
        guard::require(actor, Ability::Manage, None)?;
        check_name("the campaign's name", &campaign).in_field("campaign")?;
        let mut db = self.store.write().await?;
        let is_new_campaign = db.known_campaign(&campaign).await?.is_none();
        if is_new_campaign && budget_usd.is_none() {
            return Err(Error::NotFound(format!("the campaign `{campaign}`")));
        }
        self.put_budget(&mut db, actor, campaign, budget_usd).await?;
        db.commit().await?;
        Ok(BudgetReceipt { is_new_campaign })
    }

    /// The caller has checked the actor's right.
    pub(crate) async fn put_budget(
        &self,
        db: &mut Tx,
        actor: &Actor,
        campaign: String,
        budget_usd: Option<Usd>,
    ) -> Result<()> {
        if budget_usd == Some(Usd::default()) {
            return Err(Error::in_field("budget_usd", "a budget is more than $0; leave it out to have none"));
        }
        db.lock_team().await?;
        let saved = db.budget(&campaign).await?;
        if let Some(saved) = saved.filter(|saved| Some(*saved) != budget_usd) {
            let unseen = Unseen::change(versions::budget(&campaign, saved), &format!("the budget of {campaign}"));
            guard::seen(actor, unseen.between(saved, budget_usd.map_or("none".into(), |it| it.to_string())))?;
        }
        db.set_budget(&campaign, budget_usd).await?;
        self.history.record(db, &actor.name, Subject::Team(None), Change::BudgetSet { campaign, budget_usd });
        Ok(())
    }
}
