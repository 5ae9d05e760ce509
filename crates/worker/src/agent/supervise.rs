//! Watching an agent until it ends, and stopping it at a limit: of time, of money, or of the machine.

use std::{
    fs::File,
    io,
    path::Path,
    process::ExitStatus,
    time::{Duration, Instant},
};

use anyhow::Result;
use casebook_formats::{Options, steps};
use casebook_model::{
    campaigns::work::{Progress, WorkEnding},
    spend::Spend,
};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{
    Agent, WorkFolder,
    model::Meter,
    spool::{Observed, STDERR, STDOUT},
    start::Started,
    tail,
};
use crate::{
    onlooker::Onlooker,
    process::{Ceilings, Every, Watch, end_family, interrupt_descendants},
};

/// Time for an agent that is interrupted to write its last words.
const GRACE: Duration = Duration::from_secs(10);
/// Time for an agent whose share is spent to act on the reply that it has paid for, which may write its report.
const LAST_STEP: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
const LOOK_AT_SPEND: Duration = Duration::from_millis(500);
const LOOK_AT_STEPS: Duration = Duration::from_secs(1);
/// Steps are looked for in so many of the last bytes that an agent has printed.
const RECENT_OUTPUT: u64 = 2 << 20;
const MOST_OUTPUT: u64 = 1 << 30;
const MOST_PROCESSES: usize = 1024;
const MOST_DISK_GIB: u64 = 32;
/// The start of the note on work whose command could not be run.
pub const NOT_RUN: &str = "a program could not be run (the command starts in the checkout, so give a script's full \
    path; the sandbox shows other programs of yours only with --allow-path)";

pub struct Ended {
    pub ending: WorkEnding,
    pub note: Option<String>,
}

pub struct Supervisor<'a> {
    pub agent: &'a Agent,
    pub work_folder: &'a mut WorkFolder,
    pub meter: &'a Meter,
    pub started: Started,
}

fn ended(ending: WorkEnding, note: impl Into<String>) -> Ended {
    Ended { ending, note: Some(note.into()) }
}

