//! What each thing cost, and what more money would buy.

use std::{
    collections::{BTreeMap, HashSet},
    hash::BuildHasher,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Funnel, RunRecord};
use crate::{
    figures::{RunSums, quantile, sum, sum_usd},
    money::Usd,
};

const POINTS: usize = 60;

/// Null where the cost is unknown, or there is nothing to divide by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnitCosts {
    /// Over the runs whose cost is known, those that found nothing too.
    pub per_run_mean_usd: Option<Usd>,
    /// The least, the lower quartile, the median, the upper quartile and the most.
    pub per_run_spread_usd: Option<[Usd; 5]>,
    pub per_finding_usd: Option<Usd>,
    pub per_distinct_bug_usd: Option<Usd>,
    /// Over the distinct bugs judged valid so far, so it falls as review goes on. An audit estimates the final figure.
    pub per_valid_bug_usd: Option<Usd>,
    pub per_merged_fix_usd: Option<Usd>,
    /// Over the runs that have both a cost and case counts.
    pub per_million_cases_usd: Option<Usd>,
    pub empty_runs_usd: Option<Usd>,
    /// Each run's cost is shared evenly among its findings; this is the share of those that repeat an earlier one.
    pub duplicates_usd: Option<Usd>,
}

/// How many of a run's findings were the first of their group, and how many were not.
#[derive(Clone, Copy)]
pub(super) struct Novelty {
    pub new: i64,
    pub repeats: i64,
}

/// The cost and the cases of the runs that have both.
#[derive(Clone, Copy, Default)]
struct CostedCases(Option<(Usd, i64)>);

impl CostedCases {
    fn add(&mut self, run: &RunRecord) {
        if let Some((cost, cases)) = run.figures.cost_usd.zip(run.figures.cases.total()) {
            self.0 = sum_usd([self.0.map(|it| it.0), Some(cost)]).zip(sum([self.0.map(|it| it.1), Some(cases)]));
        }
    }
}

#[derive(Default)]
pub(super) struct CostTally {
    pub sums: RunSums,
    /// Of each run by an agent.
    each: Vec<i64>,
    costed: CostedCases,
    empty: Option<Usd>,
    duplicates: Option<Usd>,
}

impl CostTally {
    pub fn add(&mut self, run: &RunRecord, novelty: Novelty) {
        let it = run.figures;
        self.sums = [self.sums, it.into()].into_iter().sum();
        self.each.extend(it.agent_cost().map(Usd::nanos));
        self.costed.add(run);
        self.empty = sum_usd([self.empty, it.cost_usd.filter(|_| it.findings == 0)]);
        self.duplicates =
            sum_usd([self.duplicates, it.cost_usd.and_then(|cost| cost.scaled(novelty.repeats, it.findings.max(1)))]);
    }
}

impl UnitCosts {
    pub(super) fn of(costs: &mut CostTally, funnel: &Funnel, valid_bugs: i64) -> Self {
        costs.each.sort_unstable();
        let total = costs.sums.cost_usd;
        let per = |count: i64| total?.scaled(1, count);
        let spread =
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| Usd::from_nanos(quantile(&costs.each, share).unwrap_or(0)));
        Self {
            per_run_mean_usd: per(costs.each.len() as i64),
            per_run_spread_usd: (!costs.each.is_empty()).then_some(spread),
            per_finding_usd: per(funnel.findings),
            per_distinct_bug_usd: per(funnel.distinct_bugs),
            per_valid_bug_usd: per(valid_bugs),
            per_merged_fix_usd: per(funnel.merged),
            per_million_cases_usd: costs.costed.0.and_then(|(cost, cases)| cost.scaled(1_000_000, cases)),
            empty_runs_usd: if costs.sums.empty == 0 { total.and(Some(Usd::default())) } else { costs.empty },
            duplicates_usd: costs.duplicates,
        }
    }
}

