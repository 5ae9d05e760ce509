//! All that differs between languages, behind the trait [`Language`].
//!
//! To add one, make a folder here that implements the trait, and list it in [`all`]. Only `is_mine`, `time_limit` and
//! `run_test` are needed at first. A proof leaves out each step whose question the language does not answer.

pub mod commands;
mod definition_search;
mod finding_tests;
pub mod python;

use std::{path::Path, rc::Rc, time::Duration};

use anyhow::{Context, Result, bail};
use casebook_formats::patch::FileChange;
use casebook_model::{
    findings::{claim::Claim, regression_test::RegressionTest},
    proof::{
        Contract, FittedTest, Recipe, Supplied,
        attempt::{Attempt, TestKind},
        code_context::{FailureRate, NearbyTests},
    },
};

use self::commands::{Commands, has_commands};
pub use self::finding_tests::{FindingTests, Seed};
use crate::{
    corpus::Corpus,
    environment::{Builder, Environment, Fetched, PackageVersion, RECIPE_FILE, Release, Subject, Unbuilt, Variant},
    folder::Files,
};

/// The languages that need no commands from the repo. The first to claim a finding or a package gets it.
pub fn all() -> Vec<Box<dyn Language>> {
    vec![Box::new(python::Python::default())]
}

/// The language that a finding is written in, if it is one of ours.
pub fn of_claim(claim: &Claim) -> Option<Box<dyn Language>> {
    all().into_iter().find(|language| language.is_mine(claim))
}

/// What runs a finding's tests: the repo's own commands, or else its language, or else the suite that found it.
pub fn choose(subject: Subject<'_>, recipe: &Recipe) -> Result<Box<dyn Language>> {
    if has_commands(recipe) {
        return Ok(Box::new(Commands));
    }
    if let Some(language) = of_claim(subject.claim) {
        return Ok(language);
    }
    if subject.context.suite.is_some() && subject.claim.property.is_some() {
        return Ok(Box::new(Commands));
    }
    let language = subject.claim.language.as_deref().unwrap_or_default().to_lowercase();
    bail!("{language} needs the repo's commands; set `test` and `test_file` in its settings or in its {RECIPE_FILE}")
}

pub fn registry_of(package: &str) -> Result<&'static dyn Registry> {
    let registry = all().iter().find_map(|language| language.registry(package));
    registry.with_context(|| format!("no package registry is known for `{package}`"))
}

/// The questions that a proof asks of a language.
///
/// Each proof has a value of its own, which may keep state from one question to the next. Making one must be cheap.
pub trait Language {
    // Is this mine?

    fn is_mine(&self, claim: &Claim) -> bool;

    // Which releases exist, and when? How is the code fetched and built?

    /// Where the package is published, if it is one of this language's.
    fn registry(&self, _package: &str) -> Option<&'static dyn Registry> {
        None
    }

    /// Installs what a project needs of this language, and gives notes on what fell short. Every language is asked of
    /// every project, since the findings that share a build may differ in language.
    fn build(&self, _builder: &Builder<'_>, _project: &Unbuilt<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether the `prepare` command of the finding's suite belongs in the build, because tests run without that suite.
    fn builds_with_suite_prepare(&self) -> bool {
        false
    }

    // Run this test.

    /// Called once before any test, with the environments that most tests will run on.
    fn start(&mut self, _builder: &Builder<'_>, _environments: &[&Rc<Environment>]) -> Result<()> {
        Ok(())
    }

    /// For one test, unless the user or the repo sets another.
    fn time_limit(&self, check: TestKind) -> Duration;

    /// One attempt for each seed, or none if there is no way to run this test. It is not asked where the repo has a
    /// command for the test.
    fn run_test(
        &mut self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        seeds: &[Seed],
    ) -> Result<Vec<Attempt>>;

    /// Whether it can run a plain test that is not the finding's own.
    fn runs_any_test(&self, _recipe: &Recipe) -> bool {
        true
    }

    /// Whether the repo's commands get the tools that we install, such as pytest.
    fn lends_tools_to_commands(&self) -> bool {
        false
    }

    /// How many of the property's inputs fail, if no failure stops it.
    fn failure_rate(&mut self, _tests: &FindingTests<'_>, _variant: &Variant) -> Result<Option<FailureRate>> {
        Ok(None)
    }

    /// Code with which a setup check shows that the project loads and that tests run.
    fn smoke_test(&self, _tests: &FindingTests<'_>, _environment: &Environment) -> Result<Option<SmokeTest>> {
        Ok(None)
    }

    // What is the target, and is it public?

    /// Finds the target's definition. It may also mend the finding's code, so that it runs.
    fn inspect(&mut self, tests: &mut FindingTests<'_>, variant: &Variant) -> Result<Inspection> {
        let contract = definition_search::search(tests.subject.claim, &variant.environment.files);
        Ok(Inspection { contract, ..Inspection::default() })
    }

    // Derive a plain test.

    /// From the failure of `source`. A test that fails alike in all of `times` runs is added to `tests`.
    fn derive_test(
        &mut self,
        _tests: &mut FindingTests<'_>,
        _variant: &Variant,
        _source: TestKind,
        _times: usize,
    ) -> Result<Derivation> {
        Ok(Derivation::Unsupported)
    }

    // Run the project's tests.

    /// Those that name the target, for a repo that has no `suite` command.
    fn run_nearby_tests(&mut self, _tests: &FindingTests<'_>, _code: &NearbyCode<'_>) -> Result<Option<NearbyTests>> {
        Ok(None)
    }

    // Where does a test go?

    /// Where a derived test would be a new file, in a project that has these `paths`.
    fn new_test_path(&self, test: &RegressionTest, _paths: &[String]) -> String {
        test.path.clone()
    }

    /// Puts a test, which holds as a file of its own, where the project would have it.
    fn place_test(
        &mut self,
        _tests: &FindingTests<'_>,
        _project: &mut ProjectSource<'_>,
        test: RegressionTest,
    ) -> Result<FittedTest> {
        Ok(FittedTest::NewFile { test })
    }

    // Format.

    /// The name of the formatter that the project has set up.
    fn formatter(&self, _source: &Files) -> Option<&'static str> {
        None
    }

    /// Runs the project's formatter on the changed lines.
    fn format(
        &mut self,
        _tests: &FindingTests<'_>,
        _project: &mut ProjectSource<'_>,
        change: FileChange,
    ) -> Result<FileChange> {
        Ok(change)
    }
}

