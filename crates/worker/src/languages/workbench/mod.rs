//! How Rust, JavaScript and Go are proved. Each gives its [`Tools`] and its [`Writer`], and the rest is here.
//!
//! A version's dependencies are fetched and built once, into the cache. A proof copies that to a `bench`, and lays each
//! variant and test out there in turn, so that only what differs is compiled again.

mod bench;
mod deriving;
mod observing;
mod placing;
mod project;
mod project_tests;
mod running;
mod shell;
mod style;
mod traits;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use anyhow::{Result, ensure};
use casebook_formats::patch::{self, FileChange};
use casebook_model::{
    findings::regression_test::{RegressionTest, is_diff},
    proof::{
        attempt::{Attempt, Ending, TestKind},
        challenges::StyleReview,
        language::KnownLanguage,
    },
};

use self::bench::Benches;
pub use self::{
    bench::copy_part,
    deriving::FailingCase,
    project::{Project, written},
    shell::Shell,
    traits::{Arrangement, Built, Formatter, Linter, Needs, SuiteCommands, TestCode, Tools, Writer},
};
use super::{
    Change, Derivation, FindingTests, Inspection, Language, Observations, PlacedTest, ProjectTestRun, Seed,
    TestInPlace, Tidied, commands::Commands, definition_search, source_text::Syntax,
};
use crate::environment::{Builder, Environment, Variant};

/// For one test, once it is compiled.
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Workbench {
    tools: &'static dyn Tools,
    writer: &'static dyn Writer,
    benches: Benches,
    /// For each test, the place of the arrangement that last worked among those that are tried.
    working_arrangements: BTreeMap<TestKind, usize>,
    /// The smallest on which the property has failed on the reported version.
    failing_case: Option<FailingCase>,
    /// The project's tests that pass with the whole change, once they have run.
    passing_tests: BTreeSet<String>,
}

impl Workbench {
    pub fn new(tools: &'static dyn Tools, writer: &'static dyn Writer) -> Self {
        Self {
            tools,
            writer,
            benches: Benches::default(),
            working_arrangements: BTreeMap::new(),
            failing_case: None,
            passing_tests: BTreeSet::new(),
        }
    }
}

impl Language for Workbench {
    fn builds_with_suite_prepare(&self) -> bool {
        true
    }

    /// Fails, with the cure, if the toolchain is missing.
    fn start(&mut self, _builder: &Builder<'_>, _environments: &[&Rc<Environment>]) -> Result<()> {
        self.tools.version().map(drop)
    }

    fn time_limit(&self, _check: TestKind) -> Duration {
        TIME_LIMIT
    }

    fn run_test(
        &mut self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        seeds: &[Seed],
    ) -> Result<Vec<Attempt>> {
        let has_run =
            |attempts: &[Attempt]| attempts.iter().any(|it| !matches!(it.ending, Ending::Broken | Ending::Lacking));
        let attempts = self.run_finding_test(tests, variant, check, seeds)?;
        if has_run(&attempts) || tests.codes.get(&check).is_some_and(|code| is_diff(code)) {
            return Ok(attempts);
        }

        // The suite that found it may have a runner of its own, which only its command knows.
        let by_suite = Commands.run_test(tests, variant, check, seeds).unwrap_or_default();
        Ok(if has_run(&by_suite) { by_suite } else { attempts })
    }

    fn inspect(&mut self, tests: &mut FindingTests<'_>, variant: &Variant) -> Result<Inspection> {
        let (claim, files) = (tests.subject.claim, &variant.environment.files);
        let contract = definition_search::search(claim, files);
        let first_patched_file = || {
            let changes = patch::apply(claim.patch.as_deref()?, files, None).ok()?.changes;
            changes
                .into_iter()
                .map(|file| file.path)
                .find(|path| KnownLanguage::of_path(path) == KnownLanguage::of_claim(claim))
        };
        tests.target_file = contract.as_ref().map(|contract| contract.path.clone()).or_else(first_patched_file);

        let manifest = self.tools.manifest();
        let has_manifest = files.paths.iter().any(|path| path.rsplit('/').next() == Some(manifest));
        let runs_without_one =
            tests.subject.context.suite.is_some() || (self.tools.runs_loose_files() && tests.target_file.is_some());
        ensure!(
            has_manifest || runs_without_one,
            "{} has no {manifest}, so it is not the code that the finding is about",
            variant.version()
        );
        Ok(Inspection { runtime: Some(self.tools.version()?), contract, ..Inspection::default() })
    }

    fn derive_test(
        &mut self,
        tests: &mut FindingTests<'_>,
        variant: &Variant,
        source: TestKind,
        times: usize,
    ) -> Result<Derivation> {
        match source {
            TestKind::Property => self.derive_from_property(tests, variant, times),
            _ => Ok(Derivation::Refused("in this language only a property test is rewritten, and no script".into())),
        }
    }

    fn tidy(&mut self, tests: &FindingTests<'_>, project: &Variant, file: &FileChange) -> Result<Option<Tidied>> {
        self.format_changed_lines(tests, project, file)
    }

    fn place_test(&mut self, tests: &FindingTests<'_>, change: &Change, test: RegressionTest) -> Result<PlacedTest> {
        self.place(tests, change, test)
    }

    fn observe_calls(&mut self, tests: &FindingTests<'_>, change: &Change, side: &Variant) -> Result<Observations> {
        Ok(Observations { calls: self.observe(tests, change, side)?, broken_hint: None })
    }

    fn run_project_tests(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<ProjectTestRun> {
        self.run_suite_on_change(tests, change)
    }

    fn breaks_project_test(&mut self, tests: &FindingTests<'_>, change: &Change, variant: &Variant) -> Result<bool> {
        self.breaks_passing_test(tests, change, variant)
    }

    fn serves_other_hunks(
        &mut self,
        _tests: &FindingTests<'_>,
        _change: &Change,
        file: &FileChange,
        without: &str,
    ) -> Result<bool> {
        let whole = Syntax::of_file(&file.path, file.after.as_deref().unwrap_or_default());
        let both = whole.zip(Syntax::of_file(&file.path, without));
        Ok(both.is_some_and(|(whole, without)| whole.substance() == without.substance()))
    }

    fn try_test_in_place(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        test: &PlacedTest,
    ) -> Result<TestInPlace> {
        self.try_in_place(tests, change, test)
    }

    fn lint(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<StyleReview> {
        self.review_style(tests, change)
    }
}
