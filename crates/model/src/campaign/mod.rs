//! Campaigns that Casebook runs: their targets, and how each stands.

pub mod brief;
pub mod share;
pub mod work;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    checker::Errand,
    ids::{AssignmentId, FindingId, RunId, TargetId},
    invalid::Invalid,
    money::Usd,
    pattern,
    replay::{check_git_url, split_package},
    report::Budget,
    text::{Pattern, check_name},
};

/// The campaign of targets that were given none.
pub const DEFAULT_CAMPAIGN: &str = "Default";
const WAITS_FOR_WORKER: &str = "Waits for a worker";

/// Where a repo's code comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CodeSource {
    /// A URL to clone.
    Git(String),
    /// A name on PyPI. Its revisions are its versions.
    Package(String),
    /// A module of Python's own library.
    Standard(String),
}

impl CodeSource {
    pub fn validate(&self) -> Result<(), Invalid> {
        static MODULE: Pattern = pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$");
        match self {
            Self::Git(url) => check_git_url(url),
            Self::Package(name) if split_package(name)?.2.is_some() => Err(Invalid::VersionInPackage),
            Self::Standard(name) if !MODULE.is_match(name) => Err(Invalid::Module { name: name.to_string() }),
            _ => Ok(()),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Git(url) => url.clone(),
            Self::Package(name) => format!("{name} from PyPI"),
            Self::Standard(name) => format!("{name} from Python's own library"),
        }
    }
}

pub fn check_revision(revision: &str) -> Result<(), Invalid> {
    static REVISION: Pattern = pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_./+!@-]{0,199}$");
    if REVISION.is_match(revision) { Ok(()) } else { Err(Invalid::Revision { revision: revision.to_string() }) }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTarget {
    /// A module, a path or a function.
    pub target: String,
    /// The way of checking it, such as a reference model to compare with.
    pub check: Option<String>,
}

impl NewTarget {
    pub fn validate(&self) -> Result<(), Invalid> {
        check_name("a target's name", &self.target)?;
        match &self.check {
            Some(check) if check.len() > 2_000 => Err(Invalid::LongCheck { target: self.target.clone() }),
            _ => Ok(()),
        }
    }
}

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

words! {
    AgentRole {
        Planner "planner" "Planner",
        Tester "tester" "Tester",
        Checker "checker" "Checker",
    }
}

words! {
    TargetState {
        Running "running" "Running",
        /// By a planner. It waits for a person.
        Proposed "proposed" "Proposed",
        Failed "failed" "Failed",
        Queued "queued" "Queued",
        Done "done" "Done",
        Dismissed "dismissed" "Dismissed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TargetRow {
    pub id: TargetId,
    pub campaign: String,
    pub repo: String,
    pub name: String,
    pub role: AgentRole,
    pub check: Option<String>,
    /// What a checker is to look at.
    #[serde(default)]
    pub finding: Option<FindingId>,
    #[serde(default)]
    pub errand: Option<Errand>,
    pub state: TargetState,
    /// What is queued, running or failed is a re-run of its suite, and not an agent.
    pub is_rerun: bool,
    pub has_suite: bool,
    pub runs: i64,
    pub findings: i64,
    pub cost_usd: Option<Usd>,
    /// What went wrong last, or what else there is to know.
    pub note: Option<String>,
    /// Why its campaign's budget keeps it waiting, in words. Null if that does not.
    #[serde(default)]
    pub budget_wait: Option<String>,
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
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CampaignRepo {
    pub repo: String,
    pub source: CodeSource,
    /// As it was asked for.
    pub revision: Option<String>,
    /// The commit or version that every agent gets. Null until a worker has looked.
    pub pinned: Option<String>,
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
