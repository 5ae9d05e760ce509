//! Running a suite that a campaign kept, by the commands that it recorded.

use anyhow::{Context, Result, ensure};
use casebook_model::{findings::claim::Claim, ingest::run::Run, proof::suite::Suite};

use super::{
    counting::{RUST_HARNESS, add_counts, counting_file},
    working_copy::{Execution, WorkingCopy},
};
use crate::{
    agent::{gathered, tail},
    environment::{Builder, Environment},
    folder,
    process::{Finished, Limits},
};

const PLUGIN: &str = include_str!("../../../harness/casebook_suite.py");
const LOG_KEPT: u64 = 1 << 20;
const PYTEST: &str = "python -m pytest -p no:cacheprovider -rA --continue-on-collection-errors";
const CARGO_TEST: &str = "cargo test --no-fail-fast";
const ADD_PROPTEST: &str = "grep -q proptest Cargo.toml || cargo add --dev proptest; cargo fetch";

/// A working copy with the suite's files in it, and what they need.
pub struct KeptSuite<'a> {
    pub(super) copy: WorkingCopy<'a>,
    suite: &'a Suite,
    with_tools: bool,
}

#[derive(Clone, Copy)]
pub struct SuiteInputs<'a> {
    pub seed: i64,
    /// For each property. Without it, each runs its usual number.
    pub cases: Option<u32>,
    /// The properties to leave out.
    pub skip: &'a [String],
}

pub struct SuiteRun {
    pub run: Run,
    /// What is wrong with the files that it wrote.
    pub faults: Vec<String>,
    pub finished: Finished,
    /// The end of what it printed.
    pub log: String,
}

struct SuiteCommand<'a> {
    script: &'a str,
    arguments: Vec<String>,
}

fn has_file_ending(suite: &Suite, ending: &str) -> bool {
    suite.files.keys().any(|path| path.ends_with(ending))
}

/// The one that the suite recorded, or else the usual one for its files.
fn command<'a>(suite: &'a Suite, skip: &[String]) -> Result<SuiteCommand<'a>> {
    if let Some(script) = &suite.command {
        return Ok(SuiteCommand { script, arguments: Vec::new() });
    }
    if has_file_ending(suite, ".py") {
        let files = suite.files.keys().filter(|path| path.ends_with(".py"));
        return Ok(SuiteCommand { script: PYTEST, arguments: files.map(|path| format!("./{path}")).collect() });
    }

    let targets = suite.files.keys().filter_map(|path| path.strip_prefix("tests/")?.strip_suffix(".rs"));
    let mut arguments: Vec<String> =
        targets.filter(|name| !name.contains('/')).map(|name| format!("--test={name}")).collect();
    ensure!(
        !arguments.is_empty(),
        "it is not known how to run this suite; its agent must give a `command` in suite.json"
    );
    arguments.extend(["--", "--show-output", "--exact"].map(String::from));
    arguments.extend(skip.iter().map(|name| format!("--skip={name}")));
    Ok(SuiteCommand { script: CARGO_TEST, arguments })
}

impl<'a> KeptSuite<'a> {
    pub fn prepare(builder: &'a Builder<'a>, environment: &'a Environment, suite: &'a Suite) -> Result<Self> {
        suite.validate().map_err(anyhow::Error::msg)?;
        let with_tools = has_file_ending(suite, ".py") || command(suite, &[])?.script.contains("pytest");

        let copy = WorkingCopy::new(builder, environment)?;
        for (path, text) in &suite.files {
            copy.write(path, text)?;
        }
        folder::write(copy.path(), "harness/casebook_suite.py", Some(PLUGIN))?;

        let usual_prepare = has_file_ending(suite, ".rs").then_some(ADD_PROPTEST);
        if let Some(prepare) = suite.prepare.as_deref().or(usual_prepare) {
            builder.prepare(copy.path(), prepare, with_tools).context("the suite's `prepare` command failed")?;
        }
        Ok(Self { copy, suite, with_tools })
    }

    /// From now on, its properties count their cases, and can be sized.
    pub fn count_cases(&self) -> Result<()> {
        folder::write(self.copy.path(), "harness/count.rs", Some(RUST_HARNESS))?;
        let files = self.suite.files.iter().filter_map(|(path, text)| counting_file(path, text));
        files.into_iter().try_for_each(|(path, text)| self.copy.write(&path, &text))
    }

    /// Hypothesis remembers every case, so its memory grows with their number.
    pub fn most_cases_at_once(&self) -> u32 {
        if self.with_tools { 100_000 } else { u32::MAX }
    }

    pub fn run(
        &self,
        repo: &str,
        SuiteInputs { seed, cases, skip }: SuiteInputs<'_>,
        limits: Limits,
    ) -> Result<SuiteRun> {
        let SuiteCommand { script, arguments } = command(self.suite, skip)?;
        let out = folder::below(self.copy.path(), "out")?;
        let _ = std::fs::remove_dir_all(&out);
        std::fs::create_dir(&out)?;
        folder::write(self.copy.path(), "counts", Some(""))?;

        let inside = self.copy.inside();
        let mut variables = vec![
            ("CASEBOOK_OUT", format!("{inside}/out")),
            ("CASEBOOK_COUNTS", format!("{inside}/counts")),
            ("CASEBOOK_HARNESS", format!("{inside}/harness")),
            ("CASEBOOK_SKIP", skip.join("\n")),
            ("PYTEST_PLUGINS", "casebook_suite".into()),
            // A project's own options may stop at the first failure, or need a plugin that is not here.
            ("PYTEST_ADDOPTS", format!("-o addopts= --hypothesis-show-statistics --hypothesis-seed={seed}")),
            // Go would otherwise print the results of the last run again.
            ("GOFLAGS", "-count=1".into()),
        ];
        if let Some(cases) = cases {
            variables.extend(["CASEBOOK_CASES", "PROPTEST_CASES"].map(|name| (name, cases.to_string())));
            // proptest's limits do not grow with the cases. These are its own for 256 cases, in proportion.
            for (name, per_case) in [("PROPTEST_MAX_GLOBAL_REJECTS", 4), ("PROPTEST_MAX_LOCAL_REJECTS", 256)] {
                variables.push((name, cases.max(256).saturating_mul(per_case).to_string()));
            }
        }
        let passed_on = if arguments.is_empty() { "" } else { " \"$@\"" };
        let finished = self.copy.run(Execution {
            script: &format!("(\n{script}{passed_on}\n) > \"$CASEBOOK_OUT/suite.log\" 2>&1"),
            arguments,
            variables,
            claim: &Claim::default(),
            seed,
            with_tools: self.with_tools,
            limits,
        })?;

        // The suite may have put a link in the folder's place, so its path is checked again.
        let out = folder::below(self.copy.path(), "out")?;
        let (mut run, faults) = gathered(&out, repo);
        add_counts(&mut run.properties, &folder::read(self.copy.path(), "counts").unwrap_or_default());
        let log = tail(&out.join("suite.log"), LOG_KEPT).map(|log| String::from_utf8_lossy(&log.bytes).into_owned());
        Ok(SuiteRun { run, faults, finished, log: log.unwrap_or_default() })
    }
}
