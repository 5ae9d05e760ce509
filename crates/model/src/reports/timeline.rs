//! The figures that depend on the order of runs, which show what more money would buy.

use std::{collections::HashSet, hash::BuildHasher};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Purpose, RecentRuns, RunRecord, costs::CostedCases, spend_advice::Novelty};
use crate::{
    ids::RunId,
    money::Usd,
    sums::{sum, sum_usd},
};

const POINTS: usize = 60;
const POINTS_OF_REPO: usize = 12;
const FEWEST_RECENT_RUNS: usize = 10;
/// For the curve of several repos, one with more runs than this is cut into so many stretches of runs.
const MOST_STRETCHES: usize = 400;

words! {
    PhaseKind {
        /// The first agent run on each target of a repo.
        Bootstrap "bootstrap" "First agent run on a target",
        LaterAgent "later_agent" "Later agent runs on the same target",
        /// It has test results, and no agent worked in it.
        Rerun "rerun" "Re-runs of a suite, with no agent spend",
        Support "support" "Second opinions and plans",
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

impl std::iter::Sum for Point {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            runs: a.runs + b.runs,
            spend_usd: sum_usd([Some(a.spend_usd), Some(b.spend_usd)]).unwrap_or_default(),
            new_bugs: a.new_bugs + b.new_bugs,
        })
    }
}

/// One is kept for every run, so it is small.
struct Step {
    /// In microseconds. Runs with no time come last.
    at: i64,
    id: RunId,
    /// A hash of its target.
    target: u64,
    purpose: Purpose,
    /// `None` if the report leaves the run out.
    novelty: Option<Novelty>,
    cost: Option<Usd>,
    cases: Option<i64>,
}

/// One repo's runs.
#[derive(Default)]
pub(super) struct Timeline {
    steps: Vec<Step>,
    /// Those that an agent has run on.
    targets: HashSet<u64>,
}

impl Timeline {
    /// Give it every run, in any order, since which is a target's first does not depend on the filter.
    pub fn add(&mut self, run: &RunRecord, novelty: Option<Novelty>) {
        self.steps.push(Step {
            at: run.tags.at.map_or(i64::MAX, |at| at.timestamp_micros()),
            id: run.id,
            target: self.targets.hasher().hash_one(&run.target),
            purpose: run.purpose(),
            novelty,
            cost: run.figures.cost_usd,
            cases: run.figures.cases.total(),
        });
    }

