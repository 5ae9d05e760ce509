//! Cost and yield. `docs/figures.md` defines every figure.

mod audit;
mod costs;
mod lines;
mod precision;
mod upstream;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    audit::{Audit, AuditEstimate, Range, draw},
    costs::{Budget, BudgetState, Phase, PhaseKind, Point, UnitCosts},
    lines::{Line, or_unknown},
    precision::{Band, Precision, ScoreCheck, Share},
    upstream::Upstream,
};
use crate::{
    Time,
    figures::{Figures, RunFigures, StageFigures},
    ids::{FindingId, GroupId, RepoId, RunId},
    query::qualified,
    review::{Reason, Stage, Submission, Verdict},
    score::ImportedScore,
    stored::Repo,
};

/// Which runs and findings a report covers. A finding goes by its own repo, and by its run for the rest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, utoipa::IntoParams)]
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

    /// A search for the same findings.
    pub fn query(&self) -> String {
        self.parts().iter().map(|(name, value)| qualified(name, value)).collect::<Vec<_>>().join(" ")
    }

    /// The same filter with another campaign or model, given as `campaign:NAME` or `model:NAME`.
    pub fn versus(&self, other: &str) -> Result<Self, String> {
        match other.split_once(':') {
            Some(("campaign", name)) => Ok(Self { campaign: Some(name.into()), ..self.clone() }),
            Some(("model", name)) => Ok(Self { model: Some(name.into()), ..self.clone() }),
            _ => Err("compare with `campaign:NAME` or `model:NAME`".into()),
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

    fn admits(&self, tags: &Tags) -> bool {
        let day = tags.at.map(|at| at.date_naive());
        (self.campaign.is_none() || self.campaign == tags.campaign)
            && (self.model.is_none() || self.model == tags.model)
            && self.from.is_none_or(|from| day.is_some_and(|day| day >= from))
            && self.to.is_none_or(|to| day.is_some_and(|day| day <= to))
    }
}

/// What a filter looks at, apart from the repo.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tags {
    pub campaign: Option<String>,
    pub model: Option<String>,
    /// When the run started or, failing that, ended.
    pub at: Option<Time>,
}

#[derive(Debug, Clone)]
pub struct RunRecord {
    pub id: RunId,
    pub repo: RepoId,
    pub target: Option<String>,
    pub tags: Tags,
    pub figures: RunFigures,
    pub has_results: bool,
}

#[derive(Debug, Clone)]
pub struct FindingRecord {
    pub id: FindingId,
    pub repo: RepoId,
    pub run: Option<RunId>,
    pub tags: Tags,
    pub score: u8,
    pub imported_scores: Vec<ImportedScore>,
    /// Its own, not inherited.
    pub verdict: Option<Verdict>,
    pub submission: Option<Submission>,
    /// The rest is its group's.
    pub group: GroupId,
    pub stage: Stage,
    pub accepted: bool,
    pub reason: Option<Reason>,
}

impl FindingRecord {
    fn is_valid(&self) -> Option<bool> {
        self.verdict?.is_valid()
    }
}

/// All that the reader may see.
#[derive(Debug, Clone)]
pub struct Records {
    pub repos: Vec<Repo>,
    pub runs: Vec<RunRecord>,
    pub findings: Vec<FindingRecord>,
}

/// The records within a filter.
pub struct Selection<'a> {
    pub runs: Vec<&'a RunRecord>,
    pub findings: Vec<&'a FindingRecord>,
}

/// From runs to merged fixes. Reviewed and valid count findings; distinct bugs and the last three count groups.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Funnel {
    pub runs: i64,
    pub findings: i64,
    pub distinct_bugs: i64,
    pub reviewed: i64,
    pub valid: i64,
    pub accepted: i64,
    pub sent: i64,
    pub merged: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub filter: Filter,
    pub totals: Totals,
    /// The costliest first.
    pub repos: Vec<RepoReport>,
    /// Ours first, then each imported score.
    pub scores: Vec<ScoreCheck>,
    pub phases: Vec<Phase>,
    /// New distinct bugs against spend, run by run; thinned to 60 points.
    pub discovery: Vec<Point>,
    /// Those drawn within this filter, the latest first.
    pub audits: Vec<Audit>,
    pub budgets: Vec<Budget>,
    /// What can be filtered on.
    pub campaigns: Vec<String>,
    pub models: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Yield {
    pub funnel: Funnel,
    pub unit_costs: UnitCosts,
    pub precision: Precision,
    pub upstream: Upstream,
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
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(flatten)]
    pub results: Yield,
}

/// For each run, how many of its findings were the first of their group, and how many were not.
type Novelty = HashMap<RunId, (i64, i64)>;

