//! Taking in what a worker has done. It is taken once, and even after its lease has lapsed: the money was spent.

use casebook_api::{campaigns::Assignment, history::Change};
use casebook_model::{
    access::{Ability, Actor, Grant, Role},
    campaigns::{
        AgentRole, TargetState, share,
        work::{WorkEnding, WorkResult},
    },
    findings::property::Outcome,
    ids::{AssignmentId, RunId},
    ingest::run::{Receipt, Run, Upload},
    jobs::JobKind,
    money::Usd,
    proof::suite::Suite,
    spend::price::Prices,
    text::clipped,
};
use casebook_store::{AssignmentEnd, Db, LeasedJob, StoredSuite, StoredTarget, Subject, Tx};

use super::{
    CampaignService,
    checker::{Answer, HAS_MOVED, finding_of},
    code_of,
};
use crate::{
    Result,
    access::secrets::digest,
    guard,
    ingest::{Intake, Prepared, models_to_price},
    jobs::JobFailure,
};

/// What came of storing a result's run.
#[derive(Default)]
struct TakenRun {
    receipt: Receipt,
    /// The revision on which the suite ran, if it did.
    ran_at: Option<String>,
    model: Option<String>,
}

/// What an agent's work counts as against the budget while its cost is not wholly known.
async fn charge(db: &mut Db, assignment: &Assignment, run: Option<RunId>) -> Result<Usd> {
    // The stored run also has the spend that was worked out from its transcripts.
    let run = match run {
        Some(id) => db.stored_run(id).await?.map(|stored| stored.run),
        None => None,
    };
    let prices = match &run {
        Some(run) => db.prices_for(&models_to_price(run)).await?,
        None => Prices::default(),
    };
    Ok(share::charge(assignment.share_usd, run.as_ref(), &prices))
}

async fn keep_suite(
    db: &mut Tx,
    (assignment, target): (&Assignment, &StoredTarget),
    handed_in: Option<Suite>,
    ran_at: Option<String>,
    ends_job: bool,
) -> Result<()> {
    let stored = db.suite(target.row.id).await?;
    let to_store = match target.row.role {
        _ if assignment.is_rerun => stored,
        AgentRole::Checker => None,
        // What an unfinished or overtaken try left does not replace a finished suite.
        _ if !ends_job && stored.is_some() => None,
        _ => handed_in.map(|suite| StoredSuite { suite, ..StoredSuite::default() }),
    };
    let Some(mut suite) = to_store else { return Ok(()) };
    suite.ran_at = ran_at.or(suite.ran_at);
    if !assignment.is_rerun {
        db.set_suite_broken(target.row.id, false).await?;
    }
    Ok(db.put_suite(target.row.id, &suite).await?)
}

impl CampaignService {
    /// Lets a caller refuse a result before it reads a large body.
    pub fn check_worker(&self, actor: &Actor) -> Result<()> {
        guard::scope(actor, Ability::Work).map(drop)
    }

    pub async fn take_result(&self, actor: &Actor, id: AssignmentId, mut work: WorkResult) -> Result<Receipt> {
        let _turn = self.upload_slots.acquire().await;
        let mut db = self.store.write().await?;
        let (assignment, target) = self.assigned(&mut db, actor, id, &work.secret).await?;
        work.validate()?;
        if assignment.ending.is_some() {
            let warnings = vec!["this result was already received".into()];
            return Ok(Receipt { run: assignment.run, warnings, ..Receipt::default() });
        }

        let row = &target.row;
        let settles = work.settles();
        if row.is_broken && work.ending == WorkEnding::Broken {
            // One run that shows nothing but the fault is enough.
            work.run.take_if(|run| run.properties.iter().all(|result| result.outcome == Outcome::Error));
        }
        let is_charged = !assignment.is_rerun && work.has_started();
        let TakenRun { mut receipt, ran_at, model } =
            self.take_run(&mut db, actor, (&assignment, &target), &mut work).await?;
        let charge = if is_charged { Some(charge(&mut db, &assignment, receipt.run).await?) } else { None };

        let kind = if assignment.is_rerun { JobKind::Rerun } else { JobKind::Agent };
        let held = db.job_under(kind, row.id.0, &digest(&work.secret)).await?;
        // A late result also ends a second try, whose worker then stops its agent.
        let ends_job = settles && (held.is_some() || (!assignment.is_rerun && db.is_job_undone(id).await?));
        keep_suite(&mut db, (&assignment, &target), work.suite, ran_at, ends_job).await?;
        if row.role == AgentRole::Planner {
            for proposal in &work.proposals {
                db.add_target((target.campaign, target.repo), proposal, AgentRole::Tester, TargetState::Proposed)
                    .await?;
            }
        }

        let mut notes = Vec::from_iter(work.note.as_deref().map(|note| clipped(note, 1_000)));
        let finding = finding_of(&mut db, &target).await?;
        if row.role == AgentRole::Checker && work.check.is_some() && finding.is_none() {
            let warning = format!("the second opinion was not kept, since {HAS_MOVED}");
            notes.push(warning.clone());
            receipt.warnings.push(warning);
        }
        let note = (!notes.is_empty()).then(|| notes.join("; "));

        let was_last_try = held.as_ref().is_some_and(|job| job.attempts >= kind.retry_rule().attempts);
        if assignment.is_rerun && held.is_some() {
            let is_broken = match work.ending {
                WorkEnding::Broken => true,
                WorkEnding::NotStarted => was_last_try || row.is_broken,
                WorkEnding::Finished => false,
                _ => row.is_broken,
            };
            self.note_whether_broken(&mut db, actor, &target, is_broken).await?;
        }

        if ends_job {
            let state = if work.ending == WorkEnding::Broken { TargetState::Failed } else { TargetState::Done };
            db.remove_job(kind, row.id.0).await?;
            db.set_target_state(row.id, state, note.as_deref()).await?;
        } else if let Some(job) = held {
            self.try_again(&mut db, job, work.ending, note.as_deref()).await?;
        }
        let WorkResult { ending, sandboxed, refused, check, .. } = work;
        db.end_assignment(id, AssignmentEnd { ending, note, run: receipt.run, charge, sandboxed, refused }).await?;

        match finding.zip(check) {
            Some((state, report)) => {
                let answer = Answer { state, report, model, run: receipt.run, began: assignment.started_at };
                self.keep_check(db, answer).await?;
            }
            None => db.commit().await?,
        }
        Ok(receipt)
    }

