//! Sums over runs and findings. A sum of nothing known is unknown, never 0.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    findings::{cases::Cases, review::Stage},
    ingest::run::Run,
    money::Usd,
    spend::{
        Spend,
        price::{Basis, Cost, Prices},
    },
    sums::{sum, sum_usd},
};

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

/// What many runs add to the figures. A sum is `None` if no run knows its part.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSums {
    pub runs: i64,
    /// Those that found nothing.
    pub empty: i64,
    pub unpriced: i64,
    pub with_cost: i64,
    pub with_cases: i64,
    pub cost_usd: Option<Usd>,
    pub estimated_cost_usd: Option<Usd>,
    pub tokens: Option<i64>,
    pub duration_ms: Option<i64>,
    pub cases: Cases,
}

impl From<RunFigures> for RunSums {
    fn from(
        RunFigures { findings, cost_usd, estimated_cost_usd, unpriced, tokens, duration_ms, cases }: RunFigures,
    ) -> Self {
        let [empty, unpriced, with_cost, with_cases] =
            [findings == 0, unpriced, cost_usd.is_some(), cases.total().is_some()].map(i64::from);
        Self {
            runs: 1,
            empty,
            unpriced,
            with_cost,
            with_cases,
            cost_usd,
            estimated_cost_usd,
            tokens,
            duration_ms,
            cases,
        }
    }
}

impl std::iter::Sum for RunSums {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            runs: a.runs + b.runs,
            empty: a.empty + b.empty,
            unpriced: a.unpriced + b.unpriced,
            with_cost: a.with_cost + b.with_cost,
            with_cases: a.with_cases + b.with_cases,
            cost_usd: sum_usd([a.cost_usd, b.cost_usd]),
            estimated_cost_usd: sum_usd([a.estimated_cost_usd, b.estimated_cost_usd]),
            tokens: sum([a.tokens, b.tokens]),
            duration_ms: sum([a.duration_ms, b.duration_ms]),
            cases: [a.cases, b.cases].into_iter().sum(),
        })
    }
}

/// What the groups at one stage add to the figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The part of the cost that went to the model judge; null if none did.
    pub judge_cost_usd: Option<Usd>,
    pub tokens: Option<i64>,
    pub agent_hours: Option<f64>,
    pub median_run_cost_usd: Option<Usd>,
    pub cases: Cases,
    /// Runs that found nothing, apart from checks and plans.
    pub empty_runs: i64,
    pub runs_without_cost: i64,
    /// Runs with tokens that have no price.
    pub unpriced_runs: i64,
    pub runs_without_cases: i64,
    /// The number of groups at each stage that has any.
    pub stages: BTreeMap<Stage, i64>,
}

impl Figures {
    /// The median is left out, since sums cannot give it.
    pub fn of(runs: RunSums, stages: &[StageFigures]) -> Self {
        let mut by_stage = BTreeMap::new();
        for it in stages {
            *by_stage.entry(it.stage).or_default() += it.groups;
        }
        Self {
            runs: runs.runs,
            findings: stages.iter().map(|it| it.findings).sum(),
            groups: stages.iter().map(|it| it.groups).sum(),
            reviewed: stages.iter().map(|it| it.reviewed).sum(),
            valid: stages.iter().map(|it| it.valid).sum(),
            cost_usd: runs.cost_usd,
            estimated_cost_usd: runs.estimated_cost_usd,
            judge_cost_usd: None,
            unpriced_runs: runs.unpriced,
            tokens: runs.tokens,
            agent_hours: runs.duration_ms.map(|ms| ms as f64 / 3_600_000.0),
            median_run_cost_usd: None,
            cases: runs.cases,
            empty_runs: runs.empty,
            runs_without_cost: runs.runs - runs.with_cost,
            runs_without_cases: runs.runs - runs.with_cases,
            stages: by_stage,
        }
    }

    /// Adds what the model judge cost, which is always an estimate from the price table.
    pub fn with_judging(self, costs: impl IntoIterator<Item = Usd>) -> Self {
        let judge_cost_usd = sum_usd(costs.into_iter().map(Some));
        Self {
            cost_usd: sum_usd([self.cost_usd, judge_cost_usd]),
            estimated_cost_usd: sum_usd([self.estimated_cost_usd, judge_cost_usd]),
            judge_cost_usd,
            ..self
        }
    }

    pub fn groups_at(&self, stages: &[Stage]) -> i64 {
        stages.iter().filter_map(|stage| self.stages.get(stage)).sum()
    }

    /// Groups that wait for a reviewer.
    pub fn open_groups(&self) -> i64 {
        self.groups_at(Stage::OPEN)
    }
}