impl Records {
    pub fn select(&self, filter: &Filter) -> Selection<'_> {
        let repos: HashSet<RepoId> = self
            .repos
            .iter()
            .filter(|it| filter.repo.as_ref().is_none_or(|name| *name == it.name))
            .map(|it| it.id)
            .collect();
        Selection {
            runs: self.runs.iter().filter(|it| repos.contains(&it.repo) && filter.admits(&it.tags)).collect(),
            findings: self.findings.iter().filter(|it| repos.contains(&it.repo) && filter.admits(&it.tags)).collect(),
        }
    }

    /// Judged on all findings, so that a bug from an earlier campaign is not new in a later one.
    fn novelty(&self) -> Novelty {
        let mut in_order: Vec<&FindingRecord> = self.findings.iter().collect();
        in_order.sort_by_key(|it| (it.tags.at.is_none(), it.tags.at, it.id));
        let (mut seen, mut novelty) = (HashSet::new(), Novelty::new());
        for (run, is_new) in in_order.into_iter().map(|it| (it.run, seen.insert(it.group))) {
            if let Some(counts) = run.map(|run| novelty.entry(run).or_default()) {
                *if is_new { &mut counts.0 } else { &mut counts.1 } += 1;
            }
        }
        novelty
    }

    /// Audits and budgets are left for the caller to add.
    pub fn report(&self, filter: &Filter) -> Report {
        let (all, novelty) = (self.select(filter), self.novelty());
        let (figures, results) = all.figures(&novelty);
        let mut parts: HashMap<RepoId, Selection> = HashMap::new();
        let nothing = || Selection { runs: Vec::new(), findings: Vec::new() };
        all.runs.iter().for_each(|it| parts.entry(it.repo).or_insert_with(nothing).runs.push(it));
        all.findings.iter().for_each(|it| parts.entry(it.repo).or_insert_with(nothing).findings.push(it));
        let whole = figures.cost_usd.map(|cost| cost.dollars()).filter(|dollars| *dollars > 0.0);
        let of_repo = |repo: &Repo| {
            let is_asked_for = filter.parts().iter().all(|part| *part == ("repo", repo.name.clone()));
            let (figures, results) = parts.remove(&repo.id).or(is_asked_for.then(nothing))?.figures(&novelty);
            let share_of_cost = figures.cost_usd.zip(whole).map(|(cost, whole)| cost.dollars() / whole);
            Some(RepoReport { name: repo.name.clone(), sample: repo.sample, share_of_cost, figures, results })
        };
        let mut repos: Vec<RepoReport> = self.repos.iter().filter_map(of_repo).collect();
        repos.sort_by_key(|repo| std::cmp::Reverse(repo.figures.cost_usd));
        let tags = || self.runs.iter().map(|it| &it.tags).chain(self.findings.iter().map(|it| &it.tags));
        let names = |name: fn(&Tags) -> &Option<String>| {
            tags().filter_map(|it| name(it).as_ref()).collect::<BTreeSet<_>>().into_iter().cloned().collect()
        };
        Report {
            filter: filter.clone(),
            totals: Totals { repos: repos.len() as i64, figures, results },
            repos,
            scores: precision::score_checks(&all.findings),
            phases: costs::phases(&self.runs, &all.runs, &novelty),
            discovery: costs::discovery(&all.runs, &novelty),
            audits: Vec::new(),
            budgets: Vec::new(),
            campaigns: names(|tags| &tags.campaign),
            models: names(|tags| &tags.model),
        }
    }
}

impl Selection<'_> {
    fn groups_where(&self, test: impl Fn(&FindingRecord) -> bool) -> i64 {
        self.findings.iter().filter(|it| test(it)).map(|it| it.group).collect::<HashSet<_>>().len() as i64
    }

    fn figures(&self, novelty: &Novelty) -> (Figures, Yield) {
        let (mut stages, mut seen) = (BTreeMap::new(), HashSet::new());
        for it in &self.findings {
            let at = stages.entry(it.stage).or_insert(StageFigures {
                stage: it.stage,
                groups: 0,
                findings: 0,
                reviewed: 0,
                valid: 0,
            });
            at.groups += i64::from(seen.insert(it.group));
            at.findings += 1;
            at.reviewed += i64::from(it.is_valid().is_some());
            at.valid += i64::from(it.is_valid() == Some(true));
        }
        let figures = Figures::of(
            &self.runs.iter().map(|it| it.figures).collect::<Vec<_>>(),
            &Vec::from_iter(stages.into_values()),
        );
        let funnel = Funnel {
            runs: figures.runs,
            findings: figures.findings,
            distinct_bugs: figures.groups,
            reviewed: figures.reviewed,
            valid: figures.valid,
            accepted: self.groups_where(|it| it.accepted),
            sent: self.groups_where(|it| Stage::FILED.contains(&it.stage)),
            merged: self.groups_where(|it| it.stage == Stage::Merged),
        };
        let unit_costs =
            UnitCosts::of(&self.runs, &funnel, self.groups_where(|it| it.is_valid() == Some(true)), novelty);
        (
            figures,
            Yield {
                funnel,
                unit_costs,
                precision: Precision::of(&self.findings),
                upstream: Upstream::of(&self.findings),
            },
        )
    }
}
