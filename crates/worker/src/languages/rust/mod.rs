//! Rust, with cargo, and proptest or quickcheck.
//!
//! `cargo` runs the tools, by what `manifest` reads and `arranging` lays out. The rest works on source: `properties`
//! finds the properties in a test, `plain_test` writes one case out with its `values`, and `placing` moves that test.

mod arranging;
mod cargo;
mod crates_io;
mod functions;
mod manifest;
mod output;
mod placing;
mod plain_test;
mod properties;
mod test_file;
mod values;
pub(super) mod watching;

use std::collections::BTreeSet;

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::findings::regression_test::RegressionTest;

pub use self::{cargo::Cargo, crates_io::CratesIo};
use super::{
    source_text::{Span, Syntax},
    workbench::{FailingCase, Project, Writer, written},
};

pub struct RustWriter;

impl Writer for RustWriter {
    fn tests(&self, text: &str) -> Vec<Span> {
        let functions = functions::functions(&Syntax::rust(text)).into_iter();
        functions.filter(functions::Function::is_test).map(|function| function.span).collect()
    }

    fn functions(&self, text: &str) -> Vec<Span> {
        let functions = functions::functions(&Syntax::rust(text)).into_iter();
        functions.filter(|function| !function.is_test()).map(|function| function.span).collect()
    }

    fn watch_properties(&self, _project: &Project<'_>, code: &str) -> Option<String> {
        watching::watch_properties(code)
    }

    fn property_harness(&self, _project: &Project<'_>) -> Vec<FileChange> {
        vec![watching::property_harness()]
    }

    fn watch_calls(&self, project: &Project<'_>, path: &str, text: &str, names: &BTreeSet<String>) -> Vec<FileChange> {
        [vec![written(path, watching::watch_calls(text, names))], watching::calls_harness(project)].concat()
    }

    fn plain_tests(&self, project: &Project<'_>, case: &FailingCase) -> Vec<RegressionTest> {
        plain_test::plain_tests(project, case)
    }

    fn test_files(&self, project: &Project<'_>, changed: &[String]) -> Vec<String> {
        placing::test_files(project, changed)
    }

    fn join(&self, project: &Project<'_>, path: &str, test: &RegressionTest) -> Result<String> {
        placing::join(project, path, test)
    }

    fn new_file(&self, project: &Project<'_>, test: &RegressionTest) -> Result<RegressionTest> {
        Ok(placing::new_file(project, test))
    }
}
