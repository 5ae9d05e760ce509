//! The exact change that would be sent, and what a language says as it finishes and challenges one.

use anyhow::{Context, Result};
use casebook_formats::patch::{self, FileChange};
use casebook_model::proof::{
    attempt::Attempt, challenges::comparison::ObservedCall, code_context::BrokenTest, language::KnownLanguage,
};
use serde::Deserialize;

use crate::environment::{Environment, Variant};

/// A fix and its test, in the project's own source.
pub struct Change {
    pub unpatched: Variant,
    /// With the fix alone.
    pub patched: Variant,
    pub test: Option<PlacedTest>,
}

impl Change {
    /// The code of `base`, with the test in its file.
    pub fn with_test(&self, base: &Variant) -> Variant {
        base.merged_with(self.test.iter().flat_map(PlacedTest::files))
    }

    /// The files that the fix changes.
    pub fn fixed_paths(&self) -> Vec<String> {
        self.patched.changes.iter().map(|file| file.path.clone()).collect()
    }

    /// Every file that it changes, as it is with the fix and the test.
    pub fn files(&self) -> Vec<FileChange> {
        self.with_test(&self.patched).changes
    }
}

/// Its changes start from the code without the fix.
pub struct PlacedTest {
    /// One of the project's files, or a new one.
    pub file: FileChange,
    /// The other files of a test that is a diff, such as its data.
    pub more_files: Vec<FileChange>,
    /// What the project's runner calls the tests that were added.
    pub ids: Vec<String>,
    /// Why it is not in the file where the project would have it, if it is not.
    pub obstacle: Option<String>,
}

impl PlacedTest {
    pub fn in_file(file: FileChange) -> Self {
        Self { file, more_files: Vec::new(), ids: Vec::new(), obstacle: None }
    }

    /// A test that is a diff has its place already. Its main file is the first that holds code.
    pub fn of_diff(diff: &str, code: &Environment) -> Result<Self> {
        let added = patch::apply(diff, &code.files, None);
        let taken_out = patch::apply(&patch::reversed(diff), &code.files, None);
        let put_back = |file: FileChange| FileChange { path: file.path, before: file.after, after: file.before };
        let mut files = match taken_out {
            // The project has merged the test, and adding it again would give it twice.
            Ok(out) if added.as_ref().map_or(true, |added| out.repairs.len() <= added.repairs.len()) => {
                out.changes.into_iter().map(put_back).collect()
            }
            _ => added.context("the test's diff does not apply")?.changes,
        };
        let main = files.iter().position(|file| KnownLanguage::of_path(&file.path).is_some()).unwrap_or_default();
        let file = files.remove(main);
        Ok(Self { more_files: files, ..Self::in_file(file) })
    }

    pub fn files(&self) -> impl Iterator<Item = &FileChange> {
        [&self.file].into_iter().chain(&self.more_files)
    }
}

/// A derived test that has been rewritten, and the attempts that show that it still holds.
pub struct PolishedTest {
    pub code: String,
    pub unpatched: Vec<Attempt>,
    pub patched: Vec<Attempt>,
}

#[derive(Default, Deserialize)]
pub struct Tidied {
    pub text: String,
    /// The project's, if it has one.
    pub formatter: Option<String>,
    /// Why the tidying stopped half way.
    pub trouble: Option<String>,
}

/// What a placed test does in its file.
pub enum TestInPlace {
    Holds {
        asserts_result: bool,
    },
    /// It ran there, and did not hold.
    Fault(String),
}

#[derive(Default)]
pub struct ProjectTestRun {
    pub is_whole_suite: bool,
    /// Without the new test.
    pub passed: u32,
    /// By the fix.
    pub broken: Vec<BrokenTest>,
    /// One that passes with the fix, and fails once the new test has run before it.
    pub broken_by_test: Option<String>,
}

#[derive(Deserialize)]
pub struct Observations {
    pub calls: Vec<ObservedCall>,
    /// Set if the regression test gives an argument that its function's type hint rules out.
    pub broken_hint: Option<String>,
}
