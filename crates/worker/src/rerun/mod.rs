//! Running a kept suite on another revision, in the sandbox, with no agent.

mod affected;
mod revisions;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use casebook_model::{
    campaigns::work::{
        RerunOrder, RevisionPlace, Watched, WorkEnding, WorkOrder, WorkResult, fails_in, is_same_property,
    },
    findings::property::{Outcome, PropertyResult},
    ids::FindingId,
    ingest::{fixed::PASSES_OF_FLAKY, run::Run, source::Source},
    text::clipped,
};

use self::revisions::Revisions;
use crate::{
    Replayer,
    environment::{Builder, Code, Environment},
    languages::commands::{self, KeptSuite, SuiteRun},
    process::Limits,
};

/// How often a property must fail on the old revision, and pass on the new, to count as fixed. One that fails
/// by the toss of a coin does so once in 65,000 times.
const ROUNDS: usize = PASSES_OF_FLAKY;

const UNCHANGED: &str = "no change since its last run can affect it";
const NOT_CONFIRMED: &str = "a property that once failed passes, but was not seen to fail every time on a revision \
    that came before this one and never here, so it does not count as fixed";
const NOT_MERGED: &str = "this revision is not on the default branch, so it marks no finding as fixed or regressed";

impl Replayer {
    /// A failure is handed in too.
    pub fn rerun(&self, order: &WorkOrder, task: &RerunOrder) -> WorkResult {
        let builder = Builder::new(self, None);
        let revisions = Revisions { builder: &builder, source: &order.source };
        let rerun = Rerun { builder: &builder, revisions, order, task };
        let work = rerun.perform().unwrap_or_else(|error| {
            WorkResult::new(&order.lease.secret, WorkEnding::NotStarted, Some(format!("{error:#}")))
        });
        WorkResult { sandboxed: Some(self.sandbox.isolates()), refused: builder.refused(), ..work }
    }
}

struct Rerun<'a> {
    builder: &'a Builder<'a>,
    revisions: Revisions<'a>,
    order: &'a WorkOrder,
    task: &'a RerunOrder,
}

/// The suite, ready to run on one revision.
struct ReadySuite<'a> {
    suite: KeptSuite<'a>,
    limits: Limits,
}

