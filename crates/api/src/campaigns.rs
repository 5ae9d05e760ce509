//! Campaigns and their workers, as they are listed.

use casebook_model::{
    Time,
    campaigns::{CampaignRepo, NewTarget, TargetRow, TargetState, budget::Budget, effort::Effort, work},
    ids::{AssignmentId, RunId, TargetId},
    money::Usd,
    proof::code_source::CodeSource,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const WAITS_FOR_WORKER: &str = "Waits for a worker";

/// One repo's part in a campaign.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RepoPlan {
    pub repo: String,
    /// The default is the one that the campaign has, or else the one in the repo's settings.
    pub source: Option<CodeSource>,
    /// The default is the latest. The first worker pins it, for the whole campaign.
    pub revision: Option<String>,
    #[serde(default)]
    pub targets: Vec<NewTarget>,
    /// Also queue a planner run, which proposes targets.
    #[serde(default)]
    pub plan: bool,
}

/// One time that a worker took a target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Assignment {
    pub id: AssignmentId,
    pub target: TargetId,
    pub is_rerun: bool,
    pub worker: String,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Time,
    /// Its lease is alive.
    pub is_running: bool,
    /// Someone has stopped or dismissed its target, and its worker has yet to hand in.
    #[serde(default)]
    pub is_stopping: bool,
    /// Null until its worker has handed something in.
    pub ending: Option<work::WorkEnding>,
    pub note: Option<String>,
    pub run: Option<RunId>,
    /// The part of the budget that was reserved for its agent. Null if there was no budget.
    #[serde(default)]
    pub share_usd: Option<Usd>,
    /// Whether it ran in the sandbox. Null if its worker has not said.
    #[serde(default)]
    pub sandboxed: Option<bool>,
    /// What the sandbox's proxy did not let it reach.
    #[serde(default)]
    pub refused: Vec<work::RefusedHost>,
    /// What its worker last said of it.
    #[serde(default)]
    pub progress: work::Progress,
}

/// When a campaign's kept suites run again, and for how long.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Five fields, in UTC, such as `0 2 * * *`; or `@hourly`, `@daily` or `@weekly`.
    pub cron: String,
    /// For each property.
    pub cases: Option<u32>,
    /// For each suite.
    pub minutes: Option<u32>,
}

impl Schedule {
    pub fn effort(&self) -> Effort {
        Effort { cases: self.cases, minutes: self.minutes }
    }

    pub fn describe(&self) -> String {
        format!("`{}` in UTC, with {}", self.cron, self.effort().describe())
    }
}

/// A campaign, as far as it lies in repos that the reader can see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Campaign {
    pub name: String,
    pub paused: bool,
    /// The reader manages all of its repos.
    pub can_pause: bool,
    /// Null also if the reader cannot see all that it covers.
    pub budget: Option<Budget>,
    /// The bound that single checks have while `budget` is not set.
    #[serde(default)]
    pub default_budget: Option<Budget>,
    /// Its budget is spent, or has too little left for a target that waits, whether or not the reader can see it.
    #[serde(default)]
    pub is_spent: bool,
    pub spent_usd: Option<Usd>,
    #[serde(default)]
    pub schedule: Option<Schedule>,
    /// When the schedule next queues the suites.
    #[serde(default)]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_tick: Option<Time>,
    pub repos: Vec<CampaignRepo>,
    pub targets: Vec<TargetRow>,
    /// The latest of each worker, and all that are running.
    pub workers: Vec<Assignment>,
}

impl Campaign {
    pub fn count(&self, state: TargetState) -> i64 {
        self.targets.iter().filter(|it| it.state == state).count() as i64
    }

    pub fn budget_in_force(&self) -> Option<&Budget> {
        self.budget.as_ref().or(self.default_budget.as_ref())
    }

    /// Why the budget keeps targets waiting, if it does.
    pub fn budget_wait(&self) -> Option<&str> {
        self.targets.iter().find_map(|it| it.budget_wait.as_deref())
    }

    pub fn waits_for_worker(&self) -> bool {
        self.status() == WAITS_FOR_WORKER
    }

    pub fn status(&self) -> &'static str {
        match self.targets.iter().map(|it| it.state).min() {
            _ if self.paused => "Paused",
            _ if self.is_spent => "Budget spent",
            Some(TargetState::Running) => "Running",
            _ if self.budget_wait().is_some() => "Waits for budget",
            _ if self.count(TargetState::Queued) > 0 => WAITS_FOR_WORKER,
            Some(TargetState::Proposed) => "Waits for approval",
            Some(TargetState::Failed) => "Ended with failures",
            _ if self.schedule.is_some() => "Scheduled",
            _ => "Done",
        }
    }
}

/// Runs that were imported, and so have no targets to steer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ImportedCampaign {
    /// Null for the runs that name no campaign.
    pub name: Option<String>,
    pub repos: i64,
    pub runs: i64,
    pub runs_without_cost: i64,
    pub spent_usd: Option<Usd>,
    pub budget: Option<Budget>,
}
