//! What one repo adds to a report, and the report that several such make.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Allotment, CheckFigures, Filter, RatingCounts, Repeats, RepoReport, Report, Series, SpendAdvice, Totals, Trend,
    comparison::Contenders,
    part::Part,
    precision::ScoreTally,
    timeline::{self, OverTime},
};
use crate::repo::Repo;

/// It is stored in binary. A change to its shape, or to how it is summed, needs a migration that empties `report_blocks.records`.
#[derive(Default, Serialize, Deserialize)]
pub struct Rollup {
    pub(super) part: Part,
    pub(super) contenders: Contenders,
    pub(super) scores: ScoreTally,
    pub(super) ratings: RatingCounts,
    pub(super) checks: CheckFigures,
    pub(super) repeats: Repeats,
    pub(super) over_time: OverTime,
    /// Whatever the filter.
    pub(super) campaigns: BTreeSet<String>,
    pub(super) models: BTreeSet<String>,
}

impl Rollup {
    /// Adds all but what depends on the order of one repo's runs.
    fn absorb(&mut self, other: &Self) {
        self.part.absorb(&other.part);
        self.contenders.absorb(&other.contenders);
        self.scores.absorb(&other.scores);
        self.ratings.absorb(&other.ratings);
        self.checks.absorb(&other.checks);
        self.campaigns.extend(other.campaigns.iter().cloned());
        self.models.extend(other.models.iter().cloned());
    }

    /// `series` and `dollars` are those of the whole report.
    fn into_row(self, repo: Repo, series: &Series, dollars: Option<f64>) -> RepoReport {
        let new_groups_over_time = self.part.series.new_groups_within(series);
        let (figures, results) = self.part.finish();
        RepoReport {
            name: repo.name,
            sample: repo.sample,
            share_of_cost: figures.cost_usd.zip(dollars).map(|(cost, whole)| cost.dollars() / whole),
            outlook: SpendAdvice::of(self.repeats, self.over_time.recent, self.over_time.curve),
            new_groups_over_time,
            figures,
            results,
        }
    }
}

impl Report {
    /// Each rollup must have been made with this filter. Audits and budgets are left for the caller to add.
    pub fn of(filter: Filter, mut rollups: Vec<(Repo, Rollup)>) -> Self {
        let mut whole = Rollup::default();
        for (_, rollup) in &rollups {
            whole.absorb(rollup);
        }
        let over_time = Vec::from_iter(rollups.iter().map(|(_, rollup)| &rollup.over_time));
        let phases = timeline::phases(&over_time);
        let discovery = timeline::discovery(&over_time);
        let trend = Trend::of(&Vec::from_iter(over_time.iter().filter_map(|repo| repo.halves)));
        let series = whole.part.series.finish(&filter);
        let (figures, results) = whole.part.finish();

        // A repo with nothing in it is listed, unless it is a filter that left it so.
        rollups.retain(|(_, rollup)| filter.takes_whole_repos() || !rollup.part.is_empty());
        let dollars = figures.cost_usd.map(|cost| cost.dollars()).filter(|dollars| *dollars > 0.0);
        let mut repos =
            Vec::from_iter(rollups.into_iter().map(|(repo, rollup)| rollup.into_row(repo, &series, dollars)));
        repos.sort_by_key(|repo| std::cmp::Reverse(repo.figures.cost_usd));

        Self {
            filter,
            as_of: None,
            totals: Totals { repos: repos.len() as i64, figures, results },
            next_spend: Allotment::plan(&repos),
            contenders: whole.contenders.rows(),
            trend,
            repos,
            over_time: series,
            ratings: whole.ratings,
            scores: whole.scores.finish(),
            checks: whole.checks,
            phases,
            discovery,
            audits: Vec::new(),
            budgets: Vec::new(),
            campaigns: Vec::from_iter(whole.campaigns),
            models: Vec::from_iter(whole.models),
        }
    }
}
