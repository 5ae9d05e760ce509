//! Python, with pytest and Hypothesis.
//!
//! `interpreter`, `index` and `project` fetch and build the code. All that runs it is done by our harness, the Python
//! files in the crate's `harness/`, which a `session` keeps running in one sandbox.

mod derive;
mod formatting;
mod import_paths;
mod index;
mod installed;
mod interpreter;
mod locate;
mod placing;
mod project;
mod project_tests;
mod running;
mod session;
mod smoke_test;
mod test_files;

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::{
    findings::{claim::Claim, regression_test::RegressionTest},
    proof::{
        FittedTest,
        attempt::{Attempt, TestKind},
        code_context::{FailureRate, NearbyTests},
        failure::Weighed,
        modules,
    },
};

use self::session::Session;
pub use self::{
    import_paths::import_path,
    installed::installed_version,
    interpreter::{InterpreterChoice, Interpreters, copy_standard_module},
};
use super::{Derivation, FindingTests, Inspection, Language, NearbyCode, ProjectSource, Registry, Seed, SmokeTest};
use crate::{
    environment::{Builder, Environment, Unbuilt, Variant},
    folder::Files,
};

#[derive(Default)]
pub struct Python {
    /// Made when it is first needed.
    session: Option<Session>,
    /// For each test, the best of its failures so far. The first ones are shrunk.
    failures: BTreeMap<TestKind, Weighed>,
}

impl Language for Python {
    fn is_mine(&self, claim: &Claim) -> bool {
        modules::is_python(claim)
    }

    /// A package's name does not say where it is published, so every one is taken to be on PyPI.
    fn registry(&self, _package: &str) -> Option<&'static dyn Registry> {
        Some(&index::PackageIndex)
    }

    fn build(&self, builder: &Builder<'_>, project: &Unbuilt<'_>) -> Result<Vec<String>> {
        project::build(builder, project)
    }

    fn builds_with_suite_prepare(&self) -> bool {
        true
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
        running::run_test(self, tests, variant, check, seeds)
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

    fn run_nearby_tests(&mut self, tests: &FindingTests<'_>, code: &NearbyCode<'_>) -> Result<Option<NearbyTests>> {
        project_tests::run_nearby(self, tests, code)
    }

    fn new_test_path(&self, test: &RegressionTest, paths: &[String]) -> String {
        let name = test.path.rsplit('/').next().unwrap_or_default().trim_end_matches(".py");
        test_files::new_file(name, paths)
    }

    fn place_test(
        &mut self,
        tests: &FindingTests<'_>,
        project: &mut ProjectSource<'_>,
        test: RegressionTest,
    ) -> Result<FittedTest> {
        placing::place_test(self, tests, project, test)
    }

    fn formatter(&self, source: &Files) -> Option<&'static str> {
        formatting::formatter(source)
    }

    fn format(
        &mut self,
        tests: &FindingTests<'_>,
        project: &mut ProjectSource<'_>,
        change: FileChange,
    ) -> Result<FileChange> {
        formatting::format(self, tests, project, change)
    }
}
