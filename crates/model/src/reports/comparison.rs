//! Models, agents and campaigns side by side.

use std::collections::BTreeMap;

use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Purpose, RunRecord,
    precision::Z,
    tally::{RunFinding, Standing},
};
use crate::{ids::GroupId, money::Usd, sums::sum_usd};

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

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Bugs {
    distinct: i64,
    proved: i64,
    valid: i64,
    unreviewed: i64,
    merged: i64,
}

impl Bugs {
    fn one(standing: Standing) -> Self {
        Self {
            distinct: 1,
            proved: standing.is_proved.into(),
            valid: (standing.is_valid == Some(true)).into(),
            unreviewed: standing.is_valid.is_none().into(),
            merged: standing.is_merged.into(),
        }
    }

    fn add(&mut self, more: Self) {
        self.distinct += more.distinct;
        self.proved += more.proved;
        self.valid += more.valid;
        self.unreviewed += more.unreviewed;
        self.merged += more.merged;
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Sums {
    runs: i64,
    without_cost: i64,
    cost: Option<Usd>,
    bugs: Bugs,
    /// Those that another repo's runs may have found too. They are counted once all repos are joined.
    shared: BTreeMap<GroupId, Standing>,
}

type Contender = (ComparedBy, Option<String>);

/// Each contender's sums, with the groups that it has found so far.
#[derive(Default)]
pub(super) struct ComparisonTally(BTreeMap<Contender, (Sums, RoaringTreemap)>);

impl ComparisonTally {
    pub fn add(&mut self, run: &RunRecord, catches: &[RunFinding]) {
        if run.purpose() != Purpose::Search {
            return;
        }
        let names = [&run.tags.model, &run.agent, &run.tags.campaign];
        for (kind, name) in ComparedBy::ALL.iter().zip(names) {
            let (sums, found) = self.0.entry((*kind, name.clone())).or_default();
            if run.figures.cost_usd.is_none() {
                sums.without_cost += 1;
                continue;
            }
            sums.runs += 1;
            sums.cost = sum_usd([sums.cost, run.figures.cost_usd]);
            for catch in catches {
                if catch.is_shared {
                    sums.shared.insert(catch.group, catch.standing);
                } else if found.insert(catch.group.0 as u64) {
                    sums.bugs.add(Bugs::one(catch.standing));
                }
            }
        }
    }

    pub fn finish(self) -> Contenders {
        Contenders(self.0.into_iter().map(|(contender, (sums, _))| (contender, sums)).collect())
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contenders(BTreeMap<Contender, Sums>);

impl Contenders {
    pub fn absorb(&mut self, other: &Self) {
        for (contender, more) in &other.0 {
            let sums = self.0.entry(contender.clone()).or_default();
            sums.runs += more.runs;
            sums.without_cost += more.without_cost;
            sums.cost = sum_usd([sums.cost, more.cost]);
            sums.bugs.add(more.bugs);
            sums.shared.extend(&more.shared);
        }
    }

    pub fn rows(self) -> Vec<ComparisonRow> {
        let row = |((kind, name), Sums { runs, without_cost, cost, mut bugs, shared })| {
            shared.into_values().for_each(|standing| bugs.add(Bugs::one(standing)));
            ComparisonRow {
                kind,
                name,
                runs,
                runs_without_cost: without_cost,
                cost_usd: cost,
                distinct: BugCost::of(cost, bugs.distinct),
                proved: BugCost::of(cost, bugs.proved),
                valid: BugCost::of(cost, bugs.valid).with_unreviewed(bugs.unreviewed),
                merged: BugCost::of(cost, bugs.merged),
            }
        };
        let mut all = Vec::from_iter(self.0.into_iter().map(row));
        all.sort_by_key(|it| (it.kind, std::cmp::Reverse(it.cost_usd)));
        all
    }
}
