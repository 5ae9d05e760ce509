//! Making a report from records that pass by once, so that a million of them need little memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{
    Allotment, CheckFigures, Filter, FindingRecord, Funnel, Precision, RatingCounts, RepoReport, Report, RunRecord,
    Tags, Totals, UnitCosts, Yield,
    comparison::ComparisonTally,
    costs::CostTally,
    figures::{Figures, StageFigures},
    precision::ScoreTally,
    series::SeriesTally,
    spend_advice::{Novelty, SpendAdviceTally},
    timeline::{OverTime, Timeline},
    upstream::UpstreamTally,
};
use crate::{
    findings::review::{Stage, Verdict},
    ids::{FindingId, RepoId, RunId},
    money::Usd,
    repo::Repo,
    sums::sum_usd,
};

/// A finding as its run sees it. One is kept for each, so it is small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RunFinding {
    run: RunId,
    /// Groups are numbered as they pass.
    pub group: u32,
    /// It is the first of its group. Judged on all findings, so that a bug from an earlier campaign is not new in a later one.
    is_first: bool,
    pub standing: Standing,
}

/// What is known of a group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Standing {
    pub is_proved: bool,
    /// `None` until one of its findings has a verdict that says.
    pub is_valid: Option<bool>,
    pub is_merged: bool,
}

impl Standing {
    fn of(group: &[FindingRecord]) -> Self {
        Self {
            is_proved: group.iter().any(|it| it.is_proved),
            is_valid: group.iter().filter_map(FindingRecord::is_valid).max(),
            is_merged: group.iter().any(|it| it.stage == Stage::Merged),
        }
    }

    /// Whether it is valid or proved. A verdict outranks a proof. `None` if it has neither.
    fn is_good(self) -> Option<bool> {
        self.is_valid.or(self.is_proved.then_some(true))
    }
}

/// One repo's part of a report, or the whole.
#[derive(Default)]
struct Part {
    stages: BTreeMap<Stage, StageFigures>,
    replayed: i64,
    proved: i64,
    ready: i64,
    accepted: i64,
    valid_bugs: i64,
    confirmed: i64,
    newest_finding: Option<FindingId>,
    judge_cost: Option<Usd>,
    upstream: UpstreamTally,
    costs: CostTally,
    series: SeriesTally,
}

impl Part {
    /// `first` is the group's first finding, which the filter may have left out of `members`.
    fn add_group(&mut self, members: &[&FindingRecord], first: Option<FindingId>) {
        let Some(&&FindingRecord { stage, accepted, .. }) = members.first() else { return };
        let count = |test: fn(&FindingRecord) -> bool| members.iter().filter(|it| test(it)).count() as i64;
        let valid = count(|it| it.is_valid() == Some(true));
        let at =
            self.stages.entry(stage).or_insert(StageFigures { stage, groups: 0, findings: 0, reviewed: 0, valid: 0 });
        at.groups += 1;
        at.findings += members.len() as i64;
        at.reviewed += count(|it| it.is_valid().is_some());
        at.valid += valid;
        self.newest_finding = self.newest_finding.max(members.iter().map(|it| it.id).max());
        self.replayed += i64::from(members.iter().any(|it| it.is_replayed));
        self.proved += i64::from(members.iter().any(|it| it.is_proved));
        self.ready += i64::from(members.iter().any(|it| it.is_ready));
        self.accepted += i64::from(accepted);
        self.valid_bugs += i64::from(valid > 0);
        self.confirmed += count(|it| it.verdict == Some(Verdict::Confirmed));
        self.judge_cost = sum_usd(members.iter().map(|it| it.judge_cost).chain([self.judge_cost]));
        for member in members {
            self.upstream.add(member);
            self.series.add_finding(member.tags.at, Some(member.id) == first);
        }
    }

