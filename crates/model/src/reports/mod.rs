//! Cost and yield. `docs/figures.md` defines every figure.
//!
//! A [`Tally`] sums one repo's records into a [`Rollup`], and [`Report::of`] joins the rollups of several repos.

mod audit;
mod checks;
mod comparison;
mod costs;
pub mod figures;
mod part;
mod precision;
mod records;
mod rollup;
mod series;
mod spend_advice;
mod tally;
mod timeline;
mod trend;
mod upstream;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::figures::Figures;
pub use self::{
    audit::{Audit, AuditEstimate, Range, draw},
    checks::{Agreement, CheckFigures},
    comparison::{BugCost, ComparedBy, ComparisonRow},
    costs::UnitCosts,
    precision::{Band, Precision, ScoreCheck, Share},
    records::{FindingRecord, GroupRecord, Purpose, RunRecord, Tags},
    rollup::Rollup,
    series::{Period, PeriodLength, PeriodSums, Series},
    spend_advice::{Advice, RecentRuns, Repeats, SpendAdvice},
    tally::Tally,
    timeline::{Phase, PhaseKind, Point},
    trend::{Allotment, Direction, NEXT_SPEND, Trend},
    upstream::Upstream,
};
use crate::{
    Time,
    campaigns::budget::Budget,
    findings::{
        query::qualified,
        score::{Dimension, MAX_RATING, Score},
    },
    ids::FindingId,
    invalid::Invalid,
    repo::Repo,
};

/// Which runs and findings a report covers. A finding goes by its own repo, and by its run for the rest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    pub repo: Option<String>,
    pub campaign: Option<String>,
    /// The run's main model.
    pub model: Option<String>,
    /// The first day, in UTC.
    #[schema(value_type = Option<String>, format = Date)]
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<NaiveDate>,
    /// The last day, in UTC.
    #[schema(value_type = Option<String>, format = Date)]
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<NaiveDate>,
}

impl Filter {
    pub fn repos_among(&self, all: Vec<Repo>) -> Vec<Repo> {
        match &self.repo {
            Some(name) => Vec::from_iter(Repo::named(name, all)),
            None => all,
        }
    }

    /// The parts that are set, by name.
    pub fn parts(&self) -> Vec<(&'static str, String)> {
        let day = |day: Option<NaiveDate>| day.map(|day| day.to_string());
        let all = [
            ("repo", self.repo.clone()),
            ("campaign", self.campaign.clone()),
            ("model", self.model.clone()),
            ("from", day(self.from)),
            ("to", day(self.to)),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// Whether it leaves out nothing of the repos that it covers.
    pub fn takes_whole_repos(&self) -> bool {
        self.parts().iter().all(|(name, _)| *name == "repo")
    }

    /// A search for the same findings.
    pub fn query(&self) -> String {
        self.parts().iter().map(|(name, value)| qualified(name, value)).collect::<Vec<_>>().join(" ")
    }

    /// The same filter with another campaign or model, given as `campaign:NAME` or `model:NAME`.
    pub fn versus(&self, other: &str) -> Result<Self, Invalid> {
        match other.split_once(':') {
            Some(("campaign", name)) => Ok(Self { campaign: Some(name.into()), ..self.clone() }),
            Some(("model", name)) => Ok(Self { model: Some(name.into()), ..self.clone() }),
            _ => Err(Invalid::Comparison),
        }
    }

    /// The first moment within the range of dates, and the first after it.
    pub fn span(&self) -> (Option<Time>, Option<Time>) {
        let start = |day: NaiveDate| day.and_time(chrono::NaiveTime::MIN).and_utc();
        (self.from.map(start), self.to.and_then(|day| day.succ_opt()).map(start))
    }

    pub fn describe(&self) -> String {
        let parts: Vec<String> = self.parts().iter().map(|(name, value)| format!("{name} {value}")).collect();
        if parts.is_empty() { "all runs".into() } else { parts.join(", ") }
    }

    /// Whatever the repo.
    pub fn admits(&self, tags: &Tags) -> bool {
        let day = tags.at.map(|at| at.date_naive());
        (self.campaign.is_none() || self.campaign == tags.campaign)
            && (self.model.is_none() || self.model == tags.model)
            && self.from.is_none_or(|from| day.is_some_and(|day| day >= from))
            && self.to.is_none_or(|to| day.is_some_and(|day| day <= to))
    }
}

/// From runs to merged fixes. Reviewed and valid count findings; `distinct_bugs` and the rest count groups.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Funnel {
    pub runs: i64,
    pub findings: i64,
    /// All groups, whether or not they have been confirmed as bugs.
    pub distinct_bugs: i64,
    pub reviewed: i64,
    pub valid: i64,
    /// The groups that have a valid finding.
    #[serde(default)]
    pub valid_bugs: i64,
    #[serde(default)]
    pub replayed: i64,
    #[serde(default)]
    pub proved: i64,
    #[serde(default)]
    pub ready: i64,
    pub accepted: i64,
    pub sent: i64,
    pub merged: i64,
}

/// How many findings have each rating, from 0 to 5.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RatingCounts {
    pub reproducibility: [i64; 6],
    pub legitimacy: [i64; 6],
    pub impact: [i64; 6],
}

