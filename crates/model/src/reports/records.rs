//! What a report needs to know of each run and each group.

use serde::{Deserialize, Serialize};

use super::figures::RunFigures;
use crate::{
    Time,
    campaigns::AgentRole,
    findings::{
        check_summary::CheckSummary,
        review::{Reason, Stage, Submission},
        score::{ImportedScore, Score},
    },
    ids::{FindingId, GroupId, RepoId, RunId},
    money::Usd,
};

/// What a filter looks at, apart from the repo.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tags {
    pub campaign: Option<String>,
    pub model: Option<String>,
    /// When the run started or, failing that, ended.
    #[serde(with = "chrono::serde::ts_microseconds_option")]
    pub at: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub target: Option<String>,
    pub agent: Option<String>,
    pub tags: Tags,
    pub figures: RunFigures,
    pub has_results: bool,
    /// It has no tokens or cost, but has a finding that was written up as a report.
    pub has_unpaid_report: bool,
    pub is_from_ci: bool,
    /// `None` unless a worker's agent made it.
    pub role: Option<AgentRole>,
}

/// What a run was for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// An agent, or a linter, looked for bugs.
    Search,
    /// An agent checked a finding, or planned targets.
    Support,
    /// Tests ran with no agent.
    Rerun,
}

/// What an import or a re-run gives as the `agent` of a run that had none.
const TEST_RUNNERS: [&str; 11] = [
    "re-run",
    "junit",
    "pytest",
    "unittest",
    "cargo test",
    "nextest",
    "go test",
    "jest",
    "vitest",
    "mocha",
    "node --test",
];

impl RunRecord {
    pub fn purpose(&self) -> Purpose {
        match self.role {
            Some(AgentRole::Tester) => Purpose::Search,
            Some(AgentRole::Checker | AgentRole::Planner) => Purpose::Support,
            None if self.is_rerun() => Purpose::Rerun,
            None => Purpose::Search,
        }
    }

    /// Spend that is unknown does not show that no agent worked.
    fn is_rerun(&self) -> bool {
        let RunFigures { tokens, cost_usd, duration_ms, .. } = self.figures;
        if tokens > Some(0) || cost_usd > Some(Usd::default()) {
            return false;
        }
        if tokens.is_some() || cost_usd.is_some() {
            return self.has_results || (tokens, duration_ms) == (Some(0), Some(0));
        }
        let names_agent = self.agent.as_deref().is_some_and(|name| !self.is_from_ci && !TEST_RUNNERS.contains(&name));
        self.has_results && !names_agent && self.tags.model.is_none() && !self.has_unpaid_report
    }

    /// The cost of a search for bugs. Other runs would draw the median down.
    pub fn agent_cost(&self) -> Option<Usd> {
        if self.purpose() == Purpose::Search { self.figures.cost_usd } else { None }
    }

    /// A check or a plan is not meant to find anything.
    pub(super) fn found_nothing(&self) -> bool {
        self.figures.findings == 0 && self.purpose() != Purpose::Support
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindingRecord {
    pub id: FindingId,
    /// The repo that it was imported into, which has its run.
    pub origin: RepoId,
    pub run: Option<RunId>,
    pub tags: Tags,
    pub score: Score,
    pub imported_scores: Vec<ImportedScore>,
    /// By its own verdict, not an inherited one.
    pub is_valid: Option<bool>,
    pub is_confirmed: bool,
    pub submission: Option<Box<Submission>>,
    pub judge_cost: Option<Usd>,
    pub is_replayed: bool,
    pub is_proved: bool,
    pub is_ready: bool,
    /// Its latest of each kind.
    pub checks: Vec<CheckSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupRecord {
    pub id: GroupId,
    pub repo: RepoId,
    pub stage: Stage,
    pub accepted: bool,
    pub reason: Option<Reason>,
    pub members: Vec<FindingRecord>,
}