    /// `repeats` are those of its findings that are not the first of their group.
    fn add_run(&mut self, run: &RunRecord, repeats: i64) {
        self.costs.add(run, repeats);
        self.series.add_run(run);
    }

    fn finish(mut self) -> (Figures, Yield) {
        let mut figures =
            Figures::of(self.costs.sums, &Vec::from_iter(self.stages.into_values())).with_judging(self.judge_cost);
        let funnel = Funnel {
            runs: figures.runs,
            findings: figures.findings,
            distinct_bugs: figures.groups,
            reviewed: figures.reviewed,
            valid: figures.valid,
            valid_bugs: self.valid_bugs,
            replayed: self.replayed,
            proved: self.proved,
            ready: self.ready,
            accepted: self.accepted,
            sent: figures.groups_at(Stage::FILED),
            merged: figures.groups_at(&[Stage::Merged]),
        };
        let unit_costs = UnitCosts::of(&mut self.costs, &funnel);
        figures.median_run_cost_usd = unit_costs.per_run_spread_usd.map(|spread| spread[2]);
        let precision = Precision::of(&funnel, self.confirmed);
        (
            figures,
            Yield {
                funnel,
                unit_costs,
                precision,
                upstream: self.upstream.finish(),
                newest_finding: self.newest_finding,
            },
        )
    }
}

/// Give it every finding that the reader may see, group by group, and then every run.
pub struct Tally {
    filter: Filter,
    /// Those within the filter.
    repos: Vec<Repo>,
    parts: HashMap<RepoId, Option<Part>>,
    whole: Part,
    group: Vec<FindingRecord>,
    groups_seen: u32,
    catches: Vec<RunFinding>,
    contenders: ComparisonTally,
    outlooks: HashMap<RepoId, SpendAdviceTally>,
    scores: ScoreTally,
    ratings: RatingCounts,
    checks: CheckFigures,
    timeline: Timeline,
    campaigns: BTreeSet<String>,
    models: BTreeSet<String>,
}

impl Tally {
    pub fn new(mut repos: Vec<Repo>, filter: Filter) -> Self {
        repos = filter.repos_among(repos);
        // A repo with nothing in it is listed, unless it is a filter that left it so.
        let is_listed = filter.parts().iter().all(|part| part.0 == "repo");
        Self {
            parts: repos.iter().map(|repo| (repo.id, is_listed.then(Part::default))).collect(),
            repos,
            filter,
            whole: Part::default(),
            group: Vec::new(),
            groups_seen: 0,
            catches: Vec::new(),
            contenders: ComparisonTally::default(),
            outlooks: HashMap::new(),
            scores: ScoreTally::default(),
            ratings: RatingCounts::default(),
            checks: CheckFigures::default(),
            timeline: Timeline::default(),
            campaigns: BTreeSet::new(),
            models: BTreeSet::new(),
        }
    }

    /// A list that grows by doubling needs up to three times its size on the way.
    pub fn reserve(&mut self, runs: usize, findings: usize) {
        self.timeline.reserve(runs);
        self.catches.reserve_exact(findings);
    }

    fn note_names(&mut self, repo: RepoId, tags: &Tags) {
        if !self.parts.contains_key(&repo) {
            return;
        }
        for (names, name) in [(&mut self.campaigns, &tags.campaign), (&mut self.models, &tags.model)] {
            let new = name.as_ref().filter(|name| !names.contains(*name)).cloned();
            names.extend(new);
        }
    }

    pub fn add_finding(&mut self, finding: FindingRecord) {
        if self.group.last().is_some_and(|last| last.group != finding.group) {
            self.end_group();
        }
        self.note_names(finding.repo, &finding.tags);
        self.group.push(finding);
    }

