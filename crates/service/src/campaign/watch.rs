//! How campaigns and targets stand.

use std::collections::HashSet;

use casebook_model::{
    access::{Ability, Actor},
    campaign::{Assignment, Campaign, TargetRow, work::Suite},
    ids::TargetId,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{plan::steered, target};
use crate::{Error, Result, Service, audits::budgets, guard};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct TargetDetail {
    #[serde(flatten)]
    pub row: TargetRow,
    /// The latest first.
    pub assignments: Vec<Assignment>,
    pub suite: Option<Suite>,
    pub can_steer: bool,
}

impl Service {
    /// Those that have targets, the latest first.
    pub async fn campaigns(&self, actor: &Actor, only: Option<&str>) -> Result<Vec<Campaign>> {
        let (scope, now) = (guard::scope(actor, Ability::Read)?, self.now());
        let mut db = self.store.read().await?;
        let (budgets, mut campaigns) = (budgets(&mut db, actor).await?, Vec::new());
        for it in db.campaigns(&scope, only).await? {
            let (mut workers, mut seen) = (db.assignments_of_campaign(it.id, &scope, now).await?, HashSet::new());
            workers.retain(|assignment| seen.insert(assignment.worker.clone()) || assignment.is_running);
            campaigns.push(Campaign {
                budget: budgets.iter().find(|budget| budget.campaign == it.name).cloned(),
                repos: db.campaign_repos(it.id, &scope).await?.into_iter().map(|it| it.1).collect(),
                targets: db.targets(it.id, &scope, now).await?.into_iter().map(|it| it.row).collect(),
                workers,
                can_pause: actor.can_somewhere(Ability::Manage) && steered(&mut db, actor, it.id).await.is_ok(),
                name: it.name,
                paused: it.paused,
                spent_usd: it.spent,
            });
        }
        Ok(campaigns)
    }

    pub async fn campaign(&self, actor: &Actor, name: &str) -> Result<Campaign> {
        self.campaigns(actor, Some(name))
            .await?
            .pop()
            .ok_or_else(|| Error::NotFound(format!("a campaign `{name}` with targets")))
    }

    pub async fn target(&self, actor: &Actor, id: TargetId) -> Result<TargetDetail> {
        let mut db = self.store.read().await?;
        let it = target(&mut db, actor, Ability::Read, id, self.now()).await?;
        Ok(TargetDetail {
            assignments: db.assignments_of_target(id, self.now()).await?,
            suite: db.suite(id).await?.map(|it| it.suite),
            can_steer: actor.can(Ability::Manage, it.repo),
            row: it.row,
        })
    }
}
