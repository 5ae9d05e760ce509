//! Go, with `testing/quick`, rapid, and its own fuzz targets.
//!
//! `tools` runs go. The rest works on source: `properties` finds the properties in a `test_file`, `plain_test` writes one
//! case out, and `placing` moves that test.

mod output;
mod placing;
mod plain_test;
mod properties;
pub(super) mod test_file;
mod tools;
mod watching;

use std::collections::BTreeSet;

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::findings::regression_test::RegressionTest;

pub use self::tools::GoTools;
use super::{
    source_text::{Span, Syntax},
    workbench::{FailingCase, Project, Writer, written},
};

pub struct GoWriter;

fn spans(text: &str) -> Vec<Span> {
    let syntax = Syntax::go(text);
    let functions = test_file::functions(&syntax).into_iter();
    functions.map(|it| Span { name: syntax.field(it, "name").into(), bytes: it.byte_range() }).collect()
}

impl Writer for GoWriter {
    fn tests(&self, text: &str) -> Vec<Span> {
        spans(text).into_iter().filter(|function| test_file::is_test_name(&function.name)).collect()
    }

    fn functions(&self, text: &str) -> Vec<Span> {
        spans(text)
    }

    fn watch_properties(&self, project: &Project<'_>, code: &str) -> Option<String> {
        watching::watch_properties(project, code)
    }

    fn property_harness(&self, project: &Project<'_>) -> Vec<FileChange> {
        watching::harness(project)
    }

    fn watch_calls(&self, project: &Project<'_>, path: &str, text: &str, names: &BTreeSet<String>) -> Vec<FileChange> {
        [vec![written(path, watching::watch_calls(project, text, names))], watching::harness(project)].concat()
    }

    fn plain_tests(&self, project: &Project<'_>, case: &FailingCase) -> Vec<RegressionTest> {
        Vec::from_iter(plain_test::plain_test(project, case))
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
