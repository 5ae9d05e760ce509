//! A worker's targets: for its agent, or to run again.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use casebook_api::jobs::{LeaseRequest, Pin, ProgressReport};
use casebook_model::{
    campaigns::{
        AgentRole,
        work::{Task, WorkEnding, WorkOrder, WorkResult},
    },
    ids::AssignmentId,
    spend::price::Price,
    text::counted,
};
use tokio::{runtime::Handle, task::spawn_blocking, time::timeout};

use super::{Until, Worker, lease::holding, plain, refusal, warn};
use crate::{
    agent::{Checkout, NOT_RUN, WorkFolder, WorkerContext},
    onlooker::Onlooker,
};

const LOOK_FOR_STOP: Duration = Duration::from_millis(100);
const REPORT_PROGRESS: Duration = Duration::from_secs(2);
const PRICE_PATIENCE: Duration = Duration::from_secs(10);

impl Worker {
    /// False if none was due.
    pub(super) async fn next_target(self: &Arc<Self>, rerun: bool) -> Result<bool> {
        let request = LeaseRequest {
            worker: self.options.name.clone(),
            rerun,
            checks: !rerun,
            campaign: self.options.campaign.clone(),
        };
        let Some(order) = self.options.client.lease_target(&request).await? else { return Ok(false) };
        eprintln!("{}", plain(&format!("{} in {}: started", order.target, order.repo)));
        let (assignment, lease) = (order.assignment, order.lease.clone());
        let work_folder = self.options.spool.begin(order)?;

        let onlooker = Arc::new(Onlooker::default());
        let work = spawn_blocking({
            let worker = self.clone();
            let onlooker = onlooker.clone();
            move || worker.perform_and_seal(work_folder, &onlooker)
        });
        let is_lost = AtomicBool::new(false);
        let (work_folder, work) = tokio::select! {
            done = holding(&self.options.client, &lease, &is_lost, work) => done?,
            never = self.keep_in_touch(assignment, &lease.secret, &is_lost, &onlooker) => match never {},
        };

        let fault = work
            .note
            .clone()
            .filter(|note| work.ending == WorkEnding::NotStarted || (note.starts_with(NOT_RUN) && !work.settles()));
        if work.ending == WorkEnding::Failed && !rerun && !work.settles() {
            self.failures.fetch_add(1, Ordering::Relaxed);
        }
        self.deliver(work_folder, work).await?;
        match fault {
            Some(why) if self.options.until == Until::OneJob => Err(anyhow!(why)),
            _ => Ok(true),
        }
    }

    /// Tells the server how the work goes, and the work when to stop.
    async fn keep_in_touch(
        &self,
        id: AssignmentId,
        secret: &str,
        is_lost: &AtomicBool,
        onlooker: &Onlooker,
    ) -> Infallible {
        let mut last_report = Instant::now();
        loop {
            tokio::time::sleep(LOOK_FOR_STOP).await;
            if last_report.elapsed() >= REPORT_PROGRESS {
                let report = ProgressReport { secret: secret.into(), progress: onlooker.progress() };
                // The lease's renewals tell of a server that is away.
                if let Ok(Err(error)) = timeout(REPORT_PROGRESS, self.options.client.report_progress(id, &report)).await
                {
                    is_lost.fetch_or(error.refusal() == Some(409), Ordering::Relaxed);
                }
                last_report = Instant::now();
            }
            if is_lost.load(Ordering::Relaxed) {
                onlooker.interrupt("someone stopped it, or its worker lost touch with the server");
            } else if self.is_stopping.load(Ordering::Relaxed) {
                onlooker.interrupt("its worker was stopped");
            }
        }
    }

    /// Blocks. A failure to start is handed in too.
    fn perform_and_seal(&self, mut work_folder: WorkFolder, onlooker: &Onlooker) -> (WorkFolder, WorkResult) {
        let work = self.perform(&mut work_folder, onlooker).unwrap_or_else(|error| {
            WorkResult::new(&work_folder.order().lease.secret, WorkEnding::NotStarted, Some(format!("{error:#}")))
        });
        // On a full disk, the server may still be there to take it.
        work_folder.seal(&work).unwrap_or_else(|error| warn(&error));
        (work_folder, work)
    }

