//! Running a suite for as long as was asked, in rounds that each have a seed of their own.

use std::time::Instant;

use anyhow::Result;
use casebook_model::{
    campaigns::{
        effort::Round,
        work::{Progress, WorkEnding, is_same_property},
    },
    findings::property::{Outcome, PropertyResult},
    ingest::{run::Run, source::Source},
    text::{clipped, counted},
};

use super::{ReadySuite, Rerun};
use crate::languages::commands::{SuiteInputs, SuiteRun};

const NOT_SIZED: &str = "no property ran as many test cases as were asked for: each has run out of inputs, or Casebook \
    cannot set and count its cases";

/// All rounds together.
pub(super) struct LongRun {
    pub run: Run,
    /// How it ended and why, unless all went as asked.
    pub trouble: Option<(WorkEnding, String)>,
    /// The rounds in which properties failed.
    pub failures: Vec<FailedRound>,
}

pub(super) struct FailedRound {
    pub seed: i64,
    pub cases: Option<u32>,
    pub properties: Vec<String>,
}

/// The line that most likely says what went wrong.
fn telling_line(log: &str) -> String {
    let starting_with = |start: &str| log.lines().find(|line| line.starts_with(start));
    let of_tool = starting_with("E  ").or(starting_with("error"));
    let line = of_tool.or(log.lines().find(|line| line.contains("Error"))).or(log.trim().lines().last());
    clipped(line.map_or("it printed nothing", |line| line.trim_start_matches("E  ").trim()), 300)
}

/// The run, and why it is not whole, if it is not.
fn weigh(
    SuiteRun { mut run, faults, finished, log }: SuiteRun,
    skip: &[String],
) -> (Run, Option<(WorkEnding, String)>) {
    let has_error = run.properties.iter().any(|result| result.outcome == Outcome::Error);
    let has_fault = run.properties.iter().any(|result| result.outcome.is_unsuccessful());
    // pytest exits with 5 when it has no test to run.
    let is_all_skipped = !skip.is_empty() && matches!(finished.exit_code, Some(0 | 5));

    let trouble = match (finished.stopped, finished.exit_code) {
        (Some(why), _) => Some((WorkEnding::Failed, format!("the suite was stopped: {why}"))),
        _ if is_all_skipped => None,
        (None, Some(0)) if run.properties.is_empty() => {
            let why = faults.into_iter().next().unwrap_or(telling_line(&log));
            Some((WorkEnding::Failed, format!("the suite gave no results: {why}")))
        }
        _ if run.properties.is_empty() || has_error => {
            Some((WorkEnding::Broken, format!("the suite no longer builds: {}", telling_line(&log))))
        }
        (None, Some(code @ 1..)) if !has_fault => {
            let note = format!("the suite exited with {code}, but no failure could be read in its output");
            run.properties
                .push(PropertyResult { note: Some(note.clone()), ..PropertyResult::new("the suite", Outcome::Error) });
            Some((WorkEnding::Failed, note))
        }
        _ => None,
    };
    if run.properties.is_empty() && !is_all_skipped {
        run.sources = vec![Source { name: "suite.log".into(), bytes: log.into() }];
    }
    (run, trouble)
}

/// The properties that have passed on all the cases that were asked for, so that more are worth trying.
fn still_going(round: &Run, asked: Option<u32>) -> Vec<String> {
    let has_used_all = |result: &&PropertyResult| {
        result.outcome == Outcome::Passed && asked.is_some_and(|asked| result.cases.passed >= Some(asked.into()))
    };
    round.properties.iter().filter(has_used_all).map(|result| result.name.clone()).collect()
}

fn failing(round: &Run) -> Vec<String> {
    round
        .properties
        .iter()
        .filter(|result| result.outcome == Outcome::Failed)
        .map(|result| result.name.clone())
        .collect()
}

/// A command need not skip what it is told to, so only what concerns `going` is kept of a later round.
fn keep_only(round: &mut Run, going: &[String]) {
    round.properties.retain(|result| going.contains(&result.name));
    let is_going = |name: &String| going.iter().any(|it| is_same_property(it, name));
    round.findings.retain(|finding| finding.claim.property.as_ref().is_some_and(is_going));
}

fn add_round(all: &mut Run, round: Run, number: usize) {
    for later in round.properties {
        let is_same = |result: &&mut PropertyResult| result.name == later.name && result.scope == later.scope;
        let Some(result) = all.properties.iter_mut().find(is_same) else { continue };
        if later.outcome != Outcome::Skipped {
            *result =
                PropertyResult { cases: [result.cases, later.cases].into_iter().sum(), distinct_inputs: None, ..later };
        }
    }
    if !round.findings.is_empty() {
        let numbered = |source: Source| Source { name: format!("round-{number}-{}", source.name), ..source };
        all.sources.extend(round.sources.into_iter().map(numbered));
        all.findings.extend(round.findings);
    }
}

impl Rerun<'_> {
    /// Another for each assignment and round. Neighbours lie far apart, since rapid tries the seeds that follow its own.
    pub(super) fn seed(&self, round: usize) -> i64 {
        const PRIME: i64 = (1 << 31) - 1;
        ((self.order.assignment.0 * 10_007 + round as i64) % PRIME) * 1_103_515_245 % PRIME
    }

    pub(super) fn run_rounds(&self, suite: &ReadySuite<'_>) -> Result<LongRun> {
        let mut all = LongRun { run: Run::default(), trouble: None, failures: Vec::new() };
        let mut done: Vec<Round> = Vec::new();
        let mut steps = Vec::new();
        let mut going: Vec<String> = Vec::new();
        let mut cases = self.task.effort.next_round(&done);
        loop {
            let size =
                cases.map_or("its usual number of test cases".into(), |cases| counted(cases.into(), "test case"));
            steps.push(format!("Round {}: each property runs {size}", done.len() + 1));
            self.onlooker.show(Progress::new(&steps, None));

            let (seed, began) = (self.seed(done.len()), Instant::now());
            let skip = &self.all_but(&all.run, &going);
            let (mut round, trouble) = weigh(self.run(suite, SuiteInputs { seed, cases, skip })?, skip);
            if !done.is_empty() {
                keep_only(&mut round, &going);
            }
            going = still_going(&round, cases);
            all.failures.push(FailedRound { seed, cases, properties: failing(&round) });
            match done.len() {
                0 => all.run = round,
                earlier => add_round(&mut all.run, round, earlier + 1),
            }
            done.extend(cases.map(|cases| Round { cases, took: began.elapsed() }));

            let interruption = self.onlooker.interruption().map(|why| (WorkEnding::Interrupted, why.to_owned()));
            cases = self.task.effort.next_round(&done).map(|cases| cases.min(suite.suite.most_cases_at_once()));
            all.trouble = trouble.or(cases.and(interruption));
            if all.trouble.is_some() || cases.is_none() || going.is_empty() {
                break;
            }
        }

        all.failures.retain(|round| !round.properties.is_empty());
        if done.len() == 1 && going.is_empty() && all.failures.is_empty() {
            all.trouble.get_or_insert((WorkEnding::Finished, NOT_SIZED.into()));
        }
        Ok(all)
    }
}
