//! JavaScript and TypeScript, with Node.js and fast-check.
//!
//! `node` runs the tools, by what `package` reads, `arranging` lays out and `runners` know. The rest works on source:
//! `test_file` reads a test, `plain_test` writes one case out, and `placing` moves that test into a file's `manner`.

mod arranging;
mod assertions;
mod imports;
mod installing;
mod linters;
mod manner;
mod node;
mod npm;
mod output;
mod package;
mod placing;
mod plain_test;
mod runners;
mod test_file;
pub(super) mod watching;

use std::collections::BTreeSet;

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::findings::regression_test::RegressionTest;

pub use self::{node::Node, npm::Npm};
use super::{
    source_text::{Span, Syntax},
    workbench::{FailingCase, Project, Writer, written},
};

pub struct JavaScriptWriter;

impl Writer for JavaScriptWriter {
    fn tests(&self, text: &str) -> Vec<Span> {
        let syntax = Syntax::javascript(text);
        let span = |test: test_file::TestCall<'_>| Span { name: test.title, bytes: test.call.byte_range() };
        test_file::tests(&syntax).into_iter().map(span).collect()
    }

    fn functions(&self, text: &str) -> Vec<Span> {
        let syntax = Syntax::javascript(text);
        watching::functions(&syntax).into_iter().map(|(name, node)| Span { name, bytes: node.byte_range() }).collect()
    }

    fn watch_properties(&self, _project: &Project<'_>, code: &str) -> Option<String> {
        watching::watch_properties(code)
    }

    fn property_harness(&self, _project: &Project<'_>) -> Vec<FileChange> {
        Vec::new()
    }

    fn watch_calls(&self, _project: &Project<'_>, path: &str, text: &str, names: &BTreeSet<String>) -> Vec<FileChange> {
        vec![written(path, watching::watch_calls(text, names))]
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
        placing::new_file(project, test)
    }
}