impl RatingCounts {
    fn add(&mut self, score: Score) {
        let place = |rating: u8| usize::from(rating.min(MAX_RATING));
        self.reproducibility[place(score.reproducibility)] += 1;
        self.legitimacy[place(score.legitimacy)] += 1;
        self.impact[place(score.impact)] += 1;
    }

    fn absorb(&mut self, other: &Self) {
        let ours = self.reproducibility.iter_mut().chain(&mut self.legitimacy).chain(&mut self.impact);
        let theirs = other.reproducibility.iter().chain(&other.legitimacy).chain(&other.impact);
        ours.zip(theirs).for_each(|(sum, count)| *sum += count);
    }

    pub fn of(&self, dimension: Dimension) -> [i64; 6] {
        match dimension {
            Dimension::Reproducibility => self.reproducibility,
            Dimension::Legitimacy => self.legitimacy,
            Dimension::Impact => self.impact,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub filter: Filter,
    /// Always null, since a report is always current.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub as_of: Option<Time>,
    pub totals: Totals,
    /// The costliest first.
    pub repos: Vec<RepoReport>,
    #[serde(default)]
    pub over_time: Series,
    #[serde(default)]
    pub ratings: RatingCounts,
    /// Ours first, then each imported score.
    pub scores: Vec<ScoreCheck>,
    #[serde(default)]
    pub checks: CheckFigures,
    pub phases: Vec<Phase>,
    /// New groups against spend, run by run; thinned to 60 points.
    pub discovery: Vec<Point>,
    /// Null unless two agent runs on one repo have a cost and a time.
    #[serde(default)]
    pub trend: Option<Trend>,
    /// Where the next $100 should go, the best first. It may come to less.
    #[serde(default)]
    pub next_spend: Vec<Allotment>,
    /// Each model, agent and campaign, the costliest first.
    #[serde(default)]
    pub contenders: Vec<ComparisonRow>,
    /// Those drawn within this filter, the latest first.
    pub audits: Vec<Audit>,
    pub budgets: Vec<Budget>,
    /// What can be filtered on, within the filter's repo.
    pub campaigns: Vec<String>,
    pub models: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Yield {
    pub funnel: Funnel,
    pub unit_costs: UnitCosts,
    pub precision: Precision,
    pub upstream: Upstream,
    /// To tell whether an audit covers all of these findings.
    #[serde(skip)]
    pub newest_finding: Option<FindingId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Totals {
    pub repos: i64,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(flatten)]
    pub results: Yield,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RepoReport {
    pub name: String,
    /// True for the built-in sample campaign.
    pub sample: bool,
    /// 0 to 1, of the cost in this report.
    pub share_of_cost: Option<f64>,
    /// Null if no agent run on it has a cost.
    #[serde(default)]
    pub outlook: Option<SpendAdvice>,
    /// One count for each period of the report's `over_time`.
    #[serde(default)]
    pub new_groups_over_time: Vec<i64>,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(flatten)]
    pub results: Yield,
}

impl Report {
    /// The audit that speaks for exactly this filter, as its findings are now: the latest that is finished, or else the latest.
    pub fn audit_of(&self, filter: &Filter) -> Option<&Audit> {
        self.audits.iter().filter(|it| it.filter == *filter && it.is_current).min_by_key(|it| it.reviewed < it.size)
    }
}
