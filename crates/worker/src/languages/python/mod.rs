//! Python, with pytest and Hypothesis.
//!
//! `interpreter`, `index` and `project` fetch and build the code. All that runs it is done by our harness, the Python
//! files in the crate's `harness/`, which a `session` keeps running in one sandbox. A `survey` of the project's own tests
//! tells `placing`, `project_tests` and `observing` which of them reach a change.

mod derive;
mod diff_test;
mod import_paths;
mod index;
mod installed;
mod interpreter;
mod observing;
mod placing;
mod polishing;
mod project;
mod project_tests;
mod rebuilding;
mod running;
mod session;
mod smoke_test;
mod style;
mod survey;
mod test_files;
mod test_requirements;
mod test_run;

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::{
    findings::regression_test::{RegressionTest, is_diff},
    proof::{
        attempt::{Attempt, TestKind},
        challenges::{MoreInputs, StyleReview},
        code_context::FailureRate,
        failure::Weighed,
    },
};

use serde_json::{Value, json};

pub use self::{
    import_paths::import_path,
    index::PackageIndex,
    installed::installed_version,
    interpreter::{InterpreterChoice, Interpreters, copy_standard_module},
};
use self::{session::Session, survey::Survey};
use super::{
    Change, Derivation, FindingTests, Inspection, Language, Observations, PlacedTest, PolishedTest, ProjectTestRun,
    Seed, SmokeTest, TestInPlace, Tidied,
};
use crate::environment::{Builder, Environment, Unbuilt, Variant};

#[derive(Default)]
pub struct Python {
    /// Made when it is first needed.
    session: Option<Session>,
    /// For each test, the best of its failures so far. The first ones are shrunk.
    failures: BTreeMap<TestKind, Weighed>,
    /// Of the one change that a proof challenges. Made when it is first needed.
    survey: Option<Rc<Survey>>,
}

impl Language for Python {
    fn build(&self, builder: &Builder<'_>, project: &Unbuilt<'_>) -> Result<Vec<String>> {
        project::build(builder, project)
    }

    fn builds_with_suite_prepare(&self) -> bool {
        true
    }

    fn build_patched(
        &self,
        builder: &Builder<'_>,
        code: &Rc<Environment>,
        changes: Vec<FileChange>,
    ) -> Result<Variant> {
        rebuilding::build_patched(builder, code, changes)
    }

    /// Mounting them all now spares the session a new sandbox for each.
    fn start(&mut self, builder: &Builder<'_>, environments: &[&Rc<Environment>]) -> Result<()> {
        let session = self.session(builder)?;
        for environment in environments {
            session.mount(builder, environment);
        }
        Ok(())
    }

    fn time_limit(&self, check: TestKind) -> Duration {
        Duration::from_secs(if check == TestKind::Script { 20 } else { 60 })
    }

    fn run_test(
        &mut self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        seeds: &[Seed],
    ) -> Result<Vec<Attempt>> {
        match tests.codes.get(&check) {
            Some(diff) if is_diff(diff) => diff_test::run(self, tests, variant, diff, seeds),
            _ => running::run_test(self, tests, variant, check, seeds),
        }
    }

    fn lends_tools_to_commands(&self) -> bool {
        true
    }

    fn failure_rate(&mut self, tests: &FindingTests<'_>, variant: &Variant) -> Result<Option<FailureRate>> {
        running::failure_rate(self, tests, variant)
    }

    fn smoke_test(&self, tests: &FindingTests<'_>, environment: &Environment) -> Result<Option<SmokeTest>> {
        smoke_test::for_project(tests, environment).map(Some)
    }

    fn inspect(&mut self, tests: &mut FindingTests<'_>, variant: &Variant) -> Result<Inspection> {
        running::inspect(self, tests, variant)
    }

    fn derive_test(
        &mut self,
        tests: &mut FindingTests<'_>,
        variant: &Variant,
        source: TestKind,
        times: usize,
    ) -> Result<Derivation> {
        derive::derive_test(self, tests, variant, source, times)
    }

    fn polish_test(
        &mut self,
        tests: &mut FindingTests<'_>,
        unpatched: &Variant,
        patched: &Variant,
    ) -> Result<Option<PolishedTest>> {
        polishing::polish_test(self, tests, unpatched, patched)
    }

    fn tidy(&mut self, tests: &FindingTests<'_>, project: &Variant, file: &FileChange) -> Result<Option<Tidied>> {
        style::tidy(self, tests, project, file, style::Part::Fix)
    }

    fn place_test(&mut self, tests: &FindingTests<'_>, change: &Change, test: RegressionTest) -> Result<PlacedTest> {
        if is_diff(&test.code) {
            return diff_test::placed(&test.code, &change.unpatched);
        }
        placing::place_test(self, tests, change, test)
    }

    fn try_more_inputs(&mut self, tests: &FindingTests<'_>, patched: &Variant) -> Result<Option<MoreInputs>> {
        running::try_more_inputs(self, tests, patched)
    }

    fn observe_calls(&mut self, tests: &FindingTests<'_>, change: &Change, side: &Variant) -> Result<Observations> {
        observing::observe_calls(self, tests, change, side)
    }

    fn run_project_tests(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<ProjectTestRun> {
        project_tests::run_on_change(self, tests, change)
    }

    fn breaks_project_test(&mut self, tests: &FindingTests<'_>, change: &Change, variant: &Variant) -> Result<bool> {
        project_tests::breaks_one(self, tests, change, variant)
    }

    fn serves_other_hunks(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        file: &FileChange,
        without: &str,
    ) -> Result<bool> {
        if !file.path.ends_with(".py") || file.before.is_none() || file.after.is_none() {
            return Ok(false);
        }
        let request = json!({ "task": "serves", "original": file.before, "without": without, "whole": file.after });
        Ok(self.ask(tests, &change.unpatched, TestKind::Property, request)?.result.unwrap_or(false))
    }

    fn try_test_in_place(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        test: &PlacedTest,
    ) -> Result<TestInPlace> {
        placing::try_in_place(self, tests, change, test)
    }

    fn lint(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<StyleReview> {
        style::lint(self, tests, change)
    }
}

/// The Python files among these that are there afterwards, as the harness takes them.
fn python_files<'a>(changes: impl IntoIterator<Item = &'a FileChange>) -> Vec<Value> {
    let files = changes.into_iter().filter(|file| file.path.ends_with(".py") && file.after.is_some());
    let as_json = |file: &FileChange| json!({ "path": file.path, "before": file.before.as_deref().unwrap_or_default(), "after": file.after });
    files.map(as_json).collect()
}
