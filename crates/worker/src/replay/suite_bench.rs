//! Running a suite that a campaign kept, by the commands that it recorded.

use anyhow::{Context, Result, bail};
use casebook_model::{findings::claim::Claim, ingest::run::Run, proof::suite::Suite};

use super::{
    Builder,
    bench::{Bench, Execution},
    environment::Environment,
};
use crate::{
    agent::gathered,
    folder,
    process::{Finished, Limits},
};

const PLUGIN: &str = include_str!("../../harness/casebook_suite.py");
const PYTEST: &str = "python -m pytest -p no:cacheprovider -rA --continue-on-collection-errors";
const ADD_PROPTEST: &str = "grep -q proptest Cargo.toml || cargo add --dev proptest; cargo fetch";

/// A bench with the suite's files on it, and what they need.
pub struct SuiteBench<'a> {
    pub bench: Bench<'a>,
    suite: &'a Suite,
    with_tools: bool,
}

pub struct SuiteRun {
    pub run: Run,
    pub done: Finished,
    pub log: String,
}

fn has(suite: &Suite, ending: &str) -> bool {
    suite.files.keys().any(|path| path.ends_with(ending))
}

/// The script, and its arguments.
fn command<'a>(suite: &'a Suite, skip: &[String]) -> Result<(&'a str, Vec<String>)> {
    let tests = suite.files.keys().filter_map(|it| it.strip_prefix("tests/")?.strip_suffix(".rs"));
    let tests: Vec<&str> = tests.filter(|it| !it.contains('/')).collect();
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

impl<'a> SuiteBench<'a> {
    pub fn new(builder: &'a Builder<'a>, environment: &'a Environment, suite: &'a Suite) -> Result<Self> {
        suite.validate().map_err(anyhow::Error::msg)?;
        let with_tools = has(suite, ".py") || command(suite, &[])?.0.contains("pytest");
        let bench = Bench::new(builder, environment)?;
        suite.files.iter().try_for_each(|(path, text)| bench.write(path, text))?;
        folder::write(bench.path(), "harness/casebook_suite.py", Some(PLUGIN))?;
        if let Some(prepare) = suite.prepare.as_deref().or(has(suite, ".rs").then_some(ADD_PROPTEST)) {
            builder.prepare(bench.path(), prepare, with_tools).context("the suite's `prepare` command failed")?;
        }
        Ok(Self { bench, suite, with_tools })
    }

    /// `skip` names the properties to leave out.
    pub fn run(&self, repo: &str, seed: i64, skip: &[String], limits: Limits) -> Result<SuiteRun> {
        let (script, arguments) = command(self.suite, skip)?;
        let out = folder::below(self.bench.path(), "out")?;
        let _ = std::fs::remove_dir_all(&out);
        std::fs::create_dir(&out)?;
        let variables = vec![
            ("CASEBOOK_OUT", format!("{}/out", self.bench.inside())),
            ("CASEBOOK_SKIP", skip.join("\n")),
            ("PYTEST_PLUGINS", "casebook_suite".into()),
            // A project's own options may stop at the first failure, or need a plugin that is not here.
            ("PYTEST_ADDOPTS", format!("-o addopts= --hypothesis-show-statistics --hypothesis-seed={seed}")),
            ("PROPTEST_VERBOSE", "2".into()),
        ];
        let more = if arguments.is_empty() { "" } else { " \"$@\"" };
        let script = &format!("(\n{script}{more}\n) > \"$CASEBOOK_OUT/suite.log\" 2>&1");
        let (claim, with_tools) = (&Claim::default(), self.with_tools);
        let done = self.bench.run(Execution { script, arguments, variables, claim, seed, with_tools, limits })?;
        let (run, _) = gathered(&folder::below(self.bench.path(), "out")?, repo);
        Ok(SuiteRun { run, done, log: folder::read(self.bench.path(), "out/suite.log").unwrap_or_default() })
    }
}
