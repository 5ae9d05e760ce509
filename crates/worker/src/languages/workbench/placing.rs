//! Putting a regression test where the project would have it, and trying it there.

use anyhow::{Result, bail, ensure};
use casebook_formats::patch::FileChange;
use casebook_model::{
    findings::regression_test::{RegressionTest, is_diff},
    pattern,
    proof::{attempt::Ending, failure::Weighed, test_results::is_assertion},
    text::Pattern,
};

use super::{Project, Workbench};
use crate::{
    environment::Variant,
    languages::{Change, FindingTests, PlacedTest, TestInPlace},
};

/// How many of the project's files are tried.
const MOST_CANDIDATES: usize = 3;

impl Workbench {
    pub(super) fn place(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        test: RegressionTest,
    ) -> Result<PlacedTest> {
        if is_diff(&test.code) {
            return PlacedTest::of_diff(&test.code, &change.unpatched.environment);
        }
        let project = Project::of(self.tools, tests, &change.unpatched);
        let mut files = Vec::new();
        if tests.pinned.is_some() && project.has(&test.path) {
            files.push(test.path.clone());
        }
        for path in self.writer.test_files(&project, &change.fixed_paths()) {
            if !files.contains(&path) && files.len() < MOST_CANDIDATES {
                files.push(path);
            }
        }

        let mut obstacle = None;
        for path in files {
            match self.join_and_try(&project, change, &path, &test) {
                Ok(placed) => return Ok(placed),
                Err(why) => _ = obstacle.get_or_insert(format!("The test could not go into `{path}`: {why:#}")),
            }
        }

        let RegressionTest { path, code } = self.writer.new_file(&project, &test)?;
        ensure!(!project.has(&path), "{}", obstacle.unwrap_or(format!("`{path}` is there already")));
        let file = self.formatted(&project, FileChange { path, before: None, after: Some(code) })?;
        Ok(PlacedTest { obstacle, ..PlacedTest::in_file(file) })
    }

    fn join_and_try(
        &mut self,
        project: &Project<'_>,
        change: &Change,
        path: &str,
        test: &RegressionTest,
    ) -> Result<PlacedTest> {
        let text = self.writer.join(&project.around(path), path, test)?;
        let file = FileChange { path: path.into(), before: project.read(path), after: Some(text) };
        let placed = PlacedTest::in_file(self.formatted(project, file)?);

        let Weighed { ending, why, .. } = self.run_placed(project.tests, &change.patched, &placed)?;
        ensure!(ending == Ending::Passed, "it does not pass there ({})", why.unwrap_or_default());
        Ok(placed)
    }

    fn formatted(&mut self, project: &Project<'_>, file: FileChange) -> Result<FileChange> {
        let tidied = self.format_changed_lines(project.tests, project.variant, &file)?;
        Ok(FileChange { after: tidied.map(|tidied| tidied.text).or(file.after), ..file })
    }

    fn run_placed(&mut self, tests: &FindingTests<'_>, variant: &Variant, test: &PlacedTest) -> Result<Weighed> {
        let project = Project::of(self.tools, tests, variant);
        let arrangement = self.arrange_placed(&project, test);
        let (weighed, finished) = match self.make_runnable(&project, &arrangement)? {
            Ok(mut runnable) => self.run_once(&project, &arrangement, &mut runnable, 0)?,
            Err(refusal) => refusal,
        };
        tests.builder.log(&format!("{}: the test in {}", variant.version(), test.file.path), &finished.stderr);
        Ok(finished.stopped.map_or(weighed, |limit| Weighed::new(Ending::Stopped, limit)))
    }

    pub(super) fn try_in_place(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        test: &PlacedTest,
    ) -> Result<TestInPlace> {
        static ASSERTION: Pattern = pattern!(
            r"\bassert\w*[!.(]|should_panic|\bexpect\(|\.should\b|\brequire\.|\bt\.(Error|Fatal|Fail|is|not|\w*[eE]qual|ok|true|false|throws|same)"
        );
        let with_patch = self.run_placed(tests, &change.patched, test)?;
        match with_patch.ending {
            Ending::Passed => {}
            Ending::Failed | Ending::FailedOtherwise => {
                return Ok(TestInPlace::Fault("it does not pass there with the patch".into()));
            }
            _ => bail!("the test does not run in `{}`: {}", test.file.path, with_patch.why.unwrap_or_default()),
        }

        let without_patch = self.run_placed(tests, &change.unpatched, test)?;
        if without_patch.ending == Ending::Passed {
            return Ok(TestInPlace::Fault("it does not fail there without the patch".into()));
        }
        let text = test.file.after.as_deref().unwrap_or_default();
        let has_assertion =
            self.changed_tests(&test.file).into_iter().any(|test| ASSERTION.is_match(&text[test.bytes]));
        Ok(TestInPlace::Holds {
            asserts_result: has_assertion || without_patch.why.is_some_and(|why| is_assertion(&why)),
        })
    }
}
