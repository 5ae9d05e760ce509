//! What a language gives to the workbench.

use std::collections::BTreeSet;

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::{findings::regression_test::RegressionTest, proof::test_results::TestResult};
use serde::Serialize;

use super::{FailingCase, Project, Shell};
use crate::{languages::source_text::Span, process::Finished};

/// A language's programs: how they are started, and what they print.
pub trait Tools {
    /// Such as `rustc 1.95.0`. Fails, with the cure, if the toolchain is missing.
    fn version(&self) -> Result<String>;

    /// The name of the file that makes a folder a package.
    fn manifest(&self) -> &'static str;

    /// Whether code can be tested that belongs to no package.
    fn runs_loose_files(&self) -> bool {
        false
    }

    /// As code refers to the package, from the text of its manifest.
    fn package_name(&self, manifest: &str) -> Option<String>;

    /// The folder, within a scratch folder, to which dependencies are downloaded. A test can only read it.
    fn downloads(&self) -> &'static str;

    /// For every command. It sees its scratch folder and the downloads at these paths.
    fn variables(&self, scratch: &str, downloads: &str) -> Vec<(&'static str, String)>;

    /// Fetches what is needed, and compiles it into the folder `build`. No report's code is there yet.
    fn prepare(&self, shell: &mut Shell<'_>, project: &Project<'_>, needs: &Needs) -> Result<()>;

    /// The ways to run a test that is no part of the project, the likeliest first.
    fn arrangements(&self, project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement>;

    /// The way to run the tests in one of the project's files, as the project would.
    fn in_place(&self, project: &Project<'_>, file: &str) -> Arrangement;

    /// The arrangement has been laid out.
    fn build(&self, shell: &mut Shell<'_>, project: &Project<'_>, arrangement: &Arrangement) -> Result<Built>;

    /// For the project's own tests. `changed` are the files of the change.
    fn suite(&self, project: &Project<'_>, needs: &Needs, changed: &[String]) -> Result<SuiteCommands>;

    /// From all that a test or a suite printed.
    fn results(&self, output: &str, has_succeeded: bool) -> Vec<TestResult>;

    fn formatter(&self, project: &Project<'_>, path: &str) -> Option<Formatter>;

    /// Fails if the project has one that cannot be run.
    fn linters(&self, project: &Project<'_>, needs: &Needs, changed: &[String]) -> Result<Vec<Linter>>;
}

/// A language's source: reading tests, and writing them. Nothing is executed.
///
/// The code that `watch_properties` and `watch_calls` add is in the crate's `harness/`. It writes to the folder
/// `CASEBOOK_OUT`, in the formats that `deriving` and `observing` describe.
pub trait Writer {
    fn tests(&self, text: &str) -> Vec<Span>;

    fn functions(&self, text: &str) -> Vec<Span>;

    /// The same test, which now takes our seed and notes its failing case. `None` if no property is seen in it.
    fn watch_properties(&self, project: &Project<'_>, code: &str) -> Option<String>;

    /// What such a test needs beside it.
    fn property_harness(&self, project: &Project<'_>) -> Vec<FileChange>;

    /// The same file, in which the functions with these names note their calls, and what it needs beside it.
    fn watch_calls(&self, project: &Project<'_>, path: &str, text: &str, names: &BTreeSet<String>) -> Vec<FileChange>;

    /// Plain tests of that case, the best first.
    fn plain_tests(&self, project: &Project<'_>, case: &FailingCase) -> Vec<RegressionTest>;

    /// The project's files that a test of these changed files may go into, the likeliest first.
    fn test_files(&self, project: &Project<'_>, changed: &[String]) -> Vec<String>;

    /// The text of that file with the test in it, or else why it cannot go there.
    fn join(&self, project: &Project<'_>, path: &str, test: &RegressionTest) -> Result<String>;

    /// The test as a new file of the project.
    fn new_file(&self, project: &Project<'_>, test: &RegressionTest) -> Result<RegressionTest>;
}

/// What must be fetched and built before a test can run. Tests with the same needs share that work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Needs {
    /// Its folder, as in [`Project::package`].
    pub package: String,
    /// All that the project's own tests need, which may be hundreds of packages.
    pub is_whole: bool,
    /// Beside what the package itself needs.
    pub libraries: BTreeSet<String>,
    pub features: BTreeSet<String>,
}

pub struct TestCode<'a> {
    pub code: &'a str,
    /// Where its author had it, if that is known.
    pub path: Option<&'a str>,
    pub is_script: bool,
}

/// One way to run a test.
#[derive(Default)]
pub struct Arrangement {
    pub needs: Needs,
    /// They take the place of the project's.
    pub files: Vec<FileChange>,
    pub test_file: String,
    /// Of the tests in that file that count. If there are none, all do.
    pub names: Vec<String>,
    /// It is a program with no tests in it.
    pub is_script: bool,
}

pub enum Built {
    /// It runs the test, with the seed in `CASEBOOK_SEED`.
    Command(String),
    Failed(Finished),
}

pub struct SuiteCommands {
    /// Each is tried if the one before it runs no test.
    pub commands: Vec<String>,
    /// The first leaves none of the project's tests out.
    pub is_whole: bool,
}

pub struct Formatter {
    pub name: &'static str,
    /// From stdin to stdout.
    pub command: String,
    /// The project has settings for it. Without any, it counts only for the files that it would leave as they are.
    pub is_set_up: bool,
}

pub struct Linter {
    pub name: &'static str,
    pub command: String,
    /// Each as `path: message`, with no line number. `None` if the linter has not run.
    pub complaints: fn(&Finished) -> Option<Vec<String>>,
}
