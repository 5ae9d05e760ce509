//! The one rule for whether a bug is fixed. Uploads from CI, re-runs and replays all bring their evidence to [`rule`].

use super::ci::BranchKind;
use crate::{
    Time,
    findings::{
        grouping::{Sighting, is_older_version, is_regression},
        property::plain_name,
        review::Facts,
    },
};

/// How many passes in a row close the failure of a flaky test. A re-run asks for as many.
pub const PASSES_OF_FLAKY: usize = 8;

/// Which test a result is of. Tests share names, so its place counts too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestId {
    name: String,
    /// The folders, file or module that its name starts with.
    holder: Vec<String>,
    /// The package, crate or file that its runner gives beside its name.
    scope: Vec<String>,
}

fn parts(path: &str) -> Vec<String> {
    let path = path.strip_suffix(".py").unwrap_or(path);
    let parts = path.split(['/', '\\', '.', ':']).filter(|part| !part.is_empty());
    parts.map(|part| part.replace('-', "_")).collect()
}

impl TestId {
    pub fn new(name: &str, scope: Option<&str>) -> Self {
        let scope = scope.unwrap_or_default();
        // Where a name clashed within its run, the end of its scope was put before it.
        let unqualified = name.split_once(" > ").filter(|(end, _)| !scope.is_empty() && scope.ends_with(end));
        let name = unqualified.map_or(name, |(_, name)| name);
        let (holder, name) =
            name.split_once("::").filter(|(holder, _)| !holder.contains([' ', '['])).unwrap_or(("", name));
        Self { name: plain_name(name), holder: parts(holder), scope: parts(scope) }
    }

    /// Whether it is more than a bare name, which a test anywhere in the repo may have.
    pub fn has_place(&self) -> bool {
        !self.holder.is_empty() || !self.scope.is_empty()
    }

    pub fn has_scope(&self) -> bool {
        !self.scope.is_empty()
    }

    /// A path may lack the folders that the other starts with, and a log may not show the scope.
    pub fn is(&self, other: &Self) -> bool {
        let agree = |a: &[String], b: &[String]| a.ends_with(b) || b.ends_with(a);
        self.name == other.name
            && self.holder.is_empty() == other.holder.is_empty()
            && agree(&self.holder, &other.holder)
            && agree(&self.scope, &other.scope)
    }
}

/// One time that a test passed or failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestRun {
    pub branch: BranchKind,
    pub revision: Option<String>,
    pub passed: bool,
    /// A worker has repeated the pass, and has seen the test fail on an earlier revision.
    pub is_confirmed: bool,
    pub at: Option<Time>,
}

impl TestRun {
    fn revisions<'a>(&'a self, other: &'a Self) -> Option<(&'a str, &'a str)> {
        self.revision.as_deref().zip(other.revision.as_deref())
    }
}

/// What a worker knows of where the tested revision stands. An upload does not say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Unknown,
    /// Before the revision on which the bug was found, or was seen to be fixed.
    BeforeFix,
    /// The latest release, or the tip of the default branch.
    Latest,
}

/// What has just been seen of a bug's test.
#[derive(Debug, Clone)]
pub struct News {
    pub run: TestRun,
    pub position: Position,
    /// A replay tests the latest release, which a merged fix may not have reached. So it shows no regression.
    pub is_replay: bool,
}

/// What is known of the bug.
pub struct Record<'a> {
    pub facts: &'a Facts,
    /// Of the same test, the latest first, with the news among them.
    pub history: &'a [TestRun],
    /// Where its reports were made, apart from other branches than the default.
    pub sightings: &'a [Sighting],
    /// A replay has seen it fail only at times.
    pub is_flaky: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Unchanged,
    Fixed,
    /// It was fixed, and is back on a later revision. Earlier answers are set aside.
    Regressed,
    /// It was never fixed. Earlier answers stand.
    Reopened,
}

pub fn rule(news: &News, record: &Record) -> Ruling {
    if news.run.branch == BranchKind::Other {
        Ruling::Unchanged
    } else if news.run.passed {
        rule_on_pass(news, record)
    } else {
        rule_on_failure(news, record)
    }
}

fn rule_on_pass(news: &News, record: &Record) -> Ruling {
    let is_after_reports = news.run.revision.as_deref().is_none_or(|revision| {
        record.sightings.iter().all(|seen| seen.revision != revision && !is_older_version(revision, &seen.revision))
    });
    if is_after_reports && has_passed_enough(record.history, record.is_flaky) {
        Ruling::Fixed
    } else {
        Ruling::Unchanged
    }
}

fn rule_on_failure(news: &News, record: &Record) -> Ruling {
    if news.position == Position::BeforeFix {
        return Ruling::Unchanged;
    }
    let sighting = news.run.revision.clone().map(|revision| Sighting { revision, at: news.run.at });
    let is_back = sighting.is_some_and(|it| is_regression(&it, record.sightings, record.facts.fixed_in()));
    if is_back && record.facts.is_fixed() && !news.is_replay {
        Ruling::Regressed
    } else if news.position == Position::Latest && record.facts.standing().fixed.is_some() {
        Ruling::Reopened
    } else {
        Ruling::Unchanged
    }
}

/// The passes that count are on the default branch, after the last failure there, and on later revisions than that.
/// One is enough, unless the test is flaky: it has both passed and failed on one revision, or has failed, passed and
/// failed again. A confirmed pass is enough even then.
fn has_passed_enough(history: &[TestRun], is_known_flaky: bool) -> bool {
    let main = Vec::from_iter(history.iter().filter(|it| it.branch != BranchKind::Other));
    let (since_failure, earlier) = main.split_at(main.iter().take_while(|it| it.passed).count());
    // A job may be run again on a revision from before the failure.
    let is_later = |pass: &TestRun| {
        earlier
            .iter()
            .filter_map(|it| pass.revisions(it))
            .all(|(ours, theirs)| ours != theirs && !is_older_version(ours, theirs))
    };
    let passes = Vec::from_iter(since_failure.iter().filter(|it| it.branch == BranchKind::Default && is_later(it)));

    let also_failed_there = |pass: &TestRun| {
        history.iter().any(|it| !it.passed && pass.revisions(it).is_some_and(|(ours, theirs)| ours == theirs))
    };
    let is_split = history.iter().any(|it| it.passed && also_failed_there(it));
    let came_back = earlier.iter().skip_while(|it| !it.passed).any(|it| !it.passed);
    let needed = if is_known_flaky || is_split || came_back { PASSES_OF_FLAKY } else { 1 };
    passes.len() >= needed || passes.iter().any(|it| it.is_confirmed)
}
