//! A worker's loop: taking jobs, and handing in what comes of them.

mod lease;
mod replays;
mod targets;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use casebook_client::Client;
use casebook_model::text::plain;
use tokio::task::JoinSet;

pub use self::replays::{tell, with_replayer};
use crate::{
    Replayer,
    agent::{Agent, Spool},
};

const IDLE: Duration = Duration::from_secs(3);
/// A worker whose agent fails so often in a row is set up wrongly, and would use up every target's tries.
const FAILURES_IN_A_ROW: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    OneJob,
    /// No job is due.
    Drained,
    Stopped,
}

pub struct Options {
    pub client: Client,
    pub name: String,
    /// Without it, it takes any campaign's targets.
    pub campaign: Option<String>,
    /// Without it, it takes no targets.
    pub agent: Option<Agent>,
    /// Whether it takes the jobs that need no agent: replays, re-runs, setup checks and searches for sources.
    pub takes_replays: bool,
    /// Agents use its sandbox and its cache too.
    pub replayer: Arc<Replayer>,
    pub spool: Spool,
    pub until: Until,
}

pub struct Worker {
    options: Options,
    is_stopping: AtomicBool,
    failures: AtomicU32,
}

fn refusal(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<casebook_client::Error>()?.refusal()
}

fn warn(error: &anyhow::Error) {
    eprintln!("warning: {}", plain(&format!("{error:#}")));
}

impl Worker {
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new(Self { options, is_stopping: AtomicBool::new(false), failures: AtomicU32::new(0) })
    }

    /// Does up to `slots` jobs at once.
    pub async fn work(self: &Arc<Self>, slots: u16) -> Result<()> {
        let mut slots = JoinSet::from_iter((0..slots).map(|_| self.clone().slot()));
        let mut outcome = Ok(());
        while let Some(ended) = slots.join_next().await {
            outcome = outcome.and(ended?);
        }
        outcome
    }

    /// Interrupts agents, and begins no other job. True if that was asked before.
    pub fn stop(&self) -> bool {
        self.is_stopping.swap(true, Ordering::Relaxed)
    }

    async fn slot(self: Arc<Self>) -> Result<()> {
        let until = self.options.until;
        while !self.is_stopping.load(Ordering::Relaxed) {
            if self.failures.load(Ordering::Relaxed) >= FAILURES_IN_A_ROW {
                bail!(
                    "the agent failed {FAILURES_IN_A_ROW} times in a row with nothing to show, so this worker takes no more"
                );
            }
            match self.next_job().await {
                Ok(true) if until != Until::OneJob => continue,
                Ok(true) => break,
                Ok(false) if until != Until::Stopped => {
                    eprintln!("No job is due.");
                    break;
                }
                Ok(false) => {}
                Err(error) if until != Until::Stopped || refusal(&error).is_some_and(|status| status != 409) => {
                    return Err(error);
                }
                Err(error) => warn(&error),
            }
            tokio::time::sleep(IDLE).await;
        }
        Ok(())
    }

    /// False if none was due.
    async fn next_job(self: &Arc<Self>) -> Result<bool> {
        self.hand_in_left_overs().await?;
        let replayer = &self.options.replayer;
        if self.options.takes_replays
            && (self.next_target(true).await?
                || replays::next_setup(&self.options.client, replayer).await?
                || replays::next(&self.options.client, replayer).await?)
        {
            return Ok(true);
        }
        Ok(self.options.agent.is_some() && self.next_target(false).await?)
    }
}
