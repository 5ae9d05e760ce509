//! The exact change that would be sent, and what a language says as it finishes and challenges one.

use casebook_formats::patch::FileChange;
use casebook_model::proof::{attempt::Attempt, challenges::comparison::ObservedCall, code_context::BrokenTest};
use serde::Deserialize;

use crate::environment::Variant;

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
        let test = self.test.iter().map(|test| test.file.clone());
        Variant::patched(&base.environment, base.changes.iter().cloned().chain(test).collect())
    }

    /// Every file that it changes.
    pub fn files(&self) -> impl Iterator<Item = &FileChange> {
        self.patched.changes.iter().chain(self.test.as_ref().map(|test| &test.file))
    }
}

pub struct PlacedTest {
    /// One of the project's files, or a new one.
    pub file: FileChange,
    /// What the project's runner calls the tests that were added.
    pub ids: Vec<String>,
    /// Why it is not in the file where the project would have it, if it is not.
    pub obstacle: Option<String>,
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
