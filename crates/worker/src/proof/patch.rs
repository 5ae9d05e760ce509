//! Applying the finding's patch, and running the same tests with it.

use std::rc::Rc;

use anyhow::Result;
use casebook_formats::patch::{self, FileChange, Tree};
use casebook_model::proof::{Placement, attempt::TestKind, source_file::SourceFile};

use super::{Proof, TESTS_OF_THE_REPORT, add_attempts};
use crate::environment::{Environment, Variant};

/// What became of the patch on one version. Both are `None` if the finding has none.
#[derive(Default)]
pub(super) struct Application {
    pub placement: Option<Placement>,
    pub patched: Option<Variant>,
}

impl Proof<'_> {
    /// Gives the patched code, if the patch applies.
    pub(super) fn try_patch(&mut self, reported: &Variant) -> Result<Option<Variant>> {
        let Application { placement, patched } = self.apply_patch(&reported.environment);
        self.evidence.patch = placement;
        let Some(patched) = patched else { return Ok(None) };

        let before = self.trial()?.before;
        let has_run =
            |check: &TestKind| before.of(*check).iter().any(|attempt| attempt.has_failed() || attempt.has_passed());
        let checks: Vec<TestKind> = TESTS_OF_THE_REPORT.into_iter().filter(has_run).chain([TestKind::Suite]).collect();
        self.evidence.after = Some(self.results_on(&patched, &checks)?);
        Ok(Some(patched))
    }

    /// The project's suite has run only with the patch so far, and a derived test only without it.
    pub(super) fn complete_comparison(&mut self, reported: &Variant, patched: &Variant) -> Result<()> {
        let suite = self.run(reported, &[TestKind::Suite])?;
        add_attempts(&mut self.evidence.before, suite);

        let derived = self.run(patched, &[TestKind::Derived])?;
        add_attempts(&mut self.evidence.after, derived);
        Ok(())
    }

    /// Where no patch applies, a reviewer may write one in the target's file.
    pub(super) fn keep_file_of_target(&mut self) {
        let Some(contract) = &self.evidence.contract else { return };
        if self.evidence.clean_patch().is_none()
            && let Some(text) = self.deciding_version().environment.files.read(&contract.path)
        {
            self.keep_files(vec![SourceFile { path: contract.path.clone(), text }]);
        }
    }

    fn keep_files(&mut self, files: Vec<SourceFile>) {
        self.evidence.files = if SourceFile::can_keep(&files) { files } else { Vec::new() };
    }

    pub(super) fn apply_patch(&mut self, environment: &Rc<Environment>) -> Application {
        let Some(diff) = &self.order.fix.patch else { return Application::default() };
        let target_file = self.evidence.contract.as_ref().map(|contract| contract.path.as_str());
        let applied = match patch::apply(diff, &environment.files, target_file) {
            Ok(applied) => applied,
            Err(why) => {
                // A patch that fitted an earlier version must be mended in the files as they are now.
                let as_now = |file: &SourceFile| {
                    Some(SourceFile { path: file.path.clone(), text: environment.files.read(&file.path)? })
                };
                self.keep_files(self.evidence.files.iter().filter_map(as_now).collect());
                return Application { placement: Some(Placement::Refused { why: why.to_string() }), patched: None };
            }
        };

        let placement = Some(Placement::Applied { clean: applied.git_patch(), repairs: applied.repairs });
        let original =
            |change: &FileChange| Some(SourceFile { path: change.path.clone(), text: change.before.clone()? });
        self.keep_files(applied.changes.iter().filter_map(original).collect());
        let patched = self.runner.language.build_patched(self.builder, environment, applied.changes);
        if let Err(why) = &patched {
            self.evidence.notes.push(format!("{} could not be built with the patch: {why:#}", environment.version));
        }
        Application { placement, patched: patched.ok() }
    }
}
