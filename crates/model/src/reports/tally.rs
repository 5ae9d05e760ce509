//! Summing one repo's records as they pass by, so that a million of them need little memory.

use super::{
    Filter, FindingRecord, GroupRecord, Rollup, RunRecord, Tags,
    comparison::ComparisonTally,
    spend_advice::{Novelty, RepeatsTally},
    timeline::Timeline,
};
use crate::{
    findings::review::Stage,
    ids::{GroupId, RepoId, RunId},
};

/// A finding as its run sees it. One is kept for each, so it is small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RunFinding {
    run: RunId,
    pub group: GroupId,
    /// It is the first of its group. Judged on all findings, so that a bug from an earlier campaign is not new in a later one.
    is_first: bool,
    /// Findings have been moved into its group, so the runs of several repos may have found it.
    pub is_shared: bool,
    pub standing: Standing,
}

/// What is known of a group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(super) struct Standing {
    pub is_proved: bool,
    /// `None` until one of its findings has a verdict that says.
    pub is_valid: Option<bool>,
    pub is_merged: bool,
}

impl Standing {
    fn of(group: &GroupRecord) -> Self {
        Self {
            is_proved: group.members.iter().any(|it| it.is_proved),
            is_valid: group.members.iter().filter_map(|it| it.is_valid).max(),
            is_merged: group.stage == Stage::Merged,
        }
    }

    /// Whether it is valid or proved. A verdict outranks a proof. `None` if it has neither.
    fn is_good(self) -> Option<bool> {
        self.is_valid.or(self.is_proved.then_some(true))
    }
}

/// Give it the repo's groups, and the groups elsewhere that its findings have been moved to. Then give it the repo's runs.
pub struct Tally<'a> {
    repo: RepoId,
    filter: &'a Filter,
    rollup: Rollup,
    catches: Vec<RunFinding>,
    has_met_runs: bool,
    contenders: ComparisonTally,
    repeats: RepeatsTally,
    timeline: Timeline,
}

impl<'a> Tally<'a> {
    pub fn new(repo: RepoId, filter: &'a Filter) -> Self {
        Self {
            repo,
            filter,
            rollup: Rollup::default(),
            catches: Vec::new(),
            has_met_runs: false,
            contenders: ComparisonTally::default(),
            repeats: RepeatsTally::default(),
            timeline: Timeline::default(),
        }
    }

    fn note_names(&mut self, tags: &Tags) {
        for (names, name) in [(&mut self.rollup.campaigns, &tags.campaign), (&mut self.rollup.models, &tags.model)] {
            let new = name.as_ref().filter(|name| !names.contains(*name)).cloned();
            names.extend(new);
        }
    }

    pub fn add_group(&mut self, group: &GroupRecord) {
        let first = group.members.iter().min_by_key(|it| (it.tags.at.is_none(), it.tags.at, it.id)).map(|it| it.id);
        let standing = Standing::of(group);
        let is_shared = group.members.iter().any(|member| member.origin != group.repo);
        for member in group.members.iter().filter(|member| member.origin == self.repo) {
            let is_first = Some(member.id) == first;
            self.catches.extend(member.run.map(|run| RunFinding {
                run,
                group: group.id,
                is_first,
                is_shared,
                standing,
            }));
        }
        if group.repo != self.repo {
            return;
        }

        for member in &group.members {
            self.note_names(&member.tags);
        }
        let admitted: Vec<&FindingRecord> = group.members.iter().filter(|it| self.filter.admits(&it.tags)).collect();
        if !admitted.is_empty() {
            self.rollup.part.add_group(group, &admitted, first);
        }
        for member in admitted {
            self.rollup.scores.add(member);
            self.rollup.ratings.add(member.score);
            self.rollup.checks.add(member, group);
        }
    }

    pub fn add_run(&mut self, run: &RunRecord) {
        if !self.has_met_runs {
            self.has_met_runs = true;
            self.catches.sort_unstable();
        }
        self.note_names(&run.tags);
        if !self.filter.admits(&run.tags) {
            return self.timeline.add(run, None);
        }

        let later = &self.catches[self.catches.partition_point(|it| it.run < run.id)..];
        let catches = &later[..later.iter().take_while(|it| it.run == run.id).count()];
        let new = || catches.iter().filter(|it| it.is_first);
        let novelty = Novelty {
            new: new().count() as u32,
            judged: new().filter(|it| it.standing.is_good().is_some()).count() as u32,
            good: new().filter(|it| it.standing.is_good() == Some(true)).count() as u32,
        };
        self.contenders.add(run, catches);
        if run.agent_cost().is_some() {
            self.repeats.add(catches);
        }
        self.rollup.part.add_run(run, novelty.new.into(), catches.len() as i64 - i64::from(novelty.new));
        self.timeline.add(run, Some(novelty));
    }

    pub fn finish(self) -> Rollup {
        Rollup {
            contenders: self.contenders.finish(),
            repeats: self.repeats.finish(),
            over_time: self.timeline.finish(),
            ..self.rollup
        }
    }
}
