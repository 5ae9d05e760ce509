//! Running a kept suite on another revision, in the sandbox, with no agent.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use casebook_git::{Git, LATEST};
use casebook_model::{
    campaign::{
        CodeSource,
        work::{HandIn, RerunOrder, Suite, WorkEnding, WorkOrder, fails_in},
    },
    grouping::is_older_version,
    run::Run,
    source::Source,
    text::clipped,
};

use super::{Origin, Replayer};
use crate::{agent::gathered, folder, process::Limits, sandbox::Task};

const PLUGIN: &str = include_str!("../../harness/casebook_suite.py");
const PYTEST: &str = "python -m pytest -p no:cacheprovider -rA --continue-on-collection-errors";
const ADD_PROPTEST: &str = "grep -q proptest Cargo.toml || cargo add --dev proptest; cargo fetch";

fn has(suite: &Suite, ending: &str) -> bool {
    suite.files.keys().any(|path| path.ends_with(ending))
}

/// The script, and its arguments.
fn command(RerunOrder { suite, skip, .. }: &RerunOrder) -> Result<(&str, Vec<String>)> {
    let tests: Vec<&str> = suite
        .files
        .keys()
        .filter_map(|it| it.strip_prefix("tests/")?.strip_suffix(".rs"))
        .filter(|it| !it.contains('/'))
        .collect();
    Ok(match &suite.command {
        Some(command) => (command, Vec::new()),
        None if has(suite, ".py") => {
            (PYTEST, suite.files.keys().filter(|it| it.ends_with(".py")).map(|it| format!("./{it}")).collect())
        }
        None if !tests.is_empty() => {
            let tests = tests.iter().map(|name| format!("--test={name}"));
            let skips = skip.iter().map(|name| format!("--skip={name}"));
            (
                "cargo test --no-fail-fast",
                tests.chain(["--", "--show-output", "--exact"].map(String::from)).chain(skips).collect(),
            )
        }
        None => bail!("it is not known how to run this suite; its agent must give a `command` in suite.json"),
    })
}

impl Replayer {
    /// A failure is handed in too.
    pub fn rerun(&self, order: &WorkOrder, task: &RerunOrder) -> HandIn {
        self.try_rerun(order, task).unwrap_or_else(|error| {
            HandIn::new(&order.lease.secret, WorkEnding::NotStarted, Some(format!("{error:#}")))
        })
    }

    fn try_rerun(&self, order: &WorkOrder, task: &RerunOrder) -> Result<HandIn> {
        task.suite.validate().and(order.source.validate()).map_err(anyhow::Error::msg)?;
        let (revision, is_same) = self.resolve(order, task)?;
        if is_same {
            return Ok(HandIn::new(
                &order.lease.secret,
                WorkEnding::Skipped,
                Some("its files have not changed".into()),
            ));
        }
        let (run, trouble) = self.run_suite(order, task, &revision)?;
        // A pass may be luck. It counts only if the same seed still finds the bug where it was found.
        let passing: Vec<_> = task
            .watched
            .iter()
            .filter(|it| it.revision != revision && fails_in(&run, &it.property) == Some(false))
            .collect();
        let mut cured = Vec::new();
        for old in passing.iter().map(|it| &it.revision).collect::<BTreeSet<_>>() {
            if !self.is_in_order(&order.source, old, &revision)? {
                continue;
            }
            let Ok((control, _)) = self.run_suite(order, task, old) else { continue };
            let still_failing =
                passing.iter().filter(|it| it.revision == *old && fails_in(&control, &it.property) == Some(true));
            cured.extend(still_failing.map(|it| it.finding));
        }
        let doubt = (cured.len() < passing.len()).then(|| "a property that once failed passes, but was not seen to fail on a revision that came before this one, so it does not count as fixed".into());
        let ending = if trouble.is_some() { WorkEnding::Failed } else { WorkEnding::Finished };
        let mut precedes = Vec::new();
        for landmark in &task.landmarks {
            precedes.extend(self.is_in_order(&order.source, &revision, landmark)?.then(|| landmark.clone()));
        }
        Ok(HandIn { run: Some(run), cured, precedes, ..HandIn::new(&order.lease.secret, ending, trouble.or(doubt)) })
    }

    /// Whether the first revision is known to come before the second.
    fn is_in_order(&self, source: &CodeSource, first: &str, second: &str) -> Result<bool> {
        let CodeSource::Git(url) = source else { return Ok(is_older_version(first, second)) };
        Ok(Git::bare(&self.cache.entry(&("mirror", url))?.folder)?.precedes(first, second))
    }