    async fn note_whether_broken(
        &self,
        db: &mut Tx,
        actor: &Actor,
        target: &StoredTarget,
        is_broken: bool,
    ) -> Result<()> {
        if is_broken && !target.row.is_broken {
            let change = Change::SuiteBroke { campaign: target.row.campaign.clone(), target: target.row.name.clone() };
            self.history.record(db, &actor.name, Subject::Team(Some(target.repo)), change);
        }
        Ok(db.set_suite_broken(target.row.id, is_broken).await?)
    }

    /// Takes the run out of a result, and stores it in the target's repo and campaign.
    async fn take_run(
        &self,
        db: &mut Tx,
        actor: &Actor,
        (assignment, target): (&Assignment, &StoredTarget),
        work: &mut WorkResult,
    ) -> Result<TakenRun> {
        let Some(mut run) = work.run.take() else { return Ok(TakenRun::default()) };
        let row = &target.row;
        // Whatever the caller may do, an agent's files give no verdict and verify nothing.
        let worker = Actor { grants: vec![Grant { role: Role::Worker, repo: Some(target.repo) }], ..actor.clone() };

        run = Run {
            id: Some(format!("assignment-{}-{}", assignment.id, &digest(&work.secret)[..8])),
            repo: row.repo.clone(),
            campaign: Some(row.campaign.clone()),
            branch: None,
            target: (row.role == AgentRole::Tester).then(|| row.name.clone()),
            ..run
        };
        // Each assignment is an execution of its own, however alike their output.
        run.properties.iter_mut().for_each(|it| it.marks.clear());
        if assignment.is_rerun {
            self.weigh_rerun(db, &worker, (assignment, target), &mut run, work).await?;
        } else if run.revision.is_none() {
            run.revision = code_of(db, target).await?.pinned;
        }
        let has_not_run = run.properties.is_empty() || work.ending == WorkEnding::Broken;
        let ran_at = if assignment.is_rerun && has_not_run { None } else { run.revision.clone() };

        let mut upload = Upload::Run(Box::new(run));
        upload.validate()?;
        let model = upload.run().and_then(|run| run.model.clone());
        let (mut receipts, _) =
            Intake::take(db, &worker, target.repo, self.clock.now(), Prepared::of(&[upload])).await?;
        let receipt = receipts.pop().unwrap_or_default();
        if let Some(run) = receipt.run
            && !assignment.is_rerun
        {
            db.set_agent_role(run, row.role).await?;
        }
        Ok(TakenRun { receipt, ran_at, model })
    }

    /// Puts a target back in the queue: at once if its worker was merely stopped, and otherwise after a while.
    async fn try_again(&self, db: &mut Tx, job: LeasedJob, ending: WorkEnding, note: Option<&str>) -> Result<()> {
        let why = note.unwrap_or(ending.label());
        if ending == WorkEnding::Interrupted && job.attempts < job.kind.retry_rule().attempts {
            Ok(db.release_job(&job, Some(self.clock.now()), Some(why)).await?)
        } else {
            self.jobs.record_failure(db, job, JobFailure::Retry(why.into())).await
        }
    }
}
