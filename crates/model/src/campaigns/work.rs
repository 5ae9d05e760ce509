//! What a worker is given, and what it hands in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AgentRole, NewTarget, effort::Effort};
use crate::{
    findings::property::Outcome,
    ids::{AssignmentId, FindingId},
    ingest::run::Run,
    invalid::Invalid,
    jobs::Lease,
    money::Usd,
    pattern,
    proof::{
        Recipe,
        checker::CheckReport,
        code_source::{CodeSource, check_revision},
        suite::Suite,
    },
    text::{Pattern, check_name, clipped, plain},
};

const MAX_PROPOSALS: usize = 200;
/// How many refused hosts one result may name.
pub const MAX_REFUSED_HOSTS: usize = 50;

/// A finding that a re-run may show to be fixed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Watched {
    pub finding: FindingId,
    pub property: String,
    /// Where it was found.
    pub revision: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AgentOrder {
    pub role: AgentRole,
    /// Markdown.
    pub brief: String,
    /// This assignment's share of the campaign's budget. Null if the campaign has none.
    pub budget_usd: Option<Usd>,
    /// The target's suite, if it no longer builds. Its files are put in the checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite_to_mend: Option<Box<Suite>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RerunOrder {
    pub suite: Suite,
    pub recipe: Recipe,
    /// Skip the run if what the suite covers is as it was at this revision.
    pub unless_same_as: Option<String>,
    /// Quarantined and dropped properties.
    pub skip: Vec<String>,
    pub watched: Vec<Watched>,
    /// The revisions on which bugs that are now fixed were found, or seen to be fixed.
    pub landmarks: Vec<String>,
    #[serde(default)]
    pub effort: Effort,
    /// Where the suite last ran. The commit that brought a new failure in is looked for after that.
    #[serde(default)]
    pub last_revision: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Agent(AgentOrder),
    Rerun(Box<RerunOrder>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkOrder {
    pub assignment: AssignmentId,
    pub lease: Lease,
    pub campaign: String,
    pub repo: String,
    pub target: String,
    pub source: CodeSource,
    /// Null for the latest.
    pub revision: Option<String>,
    pub task: Task,
}

words! {
    WorkEnding {
        Finished "finished" "Finished",
        /// The agent or the suite ended with an error.
        Failed "failed" "Failed",
        TimedOut "timed_out" "Timed out",
        /// Its worker stopped the agent, which had spent its share of the budget.
        OverBudget "over_budget" "Spent its share of the budget",
        /// Its worker was stopped, or lost its lease.
        Interrupted "interrupted" "Interrupted",
        /// The code could not be fetched or prepared.
        NotStarted "not_started" "Not started",
        /// A re-run whose files had not changed.
        Skipped "skipped" "Skipped",
        /// A re-run whose tests, or some of them, could not be built or loaded.
        Broken "broken" "No longer builds",
    }
}

words! {
    RevisionPlace {
        /// The latest release, or the tip of the default branch.
        Latest "latest" "The latest",
        /// An earlier release, or a commit in the default branch's history.
        DefaultBranch "default_branch" "The default branch",
        /// A commit that has not been merged. It shows no bug to be fixed, or to be back.
        OtherBranch "other_branch" "Another branch",
    }
}

/// How far running work has come. Each replaces the one before.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = WorkProgress)]
pub struct Progress {
    /// The oldest first. The last 40 are kept, each as one line of 300 characters.
    pub steps: Vec<String>,
    /// Null while it is not known.
    pub spent_usd: Option<Usd>,
}

impl Progress {
    pub fn new(steps: &[String], spent_usd: Option<Usd>) -> Self {
        let on_one_line = |step: &String| clipped(&plain(&Vec::from_iter(step.split_whitespace()).join(" ")), 300);
        Self { steps: steps[steps.len().saturating_sub(40)..].iter().map(on_one_line).collect(), spent_usd }
    }
}

/// A host that the sandbox's proxy did not let the work reach.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RefusedHost {
    /// As `--allow-host` takes it: `example.org`, `example.org:8443` or `[::1]:80`.
    pub host: String,
    pub requests: u32,
}

impl RefusedHost {
    pub fn validate(&self) -> Result<(), Invalid> {
        static HOST: Pattern = pattern!(r"^[A-Za-z0-9._:\[\]-]{1,260}$");
        if HOST.is_match(&self.host) { Ok(()) } else { Err(Invalid::RefusedHost { host: clipped(&self.host, 80) }) }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkResult {
    /// The lease's. It is good for handing in even after the lease has lapsed.
    pub secret: String,
    pub ending: WorkEnding,
    pub note: Option<String>,
    /// The server sets its `id`, `repo`, `campaign` and `target`.
    pub run: Option<Run>,
    pub suite: Option<Suite>,
    /// From a planner.
    #[serde(default)]
    pub proposals: Vec<NewTarget>,
    /// From a checker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckReport>,
    /// From a re-run: the watched findings whose property passes now, on a later revision, and still fails where
    /// they were found.
    #[serde(default)]
    pub cured: Vec<FindingId>,
    /// From a re-run: the landmarks that its revision comes before. A failure there is no regression.
    #[serde(default)]
    pub precedes: Vec<String>,
    /// From a re-run: where its revision is. Null is taken for `default_branch`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision_place: Option<RevisionPlace>,
    /// Whether the work ran in the sandbox. Null if the worker does not say.
    #[serde(default)]
    pub sandboxed: Option<bool>,
    /// At most 50.
    #[serde(default)]
    pub refused: Vec<RefusedHost>,
}

impl WorkResult {
    pub fn new(secret: &str, ending: WorkEnding, note: Option<String>) -> Self {
        Self {
            secret: secret.into(),
            ending,
            note,
            run: None,
            suite: None,
            proposals: Vec::new(),
            check: None,
            cured: Vec::new(),
            precedes: Vec::new(),
            revision_place: None,
            sandboxed: None,
            refused: Vec::new(),
        }
    }

    pub fn validate(&mut self) -> Result<(), Invalid> {
        self.check.as_mut().map(CheckReport::validate).transpose()?;
        self.suite.as_ref().map(Suite::validate).transpose()?;
        self.run.as_ref().and_then(|run| run.revision.as_deref()).map(check_revision).transpose()?;
        if self.refused.len() > MAX_REFUSED_HOSTS {
            return Err(Invalid::TooManyRefusedHosts { most: MAX_REFUSED_HOSTS });
        }
        self.refused.iter().try_for_each(RefusedHost::validate)?;
        check_proposals(&self.proposals)
    }

    /// What is left to say when the server refuses this: that the work is over, what it cost, and how it was contained.
    pub fn spend_alone(&self, note: String) -> Self {
        let bare = |run: &Run| Run {
            version: run.version,
            repo: run.repo.clone(),
            model: run.model.clone().filter(|model| check_name("", model).is_ok()),
            spend: run.spend.clone(),
            started_at: run.started_at,
            finished_at: run.finished_at,
            ..Run::default()
        };
        let ending = if self.settles() { WorkEnding::Finished } else { self.ending };
        // A host's name may be what the server refused.
        let valid_hosts = self.refused.iter().filter(|refused| refused.validate().is_ok());
        Self {
            run: self.run.as_ref().map(bare),
            sandboxed: self.sandboxed,
            refused: valid_hosts.take(MAX_REFUSED_HOSTS).cloned().collect(),
            ..Self::new(&self.secret, ending, Some(note))
        }
    }

    /// False if the work ended before anything ran, so that it has cost nothing.
    pub fn has_started(&self) -> bool {
        let may_be_early =
            [WorkEnding::NotStarted, WorkEnding::Skipped, WorkEnding::Interrupted].contains(&self.ending);
        self.run.is_some() || !may_be_early
    }

    /// Whether the target needs no other try. An agent that ran out of time or money would only do so again.
    pub fn settles(&self) -> bool {
        let has_results = self.run.as_ref().is_some_and(|run| !run.findings.is_empty() || !run.properties.is_empty());
        match self.ending {
            WorkEnding::Finished
            | WorkEnding::TimedOut
            | WorkEnding::OverBudget
            | WorkEnding::Skipped
            | WorkEnding::Broken => true,
            WorkEnding::Failed => has_results || !self.proposals.is_empty() || self.check.is_some(),
            WorkEnding::Interrupted | WorkEnding::NotStarted => self.check.is_some(),
        }
    }
}

pub fn check_proposals(proposals: &[NewTarget]) -> Result<(), Invalid> {
    if proposals.len() > MAX_PROPOSALS {
        return Err(Invalid::LargePlan { most: MAX_PROPOSALS });
    }
    proposals.iter().try_for_each(NewTarget::validate)
}

/// Whether two names are of one property. Either may lack the file or module that the other starts with.
pub fn is_same_property(a: &str, b: &str) -> bool {
    let ends =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with([':', '/', ' ', '.']));
    a == b || ends(a, b) || ends(b, a)
}

/// `Some(true)` if the property failed, and `Some(false)` if it passed on inputs enough to mean something.
pub fn fails_in(run: &Run, property: &str) -> Option<bool> {
    let results: Vec<_> = run.properties.iter().filter(|it| is_same_property(&it.name, property)).collect();
    if results.iter().any(|it| it.outcome == Outcome::Failed) {
        return Some(true);
    }
    (!results.is_empty() && results.iter().all(|it| it.outcome == Outcome::Passed && !it.is_vacuous())).then_some(false)
}