    /// The commit or version to run on, and whether the run is to be skipped.
    fn resolve(&self, order: &WorkOrder, task: &RerunOrder) -> Result<(String, bool)> {
        let CodeSource::Git(url) = &order.source else {
            let version = self.environment(&origin(&order.source, order.revision.as_deref()), &task.recipe)?.version;
            let version = version.rsplit(' ').next().unwrap_or_default().to_owned();
            return Ok((version.clone(), task.unless_same_as == Some(version)));
        };
        let mirror = self.cache.entry(&("mirror", url))?;
        let git = Git::mirror(&mirror.folder, url)?;
        let commit = git.commit(order.revision.as_deref().unwrap_or(LATEST))?;
        let is_same = task.unless_same_as.as_deref().and_then(|old| git.commit(old).ok()).is_some_and(|old| {
            let covers = task.suite.covers.iter().map(String::as_str);
            let diff: Vec<&str> =
                ["diff-tree", "-r", "--name-only", &old, &commit, "--"].into_iter().chain(covers).collect();
            git.run(&diff).is_ok_and(|changed| changed.is_empty())
        });
        Ok((commit, is_same))
    }

    /// The run, and why it is not whole, if it is not.
    fn run_suite(&self, order: &WorkOrder, task: &RerunOrder, revision: &str) -> Result<(Run, Option<String>)> {
        let (suite, (script, arguments)) = (&task.suite, command(task)?);
        let environment = self.environment(&origin(&order.source, Some(revision)), &task.recipe)?;
        ensure!(
            !matches!(order.source, CodeSource::Standard(_)) || environment.version.ends_with(revision),
            "this worker has another Python"
        );
        let scratch = self.cache.scratch()?;
        folder::copy_all(&environment.files.scratch, scratch.path())?;
        suite
            .files
            .iter()
            .try_for_each(|(path, text)| folder::write(scratch.path(), &format!("tree/{path}"), Some(text)))?;
        folder::write(scratch.path(), "harness/casebook_suite.py", Some(PLUGIN))?;
        folder::write(scratch.path(), "out/.keep", Some(""))?;
        let tools = (has(suite, ".py") || script.contains("pytest"))
            .then(|| self.tools())
            .transpose()?
            .map(|it| it.0.as_path());
        if let Some(prepare) = suite.prepare.as_deref().or(has(suite, ".rs").then_some(ADD_PROPTEST)) {
            self.build(scratch.path(), tools, prepare, &[]).context("the suite's `prepare` command failed")?;
        }
        let (inside, seed) = (self.sandbox.inside(scratch.path()), order.assignment.to_string());
        let variables = vec![
            ("CASEBOOK_OUT", format!("{inside}/out")),
            ("CASEBOOK_SKIP", task.skip.join("\n")),
            ("PYTEST_PLUGINS", "casebook_suite".into()),
            ("PYTEST_ADDOPTS", format!("--hypothesis-show-statistics --hypothesis-seed={seed}")),
            ("PYTHONPATH", ["harness", "tree/src", "tree", "deps"].map(|it| format!("{inside}/{it}")).join(":")),
            ("PROPTEST_VERBOSE", "2".into()),
            ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1".into()),
            ("PROPTEST_RNG_SEED", seed.clone()),
            ("CASEBOOK_SEED", seed),
            ("CARGO_NET_OFFLINE", "true".into()),
        ];
        let each =
            self.settings.timeout.or(environment.recipe.timeout_seconds.map(|it| Duration::from_secs(it.into())));
        let limits =
            Limits { time: each.unwrap_or(Duration::from_secs(120)) * 10, memory_mib: self.settings.memory_mib };
        let logged = format!(
            "(\n{script}{}\n) > \"$CASEBOOK_OUT/suite.log\" 2>&1",
            if arguments.is_empty() { "" } else { " \"$@\"" }
        );
        let started_at = Some(chrono::Utc::now());
        let done =
            self.sandbox.run(Task { tools, arguments, variables, ..Task::new(scratch.path(), &logged, limits) })?;

        let (mut run, _) = gathered(&folder::below(scratch.path(), "out")?, &order.repo);
        let mut trouble = done.stopped.map(|why| format!("the suite was stopped: {why}"));
        let is_all_skipped = !task.skip.is_empty() && matches!(done.exit_code, Some(0 | 5));
        if run.properties.is_empty() && !is_all_skipped {
            let log = folder::read(scratch.path(), "out/suite.log").unwrap_or_default();
            trouble.get_or_insert(format!(
                "the suite gave no results: {}",
                clipped(log.trim().lines().last().unwrap_or_default(), 300)
            ));
            run.sources = vec![Source { name: "suite.log".into(), bytes: log.into() }];
        }
        Ok((
            Run {
                revision: Some(revision.into()),
                started_at,
                finished_at: started_at.max(Some(chrono::Utc::now())),
                ..run
            },
            trouble,
        ))
    }
}

fn origin(source: &CodeSource, revision: Option<&str>) -> Origin {
    match source {
        CodeSource::Git(url) => Origin::Git { url: url.clone(), revision: revision.map(Into::into) },
        CodeSource::Package(name) => {
            Origin::Package(revision.map_or(name.clone(), |version| format!("{name}=={version}")))
        }
        CodeSource::Standard(module) => Origin::Standard(module.clone()),
    }
}