    fn perform(&self, work_folder: &mut WorkFolder, onlooker: &Onlooker) -> Result<WorkResult> {
        let order = work_folder.order().clone();
        let replayer = &self.options.replayer;
        let task = match &order.task {
            Task::Rerun(task) => return Ok(replayer.rerun(&order, task, onlooker)),
            Task::Agent(task) => task,
        };
        let agent = self.options.agent.as_ref().context("this worker has no agent")?;

        let mut checkout = Checkout::make(replayer, &work_folder.path, &order.source, order.revision.as_deref())?;
        let pin = Pin { secret: order.lease.secret.clone(), revision: checkout.revision.clone() };
        let pinned = Handle::current().block_on(self.options.client.pin_revision(order.assignment, &pin))?;
        if pinned != checkout.revision {
            checkout = Checkout::make(replayer, &work_folder.path, &order.source, Some(&pinned))?;
        }
        if task.role == AgentRole::Checker {
            checkout.add_extras(replayer, &work_folder.path, &order.source).unwrap_or_else(|error| warn(&error));
        }

        let look_up_price = Box::new(self.price_lookup(&order));
        let context = WorkerContext { sandbox: &replayer.sandbox, look_up_price, onlooker };
        agent.run(work_folder, task, &checkout, context)
    }

    /// Asks the server what a model costs, and blocks. If the server is away, the price is assumed.
    fn price_lookup(&self, order: &WorkOrder) -> impl Fn(Option<&str>) -> Price + Send + Sync + use<> {
        let client = self.options.client.clone();
        let runtime = Handle::current();
        let assignment = order.assignment;
        let secret = order.lease.secret.clone();
        move |model| {
            let ask = async { timeout(PRICE_PATIENCE, client.price_for(assignment, &secret, model)).await };
            match runtime.block_on(ask) {
                Ok(Ok(price)) => price,
                Ok(Err(_)) | Err(_) => Price::assumed(),
            }
        }
    }

    pub(super) async fn hand_in_left_overs(&self) -> Result<()> {
        for work_folder in self.options.spool.left_over() {
            let (work, work_folder) = spawn_blocking(|| (work_folder.recover(), work_folder)).await?;
            self.deliver(work_folder, work).await?;
        }
        Ok(())
    }

    async fn deliver(&self, work_folder: WorkFolder, work: WorkResult) -> Result<()> {
        let WorkOrder { assignment, target, repo, .. } = work_folder.order().clone();
        match self.options.client.hand_in(assignment, &work).await.map_err(anyhow::Error::from) {
            Ok(receipt) => {
                eprintln!("{}", plain(&format!("{target} in {repo}: {}", summary(&work, receipt.findings.new))));
                receipt.warnings.into_iter().for_each(|warning| warn(&anyhow!(warning)));
                if work.ending == WorkEnding::Finished {
                    self.failures.store(0, Ordering::Relaxed);
                }
                work_folder.remove();
            }
            // A worker with another token may share this folder.
            Err(error) if refusal(&error) == Some(404) => {
                let folder = self.options.spool.pass_over(work_folder);
                warn(&error.context(format!("the results of {target} are left in {}", folder.display())));
            }
            Err(error) if refusal(&error).is_some_and(|status| ![401, 403].contains(&status)) => {
                let note = format!(
                    "its results were refused ({error}), and are in {} at {}",
                    work_folder.results().display(),
                    self.options.name
                );
                warn(&anyhow!("{target} in {repo}: {note}"));
                match self.options.client.hand_in(assignment, &work.spend_alone(note)).await {
                    Err(error) if error.refusal().is_none() => return Err(error.into()),
                    _ => work_folder.set_aside(),
                }
                self.failures.fetch_add(1, Ordering::Relaxed);
            }
            Err(error) => {
                return Err(error.context(format!("the results of {target} wait on disk, for this worker or the next")));
            }
        }
        Ok(())
    }
}

/// Such as `finished, 3 properties, 1 finding`.
fn summary(work: &WorkResult, new_findings: i64) -> String {
    let mut parts = vec![work.ending.label().to_lowercase()];
    if let Some(check) = &work.check {
        parts.push(check.conclusion.label().to_lowercase());
    } else {
        parts.extend(work.run.as_ref().map(|run| counted(run.properties.len() as i64, "property")));
        parts.push(counted(new_findings, "finding"));
    }
    let note = work.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    format!("{}{note}", parts.join(", "))
}
