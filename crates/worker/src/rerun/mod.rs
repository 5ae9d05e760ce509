//! Running a kept suite on another revision, in the sandbox, with no agent.

mod affected;
mod bisect;
mod revisions;
mod rounds;

use casebook_model::campaigns::effort::Effort;
use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, ensure};
use casebook_model::{
    campaigns::work::{
        RerunOrder, RevisionPlace, Watched, WorkEnding, WorkOrder, WorkResult, fails_in, is_same_property,
    },
    ids::FindingId,
    ingest::{fixed::PASSES_OF_FLAKY, run::Run},
};

use self::{revisions::Revisions, rounds::LongRun};
use crate::{
    Replayer,
    environment::{Builder, Code, Environment},
    languages::commands::{self, KeptSuite, SuiteInputs, SuiteRun},
    onlooker::Onlooker,
    process::Limits,
};

/// How often a property must fail on the old revision, and pass on the new, to count as fixed. One that fails
/// by the toss of a coin does so once in 65,000 times.
const ROUNDS: usize = PASSES_OF_FLAKY;

/// For one round of a long run.
const LONG_LIMIT: Duration = Duration::from_secs(3_600);

const UNCHANGED: &str = "no change since its last run can affect it";
const NOT_CONFIRMED: &str = "a property that once failed passes, but was not seen to fail every time on a revision \
    that came before this one and never here, so it does not count as fixed";
const NOT_MERGED: &str = "this revision is not on the default branch, so it marks no finding as fixed or regressed";

impl Replayer {
    /// A failure is handed in too.
    pub(crate) fn rerun(&self, order: &WorkOrder, task: &RerunOrder, onlooker: &Onlooker) -> WorkResult {
        let builder = Builder::new(self, None);
        let revisions = Revisions { builder: &builder, source: &order.source };
        let rerun = Rerun { builder: &builder, revisions, order, task, onlooker };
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
    onlooker: &'a Onlooker,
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
        let LongRun { mut run, trouble, failures } = self.run_rounds(&suite)?;
        let finished_at = started_at.max(Some(chrono::Utc::now()));

        let place = self.revisions.place_of(&revision)?;
        let is_merged = place != RevisionPlace::OtherBranch;
        let passing = if is_merged { self.now_passing(&revision, &run) } else { Vec::new() };
        let cured = self.confirm_fixed(&passing, &revision, &suite, &run)?;
        let precedes = self.later_landmarks(&revision)?;
        let of_bisection =
            self.bisect(&mut run, &failures, &revision).unwrap_or_else(|error| Some(format!("{error:#}")));

        let (ending, note) = match trouble {
            Some((ending, why)) => (ending, Some(why)),
            None if cured.len() < passing.len() => (WorkEnding::Finished, Some(NOT_CONFIRMED.into())),
            None if !is_merged => (WorkEnding::Finished, Some(NOT_MERGED.into())),
            None => (WorkEnding::Finished, of_bisection),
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
        let suite = KeptSuite::prepare(self.builder, environment, &self.task.suite)?;
        suite.count_cases()?;
        let limits = self.builder.replayer.settings.suite_limits(&environment.recipe, commands::TIME_LIMIT);
        // A repo's own limit is for tests of the usual size.
        let time = if self.task.effort == Effort::default() { limits.time } else { limits.time.max(LONG_LIMIT) };
        Ok(ReadySuite { suite, limits: Limits { time, ..limits } })
    }

    fn run(&self, ready: &ReadySuite<'_>, inputs: SuiteInputs<'_>) -> Result<SuiteRun> {
        ready.suite.run(&self.order.repo, inputs, ready.limits)
    }

    /// What to skip so that, of the properties of `run`, only `wanted` run again.
    fn all_but(&self, run: &Run, wanted: &[String]) -> Vec<String> {
        let names = run.properties.iter().map(|result| result.name.clone());
        let others = names.filter(|name| !wanted.iter().any(|wanted| is_same_property(name, wanted)));
        others.chain(self.task.skip.clone()).collect()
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

        let skip = &self.all_but(first_run, &Vec::from_iter(watched.iter().map(|it| it.property.clone())));
        let inputs = SuiteInputs { seed: self.seed(0), cases: self.task.effort.next_round(&[]), skip };

        // The two take turns. The first run on the new revision counts as one of its rounds.
        let turns = [(&old_suite, true), (new_suite, false)].into_iter().cycle().take(2 * ROUNDS - 1);
        for (suite, must_fail) in turns {
            if watched.is_empty() {
                break;
            }
            let run = self.run(suite, inputs)?.run;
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