impl Supervisor<'_> {
    /// Returns once nothing of the agent is left.
    pub fn supervise(mut self, onlooker: &Onlooker) -> Result<Ended> {
        // Waiting for a child closes its stdin, which would end an agent that has no sandbox.
        let _lifeline = self.started.child.stdin.take();
        let outcome = self.watch(onlooker);
        if self.started.child.try_wait()?.is_none() {
            self.stop()?;
        }
        self.note_what_the_proxy_saw();
        if let Some(proxy) = &self.started.proxy {
            proxy.check()?;
        }
        outcome
    }

    fn watch(&mut self, onlooker: &Onlooker) -> Result<Ended> {
        let began = Instant::now();
        let ceilings = Ceilings {
            memory_mib: self.agent.memory_mib,
            processes: MOST_PROCESSES,
            disk_gib: MOST_DISK_GIB,
            output_mib: MOST_OUTPUT >> 20,
        };
        let mut machine = Watch::new(self.started.child.id(), &self.work_folder.path, ceilings);
        let mut spend_check = Every::new(LOOK_AT_SPEND);
        let mut progress_check = Every::new(LOOK_AT_STEPS);
        let mut spent_at = None;

        loop {
            if let Some(status) = self.started.child.try_wait()? {
                return Ok(self.by_status(status));
            }
            if spend_check.run(|| self.look_at_spend()) == Some(true) {
                spent_at.get_or_insert_with(Instant::now);
            }
            progress_check.run(|| onlooker.show(self.progress()));

            if let Some(why) = onlooker.interruption() {
                return Ok(ended(WorkEnding::Interrupted, why));
            } else if self.meter.has_refused() || spent_at.is_some_and(|at| at.elapsed() > LAST_STEP) {
                return Ok(self.over_budget());
            } else if began.elapsed() > self.agent.time_limit {
                let seconds = self.agent.time_limit.as_secs();
                return Ok(ended(WorkEnding::TimedOut, format!("the agent was stopped after {seconds} s")));
            } else if self.printed_bytes() > MOST_OUTPUT {
                return Ok(ended(WorkEnding::Failed, "the agent printed more than 1 GiB"));
            } else if let Some(excess) = machine.excess() {
                return Ok(ended(WorkEnding::Failed, format!("the agent was stopped, since {excess}")));
            }
            std::thread::sleep(POLL);
        }
    }

    fn by_status(&mut self, status: ExitStatus) -> Ended {
        // An agent that keeps to `CASEBOOK_BUDGET_USD` by itself, as Claude Code does, ends with an error there.
        if self.meter.has_refused() || (!status.success() && self.look_at_spend()) {
            return self.over_budget();
        }
        match status.code() {
            Some(0) => Ended { ending: WorkEnding::Finished, note: None },
            // The shell's codes for a program that it cannot run, or find.
            Some(126 | 127) => ended(WorkEnding::Failed, NOT_RUN),
            _ => ended(WorkEnding::Failed, format!("the agent ended with {status}")),
        }
    }

    fn over_budget(&self) -> Ended {
        let mut note = format!("the agent spent its share of the budget, {}", self.meter.share().unwrap_or_default());
        if self.meter.has_assumed_a_price() {
            note.push_str(", at a high assumed price, since its model has none under Prices");
        }
        ended(WorkEnding::OverBudget, note)
    }

    /// Whether its share is spent, as the proxy sees it or as the agent itself prints.
    fn look_at_spend(&mut self) -> bool {
        self.note_what_the_proxy_saw();
        self.meter.share().is_some() && (self.meter.is_spent() || self.meter.is_spent_by(&self.printed_spend()))
    }

    fn progress(&self) -> Progress {
        let printed = tail(&self.work_folder.path.join(STDOUT), RECENT_OUTPUT).map(|log| log.bytes).unwrap_or_default();
        let text = String::from_utf8_lossy(&printed);
        let is_cut = printed.len() as u64 == RECENT_OUTPUT;
        let whole_lines = if is_cut { text.split_once('\n').unwrap_or_default().1 } else { &text };

        let metered = &self.work_folder.record.observed.metered.spend;
        let spend = if metered.is_empty() { self.printed_spend() } else { metered.clone() };
        Progress::new(&steps::of(whole_lines), self.meter.known_cost(&spend))
    }

    fn printed_spend(&self) -> Vec<Spend> {
        let options = Options { repo: Some(self.work_folder.order().repo.clone()), ..Options::default() };
        let reading = casebook_formats::read(&[self.work_folder.path.join(STDOUT)], &options);
        reading.uploads.iter().filter_map(|it| it.upload.run()).flat_map(|run| run.spend.clone()).collect()
    }

    /// On disk, it is handed in even if this worker dies.
    fn note_what_the_proxy_saw(&mut self) {
        let Some(proxy) = &self.started.proxy else { return };
        let observed = Observed { is_sandboxed: true, refused: proxy.refused(), metered: self.meter.metered() };
        if observed != self.work_folder.record.observed {
            self.work_folder.record.observed = observed;
            // On a full disk, this worker can still hand it in from memory.
            let _ = self.work_folder.save_record();
        }
    }

    fn printed_bytes(&self) -> u64 {
        let logs = [STDOUT, STDERR].map(|name| self.work_folder.path.join(name));
        logs.iter().filter_map(|log| log.metadata().ok()).map(|about| about.len()).sum()
    }

    /// Interrupts the agent, waits for its last words, and kills what is left of it.
    ///
    /// Claude Code prints its cost on SIGINT, and nothing on SIGTERM.
    fn stop(&mut self) -> io::Result<()> {
        let child = &mut self.started.child;
        if self.started.proxy.is_some() {
            // Bubblewrap itself would take the sandbox down at once.
            interrupt_descendants(child.id());
        } else {
            let _ = kill_process_group(Pid::from_child(child), Signal::INT);
        }

        // The shell may go at once, while the agent that it started is still writing.
        let is_in_use = |log: &Path| File::open(log).is_ok_and(|file| file.try_lock().is_err());
        let logs = [STDOUT, STDERR].map(|name| self.work_folder.path.join(name));
        let asked = Instant::now();
        while asked.elapsed() < GRACE && logs.iter().any(|log| is_in_use(log)) {
            std::thread::sleep(POLL);
        }
        end_family(child.id());
        child.wait().map(drop)
    }
}
