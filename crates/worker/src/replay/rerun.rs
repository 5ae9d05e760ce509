//! Running a kept suite on another revision, in the sandbox, with no agent.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, ensure};
use casebook_git::LATEST;
use casebook_model::{
    campaigns::work::{
        RerunOrder, RevisionPlace, Watched, WorkEnding, WorkOrder, WorkResult, fails_in, is_same_property,
    },
    findings::{
        grouping::is_older_version,
        property::{Outcome, PropertyResult},
    },
    ingest::{fixed::PASSES_OF_FLAKY, run::Run, source::Source},
    proof::code_source::CodeSource,
    text::clipped,
};

use super::{
    Builder, Origin, Replayer,
    affected::is_affected,
    environment::Environment,
    suite_bench::{SuiteBench, SuiteRun},
    versions::Code,
};
use crate::process::Limits;

/// How often a property must fail on the old revision, and pass on the new, to count as fixed. One that fails
/// by the toss of a coin does so once in 65,000 times.
const ROUNDS: usize = PASSES_OF_FLAKY;

struct Rerun<'a> {
    builder: &'a Builder<'a>,
    order: &'a WorkOrder,
    task: &'a RerunOrder,
}

impl Replayer {
    /// A failure is handed in too.
    pub fn rerun(&self, order: &WorkOrder, task: &RerunOrder) -> WorkResult {
        let builder = Builder::new(self, None);
        let work = Rerun { builder: &builder, order, task }.perform().unwrap_or_else(|error| {
            WorkResult::new(&order.lease.secret, WorkEnding::NotStarted, Some(format!("{error:#}")))
        });
        WorkResult { sandboxed: Some(self.sandbox.isolates()), refused: builder.refused(), ..work }
    }
}

