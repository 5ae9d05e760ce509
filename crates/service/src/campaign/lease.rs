//! Giving targets to workers.

use casebook_model::{
    access::{Ability, Actor, Scope},
    campaign::{
        Assignment, TargetState, check_revision,
        work::{AgentOrder, Task, WorkOrder},
    },
    ids::{AssignmentId, TargetId},
    job::{JobKind, Lease},
    lease::{LeaseRequest, Pin, PriceRequest},
    money::Usd,
    price::Price,
    text::check_name,
};
use casebook_store::{Db, StoredCampaign, StoredTarget, Tx};

use super::{brief, checker, code_of, no_target, rerun};
use crate::{
    Error, Result, Service, guard,
    secrets::{digest, new_secret},
};

fn budget_left(it: &StoredCampaign) -> Option<Usd> {
    it.budget.map(|budget| Usd::from_nanos((budget.nanos() - it.spent.unwrap_or_default().nanos()).max(0)))
}

impl Service {
    /// The target that has waited longest, in a campaign that is not paused and, for an agent, has money left.
    pub async fn lease_target(&self, actor: &Actor, request: &LeaseRequest) -> Result<Option<WorkOrder>> {
        let (scope, now) = (guard::scope(actor, Ability::Upload)?, self.now());
        check_name("the worker's name", &request.worker)?;
        let kind = if request.rerun { JobKind::Rerun } else { JobKind::Agent };
        if !self.store.read().await?.has_due_job(kind, now).await? {
            return Ok(None);
        }
        let (mut db, secret) = (self.store.write().await?, new_secret());
        let mut campaigns = db.campaigns(&Scope::All, request.campaign.as_deref()).await?;
        campaigns.retain(|it| !it.paused && (request.rerun || budget_left(it) != Some(Usd::default())));
        let open: Vec<_> = campaigns.iter().map(|it| it.id).collect();
        let (job, target, (source, revision, task)) = loop {
            let (lease, times) = (digest(&secret), (now, now + self.lease));
            let Some(job) = db.take_target_job(kind, &scope, (&open, request.checks), &lease, times).await? else {
                return Ok(db.commit().await.map(|()| None)?);
            };
            let target =
                db.target(TargetId(job.subject), now).await?.ok_or_else(|| no_target(TargetId(job.subject)))?;
            let (code, role) = (code_of(&mut db, &target).await?, target.row.role);
            let budget_usd = campaigns.iter().find(|it| it.id == target.campaign).and_then(budget_left);
            let for_agent = |brief: String| Task::Agent(AgentOrder { role, brief, budget_usd });
            let work = match target.row.finding {
                None if request.rerun => {
                    let (revision, task) = rerun::order(&mut db, &target).await?;
                    (code.source, revision, task)
                }
                None => {
                    (code.source, code.pinned.or(code.revision), for_agent(brief::write(&mut db, &target, now).await?))
                }
                Some(finding) => match checker::assign(&mut db, &target, finding).await? {
                    Ok(it) => (it.source, it.revision, for_agent(it.brief)),
                    Err(why) => {
                        db.finish_job(&job).await?;
                        db.set_target_state(
                            target.row.id,
                            TargetState::Done,
                            Some(&format!("no agent was needed, since {why}")),
                        )
                        .await?;
                        continue;
                    }
                },
            };
            break (job, target, work);
        };
        let order = WorkOrder {
            assignment: db.add_assignment(&job, &request.worker, now).await?,
            lease: Lease { job: job.id, secret, seconds: self.lease.num_seconds() as u32 },
            campaign: target.row.campaign,
            repo: target.row.repo,
            target: target.row.name,
            source,
            revision,
            task,
        };
        db.commit().await?;
        Ok(Some(order))
    }

    /// The assignment that a secret was given for.
    async fn find_assignment(
        &self,
        db: &mut Db,
        actor: &Actor,
        id: AssignmentId,
        secret: &str,
    ) -> Result<(Assignment, StoredTarget)> {
        guard::scope(actor, Ability::Upload)?;
        let missing = || Error::NotFound(format!("assignment {id}"));
        let assignment = db.assignment(id, &digest(secret), self.now()).await?.ok_or_else(missing)?;
        match db.target(assignment.target, self.now()).await? {
            Some(target) if actor.can(Ability::Upload, target.repo) => Ok((assignment, target)),
            _ => Err(missing()),
        }
    }

    /// The assignment that a secret was given for, with its repo locked.
    pub(super) async fn assigned(
        &self,
        db: &mut Tx,
        actor: &Actor,
        id: AssignmentId,
        secret: &str,
    ) -> Result<(Assignment, StoredTarget)> {
        let (_, target) = self.find_assignment(db, actor, id, secret).await?;
        db.lock_repos(&[target.repo]).await?;
        self.find_assignment(db, actor, id, secret).await
    }

    /// The price by which a worker turns its agent's tokens into dollars. A model with none gets the assumed price, so
    /// that its share bounds it too.
    pub async fn price_for(&self, actor: &Actor, id: AssignmentId, request: &PriceRequest) -> Result<Price> {
        let mut db = self.store.read().await?;
        self.find_assignment(&mut db, actor, id, &request.secret).await?;
        let Some(model) = request.model.as_deref() else { return Ok(Price::assumed()) };
        check_name("`model`", model)?;

        let prices = db.prices_for(&[model]).await?;
        Ok(prices.find(model).cloned().unwrap_or_else(Price::assumed))
    }

    /// The first worker to say what a campaign's revision came to decides it for all. Gives the one to work on.
    pub async fn pin_revision(&self, actor: &Actor, id: AssignmentId, Pin { secret, revision }: Pin) -> Result<String> {
        let mut db = self.store.write().await?;
        let (assignment, target) = self.assigned(&mut db, actor, id, &secret).await?;
        check_revision(&revision)?;
        if assignment.is_rerun || !assignment.is_running {
            return Err(Error::Conflict("only a running agent's worker pins a revision".into()));
        }
        if target.row.finding.is_some() {
            // Each check is of its own finding's version.
            return Ok(revision);
        }
        let mut code = code_of(&mut db, &target).await?;
        let pinned = code.pinned.get_or_insert(revision).clone();
        db.put_campaign_repo(target.campaign, target.repo, &code).await?;
        db.commit().await?;
        Ok(pinned)
    }
}
