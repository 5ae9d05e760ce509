//! All that differs between languages, behind the trait [`Language`].
//!
//! Python implements it with a harness of its own. Rust, JavaScript and Go share one implementation, the `workbench`,
//! to which each gives its tools and its way of writing tests. A proof leaves out each step whose question a language
//! does not answer, and a challenge that it does not answer could not run.

mod change;
pub mod commands;
mod definition_search;
mod finding_tests;
mod go;
mod javascript;
pub mod python;
mod registry;
mod rust;
mod source_text;
mod workbench;

use std::{rc::Rc, time::Duration};

use anyhow::{Result, bail};
use casebook_formats::patch::FileChange;
use casebook_model::{
    findings::{
        claim::Claim,
        regression_test::{RegressionTest, is_diff},
    },
    proof::{
        Contract, Recipe, Supplied,
        attempt::{Attempt, TestKind},
        challenges::{MoreInputs, StyleReview},
        code_context::FailureRate,
        language::KnownLanguage,
    },
};

pub use self::{
    change::{Change, Observations, PlacedTest, PolishedTest, ProjectTestRun, TestInPlace, Tidied},
    finding_tests::{FRESH_SEEDS, FindingTests, Seed},
    registry::registry_of,
};
use self::{
    commands::{Commands, has_commands},
    workbench::Workbench,
};
use crate::environment::{Builder, Environment, RECIPE_FILE, Subject, Unbuilt, Variant};

const NOT_IN_THIS_LANGUAGE: &str = "Casebook cannot do this in this language";

fn implementation(language: KnownLanguage) -> Box<dyn Language> {
    match language {
        KnownLanguage::Python => Box::new(python::Python::default()),
        KnownLanguage::Rust => Box::new(Workbench::new(&rust::Cargo, &rust::RustWriter)),
        KnownLanguage::JavaScript => Box::new(Workbench::new(&javascript::Node, &javascript::JavaScriptWriter)),
        KnownLanguage::Go => Box::new(Workbench::new(&go::GoTools, &go::GoWriter)),
    }
}

/// The `only` one, or else all.
pub fn to_build(only: Option<KnownLanguage>) -> impl Iterator<Item = Box<dyn Language>> {
    KnownLanguage::ALL
        .iter()
        .copied()
        .filter(move |language| only.is_none_or(|only| only == *language))
        .map(implementation)
}

/// The language that a finding is written in, if it is one of ours.
pub fn of_claim(claim: &Claim) -> Option<Box<dyn Language>> {
    KnownLanguage::of_claim(claim).map(implementation)
}

/// What runs a finding's tests: the repo's own commands, or else its language, or else the suite that found it.
pub fn choose(subject: Subject<'_>, pinned: Option<&RegressionTest>, recipe: &Recipe) -> Result<Box<dyn Language>> {
    // A repo's `test` command runs one file of ours, which a test that is a diff does not have.
    let fits_commands = pinned.is_none_or(|test| !is_diff(&test.code));
    if has_commands(recipe) && fits_commands {
        return Ok(Box::new(Commands));
    }
    if let Some(language) = of_claim(subject.claim) {
        return Ok(language);
    }
    let language = subject.claim.language.as_deref().unwrap_or_default().to_lowercase();
    if !fits_commands {
        bail!("a test that is a diff runs only in Python, Rust, JavaScript and Go; pin it as a file of its own");
    }
    if subject.context.suite.is_some() && subject.claim.property.is_some() {
        return Ok(Box::new(Commands));
    }
    bail!("{language} needs the repo's commands; set `test` and `test_file` in its settings or in its {RECIPE_FILE}")
}

/// The questions that a proof asks of a language.
///
/// Each proof has a value of its own, which may keep state from one question to the next. Making one must be cheap.
pub trait Language {
    // How is the code built?

    /// Installs what a project needs of this language, and gives notes on what fell short.
    fn build(&self, _builder: &Builder<'_>, _project: &Unbuilt<'_>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether the `prepare` command of the finding's suite belongs in the build, because tests run without that suite.
    fn builds_with_suite_prepare(&self) -> bool {
        false
    }

    /// The code with these changes, built again if tests would not otherwise meet them.
    fn build_patched(
        &self,
        _builder: &Builder<'_>,
        code: &Rc<Environment>,
        changes: Vec<FileChange>,
    ) -> Result<Variant> {
        Ok(Variant::patched(code, changes))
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

    // Finish the change.

    /// Rewrites the derived test as a person would write it. `None` leaves it as it is.
    fn polish_test(
        &mut self,
        _tests: &mut FindingTests<'_>,
        _unpatched: &Variant,
        _patched: &Variant,
    ) -> Result<Option<PolishedTest>> {
        Ok(None)
    }

    /// Tidies the lines of one file that a fix changes, with the project's formatter among other things.
    fn tidy(&mut self, _tests: &FindingTests<'_>, _project: &Variant, _file: &FileChange) -> Result<Option<Tidied>> {
        Ok(None)
    }

    /// Puts a test, which holds as a file of its own, where the project would have it. `change` has none yet.
    fn place_test(&mut self, _tests: &FindingTests<'_>, _change: &Change, test: RegressionTest) -> Result<PlacedTest> {
        let file = FileChange { path: test.path, before: None, after: Some(test.code) };
        Ok(PlacedTest::in_file(file))
    }

    // Challenge it. An error says why a challenge could not run.

    /// The property on fresh seeds and ten times its cases. Given `None`, the proof runs it on ten seeds.
    fn try_more_inputs(&mut self, _tests: &FindingTests<'_>, _patched: &Variant) -> Result<Option<MoreInputs>> {
        Ok(None)
    }

    /// Makes many calls of the changed functions on `side`, which is one of the change's two variants. Each time it is
    /// asked, it makes the same calls.
    fn observe_calls(&mut self, _tests: &FindingTests<'_>, _change: &Change, _side: &Variant) -> Result<Observations> {
        bail!(NOT_IN_THIS_LANGUAGE)
    }

    /// It is not asked where the repo has a `suite` command.
    fn run_project_tests(&mut self, _tests: &FindingTests<'_>, _change: &Change) -> Result<ProjectTestRun> {
        bail!("the repo has no `suite` command in its settings")
    }

    /// Whether one of the project's tests that reach the change fails on `variant`, which has a part of it.
    fn breaks_project_test(&mut self, _tests: &FindingTests<'_>, _change: &Change, _variant: &Variant) -> Result<bool> {
        Ok(false)
    }

    /// Whether a hunk only serves the others, as an import or a comment does. `without` is its file without it.
    fn serves_other_hunks(
        &mut self,
        _tests: &FindingTests<'_>,
        _change: &Change,
        _file: &FileChange,
        _without: &str,
    ) -> Result<bool> {
        Ok(false)
    }

    fn try_test_in_place(
        &mut self,
        _tests: &FindingTests<'_>,
        _change: &Change,
        _test: &PlacedTest,
    ) -> Result<TestInPlace> {
        bail!(NOT_IN_THIS_LANGUAGE)
    }

    fn lint(&mut self, _tests: &FindingTests<'_>, _change: &Change) -> Result<StyleReview> {
        bail!(NOT_IN_THIS_LANGUAGE)
    }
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
    /// Why there is none, and what could be written of one.
    Drafted { why: String, draft: RegressionTest },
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