impl Rerun<'_> {
    fn perform(&self) -> Result<WorkResult> {
        let (order, task, secret) = (self.order, self.task, &self.order.lease.secret);
        task.suite.validate().and(order.source.validate()).map_err(anyhow::Error::msg)?;
        let revision = self.resolve()?;
        if self.is_unchanged(&revision)? {
            return Ok(WorkResult::new(
                secret,
                WorkEnding::Skipped,
                Some("no change since its last run can affect it".into()),
            ));
        }
        let environment = self.environment(&revision)?;
        let suite = SuiteBench::new(self.builder, &environment, &task.suite)?;
        let started_at = Some(chrono::Utc::now());
        let (run, trouble) = self.whole(self.run(&suite, &environment, &task.skip)?);
        let finished_at = started_at.max(Some(chrono::Utc::now()));

        let place = self.place_of(&revision)?;
        let has_passed = |it: &&Watched| {
            place != RevisionPlace::OtherBranch
                && it.revision != revision
                && fails_in(&run, &it.property) == Some(false)
        };
        let passing: Vec<&Watched> = task.watched.iter().filter(has_passed).collect();
        let mut cured = Vec::new();
        for old in passing.iter().map(|it| &it.revision).collect::<BTreeSet<_>>() {
            if self.is_in_order(old, &revision)? {
                let found_there = passing.iter().copied().filter(|it| it.revision == *old).collect();
                let confirmed = self.confirm(found_there, old, (&suite, &environment), &run).unwrap_or_default();
                cured.extend(confirmed.iter().map(|it| it.finding));
            }
        }
        let doubt = (cured.len() < passing.len()).then(|| "a property that once failed passes, but was not seen to fail every time on a revision that came before this one and never here, so it does not count as fixed".into());
        let ending = if trouble.is_some() { WorkEnding::Failed } else { WorkEnding::Finished };
        let mut precedes = Vec::new();
        for landmark in &task.landmarks {
            if self.is_in_order(&revision, landmark)? && self.place_of(landmark)? != RevisionPlace::OtherBranch {
                precedes.push(landmark.clone());
            }
        }
        let run = Some(Run { revision: Some(revision), started_at, finished_at, ..run });
        let unmerged = (place == RevisionPlace::OtherBranch)
            .then(|| "this revision is not on the default branch, so it marks no finding as fixed or regressed".into());
        let note = trouble.or(doubt).or(unmerged);
        Ok(WorkResult { run, cured, precedes, revision_place: Some(place), ..WorkResult::new(secret, ending, note) })
    }

    /// A pass may be luck. Keeps those that fail every time where they were found, and pass every time now.
    fn confirm<'w>(
        &self,
        mut watched: Vec<&'w Watched>,
        old: &str,
        now: (&SuiteBench<'_>, &Environment),
        first: &Run,
    ) -> Result<Vec<&'w Watched>> {
        let environment = self.environment(old)?;
        let then = (&SuiteBench::new(self.builder, &environment, &self.task.suite)?, &environment);
        let others = first.properties.iter().map(|it| it.name.clone());
        let others = others.filter(|name| !watched.iter().any(|it| is_same_property(name, &it.property)));
        let skip: Vec<String> = others.chain(self.task.skip.clone()).collect();
        for ((suite, environment), must_fail) in [(then, true), (now, false)].into_iter().cycle().take(2 * ROUNDS - 1) {
            if !watched.is_empty() {
                let run = self.run(suite, environment, &skip)?.run;
                watched.retain(|it| fails_in(&run, &it.property) == Some(must_fail));
            }
        }
        Ok(watched)
    }

    /// Whether the first revision is known to come before the second.
    fn is_in_order(&self, first: &str, second: &str) -> Result<bool> {
        let CodeSource::Git(url) = &self.order.source else { return Ok(is_older_version(first, second)) };
        Ok(self.builder.mirror(url)?.1.precedes(first, second))
    }

    fn place_of(&self, revision: &str) -> Result<RevisionPlace> {
        let CodeSource::Git(url) = &self.order.source else {
            let is_latest = matches!(self.code(None)?, Code::Release { version, .. } if version == revision);
            return Ok(if is_latest { RevisionPlace::Latest } else { RevisionPlace::DefaultBranch });
        };
        let git = self.builder.mirror(url)?.1;
        Ok(if git.commit(revision)? == git.commit(LATEST)? {
            RevisionPlace::Latest
        } else if git.precedes(revision, LATEST) {
            RevisionPlace::DefaultBranch
        } else {
            RevisionPlace::OtherBranch
        })
    }

    fn code(&self, revision: Option<&str>) -> Result<Code> {
        let origin = match self.order.source.clone() {
            CodeSource::Git(url) => Origin::Git { url, revision: revision.map(Into::into) },
            CodeSource::Package(name) => Origin::Package(revision.map_or(name.clone(), |it| format!("{name}=={it}"))),
            CodeSource::Standard(module) => Origin::Standard(module),
        };
        Ok(self.builder.choose(&origin, None)?.code)
    }

    /// The commit or version to run on.
    fn resolve(&self) -> Result<String> {
        Ok(match self.code(self.order.revision.as_deref())? {
            Code::Commit { commit: revision, .. } | Code::Release { version: revision, .. } => revision,
            _ => self.builder.python()?.version.clone(),
        })
    }

    fn is_unchanged(&self, revision: &str) -> Result<bool> {
        let Some(old) = self.task.unless_same_as.as_deref() else { return Ok(false) };
        let CodeSource::Git(url) = &self.order.source else { return Ok(old == revision) };
        let git = self.builder.mirror(url)?.1;
        let Ok(old) = git.commit(old) else { return Ok(false) };
        let paths = |arguments: &[&str]| {
            git.run(arguments).map(|list| Vec::from_iter(list.split_terminator('\0').map(str::to_owned)))
        };
        let changed = paths(&["diff-tree", "-r", "-z", "--name-only", &old, revision])?;
        let tracked = paths(&["ls-tree", "-r", "-z", "--name-only", revision])?;
        let read = |path: &str| git.run(&["cat-file", "blob", &format!("{revision}:{path}")]).ok();
        Ok(!is_affected(&self.task.suite, &changed, &tracked, read))
    }

    fn environment(&self, revision: &str) -> Result<Environment> {
        let code = self.code(Some(revision))?;
        let environment = self.builder.environment(&code, &self.task.recipe)?;
        ensure!(
            !matches!(code, Code::Standard(_)) || environment.version.ends_with(revision),
            "this worker has another Python"
        );
        Ok(environment)
    }

    fn run(&self, suite: &SuiteBench<'_>, environment: &Environment, skip: &[String]) -> Result<SuiteRun> {
        let settings = &self.builder.replayer.settings;
        let each = settings.timeout.or(environment.recipe.timeout_seconds.map(|it| Duration::from_secs(it.into())));
        let limits = Limits { time: each.unwrap_or(Duration::from_secs(120)) * 10, memory_mib: settings.memory_mib };
        suite.run(&self.order.repo, self.order.assignment.0, skip, limits)
    }

    /// The run, and why it is not whole, if it is not.
    fn whole(&self, SuiteRun { mut run, done, log }: SuiteRun) -> (Run, Option<String>) {
        let mut trouble = done.stopped.map(|why| format!("the suite was stopped: {why}"));
        let is_all_skipped = !self.task.skip.is_empty() && matches!(done.exit_code, Some(0 | 5));
        if run.properties.is_empty() && !is_all_skipped {
            let last = clipped(log.trim().lines().last().unwrap_or_default(), 300);
            trouble.get_or_insert(format!("the suite gave no results: {last}"));
            run.sources = vec![Source { name: "suite.log".into(), bytes: log.into() }];
        } else if let Some(code @ 1..) = done.exit_code
            && !is_all_skipped
            && !run.properties.iter().any(|it| it.outcome.is_unsuccessful())
        {
            let note = format!("the suite exited with {code}, but no failure could be read in its output");
            run.properties
                .push(PropertyResult { note: Some(note.clone()), ..PropertyResult::new("the suite", Outcome::Error) });
            trouble.get_or_insert(note);
        }
        (run, trouble)
    }
}
