//! Any language, by the commands that the repo has set, or else by those of the suite that found the bug.

mod counting;
mod kept_suite;
mod working_copy;

use std::time::Duration;

use anyhow::Result;
use casebook_model::{
    campaigns::work::fails_in,
    findings::claim::Claim,
    proof::{
        Recipe,
        attempt::{Attempt, Ending, TestKind},
        failure::{Weighed, weigh_command},
        suite::Suite,
    },
};

pub use self::kept_suite::{KeptSuite, SuiteInputs, SuiteRun};
use self::working_copy::{Execution, WorkingCopy};
use super::{FindingTests, Language, Seed};
use crate::{
    environment::Variant,
    process::{Finished, Limits},
};

/// For one test. A command may have to compile first.
pub const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Whether the repo gives commands of its own for a finding's code.
pub fn has_commands(recipe: &Recipe) -> bool {
    recipe.test.is_some() || recipe.script.is_some() || recipe.property.is_some()
}

/// The command that a repo has set for one kind of test.
pub struct RepoCommand<'a> {
    check: TestKind,
    command: &'a str,
    /// Where the command expects the test's code.
    file: Option<&'a str>,
}

impl<'a> RepoCommand<'a> {
    /// A property that brings no code is one of the repo's own, which has a command of its own.
    pub fn find(recipe: &'a Recipe, check: TestKind, has_code: bool) -> Option<Self> {
        let (command, file) = match check {
            TestKind::Suite => (&recipe.suite, None),
            TestKind::Property if !has_code => (&recipe.property, None),
            TestKind::Script => (&recipe.script, recipe.script_file.as_deref()),
            TestKind::Property | TestKind::Regression | TestKind::Derived => {
                (&recipe.test, recipe.test_file.as_deref())
            }
        };
        Some(Self { check, command: command.as_deref()?, file })
    }

    pub fn run(
        &self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        seeds: &[Seed],
        with_tools: bool,
        limits: Limits,
    ) -> Result<Vec<Attempt>> {
        // A copy for each test, so that nothing that one leaves behind can sway another.
        let copy = WorkingCopy::new(tests.builder, &variant.environment)?;
        copy.apply(&variant.changes)?;
        if let Some(file) = self.file
            && let Some(code) = tests.codes.get(&self.check)
        {
            copy.write(file, code)?;
        }

        let claim = tests.subject.claim;
        let script = format!("exec 1>&2\n{}", self.command);
        tests.repeat(variant, self.check, seeds, |seed| {
            let finished = copy.run(Execution {
                script: &script,
                arguments: Vec::new(),
                variables: Vec::new(),
                claim,
                seed: seed.into(),
                with_tools,
                limits,
            })?;
            Ok((weigh_command(self.check, finished.exit_code, &finished.stderr, claim), finished))
        })
    }
}

pub struct Commands;

impl Language for Commands {
    fn time_limit(&self, _check: TestKind) -> Duration {
        TIME_LIMIT
    }

    /// A kept suite runs only the finding's own tests.
    fn runs_any_test(&self, recipe: &Recipe) -> bool {
        recipe.test.is_some()
    }

    /// With no [`RepoCommand`] for it, the property runs by the suite that found it, and a pinned test runs in the
    /// place of that suite's files.
    fn run_test(
        &mut self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        seeds: &[Seed],
    ) -> Result<Vec<Attempt>> {
        let Some(suite) = &tests.subject.context.suite else { return Ok(Vec::new()) };
        let pinned = match (check, tests.pinned) {
            (TestKind::Property, _) => None,
            (TestKind::Regression, Some(test)) => Some(test),
            _ => return Ok(Vec::new()),
        };
        let suite = match pinned {
            Some(test) => with_only_file(suite, &test.path),
            None => suite.clone(),
        };

        // The patch and the pinned test come after `prepare`, which has the network.
        let kept = KeptSuite::prepare(tests.builder, &variant.environment, &suite)?;
        kept.copy.apply(variant.changes.iter().filter(|change| !suite.files.contains_key(&change.path)))?;
        if let Some(test) = pinned {
            kept.copy.write(&test.path, &test.code)?;
        }

        let limits = tests.limits(variant, TestKind::Suite, TIME_LIMIT);
        tests.repeat(variant, check, seeds, |seed| {
            let ran =
                kept.run(tests.subject.repo, SuiteInputs { seed: seed.into(), cases: None, skip: &[] }, limits)?;
            let weighed = weigh_suite_run(&ran, check, tests.subject.claim);
            Ok((weighed, Finished { stderr: ran.log, ..ran.finished }))
        })
    }
}

/// The suite, with an empty file at `path` in the place of its own. Where its command names those, it names that one.
/// A test's path holds nothing that a shell would act on.
fn with_only_file(suite: &Suite, path: &str) -> Suite {
    let renamed = |word: &str| {
        let file = word.trim_matches(['"', '\'']).trim_start_matches("./");
        if suite.files.contains_key(file) { word.replace(file, path) } else { word.to_owned() }
    };
    let command = suite.command.as_ref().map(|command| Vec::from_iter(command.split(' ').map(renamed)).join(" "));
    Suite { files: [(path.to_owned(), String::new())].into(), command, ..suite.clone() }
}

/// A property is judged by its own result, since others in the suite may fail too.
fn weigh_suite_run(ran: &SuiteRun, check: TestKind, claim: &Claim) -> Weighed {
    let whole = weigh_command(check, ran.finished.exit_code, &ran.log, claim);
    if check != TestKind::Property {
        return whole;
    }
    let Some(property) = &claim.property else { return whole };
    match fails_in(&ran.run, property) {
        Some(true) => Weighed::new(Ending::Failed, None),
        Some(false) => Weighed::new(Ending::Passed, None),
        None if whole.ending == Ending::Lacking => whole,
        None => Weighed::new(Ending::Broken, "the suite gave no result for it".to_owned()),
    }
}
