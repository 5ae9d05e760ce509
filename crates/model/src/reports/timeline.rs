//! The figures that depend on the order of runs, which show what more money would buy.

use std::{
    collections::{HashMap, HashSet},
    hash::BuildHasher,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Purpose, RecentRuns, RunRecord, Trend, costs::CostedCases, spend_advice::Novelty};
use crate::{
    ids::{RepoId, RunId},
    money::Usd,
    sums::{sum, sum_usd},
};

const POINTS: usize = 60;
const POINTS_OF_REPO: usize = 12;
const FEWEST_RECENT_RUNS: usize = 10;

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
    repo: RepoId,
    /// A hash of its repo and target.
    target: u64,
    purpose: Purpose,
    /// `None` if the report leaves the run out.
    novelty: Option<Novelty>,
    cost: Option<Usd>,
    cases: Option<i64>,
}

#[derive(Default)]
pub(super) struct Timeline {
    steps: Vec<Step>,
    /// Those that an agent has run on.
    targets: HashSet<u64>,
}

impl Timeline {
    pub fn reserve(&mut self, runs: usize) {
        self.steps.reserve_exact(runs);
    }

    /// Give it every run, in any order, since which is a target's first does not depend on the filter.
    pub fn add(&mut self, run: &RunRecord, novelty: Option<Novelty>) {
        self.steps.push(Step {
            at: run.tags.at.map_or(i64::MAX, |at| at.timestamp_micros()),
            id: run.id,
            repo: run.repo,
            target: self.targets.hasher().hash_one((run.repo, &run.target)),
            purpose: run.purpose(),
            novelty,
            cost: run.figures.cost_usd,
            cases: run.figures.cases.total(),
        });
    }

    pub fn finish(mut self) -> OverTime {
        self.steps.sort_unstable_by_key(|it| (it.at, it.id));
        let empty = |&phase| Phase { phase, runs: 0, cost_usd: None, cases: None, cases_per_dollar: None, new_bugs: 0 };
        let mut phases: Vec<_> = PhaseKind::ALL.iter().map(|kind| (empty(kind), CostedCases::default())).collect();
        for step in &self.steps {
            let kind = match step.purpose {
                Purpose::Rerun => PhaseKind::Rerun,
                Purpose::Support => PhaseKind::Support,
                Purpose::Search if self.targets.insert(step.target) => PhaseKind::Bootstrap,
                Purpose::Search => PhaseKind::LaterAgent,
            };
            if let Some((novelty, (it, costed))) = step.novelty.zip(phases.iter_mut().find(|it| it.0.phase == kind)) {
                it.runs += 1;
                it.new_bugs += i64::from(novelty.new);
                it.cost_usd = sum_usd([it.cost_usd, step.cost]);
                it.cases = sum([it.cases, step.cases]);
                costed.add(step.cost, step.cases);
            }
        }
        let with_rate = |(phase, costed): (Phase, CostedCases)| {
            let paid = costed.0.filter(|(cost, _)| cost.nanos() > 0);
            Phase { cases_per_dollar: paid.map(|(cost, cases)| cases as f64 / cost.dollars()), ..phase }
        };
        let mut of_repos: HashMap<RepoId, Vec<&Step>> = HashMap::new();
        self.steps.iter().for_each(|it| of_repos.entry(it.repo).or_default().push(it));
        OverTime {
            phases: phases.into_iter().map(with_rate).collect(),
            discovery: thinned(totals(self.steps.iter()), POINTS),
            trend: Trend::of(&Vec::from_iter(of_repos.values().filter_map(|steps| halves(steps)))),
            repos_over_time: of_repos.into_iter().map(|(repo, steps)| (repo, over_time(&steps))).collect(),
        }
    }
}

/// One repo's searches that have a cost and a time, cut where half of their money was spent.
fn halves(steps: &[&Step]) -> Option<(Point, Point)> {
    let timed = totals(steps.iter().copied().filter(|it| it.at != i64::MAX && it.purpose == Purpose::Search));
    let all = timed.clone().last()?;
    let cuts = timed.filter(|it| it.spend_usd.nanos() > 0 && it.spend_usd < all.spend_usd);
    let earlier = cuts.min_by_key(|it| (all.spend_usd.nanos() / 2 - it.spend_usd.nanos()).abs())?;
    let later = Point {
        runs: all.runs - earlier.runs,
        spend_usd: all.spend_usd.saturating_sub(earlier.spend_usd),
        new_bugs: all.new_bugs - earlier.new_bugs,
    };
    Some((earlier, later))
}

fn over_time(steps: &[&Step]) -> RepoOverTime {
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
    RepoOverTime { curve: thinned(totals(steps.iter().copied()), POINTS_OF_REPO), recent }
}

/// All that follows from the order of the runs.
pub(super) struct OverTime {
    pub phases: Vec<Phase>,
    pub discovery: Vec<Point>,
    pub trend: Option<Trend>,
    pub repos_over_time: HashMap<RepoId, RepoOverTime>,
}

#[derive(Default)]
pub(super) struct RepoOverTime {
    pub curve: Vec<Point>,
    pub recent: RecentRuns,
}

/// Runs of unknown cost are left out: they would look like bugs found for nothing.
fn totals<'a>(steps: impl Iterator<Item = &'a Step> + Clone) -> impl Iterator<Item = Point> + Clone {
    steps.filter_map(|it| it.cost.zip(it.novelty)).scan(Point::default(), |point, (cost, novelty)| {
        let spend_usd = sum_usd([Some(point.spend_usd), Some(cost)])?;
        *point = Point { runs: point.runs + 1, spend_usd, new_bugs: point.new_bugs + i64::from(novelty.new) };
        Some(*point)
    })
}

fn thinned(all: impl Iterator<Item = Point> + Clone, most: usize) -> Vec<Point> {
    let count = all.clone().count();
    all.filter(|point| (count - point.runs as usize).is_multiple_of(count.div_ceil(most))).collect()
}
