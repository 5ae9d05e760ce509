//! What each thing cost, and how much of a budget is left.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Funnel, RunRecord, figures::RunSums};
use crate::{
    money::Usd,
    sums::{quantile, sum, sum_usd},
};

/// Null where the cost is unknown, or there is nothing to divide by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnitCosts {
    /// Over the runs whose cost is known, those that found nothing too.
    pub per_run_mean_usd: Option<Usd>,
    /// The least, the lower quartile, the median, the upper quartile and the most.
    pub per_run_spread_usd: Option<[Usd; 5]>,
    pub per_finding_usd: Option<Usd>,
    pub per_distinct_bug_usd: Option<Usd>,
    /// Over the groups judged valid so far, so it falls as review goes on. An audit estimates the final figure.
    pub per_valid_bug_usd: Option<Usd>,
    pub per_merged_fix_usd: Option<Usd>,
    /// Over the runs that have both a cost and case counts.
    pub per_million_cases_usd: Option<Usd>,
    pub empty_runs_usd: Option<Usd>,
    /// Each run's cost is shared evenly among its findings; this is the share of those that repeat an earlier one.
    pub duplicates_usd: Option<Usd>,
}

/// The cost and the cases of the runs that have both.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct CostedCases(pub Option<(Usd, i64)>);

impl CostedCases {
    pub fn add(&mut self, cost: Option<Usd>, cases: Option<i64>) {
        if cost.is_some() && cases.is_some() {
            self.0 = sum_usd([self.0.map(|it| it.0), cost]).zip(sum([self.0.map(|it| it.1), cases]));
        }
    }

    pub fn absorb(&mut self, other: Self) {
        let (cost, cases) = other.0.unzip();
        self.add(cost, cases);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct CostTally {
    pub sums: RunSums,
    /// Of each search for bugs.
    each: Vec<i64>,
    costed: CostedCases,
    empty: Option<Usd>,
    duplicates: Option<Usd>,
}

impl CostTally {
    pub fn absorb(&mut self, other: &Self) {
        self.sums = [self.sums, other.sums].into_iter().sum();
        self.each.extend(&other.each);
        self.costed.absorb(other.costed);
        self.empty = sum_usd([self.empty, other.empty]);
        self.duplicates = sum_usd([self.duplicates, other.duplicates]);
    }

    /// `repeats` are those of its findings that are not the first of their group.
    pub fn add(&mut self, run: &RunRecord, repeats: i64) {
        let it = run.figures;
        self.sums = [self.sums, RunSums { empty: run.found_nothing().into(), ..it.into() }].into_iter().sum();
        self.each.extend(run.agent_cost().map(Usd::nanos));
        self.costed.add(it.cost_usd, it.cases.total());
        if run.found_nothing() {
            self.empty = sum_usd([self.empty, it.cost_usd]);
        }
        self.duplicates =
            sum_usd([self.duplicates, it.cost_usd.and_then(|cost| cost.scaled(repeats, it.findings.max(1)))]);
    }
}

impl UnitCosts {
    pub(super) fn of(costs: &mut CostTally, funnel: &Funnel) -> Self {
        let total = costs.sums.cost_usd;
        let per = |count: i64| total?.scaled(1, count);
        let spread =
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| Usd::from_nanos(quantile(&mut costs.each, share).unwrap_or(0)));
        Self {
            per_run_mean_usd: sum(costs.each.iter().copied().map(Some))
                .and_then(|all| Usd::from_nanos(all).scaled(1, costs.each.len() as i64)),
            per_run_spread_usd: (!costs.each.is_empty()).then_some(spread),
            per_finding_usd: per(funnel.findings),
            per_distinct_bug_usd: per(funnel.distinct_bugs),
            per_valid_bug_usd: per(funnel.valid_bugs),
            per_merged_fix_usd: per(funnel.merged),
            per_million_cases_usd: costs.costed.0.and_then(|(cost, cases)| cost.scaled(1_000_000, cases)),
            empty_runs_usd: if costs.sums.empty == 0 { total.and(Some(Usd::default())) } else { costs.empty },
            duplicates_usd: costs.duplicates,
        }
    }
}