    fn end_group(&mut self) {
        let first = self.group.iter().min_by_key(|it| (it.tags.at.is_none(), it.tags.at, it.id)).map(|it| it.id);
        let group = self.groups_seen;
        let standing = Standing::of(&self.group);
        self.catches.extend(
            self.group
                .iter()
                .filter_map(|it| Some(RunFinding { run: it.run?, group, is_first: Some(it.id) == first, standing })),
        );
        self.groups_seen += 1;
        let members: Vec<&FindingRecord> = self.group.iter().filter(|it| self.filter.admits(&it.tags)).collect();
        if let Some(part) = members.first().and_then(|it| self.parts.get_mut(&it.repo)) {
            part.get_or_insert_default().add_group(&members, first);
            self.whole.add_group(&members, first);
            for member in members {
                self.scores.add(member);
                self.ratings.add(member.score);
                self.checks.add(member);
            }
        }
        self.group.clear();
    }

    fn end_findings(&mut self) {
        if !self.group.is_empty() {
            self.end_group();
            self.catches.sort_unstable();
        }
    }

    pub fn add_run(&mut self, run: &RunRecord) {
        self.end_findings();
        self.note_names(run.repo, &run.tags);
        let (true, Some(part)) = (self.filter.admits(&run.tags), self.parts.get_mut(&run.repo)) else {
            return self.timeline.add(run, None);
        };
        let later = &self.catches[self.catches.partition_point(|it| it.run < run.id)..];
        let catches = &later[..later.partition_point(|it| it.run == run.id)];
        let new = || catches.iter().filter(|it| it.is_first);
        let novelty = Novelty {
            new: new().count() as u32,
            judged: new().filter(|it| it.standing.is_good().is_some()).count() as u32,
            good: new().filter(|it| it.standing.is_good() == Some(true)).count() as u32,
        };
        let repeats = catches.len() as i64 - i64::from(novelty.new);
        self.contenders.add(run, catches);
        if run.agent_cost().is_some() {
            self.outlooks.entry(run.repo).or_default().add(catches);
        }
        part.get_or_insert_default().add_run(run, repeats);
        self.whole.add_run(run, repeats);
        self.timeline.add(run, Some(novelty));
    }

    /// Audits and budgets are left for the caller to add.
    pub fn finish(mut self) -> Report {
        self.end_findings();
        let series = self.whole.series.finish(&self.filter);
        let (figures, results) = self.whole.finish();
        let OverTime { phases, discovery, trend, mut repos_over_time } = self.timeline.finish();
        let whole = figures.cost_usd.map(|cost| cost.dollars()).filter(|dollars| *dollars > 0.0);
        let of_repo = |repo: Repo| {
            let part = self.parts.remove(&repo.id)??;
            let new_groups_over_time =
                part.series.finish_within(&series).periods.iter().map(|period| period.sums.new_groups).collect();
            let (figures, results) = part.finish();
            let share_of_cost = figures.cost_usd.zip(whole).map(|(cost, whole)| cost.dollars() / whole);
            let over_time = repos_over_time.remove(&repo.id).unwrap_or_default();
            let outlook = self.outlooks.remove(&repo.id).and_then(|it| it.finish(over_time.recent, over_time.curve));
            Some(RepoReport {
                name: repo.name,
                sample: repo.sample,
                share_of_cost,
                outlook,
                new_groups_over_time,
                figures,
                results,
            })
        };
        let mut repos: Vec<RepoReport> = self.repos.into_iter().filter_map(of_repo).collect();
        repos.sort_by_key(|repo| std::cmp::Reverse(repo.figures.cost_usd));

        Report {
            filter: self.filter,
            as_of: None,
            totals: Totals { repos: repos.len() as i64, figures, results },
            next_spend: Allotment::plan(&repos),
            contenders: self.contenders.finish(),
            trend,
            repos,
            over_time: series,
            ratings: self.ratings,
            scores: self.scores.finish(),
            checks: self.checks,
            phases,
            discovery,
            audits: Vec::new(),
            budgets: Vec::new(),
            campaigns: Vec::from_iter(self.campaigns),
            models: Vec::from_iter(self.models),
        }
    }
}
