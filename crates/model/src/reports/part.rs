//! The figures that a report gives for each repo, and again for all of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    FindingRecord, Funnel, GroupRecord, Precision, RunRecord, UnitCosts, Yield,
    costs::CostTally,
    figures::{Figures, StageFigures},
    series::SeriesTally,
    upstream::UpstreamTally,
};
use crate::{findings::review::Stage, ids::FindingId, money::Usd, sums::sum_usd};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Part {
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
    pub costs: CostTally,
    pub series: SeriesTally,
}

impl Part {
    pub fn is_empty(&self) -> bool {
        self.stages.is_empty() && self.costs.sums.runs == 0
    }

    fn add_stage(&mut self, more: StageFigures) {
        let add = |sums: &mut StageFigures| {
            sums.groups += more.groups;
            sums.findings += more.findings;
            sums.reviewed += more.reviewed;
            sums.valid += more.valid;
        };
        self.stages.entry(more.stage).and_modify(add).or_insert(more);
    }

    /// `members` are those that the filter admits. `first` is the group's first finding, which may not be among them.
    pub fn add_group(&mut self, group: &GroupRecord, members: &[&FindingRecord], first: Option<FindingId>) {
        let count = |test: fn(&FindingRecord) -> bool| members.iter().filter(|it| test(it)).count() as i64;
        let valid = count(|it| it.is_valid == Some(true));
        let reviewed = count(|it| it.is_valid.is_some());
        self.add_stage(StageFigures { stage: group.stage, groups: 1, findings: members.len() as i64, reviewed, valid });
        self.newest_finding = self.newest_finding.max(members.iter().map(|it| it.id).max());
        self.replayed += i64::from(members.iter().any(|it| it.is_replayed));
        self.proved += i64::from(members.iter().any(|it| it.is_proved));
        self.ready += i64::from(members.iter().any(|it| it.is_ready));
        self.accepted += i64::from(group.accepted);
        self.valid_bugs += i64::from(valid > 0);
        self.confirmed += count(|it| it.is_confirmed);
        self.judge_cost = sum_usd(members.iter().map(|it| it.judge_cost).chain([self.judge_cost]));
        for member in members {
            self.upstream.add(member, group);
            self.series.add_finding(member.tags.at, Some(member.id) == first);
        }
    }

    /// Of its findings, `new` are the first of their group, and `repeats` are not.
    pub fn add_run(&mut self, run: &RunRecord, new: i64, repeats: i64) {
        self.costs.add(run, repeats);
        self.series.add_run(run, new);
    }

    pub fn absorb(&mut self, other: &Self) {
        for stage in other.stages.values() {
            self.add_stage(*stage);
        }
        self.replayed += other.replayed;
        self.proved += other.proved;
        self.ready += other.ready;
        self.accepted += other.accepted;
        self.valid_bugs += other.valid_bugs;
        self.confirmed += other.confirmed;
        self.newest_finding = self.newest_finding.max(other.newest_finding);
        self.judge_cost = sum_usd([self.judge_cost, other.judge_cost]);
        self.upstream.absorb(&other.upstream);
        self.costs.absorb(&other.costs);
        self.series.absorb(&other.series);
    }

    pub fn finish(mut self) -> (Figures, Yield) {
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
