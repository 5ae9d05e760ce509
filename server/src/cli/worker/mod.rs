//! `casebook worker`: its flags, and its signals.

mod allowance;
pub mod secrets;

use std::{path::PathBuf, pin::pin, time::Duration};

use anyhow::{Context, Result};
use casebook_worker::{
    Isolation, Options, Until,
    agent::{Agent, Preset, Spool},
};

use self::allowance::AllowanceFlags;
use super::{calls::Api, replay::Sandboxing, serve::stop_requested};

#[derive(Clone, Copy, clap::ValueEnum)]
enum PresetName {
    Claude,
    Codex,
}

impl From<PresetName> for Preset {
    fn from(name: PresetName) -> Self {
        match name {
            PresetName::Claude => Self::Claude,
            PresetName::Codex => Self::Codex,
        }
    }
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("work").required(true).multiple(true)))]
pub struct Worker {
    /// Take targets to test and requests for second opinions, and run this shell command on a fresh checkout for each, in the sandbox
    #[arg(long, group = "work", value_name = "COMMAND")]
    agent: Option<String>,
    /// Take targets to test and requests for second opinions, and give them to this agent
    #[arg(long, group = "work", conflicts_with = "agent")]
    preset: Option<PresetName>,
    /// Take replays, setup checks, searches for sources, and re-runs of saved test suites. All run in a sandbox, with no agent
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
    /// This worker's name, as the campaign's page shows it  [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
    /// Where checkouts are made, and results wait while the server is away  [default: in your data directory]
    #[arg(long, env = "CASEBOOK_WORK_DIR", value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// End when the parent process does
    #[arg(long, hide = true)]
    with_parent: bool,
    #[command(flatten)]
    allowance: AllowanceFlags,
    #[command(flatten)]
    sandboxing: Sandboxing,
}

impl Worker {
    /// `place` tells this server or database from others. `private_files` are Casebook's own, which no agent may read.
    pub async fn run(self, api: &Api, place: &str, private_files: Vec<PathBuf>) -> Result<()> {
        if self.with_parent {
            casebook_worker::end_with_parent();
        }
        let usual = || directories::ProjectDirs::from("", "", "casebook").map(|it| it.data_local_dir().join("work"));
        let work_dir = self.work_dir.or_else(usual).context("no home directory is known; give --work-dir")?;
        let spool = Spool::open(&work_dir, place)?;

        let isolation = self.sandboxing.isolation();
        let command = self.agent.or(self.preset.map(|name| Preset::from(name).command(isolation)));
        if command.is_none() && self.allowance.is_given() {
            eprintln!("warning: --allow-path and --pass-env are for agents, and this worker has none");
        }
        let allowance = self.allowance.resolve([private_files, vec![spool.folder().to_owned()]].concat())?;
        let agent = command.map(|command| Agent {
            command,
            model: self.model.filter(|it| !it.is_empty()),
            planner_model: self.planner_model.filter(|it| !it.is_empty()),
            time_limit: Duration::from_secs(self.agent_timeout),
            memory_mib: self.sandboxing.memory * 2,
            allowance,
        });
        let replayer = self.sandboxing.replayer()?;
        if let (Some(agent), Isolation::Bubblewrap) = (&agent, isolation) {
            agent.check_sign_in()?;
        }

        let worker = casebook_worker::Worker::new(Options {
            client: api.0.clone(),
            name: self.name.unwrap_or_else(casebook_worker::own_name),
            campaign: self.campaign,
            agent,
            takes_replays: self.replays,
            replayer,
            spool,
            until: match (self.once, self.drain) {
                (true, _) => Until::OneJob,
                (_, true) => Until::Drained,
                _ => Until::Stopped,
            },
        });
        let mut work = pin!(worker.work(self.jobs));
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                () = stop_requested() => {
                    if worker.stop() {
                        // Blocking work would hold up a return. What is on disk is handed in at the next start.
                        std::process::exit(130);
                    }
                    eprintln!("Stopping, and uploading what is done. Interrupt again to leave at once.");
                }
            }
        }
    }
}
