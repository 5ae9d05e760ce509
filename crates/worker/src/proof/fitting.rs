//! Fitting a proved fix to the project's own source: its paths, its test files and its formatter.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use casebook_formats::{
    patch::{Applied, FileChange, Tree},
    project,
};
use casebook_model::{
    findings::{regression_test::RegressionTest, replay_summary::PatchOutcome},
    proof::{Fitting, assess::Assessment, project::Project},
};

use super::{
    Proof,
    versions::{self, BuiltVersion},
};
use crate::{
    environment::{Code, Environment, Variant},
    folder::Files,
    languages::{ProjectSource, SourcePart},
};

impl Proof<'_> {
    /// On the latest version, if that was tested.
    pub(super) fn fit_to_project(&mut self) {
        let version = match &self.versions.latest {
            Ok(latest) if self.evidence.latest.is_some() => latest,
            _ => &self.versions.tested,
        };
        if let Err(why) = self.fit_to(version) {
            self.evidence.notes.push(format!("The fix was not fitted to the project's source: {why:#}"));
        }
    }

    /// Reads what the source says of contributing, and fits the patch to it if that is worth sending.
    fn fit_to(&mut self, version: &BuiltVersion) -> Result<()> {
        let assessment = Assessment::of(&self.evidence, true);
        let patched = if is_worth_sending(&assessment) { self.apply_patch(&version.environment).patched } else { None };

        let source = match &version.code {
            Code::Release(package) if patched.is_some() => {
                versions::source_of(self.builder, package, SourcePart::Whole)?
            }
            Code::Commit { .. } | Code::Folder(_) => version.environment.clone(),
            Code::Release(_) | Code::Files(_) | Code::Standard(_) => return Ok(()),
        };
        let default_branch = match &version.code {
            Code::Commit { url, .. } => self.builder.mirror(url)?.git.default_branch(),
            _ => None,
        };
        ensure!(!source.files.paths.is_empty(), "{} has no source distribution", version.environment.version);
        let project = Project { default_branch, ..project::read(&source.files) };
        self.evidence.project = project.validate().is_ok().then_some(project);

        if let Some(patched) = patched {
            let test = if assessment.regression_test_holds { self.regression_test_for(&source.files) } else { None };
            self.evidence.fitting = Some(self.fit(&patched, &source, test)?);
        }
        Ok(())
    }

    /// The one that came with the fix, or else the derived one, under a path that is free in this source.
    fn regression_test_for(&self, source: &Files) -> Option<RegressionTest> {
        if let Some(pinned) = &self.order.fix.test {
            return Some(pinned.clone());
        }
        let derived = self.evidence.derived_test.as_ref()?;
        let path = self.runner.language.new_test_path(derived, &source.paths);
        Some(RegressionTest { path, code: derived.code.clone() })
    }

    fn fit(&mut self, patched: &Variant, source: &Rc<Environment>, test: Option<RegressionTest>) -> Result<Fitting> {
        let language = &mut self.runner.language;
        let tests = &self.runner.tests;
        let root = root_of(&patched.changes, &source.files)
            .with_context(|| format!("{} does not have the patched files as they were installed", source.version))?;
        let formatter = language.formatter(&source.files);
        let mut project =
            ProjectSource { patched, source, root, formatter, notes: &mut self.evidence.notes, test_fault: None };

        let mut changes = Vec::new();
        for change in &patched.changes {
            let in_source = FileChange { path: format!("{root}{}", change.path), ..change.clone() };
            changes.push(language.format(tests, &mut project, in_source)?);
        }
        let test = test.map(|test| language.place_test(tests, &mut project, test)).transpose()?;

        Ok(Fitting {
            source: source.version.clone(),
            patch: Applied { changes, repairs: Vec::new() }.git_patch(),
            test,
            formatter: project.formatter.map(Into::into),
            test_fault: project.test_fault,
        })
    }
}

fn is_worth_sending(assessment: &Assessment) -> bool {
    assessment.patch == PatchOutcome::Fixes
        && assessment.patch_on_latest.is_none_or(|outcome| outcome == PatchOutcome::Fixes)
        && assessment.fixed_in_latest != Some(true)
}

/// The folder of the source, such as `src/`, that has the changed files just as they were built.
fn root_of<'a>(changes: &[FileChange], source: &'a Files) -> Option<&'a str> {
    let existing_file = changes.iter().find(|change| change.before.is_some()).map_or("", |change| &change.path);
    let folders = source.paths.iter().filter_map(|path| path.strip_suffix(existing_file));
    let roots = [""].into_iter().chain(folders.filter(|folder| folder.ends_with('/')));

    let has_all_files =
        |root: &&str| changes.iter().all(|change| source.read(&format!("{root}{}", change.path)) == change.before);
    roots.filter(has_all_files).min_by_key(|root| root.len())
}
