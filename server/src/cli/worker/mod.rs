//! `casebook worker`: taking jobs until told to stop.

mod lease;
mod replays;
pub mod secrets;
mod targets;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail};
use casebook_worker::{
    Replayer,
    agent::{Agent, Checkouts, Preset, Spool},
};
use tokio::task::JoinSet;

use super::{backend::Backend, output::plain, replay::Sandboxing, serve::stop_requested};
use crate::api::Problem;

const IDLE: Duration = Duration::from_secs(3);
/// A worker whose agent fails so often in a row is set up wrongly, and would use up every target's tries.
const FAILURES_IN_A_ROW: u32 = 3;

#[derive(Clone, Copy, clap::ValueEnum)]
enum PresetName {
    Claude,
    Codex,
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("work").required(true).multiple(true)))]
pub struct Worker {
    /// Take targets, and run this shell command in a fresh checkout of each, with all your rights
    #[arg(long, group = "work", value_name = "COMMAND")]
    agent: Option<String>,
    /// Take targets, and give them to this agent
    #[arg(long, group = "work", conflicts_with = "agent")]
    preset: Option<PresetName>,
    /// Take replays, setup checks, searches for sources, and re-runs of kept suites. All run in a sandbox, with no agent
    #[arg(long, group = "work")]
    replays: bool,
    /// The agent's model, passed on as CASEBOOK_MODEL
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The model for planner runs  [default: --model]
    #[arg(long, value_name = "NAME")]
    planner_model: Option<String>,
    /// The longest that the agent may work on one target
    #[arg(long, default_value_t = 3_600, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    agent_timeout: u64,
    /// Take only this campaign's targets
    #[arg(long, value_name = "NAME")]
    campaign: Option<String>,
    /// How many jobs to do at once
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Do one job, if any is due, and stop
    #[arg(long, conflicts_with_all = ["drain", "jobs"])]
    once: bool,
    /// Stop when no job is due, instead of waiting for more
    #[arg(long)]
    drain: bool,
    /// The name on the campaign's page  [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
    /// Where checkouts are made, and results wait while the server is away  [default: in your data directory]
    #[arg(long, env = "CASEBOOK_WORK_DIR", value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// End when the parent process does
    #[arg(long, hide = true)]
    with_parent: bool,
    #[command(flatten)]
    sandboxing: Sandboxing,
}

/// What a worker's slots share.
struct Crew {
    backend: Backend,
    name: String,
    campaign: Option<String>,
    agent: Option<(Agent, Checkouts)>,
    replayer: Option<Arc<Replayer>>,
    spool: Spool,
    is_once: bool,
    is_stopping: AtomicBool,
    failures: AtomicU32,
}

/// The HTTP status of an error that is the server's own refusal, and so will not pass.
fn refusal(error: &anyhow::Error) -> Option<u16> {
    let remote = error.downcast_ref::<Problem>().map(|it| it.status);
    let status = remote.or(error.downcast_ref::<casebook_service::Error>().map(|it| it.status()));
    status.filter(|status| *status < 500 && ![408, 429].contains(status))
}

fn warn(error: &anyhow::Error) {
    eprintln!("warning: {}", plain(&format!("{error:#}")));
}

impl Worker {
    /// `place` tells this server or database from others.
    pub async fn run(self, backend: &Backend, place: &str) -> Result<()> {
        if self.with_parent {
            casebook_worker::end_with_parent();
        }
        let preset = self.preset.map(|name| if let PresetName::Claude = name { Preset::Claude } else { Preset::Codex });
        let agent = self.agent.or(preset.map(Preset::command)).map(|command| Agent {
            command,
            model: self.model.filter(|it| !it.is_empty()),
            planner_model: self.planner_model.filter(|it| !it.is_empty()),
            time_limit: Duration::from_secs(self.agent_timeout),
        });
        let usual = || directories::ProjectDirs::from("", "", "casebook").map(|it| it.data_local_dir().join("work"));
        let work_dir = self.work_dir.or_else(usual).context("no home directory is known; give --work-dir")?;
        let crew = Arc::new(Crew {
            backend: backend.clone(),
            name: self.name.unwrap_or_else(casebook_worker::own_name),
            campaign: self.campaign,
            agent: agent.map(|agent| self.sandboxing.checkouts().map(|it| (agent, it))).transpose()?,
            replayer: self.replays.then(|| self.sandboxing.replayer()).transpose()?,
            spool: Spool::open(&work_dir, place)?,
            is_once: self.once,
            is_stopping: AtomicBool::new(false),
            failures: AtomicU32::new(0),
        });
        let mut slots: JoinSet<_> = (0..self.jobs).map(|_| crew.clone().slot(self.drain)).collect();
        let mut outcome = Ok(());
        loop {
            tokio::select! {
                ended = slots.join_next() => match ended {
                    Some(ended) => outcome = outcome.and(ended?),
                    None => return outcome,
                },
                () = stop_requested() => {
                    if crew.is_stopping.swap(true, Ordering::Relaxed) {
                        // Blocking work would hold up a return. What is on disk is handed in at the next start.
                        std::process::exit(130);
                    }
                    eprintln!("Stopping, and handing in what is done. Interrupt again to leave at once.");
                }
            }
        }
    }
}

impl Crew {
    async fn slot(self: Arc<Self>, drain: bool) -> Result<()> {
        let once = self.is_once;
        while !self.is_stopping.load(Ordering::Relaxed) {
            if self.failures.load(Ordering::Relaxed) >= FAILURES_IN_A_ROW {
                bail!(
                    "the agent failed {FAILURES_IN_A_ROW} times in a row with nothing to show, so this worker takes no more"
                );
            }
            match self.next_job().await {
                Ok(true) if !once => continue,
                Ok(true) => break,
                Ok(false) if once || drain => {
                    eprintln!("No job is due.");
                    break;
                }
                Ok(false) => {}
                Err(error) if once || drain || refusal(&error).is_some_and(|status| status != 409) => {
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
        if let Some(replayer) = &self.replayer
            && (self.next_target(true).await?
                || replays::next_setup(&self.backend, replayer).await?
                || replays::next(&self.backend, replayer).await?)
        {
            return Ok(true);
        }
        Ok(self.agent.is_some() && self.next_target(false).await?)
    }
}
