//! How campaigns and targets stand.

use std::collections::HashSet;

use casebook_api::campaigns::{Assignment, Campaign, ImportedCampaign};
use casebook_model::{
    access::{Ability, Actor},
    campaigns::{TargetRow, budget::BudgetState, share::BudgetWait},
    ids::TargetId,
    proof::suite::Suite,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Budgets, CampaignService, plan::managed_repos, target};
use crate::{Error, Result, guard};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct TargetDetail {
    #[serde(flatten)]
    pub row: TargetRow,
    /// The latest first.
    pub assignments: Vec<Assignment>,
    pub suite: Option<Suite>,
    pub can_steer: bool,
}

impl CampaignService {
    /// Those that have targets, the latest first.
    pub async fn list(&self, actor: &Actor, only: Option<&str>) -> Result<Vec<Campaign>> {
        let scope = guard::scope(actor, Ability::Read)?;
        let now = self.clock.now();
        let mut db = self.store.read().await?;
        let budgets = Budgets::load(&mut db, now).await?;
        let mut campaigns = Vec::new();
        for it in db.campaigns(&scope, only).await? {
            let mut workers = db.assignments_of_campaign(it.id, &scope, now).await?;
            let mut seen = HashSet::new();
            workers.retain(|assignment| seen.insert(assignment.worker.clone()) || assignment.is_running);

            let targets = db.targets(it.id, &scope, now).await?;
            let targets: Vec<TargetRow> = targets.into_iter().map(|target| budgets.explain(target.row)).collect();
            let is_any_waiting = targets.iter().any(|target| target.budget_wait.is_some());
            let is_spent = budgets.of(&it.name).is_some_and(|budget| {
                budget.state == BudgetState::Spent || (is_any_waiting && budget.wait() == Some(BudgetWait::Spent))
            });
            let (budget, default_budget) = match budgets.readable(actor).find(|budget| budget.campaign == it.name) {
                Some(budget) if budget.is_default => (None, Some(budget.clone())),
                budget => (budget.cloned(), None),
            };

            campaigns.push(Campaign {
                budget,
                default_budget,
                is_spent,
                repos: db.campaign_repos(it.id, &scope).await?.into_iter().map(|it| it.1).collect(),
                targets,
                workers,
                can_pause: actor.can_somewhere(Ability::Manage) && managed_repos(&mut db, actor, it.id).await.is_ok(),
                name: it.name,
                paused: it.paused,
                schedule: it.schedule,
                next_tick: it.next_tick,
                spent_usd: it.spent,
            });
        }
        Ok(campaigns)
    }

    /// Those that have no targets, the latest first.
    pub async fn imported_campaigns(&self, actor: &Actor) -> Result<Vec<ImportedCampaign>> {
        let scope = guard::scope(actor, Ability::Read)?;
        let mut db = self.store.read().await?;
        let budgets = Budgets::load(&mut db, self.clock.now()).await?.listed(actor);
        let mut all = db.imported_campaigns(&scope).await?;
        for it in &mut all {
            it.budget = budgets.iter().find(|budget| Some(&budget.campaign) == it.name.as_ref()).cloned();
        }
        Ok(all)
    }

    pub async fn campaign(&self, actor: &Actor, name: &str) -> Result<Campaign> {
        self.list(actor, Some(name))
            .await?
            .pop()
            .ok_or_else(|| Error::NotFound(format!("the campaign `{name}` has no targets,")))
    }

    pub async fn target(&self, actor: &Actor, id: TargetId) -> Result<TargetDetail> {
        let mut db = self.store.read().await?;
        let it = target(&mut db, actor, Ability::Read, id, self.clock.now()).await?;
        Ok(TargetDetail {
            assignments: db.assignments_of_target(id, self.clock.now()).await?,
            suite: db.suite(id).await?.map(|it| it.suite),
            can_steer: actor.can(Ability::Manage, it.repo),
            row: Budgets::load(&mut db, self.clock.now()).await?.explain(it.row),
        })
    }
}
