//! The challenge "The project's tests": running them on the exact change, and finding out what broke those that fail.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use casebook_model::{
    proof::{
        attempt::TestKind,
        code_context::{BrokenTest, Passage, PassageKind},
        test_results::{TestResult, weigh_results},
    },
    text::clipped,
};

use super::{Arrangement, Project, Shell, TIME_LIMIT, Workbench, running::is_result_of};
use crate::{
    environment::Variant,
    languages::{Change, FindingTests, ProjectTestRun},
    process::Finished,
};

pub struct SuiteRun {
    results: Vec<TestResult>,
    finished: Finished,
    /// Its first command ran tests, so none was left out for want of building.
    has_all_built: bool,
    is_whole: bool,
}

impl SuiteRun {
    fn passing(&self) -> BTreeSet<String> {
        let failed = BTreeSet::from_iter(self.results.iter().filter(|it| it.failure().is_some()).map(|it| &it.name));
        let passed = self.results.iter().filter(|result| result.has_passed() && !failed.contains(&result.name));
        passed.map(|result| result.name.clone()).collect()
    }

    fn failure_of(&self, name: &str) -> Option<&str> {
        self.results.iter().filter(|result| result.name == name).find_map(TestResult::failure)
    }

    fn is_clean(&self) -> bool {
        self.has_all_built && self.finished.has_succeeded()
    }

    /// Those of these tests that fail here, or that a failure has kept from running.
    fn lost<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        if self.is_clean() {
            return Vec::new();
        }
        let passing = self.passing();
        let mut lost: Vec<String> = names.into_iter().filter(|name| !passing.contains(*name)).cloned().collect();
        lost.sort_by_cached_key(|name| self.failure_of(name).is_none());
        lost
    }
}

impl Workbench {
    pub(super) fn run_suite_on_change(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<ProjectTestRun> {
        let with_test = change.with_test(&change.patched);
        let exact = self.run_suite(tests, change, &with_test)?;
        if let Some(limit) = &exact.finished.stopped {
            bail!("the tests did not end, since {limit}");
        }

        let new_tests = Vec::from_iter(change.test.iter().flat_map(|test| self.changed_tests(&test.file)));
        let is_new = |result: &TestResult| new_tests.iter().any(|test| is_result_of(result, &test.name));
        let old = exact.results.iter().filter(|result| result.has_passed() && !is_new(result));
        self.passing_tests = old.map(|result| result.name.clone()).collect();

        let passed = self.passing_tests.len() as u32;
        let mut seen = ProjectTestRun { is_whole_suite: exact.is_whole, passed, ..ProjectTestRun::default() };
        if exact.is_clean() {
            let may_lack_tests = passed == 0 && change.unpatched.environment.is_release;
            ensure!(
                !may_lack_tests,
                "the release holds no tests; put the project's git URL into the repo's replay settings"
            );
            return Ok(seen);
        }

        let unpatched = self.run_suite(tests, change, &change.unpatched)?;
        let passing_before = unpatched.passing();
        if passing_before.is_empty() {
            let why = weigh_results(&unpatched.results, &unpatched.finished.stderr, tests.subject.claim).why;
            bail!("no test passes here, even without the patch: {}", why.unwrap_or_default());
        }
        let suspects = exact.lost(&passing_before);
        if suspects.is_empty() {
            return Ok(seen);
        }

        // One that fails only once does so by chance.
        let patched = self.run_suite(tests, change, &change.patched)?;
        let file = change.fixed_paths().pop().unwrap_or_default();
        seen.broken = patched.lost(&suspects).into_iter().map(|name| broken_test(&patched, name, &file)).collect();
        if seen.broken.is_empty() {
            seen.broken_by_test = self.run_suite(tests, change, &with_test)?.lost(&suspects).into_iter().next();
        }
        Ok(seen)
    }

    pub(super) fn breaks_passing_test(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        variant: &Variant,
    ) -> Result<bool> {
        if self.passing_tests.is_empty() {
            return Ok(false);
        }
        Ok(!self.run_suite(tests, change, variant)?.lost(&self.passing_tests).is_empty())
    }

    fn run_suite(&mut self, tests: &FindingTests<'_>, change: &Change, variant: &Variant) -> Result<SuiteRun> {
        let (project, arrangement) = self.whole_package(tests, change, variant);
        let shell = self.benches.lay_out(self.tools, &project, &arrangement)?;
        self.run_suite_in(&shell, &project, &arrangement, change)
    }

    /// The package that has the change's test, and all that its own tests need.
    pub(super) fn whole_package<'a>(
        &self,
        tests: &'a FindingTests<'a>,
        change: &Change,
        variant: &'a Variant,
    ) -> (Project<'a>, Arrangement) {
        let file = change.test.as_ref().map(|test| test.file.path.clone()).or(change.fixed_paths().pop());
        let file = file.unwrap_or_default();
        let project = Project::of(self.tools, tests, variant).around(&file);
        let arrangement = self.tools.in_place(&project, &file);
        (project, arrangement)
    }

    pub(super) fn run_suite_in(
        &self,
        shell: &Shell<'_>,
        project: &Project<'_>,
        arrangement: &Arrangement,
        change: &Change,
    ) -> Result<SuiteRun> {
        let changed: Vec<String> = change.files().into_iter().map(|file| file.path).collect();
        let suite = self.tools.suite(project, &arrangement.needs, &changed)?;
        let limits = project.tests.limits(project.variant, TestKind::Suite, TIME_LIMIT);

        for (index, command) in suite.commands.iter().enumerate() {
            let finished = shell.run_tests(command, limits)?;
            project.builder().log(&format!("{}: {command}", project.variant.version()), &finished.stderr);
            let results = self.tools.results(&finished.stderr, finished.has_succeeded());
            let has_ended = finished.has_succeeded() || finished.stopped.is_some() || !results.is_empty();
            if has_ended || index + 1 == suite.commands.len() {
                let has_all_built = index == 0;
                return Ok(SuiteRun { results, finished, has_all_built, is_whole: suite.is_whole && has_all_built });
            }
        }
        bail!("the project has no command for its tests")
    }
}

/// Runners do not say where a test is, so its failure is shown at the changed file.
fn broken_test(run: &SuiteRun, name: String, changed_file: &str) -> BrokenTest {
    let text =
        clipped(run.failure_of(&name).unwrap_or("It no longer builds, or a failure before it ends the run."), 600);
    let passage = Passage { kind: PassageKind::Test, path: changed_file.into(), line: 1, text };
    BrokenTest { name: clipped(&name, 200), passage }
}
