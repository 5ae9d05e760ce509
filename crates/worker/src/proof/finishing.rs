//! Making the exact change that would be sent: a polished test, and a tidy fix, both in the project's own source.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use casebook_formats::{
    patch::{Applied, FileChange, Tree},
    project,
};
use casebook_model::{
    findings::{regression_test::RegressionTest, replay_summary::TestOutcome},
    proof::{
        FittedTest, Fitting,
        attempt::{Attempt, TestAttempts, TestKind},
        project::Project,
    },
};

use super::Proof;
use crate::{
    environment::{Code, Environment, Variant},
    folder::Files,
    languages::{self, Change, PlacedTest, PolishedTest},
};

impl Proof<'_> {
    pub(super) fn polish_derived_test(&mut self, change: &Change) -> Result<()> {
        let Some(derived) = &mut self.evidence.derived_test else { return Ok(()) };
        let polished = self.runner.language.polish_test(&mut self.runner.tests, &change.unpatched, &change.patched)?;
        let Some(PolishedTest { code, unpatched, patched }) = polished else { return Ok(()) };
        derived.code.clone_from(&code);
        self.runner.tests.codes.insert(TestKind::Derived, code);

        let evidence = &mut self.evidence;
        let sides = [&mut evidence.before, &mut evidence.after, &mut evidence.latest, &mut evidence.latest_after];
        for side in sides.into_iter().flatten() {
            if side.version == change.unpatched.version() {
                replace_derived_attempts(side, &unpatched);
            } else if side.version == change.patched.version() {
                replace_derived_attempts(side, &patched);
            }
        }
        Ok(())
    }

    /// Keeps what the project's source says of contributing.
    pub(super) fn read_project(&mut self, code: &Code, source: &Files) -> Result<()> {
        let default_branch = match code {
            Code::Commit { url, .. } => self.builder.mirror(url)?.git.default_branch(),
            _ => None,
        };
        let project = Project { default_branch, ..project::read(source) };
        self.evidence.project = project.validate().is_ok().then_some(project);
        Ok(())
    }

    /// `built` is the change to the code as it was built, which for a release is not how its project keeps it.
    pub(super) fn fit_to_project(&mut self, code: &Code, built: &Change) -> Result<Change> {
        let installed = &built.unpatched.environment;
        let source = match code {
            Code::Release(package) => {
                languages::registry_of(&package.name)?.project(self.builder, package, &built.patched)?
            }
            _ => installed.clone(),
        };
        if !matches!(code, Code::Files(_) | Code::Standard(_)) {
            self.read_project(code, &source.files)?;
        }

        let fix = in_source(&built.patched.changes, &source)?;
        let (patched, formatter) = self.tidy_fix(&source, fix)?;
        let mut change = Change { unpatched: Variant::unpatched(&source), patched, test: None };
        change.test = self.place_regression_test(&change)?;

        self.evidence.fitting = Some(Fitting {
            source: source.version.clone(),
            patch: git_patch(&change.patched.changes),
            test: change.test.as_ref().map(|test| fitted(&change, test)),
            formatter,
            test_fault: None,
        });
        Ok(change)
    }

    /// Also gives the name of the project's formatter, if that has run.
    fn tidy_fix(&mut self, source: &Rc<Environment>, mut fix: Vec<FileChange>) -> Result<(Variant, Option<String>)> {
        let unpatched = Variant::unpatched(source);
        let mut formatter = None;
        for file in &mut fix {
            let Some(tidied) = self.runner.language.tidy(&self.runner.tests, &unpatched, file)? else { continue };
            file.after = Some(tidied.text);
            match tidied.trouble {
                Some(why) => self.evidence.notes.push(format!("`{}` could not be tidied: {why}", file.path)),
                None => formatter = tidied.formatter,
            }
        }
        fix.retain(|file| file.before != file.after);

        let patched = self.runner.language.build_patched(self.builder, source, fix)?;
        if let Some(kind) = self.holding_test() {
            let attempts = self.runner.run(&patched, kind, &[None])?;
            ensure!(
                attempts.iter().all(Attempt::has_passed),
                "the regression test does not pass on {}",
                source.version
            );
        }
        Ok((patched, formatter))
    }

    /// The regression test, if it holds as a file of its own.
    pub(super) fn holding_test(&self) -> Option<TestKind> {
        let holds =
            self.evidence.deciding_trial()?.judge_test(self.evidence.derived_test.is_some()) == TestOutcome::Holds;
        if holds { self.runner.tests.regression_kind() } else { None }
    }

    fn place_regression_test(&mut self, change: &Change) -> Result<Option<PlacedTest>> {
        let test = self.order.fix.test.as_ref().or(self.evidence.derived_test.as_ref());
        let Some((test, _)) = test.zip(self.holding_test()) else { return Ok(None) };
        let placed = self.runner.language.place_test(&self.runner.tests, change, test.clone())?;
        self.evidence.notes.extend(placed.obstacle.clone());
        Ok(Some(placed))
    }
}

fn replace_derived_attempts(side: &mut TestAttempts, attempts: &[Attempt]) {
    side.attempts.retain(|attempt| attempt.check != TestKind::Derived);
    side.attempts.extend_from_slice(attempts);
}

fn git_patch(changes: &[FileChange]) -> String {
    Applied { changes: changes.to_vec(), repairs: Vec::new() }.git_patch()
}

fn fitted(change: &Change, test: &PlacedTest) -> FittedTest {
    let path = test.file.path.clone();
    if test.file.before.is_none() && test.more_files.is_empty() {
        return FittedTest::NewFile {
            test: RegressionTest { path, code: test.file.after.clone().unwrap_or_default() },
        };
    }

    // The test's patch goes after the fix, which may be in the same file.
    let whole = change.with_test(&change.patched);
    let after_fix = |FileChange { path, .. }: &FileChange| FileChange {
        path: path.clone(),
        before: change.patched.read(path),
        after: whole.read(path),
    };
    FittedTest::Joined { path, patch: git_patch(&Vec::from_iter(test.files().map(after_fix))) }
}

/// The same changes in the folder of the source, such as `src/`, that has their files just as they were built.
fn in_source(changes: &[FileChange], source: &Environment) -> Result<Vec<FileChange>> {
    let existing_file = changes.iter().find(|change| change.before.is_some()).map_or("", |change| &change.path);
    let folders = source.files.paths.iter().filter_map(|path| path.strip_suffix(existing_file));
    let roots = [""].into_iter().chain(folders.filter(|folder| folder.ends_with('/')));

    let has_all_files = |root: &&str| {
        changes.iter().all(|change| source.files.read(&format!("{root}{}", change.path)) == change.before)
    };
    let root = roots
        .filter(has_all_files)
        .min_by_key(|root| root.len())
        .with_context(|| format!("{} does not have the patched files as they were installed", source.version))?;
    Ok(changes.iter().map(|change| FileChange { path: format!("{root}{}", change.path), ..change.clone() }).collect())
}