    pub fn finish(mut self) -> OverTime {
        self.steps.sort_unstable_by_key(|it| (it.at, it.id));
        let mut phases = PhaseSums::none();
        for step in &self.steps {
            let kind = match step.purpose {
                Purpose::Rerun => PhaseKind::Rerun,
                Purpose::Support => PhaseKind::Support,
                Purpose::Search if self.targets.insert(step.target) => PhaseKind::Bootstrap,
                Purpose::Search => PhaseKind::LaterAgent,
            };
            if let Some(novelty) = step.novelty {
                let mut costed = CostedCases::default();
                costed.add(step.cost, step.cases);
                let one =
                    PhaseSums { runs: 1, new_bugs: novelty.new.into(), cost: step.cost, cases: step.cases, costed };
                phases[kind as usize].add(one);
            }
        }

        let costed = Vec::from_iter(self.steps.iter().filter_map(Stretch::of));
        OverTime {
            phases,
            halves: halves(&self.steps),
            recent: recent(&self.steps),
            curve: thinned(&running_totals(&costed), POINTS_OF_REPO),
            stretches: costed
                .chunks(costed.len().div_ceil(MOST_STRETCHES).max(1))
                .filter_map(Stretch::joined)
                .collect(),
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct PhaseSums {
    runs: i64,
    new_bugs: i64,
    cost: Option<Usd>,
    cases: Option<i64>,
    costed: CostedCases,
}

impl PhaseSums {
    /// In the order of [`PhaseKind::ALL`].
    fn none() -> Vec<Self> {
        vec![Self::default(); PhaseKind::ALL.len()]
    }

    fn add(&mut self, more: Self) {
        self.runs += more.runs;
        self.new_bugs += more.new_bugs;
        self.cost = sum_usd([self.cost, more.cost]);
        self.cases = sum([self.cases, more.cases]);
        self.costed.absorb(more.costed);
    }
}

/// Runs that follow one another in one repo.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Stretch {
    /// The time and the id of the last of them.
    end: (i64, RunId),
    sums: Point,
}

impl Stretch {
    /// Runs of unknown cost are left out: they would look like bugs found for nothing.
    fn of(step: &Step) -> Option<Self> {
        let sums = Point { runs: 1, spend_usd: step.cost?, new_bugs: step.novelty?.new.into() };
        Some(Self { end: (step.at, step.id), sums })
    }

    fn joined(stretches: &[Self]) -> Option<Self> {
        Some(Self { end: stretches.last()?.end, sums: stretches.iter().map(|stretch| stretch.sums).sum() })
    }
}

/// All that follows from the order of one repo's runs.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OverTime {
    phases: Vec<PhaseSums>,
    stretches: Vec<Stretch>,
    pub halves: Option<(Point, Point)>,
    pub recent: RecentRuns,
    pub curve: Vec<Point>,
}

pub(super) fn phases(repos: &[&OverTime]) -> Vec<Phase> {
    let mut all = PhaseSums::none();
    for repo in repos {
        all.iter_mut().zip(&repo.phases).for_each(|(sums, more)| sums.add(*more));
    }
    let phase = |(&phase, PhaseSums { runs, new_bugs, cost, cases, costed })| {
        let paid = costed.0.filter(|(cost, _)| cost.nanos() > 0);
        let cases_per_dollar = paid.map(|(cost, cases)| cases as f64 / cost.dollars());
        Phase { phase, runs, cost_usd: cost, cases, cases_per_dollar, new_bugs }
    };
    PhaseKind::ALL.iter().zip(all).map(phase).collect()
}

/// New groups against spend, over all the repos.
pub(super) fn discovery(repos: &[&OverTime]) -> Vec<Point> {
    let mut stretches = Vec::from_iter(repos.iter().flat_map(|repo| &repo.stretches).copied());
    stretches.sort_by_key(|stretch| stretch.end);
    thinned(&running_totals(&stretches), POINTS)
}

/// The searches that have a cost and a time, cut where half of their money was spent.
fn halves(steps: &[Step]) -> Option<(Point, Point)> {
    let timed = steps.iter().filter(|it| it.at != i64::MAX && it.purpose == Purpose::Search);
    let totals = running_totals(&Vec::from_iter(timed.filter_map(Stretch::of)));
    let all = *totals.last()?;
    let cuts = totals.into_iter().filter(|it| it.spend_usd.nanos() > 0 && it.spend_usd < all.spend_usd);
    let earlier = cuts.min_by_key(|it| (all.spend_usd.nanos() / 2 - it.spend_usd.nanos()).abs())?;
    let later = Point {
        runs: all.runs - earlier.runs,
        spend_usd: all.spend_usd.saturating_sub(earlier.spend_usd),
        new_bugs: all.new_bugs - earlier.new_bugs,
    };
    Some((earlier, later))
}

fn recent(steps: &[Step]) -> RecentRuns {
    let searches = steps.iter().filter(|it| it.purpose == Purpose::Search).filter_map(|it| it.cost.zip(it.novelty));
    let count = searches.clone().count().div_ceil(2).max(FEWEST_RECENT_RUNS);
    let mut recent = RecentRuns::default();
    for (cost, novelty) in searches.rev().take(count) {
        recent.runs += 1;
        recent.cost_usd = sum_usd([Some(recent.cost_usd), Some(cost)]).unwrap_or_default();
        recent.new_findings += i64::from(novelty.new);
        recent.judged += i64::from(novelty.judged);
        recent.valid_or_proved += i64::from(novelty.good);
    }
    recent
}

fn running_totals(stretches: &[Stretch]) -> Vec<Point> {
    let mut total = Point::default();
    let add = |stretch: &Stretch| {
        total = [total, stretch.sums].into_iter().sum();
        total
    };
    stretches.iter().map(add).collect()
}

/// Evenly spaced, and ending with the last.
fn thinned(all: &[Point], most: usize) -> Vec<Point> {
    let mut points = Vec::from_iter(all.iter().rev().step_by(all.len().div_ceil(most).max(1)).copied());
    points.reverse();
    points
}