impl Rerun<'_> {
    fn perform(&self) -> Result<WorkResult> {
        let secret = &self.order.lease.secret;
        self.task.suite.validate().and(self.order.source.validate()).map_err(anyhow::Error::msg)?;
        let revision = self.revisions.resolve(self.order.revision.as_deref())?;
        if let Some(last_run) = &self.task.unless_same_as
            && !self.revisions.may_affect(&self.task.suite, last_run, &revision)?
        {
            return Ok(WorkResult::new(secret, WorkEnding::Skipped, Some(UNCHANGED.into())));
        }

        let environment = self.build(&revision)?;
        let suite = self.prepare(&environment)?;
        let started_at = Some(chrono::Utc::now());
        let (run, trouble) = self.note_trouble(self.run(&suite, &self.task.skip)?);
        let finished_at = started_at.max(Some(chrono::Utc::now()));

        let place = self.revisions.place_of(&revision)?;
        let is_merged = place != RevisionPlace::OtherBranch;
        let passing = if is_merged { self.now_passing(&revision, &run) } else { Vec::new() };
        let cured = self.confirm_fixed(&passing, &revision, &suite, &run)?;
        let precedes = self.later_landmarks(&revision)?;

        let ending = if trouble.is_some() { WorkEnding::Failed } else { WorkEnding::Finished };
        let note = match trouble {
            Some(trouble) => Some(trouble),
            None if cured.len() < passing.len() => Some(NOT_CONFIRMED.into()),
            None if !is_merged => Some(NOT_MERGED.into()),
            None => None,
        };
        let run = Some(Run { revision: Some(revision), started_at, finished_at, ..run });
        Ok(WorkResult { run, cured, precedes, revision_place: Some(place), ..WorkResult::new(secret, ending, note) })
    }

    fn build(&self, revision: &str) -> Result<Environment> {
        let code = self.revisions.code(Some(revision))?;
        let environment = self.builder.environment(&code, &self.task.recipe)?;
        if let Code::Standard(_) = code {
            ensure!(environment.version.ends_with(revision), "this worker has another Python");
        }
        Ok(environment)
    }

    fn prepare<'e>(&'e self, environment: &'e Environment) -> Result<ReadySuite<'e>> {
        Ok(ReadySuite {
            suite: KeptSuite::prepare(self.builder, environment, &self.task.suite)?,
            limits: self.builder.replayer.settings.suite_limits(&environment.recipe, commands::TIME_LIMIT),
        })
    }

    fn run(&self, ready: &ReadySuite<'_>, skip: &[String]) -> Result<SuiteRun> {
        ready.suite.run(&self.order.repo, self.order.assignment.0, skip, ready.limits)
    }

    /// The run, and why it is not whole, if it is not.
    fn note_trouble(&self, SuiteRun { mut run, finished, log }: SuiteRun) -> (Run, Option<String>) {
        let mut trouble = finished.stopped.map(|why| format!("the suite was stopped: {why}"));
        // pytest exits with 5 when it has no test to run.
        let is_all_skipped = !self.task.skip.is_empty() && matches!(finished.exit_code, Some(0 | 5));
        if is_all_skipped {
            return (run, trouble);
        }

        if run.properties.is_empty() {
            let last_line = clipped(log.trim().lines().last().unwrap_or_default(), 300);
            trouble.get_or_insert(format!("the suite gave no results: {last_line}"));
            run.sources = vec![Source { name: "suite.log".into(), bytes: log.into() }];
        } else if let Some(code @ 1..) = finished.exit_code
            && !run.properties.iter().any(|result| result.outcome.is_unsuccessful())
        {
            let note = format!("the suite exited with {code}, but no failure could be read in its output");
            let error = PropertyResult { note: Some(note.clone()), ..PropertyResult::new("the suite", Outcome::Error) };
            run.properties.push(error);
            trouble.get_or_insert(note);
        }
        (run, trouble)
    }

    /// The properties that failed on another revision, and passed in this run.
    fn now_passing(&self, revision: &str, run: &Run) -> Vec<&Watched> {
        let has_passed =
            |watched: &&Watched| watched.revision != revision && fails_in(run, &watched.property) == Some(false);
        self.task.watched.iter().filter(has_passed).collect()
    }

    /// A pass may be luck, so each is tried again here and on the revision where it failed.
    fn confirm_fixed(
        &self,
        passing: &[&Watched],
        revision: &str,
        suite: &ReadySuite<'_>,
        first_run: &Run,
    ) -> Result<Vec<FindingId>> {
        let mut fixed = Vec::new();
        let old_revisions: BTreeSet<&String> = passing.iter().map(|watched| &watched.revision).collect();
        for old in old_revisions {
            if self.revisions.is_in_order(old, revision)? {
                let found_there = passing.iter().copied().filter(|watched| watched.revision == *old).collect();
                let confirmed = self.keep_steady(found_there, old, suite, first_run).unwrap_or_default();
                fixed.extend(confirmed.iter().map(|watched| watched.finding));
            }
        }
        Ok(fixed)
    }

    /// Keeps those that fail every time on the `old` revision, and pass every time on the new.
    fn keep_steady<'w>(
        &self,
        mut watched: Vec<&'w Watched>,
        old: &str,
        new_suite: &ReadySuite<'_>,
        first_run: &Run,
    ) -> Result<Vec<&'w Watched>> {
        let old_environment = self.build(old)?;
        let old_suite = self.prepare(&old_environment)?;

        let is_watched = |name: &String| watched.iter().any(|watched| is_same_property(name, &watched.property));
        let names = first_run.properties.iter().map(|result| result.name.clone());
        let skip: Vec<String> = names.filter(|name| !is_watched(name)).chain(self.task.skip.clone()).collect();

        // The two take turns. The first run on the new revision counts as one of its rounds.
        let turns = [(&old_suite, true), (new_suite, false)].into_iter().cycle().take(2 * ROUNDS - 1);
        for (suite, must_fail) in turns {
            if watched.is_empty() {
                break;
            }
            let run = self.run(suite, &skip)?.run;
            watched.retain(|watched| fails_in(&run, &watched.property) == Some(must_fail));
        }
        Ok(watched)
    }

    /// Those of the order's landmarks that come after this revision, on the default branch.
    fn later_landmarks(&self, revision: &str) -> Result<Vec<String>> {
        let mut later = Vec::new();
        for landmark in &self.task.landmarks {
            if self.revisions.is_in_order(revision, landmark)?
                && self.revisions.place_of(landmark)? != RevisionPlace::OtherBranch
            {
                later.push(landmark.clone());
            }
        }
        Ok(later)
    }
}