words! {
    PhaseKind {
        /// The first agent run on each target of a repo.
        Bootstrap "bootstrap" "Bootstrap: first agent run on a target",
        LaterAgent "later_agent" "Later agent runs on the same target",
        /// It has test results, and no tokens or cost.
        Rerun "rerun" "Re-runs of a suite, with no agent spend",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Phase {
    pub phase: PhaseKind,
    pub runs: i64,
    pub cost_usd: Option<Usd>,
    pub cases: Option<i64>,
    pub cases_per_dollar: Option<f64>,
    pub new_bugs: i64,
}

/// Running totals after a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub runs: i64,
    pub spend_usd: Usd,
    pub new_bugs: i64,
}

/// What depends on the order of runs.
#[derive(Default)]
pub(super) struct Timeline {
    /// A hash of each repo and target that an agent has run on.
    targets: HashSet<u64>,
    /// For each phase: its sums, its costed cases, and its new bugs.
    phases: BTreeMap<PhaseKind, (RunSums, CostedCases, i64)>,
    /// Spend and new bugs so far. Runs of unknown cost are left out: they would look like bugs found for nothing.
    steps: Vec<(Usd, i64)>,
}

impl Timeline {
    /// Ask it of every run, since which is a target's first does not depend on the filter.
    pub fn phase_of(&mut self, run: &RunRecord) -> PhaseKind {
        if run.has_results && run.figures.tokens <= Some(0) && run.figures.cost_usd <= Some(Usd::default()) {
            return PhaseKind::Rerun;
        }
        let target = self.targets.hasher().hash_one((run.repo, &run.target));
        if self.targets.insert(target) { PhaseKind::Bootstrap } else { PhaseKind::LaterAgent }
    }

    pub fn add(&mut self, run: &RunRecord, phase: PhaseKind, novelty: Novelty) {
        let (sums, costed, new_bugs) = self.phases.entry(phase).or_default();
        (*sums, *new_bugs) = ([*sums, run.figures.into()].into_iter().sum(), *new_bugs + novelty.new);
        costed.add(run);
        let (spend, bugs) = self.steps.last().copied().unwrap_or_default();
        self.steps.extend(
            run.figures
                .cost_usd
                .and(sum_usd([Some(spend), run.figures.cost_usd]))
                .map(|spend| (spend, bugs + novelty.new)),
        );
    }

    pub fn phases(&self) -> Vec<Phase> {
        let phase = |&phase: &PhaseKind| {
            let (sums, costed, new_bugs) = self.phases.get(&phase).copied().unwrap_or_default();
            let cases_per_dollar =
                costed.0.filter(|(cost, _)| cost.nanos() > 0).map(|(cost, cases)| cases as f64 / cost.dollars());
            Phase {
                phase,
                runs: sums.runs,
                cost_usd: sums.cost_usd,
                cases: sums.cases.total(),
                cases_per_dollar,
                new_bugs,
            }
        };
        PhaseKind::ALL.iter().map(phase).collect()
    }

    pub fn discovery(&self) -> Vec<Point> {
        let (count, step) = (self.steps.len(), self.steps.len().div_ceil(POINTS));
        let all = self.steps.iter().zip(1..).map(|(&(spend_usd, new_bugs), runs)| Point { runs, spend_usd, new_bugs });
        all.filter(|point| (count - point.runs as usize).is_multiple_of(step)).collect()
    }
}

words! {
    BudgetState {
        Within "within" "Within budget",
        /// 80% or more is spent.
        Warning "warning" "Nearly spent",
        Spent "spent" "Spent",
    }
}

/// A campaign's budget against all its spend, whatever the report's filter.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    pub campaign: String,
    pub budget_usd: Usd,
    pub spent_usd: Option<Usd>,
    /// If any, more has been spent than is shown.
    pub runs_without_cost: i64,
    pub state: BudgetState,
}

impl Budget {
    pub fn new(campaign: String, budget_usd: Usd, spent_usd: Option<Usd>, runs_without_cost: i64) -> Self {
        let state = match spent_usd {
            Some(spent) if spent >= budget_usd => BudgetState::Spent,
            Some(spent) if Some(spent) >= budget_usd.scaled(4, 5) => BudgetState::Warning,
            _ => BudgetState::Within,
        };
        Self { campaign, budget_usd, spent_usd, runs_without_cost, state }
    }

    pub fn describe(&self) -> String {
        let spent = self.spent_usd.map_or("an unknown part".into(), |spent| {
            format!("{spent} ({:.0}%)", spent.dollars() * 100.0 / self.budget_usd.dollars())
        });
        let unknown = (self.runs_without_cost > 0)
            .then(|| format!(", and {} recorded no cost", crate::text::counted(self.runs_without_cost, "run")));
        format!(
            "Campaign {} has spent {spent} of its {} budget{}.",
            self.campaign,
            self.budget_usd,
            unknown.unwrap_or_default()
        )
    }
}
