//! Campaigns that Casebook runs: their targets, and how each stands.

pub mod brief;
pub mod budget;
pub mod effort;
pub mod share;
pub mod work;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ids::{FindingId, TargetId},
    invalid::Invalid,
    money::Usd,
    proof::{checker::CheckerTask, code_source::CodeSource},
    text::check_name,
};

/// The campaign of targets that were given none.
pub const DEFAULT_CAMPAIGN: &str = "Default";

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
    pub errand: Option<CheckerTask>,
    pub state: TargetState,
    /// What is queued, running or failed is a re-run of its suite, and not an agent.
    pub is_rerun: bool,
    pub has_suite: bool,
    /// Its suite did not build when it last ran. An agent that is given the target is asked to mend it.
    #[serde(default)]
    pub is_broken: bool,
    pub runs: i64,
    pub findings: i64,
    pub cost_usd: Option<Usd>,
    /// What went wrong last, or what else there is to know.
    pub note: Option<String>,
    /// Why its campaign's budget keeps it waiting, in words. Null if that does not.
    #[serde(default)]
    pub budget_wait: Option<String>,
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
