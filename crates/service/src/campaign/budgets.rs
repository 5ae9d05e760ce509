//! How campaigns' budgets stand. Each sums over repos, so it is shown only to those who can read all of its repos.

use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaign::{
        TargetRow, TargetState,
        share::{BudgetWait, DEFAULT_CHECKS_BUDGET},
    },
    figures::sum_usd,
    ids::RepoId,
    money::Usd,
    report::{Budget, BudgetState, Commitments},
};
use casebook_store::{CampaignSpend, Db};

use crate::Result;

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
    pub fn wait(&self, campaign: &str) -> Option<BudgetWait> {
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
            target.budget_wait = self.wait(&target.campaign).map(|wait| wait.describe().into());
        }
        target
    }
}