/// A language's package registry. See [`Language::registry`].
pub trait Registry {
    /// What packages are installed for, such as `Python`.
    fn toolchain_name(&self) -> &'static str;

    fn toolchain_version(&self, builder: &Builder<'_>) -> Result<String>;

    /// Those that the toolchain can use, the oldest first.
    fn releases(&self, builder: &Builder<'_>, name: &str) -> Result<Vec<Release>>;

    /// Fails, with the cure, if the latest release needs another toolchain.
    fn ensure_latest_is_usable(&self, builder: &Builder<'_>, name: &str) -> Result<()>;

    /// Puts a release and its dependencies in the `tree` of `scratch`.
    fn install(
        &self,
        builder: &Builder<'_>,
        scratch: &Path,
        package: &PackageVersion,
        recipe: &Recipe,
    ) -> Result<Fetched>;

    /// Unpacks a release's source archive, and runs none of it. It has no files if there is no archive.
    fn source(&self, builder: &Builder<'_>, name: &str, version: &str, part: SourcePart) -> Result<Environment>;
}

#[derive(Clone, Copy)]
pub enum SourcePart {
    /// What an installed release leaves out.
    DocsAndTests,
    Whole,
}

#[derive(Default)]
pub struct Inspection {
    /// Such as `Python 3.13.5, Hypothesis 6.140.2`.
    pub runtime: Option<String>,
    pub contract: Option<Contract>,
    /// The imports that the finding's code lacked.
    pub supplied: Vec<Supplied>,
    pub notes: Vec<String>,
}

pub enum Derivation {
    /// A test that fails as its source did, and the attempts that show it.
    Derived { test: RegressionTest, attempts: Vec<Attempt> },
    /// Why there is none.
    Refused(String),
    /// The language derives no tests at all.
    Unsupported,
}

pub struct SmokeTest {
    /// One line, which loads the project's code.
    pub import: String,
    /// A property test that passes on any code.
    pub property: String,
    /// What both run on, as in [`Inspection::runtime`].
    pub runtime: String,
}

/// What the project's tests of a target are found in, and run on.
pub struct NearbyCode<'a> {
    pub corpus: &'a Corpus,
    pub unpatched: &'a Variant,
    pub patched: &'a Variant,
    /// Those that a release leaves out.
    pub docs_and_tests: Option<&'a Rc<Environment>>,
}

/// The source that a proved fix is being fitted to.
pub struct ProjectSource<'a> {
    /// The built code with the patch, which fixes the bug there.
    pub patched: &'a Variant,
    /// The same version, as its project keeps it.
    pub source: &'a Rc<Environment>,
    /// The folder of the source, such as `src/`, that holds the built files.
    pub root: &'a str,
    /// A formatter that fails is taken out, so that it is not asked again.
    pub formatter: Option<&'static str>,
    pub notes: &'a mut Vec<String>,
    /// Set if the test turns out not to hold in the file where the project would have it.
    pub test_fault: Option<String>,
}
