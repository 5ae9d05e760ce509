//! What each thing cost, and what more money would buy.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Funnel, Novelty, RunRecord};
use crate::{
    figures::{quantile, sum, sum_usd},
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

fn cost_of<'a>(runs: impl IntoIterator<Item = &'a &'a RunRecord>) -> Option<Usd> {
    sum_usd(runs.into_iter().map(|run| run.figures.cost_usd))
}

/// The cost and the cases of the runs that have both.
fn costed_cases(runs: &[&RunRecord]) -> Option<(Usd, i64)> {
    let both = || runs.iter().filter(|run| run.figures.cost_usd.is_some() && run.figures.cases.total().is_some());
    cost_of(both()).zip(sum(both().map(|run| run.figures.cases.total())))
}

impl UnitCosts {
    pub(super) fn of(runs: &[&RunRecord], funnel: &Funnel, valid_bugs: i64, novelty: &Novelty) -> Self {
        let mut costs: Vec<i64> = runs.iter().filter_map(|run| run.figures.cost_usd).map(Usd::nanos).collect();
        costs.sort_unstable();
        let total = cost_of(runs);
        let per = |count: i64| total?.scaled(1, count);
        let empty: Vec<_> = runs.iter().filter(|run| run.figures.findings == 0).collect();
        let repeated = |run: &&RunRecord| {
            let repeats = novelty.get(&run.id).map_or(0, |counts| counts.1);
            run.figures.cost_usd?.scaled(repeats, run.figures.findings.max(1))
        };
        Self {
            per_run_mean_usd: per(costs.len() as i64),
            per_run_spread_usd: total.map(|_| {
                [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| Usd::from_nanos(quantile(&costs, share).unwrap_or(0)))
            }),
            per_finding_usd: per(funnel.findings),
            per_distinct_bug_usd: per(funnel.distinct_bugs),
            per_valid_bug_usd: per(valid_bugs),
            per_merged_fix_usd: per(funnel.merged),
            per_million_cases_usd: costed_cases(runs).and_then(|(cost, cases)| cost.scaled(1_000_000, cases)),
            empty_runs_usd: if empty.is_empty() { total.and(Some(Usd::default())) } else { cost_of(empty) },
            duplicates_usd: sum_usd(runs.iter().map(repeated)),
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

fn in_order<'a>(runs: impl IntoIterator<Item = &'a RunRecord>) -> Vec<&'a RunRecord> {
    let mut runs: Vec<_> = runs.into_iter().collect();
    runs.sort_by_key(|run| (run.tags.at.is_none(), run.tags.at, run.id));
    runs
}

fn new_bugs(run: &RunRecord, novelty: &Novelty) -> i64 {
    novelty.get(&run.id).map_or(0, |counts| counts.0)
}

/// Which run is a target's first is judged on `all`, not on the selection.
pub(super) fn phases(all: &[RunRecord], selected: &[&RunRecord], novelty: &Novelty) -> Vec<Phase> {
    let is_rerun = |run: &RunRecord| {
        run.has_results && run.figures.tokens <= Some(0) && run.figures.cost_usd <= Some(Usd::default())
    };
    let mut targets = HashSet::new();
    let firsts = in_order(all).into_iter().filter(|run| !is_rerun(run) && targets.insert((run.repo, &run.target)));
    let firsts: HashSet<_> = firsts.map(|run| run.id).collect();
    let kind_of = |run: &RunRecord| match run {
        _ if is_rerun(run) => PhaseKind::Rerun,
        _ if firsts.contains(&run.id) => PhaseKind::Bootstrap,
        _ => PhaseKind::LaterAgent,
    };
    let phase = |&phase: &PhaseKind| {
        let runs: Vec<&RunRecord> = selected.iter().copied().filter(|run| kind_of(run) == phase).collect();
        Phase {
            phase,
            runs: runs.len() as i64,
            cost_usd: cost_of(&runs),
            cases: sum(runs.iter().map(|run| run.figures.cases.total())),
            cases_per_dollar: costed_cases(&runs)
                .filter(|(cost, _)| cost.nanos() > 0)
                .map(|(cost, cases)| cases as f64 / cost.dollars()),
            new_bugs: runs.iter().map(|run| new_bugs(run, novelty)).sum(),
        }
    };
    PhaseKind::ALL.iter().map(phase).collect()
}

/// Running totals after a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub runs: i64,
    pub spend_usd: Usd,
    pub new_bugs: i64,
}

/// Runs whose cost is unknown are left out: they would look like bugs found for nothing.
pub(super) fn discovery(runs: &[&RunRecord], novelty: &Novelty) -> Vec<Point> {
    let runs = in_order(runs.iter().copied().filter(|run| run.figures.cost_usd.is_some()));
    let mut point = Point::default();
    let all = runs.iter().map(|run| {
        let spend_usd = sum_usd([Some(point.spend_usd), run.figures.cost_usd]).unwrap_or_default();
        point = Point { runs: point.runs + 1, spend_usd, new_bugs: point.new_bugs + new_bugs(run, novelty) };
        point
    });
    let step = runs.len().div_ceil(POINTS);
    all.filter(|point| (runs.len() - point.runs as usize).is_multiple_of(step)).collect()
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
