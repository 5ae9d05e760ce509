//! One run of an agent, from its brief to what it hands in.

use casebook_formats::suite_file;
use casebook_model::proof::suite::Suite;
use serde_json::json;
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
    Allowance, CHECKER_SKILL, SKILL, WorkFolder,
    check::keep_untouched,
    checkout::Checkout,
    model::{Meter, PriceLookup, users_codex_home},
    spool::{AgentLaunch, BRIEF, OUT, SKILL_FILE, TREE},
    start::Start,
    supervise::Supervisor,
};
use crate::{folder, onlooker::Onlooker, sandbox::Sandbox};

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
pub(crate) struct WorkerContext<'a> {
    pub sandbox: &'a Sandbox,
    pub look_up_price: PriceLookup,
    pub onlooker: &'a Onlooker,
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

    /// Runs the agent in the work folder's checkout, until it ends or is stopped.
    pub(crate) fn run(
        &self,
        work_folder: &mut WorkFolder,
        task: &AgentOrder,
        checkout: &Checkout,
        WorkerContext { sandbox, look_up_price, onlooker }: WorkerContext<'_>,
    ) -> Result<WorkResult> {
        let model = match task.role {
            AgentRole::Planner => self.planner_model.clone().or(self.model.clone()),
            AgentRole::Tester | AgentRole::Checker => self.model.clone(),
        };
        let share = task.budget_usd.map(in_cents);
        let meter = Meter::new(share, look_up_price);

        lay_out(work_folder, task)?;
        let tree = work_folder.path.join(TREE);
        // This is the last time that git runs here outside the sandbox.
        let tracked = Git::at(&tree).run(&["ls-files", "-z"])?.split('\0').map(Into::into).collect();
        let codex_home: Option<PathBuf> = if sandbox.isolates() { None } else { Some(users_codex_home(&tree)) };
        let revision = checkout.revision.clone();
        work_folder.record.began =
            Some(AgentLaunch { at: chrono::Utc::now(), revision, model: model.clone(), tracked, codex_home });
        work_folder.record.observed.is_sandboxed = sandbox.isolates();
        work_folder.save_record()?;

        let order = work_folder.order();
        let variables = vec![
            ("CASEBOOK_ROLE", task.role.to_string()),
            ("CASEBOOK_REPO", order.repo.clone()),
            ("CASEBOOK_TARGET", order.target.clone()),
            ("CASEBOOK_MODEL", model.unwrap_or_default()),
            ("CASEBOOK_BUDGET_USD", share.map(|share| format!("{:.2}", share.dollars())).unwrap_or_default()),
        ];
        let start =
            Start { agent: self, work_folder, variables, is_package: matches!(order.source, CodeSource::Package(_)) };
        let started = if sandbox.isolates() {
            start.confined(sandbox, checkout.python.as_deref(), &meter)?
        } else {
            start.unconfined()?
        };

        let ended = Supervisor { agent: self, work_folder, meter: &meter, started }.supervise(onlooker)?;
        Ok(work_folder.collect(ended.ending, ended.note, Some(chrono::Utc::now())))
    }
}

/// Writes what the agent is to read, and makes the folder that it hands in through.
fn lay_out(work_folder: &WorkFolder, task: &AgentOrder) -> Result<()> {
    fs::create_dir_all(work_folder.path.join(OUT))?;
    fs::write(work_folder.path.join(BRIEF), &task.brief)?;
    if let Some(suite) = &task.suite_to_mend {
        lay_out_suite(work_folder, suite)?;
    }
    if task.role == AgentRole::Checker {
        fs::write(work_folder.path.join(SKILL_FILE), CHECKER_SKILL)?;
        keep_untouched(&work_folder.path)
    } else {
        Ok(fs::write(work_folder.path.join(SKILL_FILE), SKILL)?)
    }
}

/// As the agent that wrote it left it.
fn lay_out_suite(work_folder: &WorkFolder, suite: &Suite) -> Result<()> {
    suite.validate().map_err(anyhow::Error::msg)?;
    for (path, text) in &suite.files {
        folder::write(&work_folder.path, &format!("{TREE}/{path}"), Some(text))?;
    }
    let Suite { files, command, prepare, covers } = suite;
    let said =
        json!({ "files": Vec::from_iter(files.keys()), "covers": covers, "prepare": prepare, "command": command });
    folder::write(&work_folder.path, &format!("{OUT}/{}", suite_file::NAME), Some(&format!("{said:#}")))
}
