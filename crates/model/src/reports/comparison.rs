//! Models, agents and campaigns side by side.

use std::collections::BTreeMap;

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Purpose, RunRecord, precision::Z, tally::RunFinding};
use crate::{money::Usd, sums::sum_usd};

/// With fewer bugs, the ends of an interval are more than seven times apart.
const ENOUGH: i64 = 5;

words! {
    ComparedBy {
        Model "model" "Model",
        Agent "agent" "Agent",
        Campaign "campaign" "Campaign",
    }
}

/// What one bug of some sort has cost. Each cost is null while there are too few to tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BugCost {
    pub bugs: i64,
    pub each_usd: Option<Usd>,
    /// The ends of a 95% interval. Null while any are unreviewed, since `each_usd` is then only the most that it can be.
    pub low_usd: Option<Usd>,
    pub high_usd: Option<Usd>,
    /// For valid bugs: how many groups have no verdict yet.
    #[serde(default)]
    pub unreviewed: i64,
}

impl BugCost {
    /// Takes the bugs for a Poisson count, with Byar's approximation of its interval.
    pub fn of(cost: Option<Usd>, bugs: i64) -> Self {
        let end = |count: f64, z: f64| count * (1.0 - 1.0 / (9.0 * count) + z / (3.0 * count.sqrt())).powi(3);
        let per = |count: f64| {
            if bugs < ENOUGH {
                return None;
            }
            Some(Usd::from_nanos((cost?.nanos() as f64 / count).round() as i64))
        };
        let count = bugs as f64;
        Self {
            bugs,
            each_usd: per(count),
            low_usd: per(end(count + 1.0, Z)),
            high_usd: per(end(count, -Z)),
            unreviewed: 0,
        }
    }

    fn with_unreviewed(self, unreviewed: i64) -> Self {
        if unreviewed == 0 { self } else { Self { low_usd: None, high_usd: None, unreviewed, ..self } }
    }

    pub fn interval(&self) -> Option<String> {
        Some(format!("{} to {}", self.low_usd?, self.high_usd?))
    }
}

impl std::fmt::Display for BugCost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.each_usd, self.interval()) {
            (Some(each), Some(interval)) => write!(f, "{each} ({interval})"),
            (Some(each), None) => write!(f, "at most {each} ({} not reviewed)", self.unreviewed),
            (None, _) => write!(f, "too few to tell ({})", self.bugs),
        }
    }
}

/// Only its runs that have a cost count, for bugs as for money. A bug counts for each row that found it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ComparisonRow {
    pub kind: ComparedBy,
    /// Null for the runs that name none.
    pub name: Option<String>,
    pub runs: i64,
    pub runs_without_cost: i64,
    pub cost_usd: Option<Usd>,
    pub distinct: BugCost,
    pub proved: BugCost,
    pub valid: BugCost,
    pub merged: BugCost,
}

#[derive(Default)]
struct Sums {
    runs: i64,
    without_cost: i64,
    cost: Option<Usd>,
    groups: RoaringBitmap,
    proved: i64,
    valid: i64,
    unreviewed: i64,
    merged: i64,
}

#[derive(Default)]
pub(super) struct ComparisonTally(BTreeMap<(ComparedBy, Option<String>), Sums>);

impl ComparisonTally {
    pub fn add(&mut self, run: &RunRecord, catches: &[RunFinding]) {
        if run.purpose() != Purpose::Search {
            return;
        }
        let names = [&run.tags.model, &run.agent, &run.tags.campaign];
        for (kind, name) in ComparedBy::ALL.iter().zip(names) {
            let it = self.0.entry((*kind, name.clone())).or_default();
            if run.figures.cost_usd.is_none() {
                it.without_cost += 1;
                continue;
            }
            it.runs += 1;
            it.cost = sum_usd([it.cost, run.figures.cost_usd]);
            for RunFinding { standing, .. } in catches.iter().filter(|catch| it.groups.insert(catch.group)) {
                it.proved += i64::from(standing.is_proved);
                it.valid += i64::from(standing.is_valid == Some(true));
                it.unreviewed += i64::from(standing.is_valid.is_none());
                it.merged += i64::from(standing.is_merged);
            }
        }
    }

    pub fn finish(self) -> Vec<ComparisonRow> {
        let contender = |((kind, name), it): (_, Sums)| {
            let [proved, valid, merged] = [it.proved, it.valid, it.merged].map(|bugs| BugCost::of(it.cost, bugs));
            let distinct = BugCost::of(it.cost, it.groups.len() as i64);
            ComparisonRow {
                kind,
                name,
                runs: it.runs,
                runs_without_cost: it.without_cost,
                cost_usd: it.cost,
                distinct,
                proved,
                valid: valid.with_unreviewed(it.unreviewed),
                merged,
            }
        };
        let mut all = Vec::from_iter(self.0.into_iter().map(contender));
        all.sort_by_key(|it| (it.kind, std::cmp::Reverse(it.cost_usd)));
        all
    }
}
