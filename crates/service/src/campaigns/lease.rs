//! Giving targets to workers.

use casebook_api::{
    campaigns::Assignment,
    jobs::{LeaseRequest, Pin, PriceRequest, ProgressReport},
};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaigns::{
        AgentRole, TargetState,
        work::{AgentOrder, Progress, Task, WorkOrder},
    },
    ids::{AssignmentId, TargetId},
    jobs::{JobKind, Lease},
    money::Usd,
    proof::code_source::{CodeSource, check_revision},
    spend::price::Price,
    text::check_name,
};
use casebook_store::{Db, StoredTarget, Tx};

use super::{Budgets, CampaignService, brief, checker, code_of, no_target, rerun};
use crate::{
    Error, Result,
    access::secrets::{digest, new_secret},
    guard,
    jobs::lost,
};

/// What a worker is to do with a target, and on which code.
struct Work {
    source: CodeSource,
    revision: Option<String>,
    task: Task,
}

/// The work on a target, or why no agent is needed any more.
async fn work_on(
    db: &mut Db,
    target: &StoredTarget,
    kind: JobKind,
    share: Option<Usd>,
    now: Time,
) -> Result<std::result::Result<Work, &'static str>> {
    let kept = if target.row.is_broken { db.suite(target.row.id).await? } else { None };
    let suite_to_mend = kept.map(|kept| Box::new(kept.suite));
    let for_agent =
        |brief: String| Task::Agent(AgentOrder { role: target.row.role, brief, budget_usd: share, suite_to_mend });
    if target.row.role == AgentRole::Checker {
        let assigned = checker::assign(db, target).await?;
        return Ok(assigned.map(|it| Work { source: it.source, revision: it.revision, task: for_agent(it.brief) }));
    }

    let code = code_of(db, target).await?;
    let (revision, task) = match kind {
        JobKind::Rerun => rerun::order(db, target).await?,
        // It is mended for the latest code.
        _ if target.row.is_broken => (None, for_agent(brief::write(db, target, now).await?)),
        _ => (code.pinned.or(code.revision), for_agent(brief::write(db, target, now).await?)),
    };
    Ok(Ok(Work { source: code.source, revision, task }))
}

impl CampaignService {
    /// The target that has waited longest, in a campaign that is not paused and, for an agent, has a share to give.
    pub async fn lease_target(&self, actor: &Actor, request: &LeaseRequest) -> Result<Option<WorkOrder>> {
        let scope = guard::scope(actor, Ability::Work)?;
        check_name("the worker's name", &request.worker)?;
        let now = self.clock.now();
        let kind = if request.rerun { JobKind::Rerun } else { JobKind::Agent };
        if request.rerun {
            // A worker may be on a database that no server watches.
            self.fire_due_ticks().await?;
        }
        if !self.store.read().await?.has_due_job(kind, now).await? {
            return Ok(None);
        }

        let mut db = self.store.write().await?;
        // Campaigns are read first, since one that was made after the budgets were read would seem to have none.
        let campaigns = db.campaigns(&Scope::All, request.campaign.as_deref()).await?;
        let budgets = if request.rerun {
            // A re-run costs nothing, so no budget holds it back.
            Budgets(Vec::new())
        } else {
            db.lock_shares().await?;
            Budgets::load(&mut db, now).await?
        };
        let open = campaigns.iter().filter(|it| !it.paused && budgets.why_waiting(&it.name).is_none());
        let open: Vec<_> = open.map(|it| it.id).collect();

        let secret = new_secret();
        let lease = digest(&secret);
        let lapses_at = now + self.lease;
        while let Some(job) =
            db.take_target_job(kind, &scope, (&open, request.checks), &lease, (now, lapses_at)).await?
        {
            let id = TargetId(job.subject);
            let target = db.target(id, now).await?.ok_or_else(|| no_target(id))?;
            let share = match budgets.of(&target.row.campaign) {
                Some(budget) => Some(budget.next_share(1 + db.count_waiting_targets(target.campaign, now).await?)),
                None => None,
            };
            let Work { source, revision, task } = match work_on(&mut db, &target, kind, share, now).await? {
                Ok(work) => work,
                Err(why) => {
                    let note = format!("no agent was needed, since {why}");
                    db.finish_job(&job).await?;
                    db.set_target_state(id, TargetState::Done, Some(&note)).await?;
                    continue;
                }
            };

            let order = WorkOrder {
                assignment: db.add_assignment(&job, &request.worker, share, now).await?,
                lease: Lease { job: job.id, secret, seconds: self.lease.num_seconds() as u32 },
                campaign: target.row.campaign,
                repo: target.row.repo,
                target: target.row.name,
                source,
                revision,
                task,
            };
            db.commit().await?;
            return Ok(Some(order));
        }
        db.commit().await?;
        Ok(None)
    }

    /// The assignment that a secret was given for.
    async fn find_assignment(
        &self,
        db: &mut Db,
        actor: &Actor,
        id: AssignmentId,
        secret: &str,
    ) -> Result<(Assignment, StoredTarget)> {
        guard::scope(actor, Ability::Work)?;
        let missing = || Error::NotFound(format!("assignment {id}"));
        let assignment = db.assignment(id, &digest(secret), self.clock.now()).await?.ok_or_else(missing)?;
        match db.target(assignment.target, self.clock.now()).await? {
            Some(target) if actor.can(Ability::Work, target.repo) => Ok((assignment, target)),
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

    /// The answer is a conflict once the work should stop.
    pub async fn report_progress(&self, actor: &Actor, id: AssignmentId, report: &ProgressReport) -> Result<()> {
        let (assignment, _) = self.find_assignment(&mut self.store.read().await?, actor, id, &report.secret).await?;
        let progress = Progress::new(&report.progress.steps, report.progress.spent_usd);
        if progress != assignment.progress {
            let mut db = self.store.write().await?;
            db.put_progress(id, &progress).await?;
            db.commit().await?;
        }
        if assignment.is_running { Ok(()) } else { Err(lost()) }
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
        if target.row.finding.is_some() || target.row.is_broken {
            // Each check is of its own finding's version, and a suite is mended for the latest.
            return Ok(revision);
        }
        let mut code = code_of(&mut db, &target).await?;
        let pinned = code.pinned.get_or_insert(revision).clone();
        db.put_campaign_repo(target.campaign, target.repo, &code).await?;
        db.commit().await?;
        Ok(pinned)
    }
}
