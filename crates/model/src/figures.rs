//! Sums over runs and findings. A sum of nothing known is unknown, never 0.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    money::Usd,
    review::Stage,
    run::Run,
    spend::{Basis, Cost, Prices, Spend},
};

/// Adds what is known. `None` if nothing is.
pub fn sum(values: impl IntoIterator<Item = Option<i64>>) -> Option<i64> {
    values.into_iter().flatten().reduce(i64::saturating_add)
}

pub fn sum_usd(values: impl IntoIterator<Item = Option<Usd>>) -> Option<Usd> {
    sum(values.into_iter().map(|value| value.map(Usd::nanos))).map(Usd::from_nanos)
}

/// The value below which `share` of the sorted values lie, interpolated between neighbours.
pub fn quantile(sorted: &[i64], share: f64) -> Option<i64> {
    let place = sorted.len().checked_sub(1)? as f64 * share;
    let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    Some(low + ((high - low) as f64 * place.fract()).round() as i64)
}

/// Generated inputs. Null means not recorded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    pub passed: Option<i64>,
    pub failed: Option<i64>,
    pub discarded: Option<i64>,
}

impl Cases {
    pub fn each(self) -> [Option<i64>; 3] {
        [self.passed, self.failed, self.discarded]
    }

    pub fn total(self) -> Option<i64> {
        sum(self.each())
    }
}

impl std::iter::Sum for Cases {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            passed: sum([a.passed, b.passed]),
            failed: sum([a.failed, b.failed]),
            discarded: sum([a.discarded, b.discarded]),
        })
    }
}

/// What one run adds to the figures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunFigures {
    pub findings: i64,
    pub cost_usd: Option<Usd>,
    /// The part of the cost that is an estimate.
    pub estimated_cost_usd: Option<Usd>,
    /// Some of its tokens have no price, so its cost is unknown or too low.
    pub unpriced: bool,
    pub tokens: Option<i64>,
    pub duration_ms: Option<i64>,
    pub cases: Cases,
}

impl RunFigures {
    pub fn of(run: &Run, findings: i64, prices: &Prices) -> Self {
        let costs: Vec<Cost> = run.spend.iter().map(|spend| prices.cost(spend, run.model.as_deref())).collect();
        Self {
            findings,
            cost_usd: sum_usd(costs.iter().map(|cost| cost.usd)),
            estimated_cost_usd: sum_usd(
                costs.iter().filter(|cost| cost.basis == Basis::Estimated).map(|cost| cost.usd),
            ),
            unpriced: costs.iter().any(|cost| cost.basis == Basis::Unpriced),
            tokens: sum(run.spend.iter().map(Spend::tokens)),
            duration_ms: run.duration_ms(),
            cases: run.properties.iter().map(|result| result.cases).sum(),
        }
    }
}

/// What the groups at one stage add to the figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StageFigures {
    pub stage: Stage,
    pub groups: i64,
    pub findings: i64,
    pub reviewed: i64,
    pub valid: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Figures {
    pub runs: i64,
    pub findings: i64,
    pub groups: i64,
    /// Findings that were themselves confirmed or rejected.
    pub reviewed: i64,
    /// Those of them not judged "not a bug".
    pub valid: i64,
    pub cost_usd: Option<Usd>,
    /// The part of the cost that is an estimate; null if none is.
    pub estimated_cost_usd: Option<Usd>,
    pub tokens: Option<i64>,
    pub agent_hours: Option<f64>,
    pub median_run_cost_usd: Option<Usd>,
    pub cases: Cases,
    /// Runs that found nothing.
    pub empty_runs: i64,
    pub runs_without_cost: i64,
    /// Runs with tokens that have no price.
    pub unpriced_runs: i64,
    pub runs_without_cases: i64,
    /// The number of groups at each stage that has any.
    pub stages: BTreeMap<Stage, i64>,
}

impl Figures {
    pub fn of(runs: &[RunFigures], stages: &[StageFigures]) -> Self {
        let mut costs: Vec<i64> = runs.iter().filter_map(|run| run.cost_usd).map(Usd::nanos).collect();
        costs.sort_unstable();
        let count = |test: fn(&RunFigures) -> bool| runs.iter().filter(|run| test(run)).count() as i64;
        let mut by_stage = BTreeMap::new();
        for it in stages {
            *by_stage.entry(it.stage).or_default() += it.groups;
        }
        Self {
            runs: runs.len() as i64,
            findings: stages.iter().map(|it| it.findings).sum(),
            groups: stages.iter().map(|it| it.groups).sum(),
            reviewed: stages.iter().map(|it| it.reviewed).sum(),
            valid: stages.iter().map(|it| it.valid).sum(),
            cost_usd: sum_usd(runs.iter().map(|run| run.cost_usd)),
            estimated_cost_usd: sum_usd(runs.iter().map(|run| run.estimated_cost_usd)),
            unpriced_runs: count(|run| run.unpriced),
            tokens: sum(runs.iter().map(|run| run.tokens)),
            agent_hours: sum(runs.iter().map(|run| run.duration_ms)).map(|ms| ms as f64 / 3_600_000.0),
            median_run_cost_usd: quantile(&costs, 0.5).map(Usd::from_nanos),
            cases: runs.iter().map(|run| run.cases).sum(),
            empty_runs: count(|run| run.findings == 0),
            runs_without_cost: count(|run| run.cost_usd.is_none()),
            runs_without_cases: count(|run| run.cases.total().is_none()),
            stages: by_stage,
        }
    }

    /// Groups that wait for a reviewer.
    pub fn open_groups(&self) -> i64 {
        Stage::OPEN.iter().filter_map(|stage| self.stages.get(stage)).sum()
    }
}

/// The figures that are cheap to have; [`crate::report::Report`] has the rest.
#[derive(Debug, Clone, PartialEq)]
pub struct Overview {
    pub totals: Figures,
    /// The costliest first.
    pub repos: Vec<RepoFigures>,
    pub budgets: Vec<crate::report::Budget>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RepoFigures {
    pub name: String,
    pub sample: bool,
    pub figures: Figures,
}
