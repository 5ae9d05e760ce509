//! Running campaigns: planning targets, briefing and leasing them to workers, and taking in what comes back.

mod brief;
mod budgets;
mod checker;
mod checker_requests;
mod lease;
mod plan;
mod repair_rounds;
mod rerun;
mod schedule;
mod suites;
mod watch;
mod work_result;

pub(crate) use self::repair_rounds::ask_for_repair;
use std::sync::Arc;

use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaigns::CampaignRepo,
    ids::TargetId,
    jobs::JobKind,
};
use casebook_store::{Db, NewJob, Store, StoredCampaign, StoredTarget};
use chrono::TimeDelta;
use tokio::sync::Semaphore;

pub(crate) use self::{budgets::Budgets, checker_requests::open_checker_requests};
pub use self::{
    budgets::{BudgetReceipt, BudgetRequest},
    checker_requests::CheckBatchRequest,
    plan::{Queued, TargetAction, TargetsRequest},
    rerun::RerunRequest,
    watch::TargetDetail,
};
use crate::{
    Error, Result, Service,
    clock::Clock,
    guard,
    history::HistoryService,
    jobs::{JobService, Supervisor},
    proof::ProofService,
};

fn job(kind: JobKind, target: TargetId, repo: casebook_model::ids::RepoId) -> NewJob {
    NewJob { kind, subject: target.0, repo, finding: None }
}

fn no_target(id: TargetId) -> Error {
    Error::NotFound(format!("target {id}"))
}

/// A target that the actor can see and has the ability on.
async fn target(db: &mut Db, actor: &Actor, ability: Ability, id: TargetId, now: Time) -> Result<StoredTarget> {
    guard::scope(actor, ability)?;
    let it = db.target(id, now).await?.filter(|it| actor.can(Ability::Read, it.repo)).ok_or_else(|| no_target(id))?;
    guard::require(actor, ability, Some(it.repo)).map(|()| it)
}

/// A campaign of which the actor can see some.
async fn campaign(db: &mut Db, actor: &Actor, name: &str) -> Result<StoredCampaign> {
    let found = db.campaigns(&guard::scope(actor, Ability::Read)?, Some(name)).await?.pop();
    found.ok_or_else(|| Error::NotFound(format!("the campaign `{name}` has no targets,")))
}

async fn code_of(db: &mut Db, target: &StoredTarget) -> Result<CampaignRepo> {
    let found = db.campaign_repos(target.campaign, &Scope::Repos(vec![target.repo])).await?.pop();
    found.map(|it| it.1).ok_or_else(|| no_target(target.row.id))
}

/// Campaigns, their budgets and targets, and the workers that take those.
#[derive(Clone)]
pub struct CampaignService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    lease: TimeDelta,
    upload_slots: Arc<Semaphore>,
    proof: ProofService,
    history: HistoryService,
    jobs: JobService,
}

impl Service {
    pub fn campaigns(&self) -> CampaignService {
        CampaignService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            lease: self.lease,
            upload_slots: self.upload_slots.clone(),
            proof: self.proof(),
            history: self.history(),
            jobs: self.jobs(),
        }
    }
}
