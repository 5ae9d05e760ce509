//! A worker's targets: for its agent, or to run again.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use casebook_api::jobs::{LeaseRequest, Pin};
use casebook_model::{
    campaigns::{
        AgentRole,
        work::{Task, WorkEnding, WorkOrder, WorkResult},
    },
    spend::price::Price,
    text::counted,
};
use tokio::{runtime::Handle, task::spawn_blocking, time::timeout};

use super::{Until, Worker, lease::holding, plain, refusal, warn};
use crate::agent::{Checkout, NOT_RUN, Shift, Surroundings};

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
        let (lease, mut shift) = (order.lease.clone(), self.options.spool.begin(order)?);
        let is_lost = Arc::new(AtomicBool::new(false));
        let (worker, lost) = (self.clone(), is_lost.clone());
        let work = spawn_blocking(move || {
            let not_started = |error: anyhow::Error, secret: &str| {
                WorkResult::new(secret, WorkEnding::NotStarted, Some(format!("{error:#}")))
            };
            let work = worker
                .perform(&mut shift, &lost)
                .unwrap_or_else(|error| not_started(error, &shift.order().lease.secret));
            // On a full disk, the server may still be there to take it.
            shift.seal(&work).unwrap_or_else(|error| warn(&error));
            (shift, work)
        });
        let (shift, work) = holding(&self.options.client, &lease, &is_lost, work).await?;
        let fault = work
            .note
            .clone()
            .filter(|note| work.ending == WorkEnding::NotStarted || (note.starts_with(NOT_RUN) && !work.settles()));
        if work.ending == WorkEnding::Failed && !rerun && !work.settles() {
            self.failures.fetch_add(1, Ordering::Relaxed);
        }
        self.deliver(shift, work).await?;
        match fault {
            Some(why) if self.options.until == Until::OneJob => Err(anyhow!(why)),
            _ => Ok(true),
        }
    }

    /// Blocks.
    fn perform(&self, shift: &mut Shift, is_lost: &AtomicBool) -> Result<WorkResult> {
        let order = shift.order().clone();
        let replayer = &self.options.replayer;
        let task = match &order.task {
            Task::Rerun(task) => return Ok(replayer.rerun(&order, task)),
            Task::Agent(task) => task,
        };
        let agent = self.options.agent.as_ref().context("this worker has no agent")?;

        let mut checkout = Checkout::make(replayer, &shift.folder, &order.source, order.revision.as_deref())?;
        let pin = Pin { secret: order.lease.secret.clone(), revision: checkout.revision.clone() };
        let pinned = Handle::current().block_on(self.options.client.pin_revision(order.assignment, &pin))?;
        if pinned != checkout.revision {
            checkout = Checkout::make(replayer, &shift.folder, &order.source, Some(&pinned))?;
        }
        if task.role == AgentRole::Checker {
            checkout.add_extras(replayer, &shift.folder, &order.source).unwrap_or_else(|error| warn(&error));
        }

        let interruption = || {
            if is_lost.load(Ordering::Relaxed) {
                Some("its lease had ended")
            } else {
                self.is_stopping.load(Ordering::Relaxed).then_some("its worker was stopped")
            }
        };
        let look_up_price = Box::new(self.price_lookup(&order));
        let surroundings = Surroundings { sandbox: replayer.sandbox(), look_up_price, interruption: &interruption };
        agent.run(shift, task, &checkout, surroundings)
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
        for shift in self.options.spool.left_over() {
            let (work, shift) = spawn_blocking(|| (shift.recover(), shift)).await?;
            self.deliver(shift, work).await?;
        }
        Ok(())
    }

    async fn deliver(&self, shift: Shift, work: WorkResult) -> Result<()> {
        let WorkOrder { assignment, target, repo, .. } = shift.order().clone();
        let run = work
            .run
            .as_ref()
            .map(|run| format!(", {}", counted(run.properties.len() as i64, "property")))
            .unwrap_or_default();
        let (ending, note) =
            (work.ending.label().to_lowercase(), work.note.as_ref().map(|it| format!(" ({it})")).unwrap_or_default());
        match self.options.client.hand_in(assignment, &work).await.map_err(anyhow::Error::from) {
            Ok(receipt) => {
                let outcome = match &work.check {
                    Some(check) => format!(", {}", check.conclusion.label().to_lowercase()),
                    None => format!("{run}, {}", counted(receipt.findings.new, "finding")),
                };
                eprintln!("{}", plain(&format!("{target} in {repo}: {ending}{outcome}{note}")));
                receipt.warnings.into_iter().for_each(|warning| warn(&anyhow!(warning)));
                if work.ending == WorkEnding::Finished {
                    self.failures.store(0, Ordering::Relaxed);
                }
                shift.remove();
            }
            // A worker with another token may share this folder.
            Err(error) if refusal(&error) == Some(404) => {
                let folder = self.options.spool.pass_over(shift);
                warn(&error.context(format!("the results of {target} are left in {}", folder.display())));
            }
            Err(error) if refusal(&error).is_some_and(|status| ![401, 403].contains(&status)) => {
                let note = format!(
                    "its results were refused ({error}), and are in {} at {}",
                    shift.results().display(),
                    self.options.name
                );
                warn(&anyhow!("{target} in {repo}: {note}"));
                match self.options.client.hand_in(assignment, &work.spend_alone(note)).await {
                    Err(error) if error.refusal().is_none() => return Err(error.into()),
                    _ => shift.set_aside(),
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
