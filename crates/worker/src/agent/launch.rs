//! One run of an agent, from its brief to what it hands in.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::Result;
use casebook_git::Git;
use casebook_model::{
    campaigns::{
        AgentRole,
        work::{AgentOrder, WorkResult},
    },
    money::Usd,
    proof::code_source::CodeSource,
};

use super::{
    Allowance, CHECKER_SKILL, SKILL, Shift,
    check::keep_untouched,
    checkout::Checkout,
    model::{Meter, PriceLookup, users_codex_home},
    spool::{BRIEF, Began, OUT, SKILL_FILE, TREE},
    start::Start,
    supervise::Supervisor,
};
use crate::sandbox::Sandbox;

#[derive(Debug, Clone)]
pub struct Agent {
    /// For `sh`.
    pub command: String,
    pub model: Option<String>,
    pub planner_model: Option<String>,
    pub time_limit: Duration,
    /// For it and all that it starts.
    pub memory_mib: u64,
    pub allowance: Allowance,
}

/// What a run needs of the worker that it belongs to.
pub(crate) struct Surroundings<'a> {
    pub sandbox: &'a Sandbox,
    pub look_up_price: PriceLookup,
    /// Gives a reason once the agent should be stopped.
    pub interruption: &'a dyn Fn() -> Option<&'static str>,
}

/// An agent is told its share in whole cents. Rounding up would promise more than there is.
fn in_cents(share: Usd) -> Usd {
    const CENT: i64 = 10_000_000;
    Usd::from_nanos((share.nanos() / CENT).max(1) * CENT)
}

impl Agent {
    /// Fails if the user's sign-in cannot be used in the sandbox, so that no target is spent on finding that out.
    pub fn check_sign_in(&self) -> Result<()> {
        self.model_apis().map(drop)
    }

    /// Runs the agent in the shift's checkout, until it ends or is stopped.
    pub(crate) fn run(
        &self,
        shift: &mut Shift,
        task: &AgentOrder,
        checkout: &Checkout,
        Surroundings { sandbox, look_up_price, interruption }: Surroundings<'_>,
    ) -> Result<WorkResult> {
        let model = match task.role {
            AgentRole::Planner => self.planner_model.clone().or(self.model.clone()),
            AgentRole::Tester | AgentRole::Checker => self.model.clone(),
        };
        let share = task.budget_usd.map(in_cents);
        let meter = Meter::new(share, look_up_price);

        lay_out(shift, task)?;
        let tree = shift.folder.join(TREE);
        // This is the last time that git runs here outside the sandbox.
        let tracked = Git::at(&tree).run(&["ls-files", "-z"])?.split('\0').map(Into::into).collect();
        let codex_home: Option<PathBuf> = if sandbox.isolates() { None } else { Some(users_codex_home(&tree)) };
        let revision = checkout.revision.clone();
        shift.ticket.began =
            Some(Began { at: chrono::Utc::now(), revision, model: model.clone(), tracked, codex_home });
        shift.ticket.observed.is_sandboxed = sandbox.isolates();
        shift.save_ticket()?;

        let order = shift.order();
        let variables = vec![
            ("CASEBOOK_ROLE", task.role.to_string()),
            ("CASEBOOK_REPO", order.repo.clone()),
            ("CASEBOOK_TARGET", order.target.clone()),
            ("CASEBOOK_MODEL", model.unwrap_or_default()),
            ("CASEBOOK_BUDGET_USD", share.map(|share| format!("{:.2}", share.dollars())).unwrap_or_default()),
        ];
        let start = Start { agent: self, shift, variables, is_package: matches!(order.source, CodeSource::Package(_)) };
        let started = if sandbox.isolates() {
            start.confined(sandbox, checkout.python.as_deref(), &meter)?
        } else {
            start.unconfined()?
        };

        let ended = Supervisor { agent: self, shift, meter: &meter, started }.supervise(interruption)?;
        Ok(shift.collect(ended.ending, ended.note, Some(chrono::Utc::now())))
    }
}

/// Writes what the agent is to read, and makes the folder that it hands in through.
fn lay_out(shift: &Shift, task: &AgentOrder) -> Result<()> {
    fs::create_dir_all(shift.folder.join(OUT))?;
    fs::write(shift.folder.join(BRIEF), &task.brief)?;
    if task.role == AgentRole::Checker {
        fs::write(shift.folder.join(SKILL_FILE), CHECKER_SKILL)?;
        keep_untouched(&shift.folder)
    } else {
        Ok(fs::write(shift.folder.join(SKILL_FILE), SKILL)?)
    }
}
