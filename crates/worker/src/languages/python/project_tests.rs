//! Running some of the project's own test files with pytest.

use anyhow::Result;
use casebook_model::proof::{
    attempt::TestKind,
    code_context::{BrokenTest, MOST_BROKEN, NearbyTests},
};
use serde::Deserialize;
use serde_json::json;

use super::Python;
use crate::{
    environment::Variant,
    languages::{FindingTests, NearbyCode},
};

const MOST_TEST_FILES: usize = 3;

/// Which of the project's tests to run.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub files: &'a [&'a str],
    /// Where the harness finds those of the files that the variant's tree lacks.
    pub other_tree: Option<&'a str>,
    /// Time may run out, so the tests that hold this name go first.
    pub name: &'a str,
    /// The ids of the tests to run, if not all.
    pub only: Option<&'a [&'a String]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Results {
    pub passed: Vec<String>,
    pub failed: Vec<FailedTest>,
    /// Why a file could not be loaded.
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct FailedTest {
    id: String,
    test: BrokenTest,
}

impl Results {
    pub fn failed_ids(&self) -> Vec<&String> {
        self.failed.iter().map(|failed| &failed.id).collect()
    }
}

pub fn run(python: &mut Python, tests: &FindingTests<'_>, variant: &Variant, which: Selection<'_>) -> Result<Results> {
    let Selection { files, other_tree, name, only } = which;
    let request = json!({ "task": "nearby", "files": files, "extras": other_tree, "name": name, "only": only });
    let answer = python.ask::<Results>(tests, variant, TestKind::Property, request)?;
    tests.builder.log(&format!("{}: the project's tests of {name}", variant.version()), &answer.finished.stderr);
    Ok(answer.result.unwrap_or_default())
}

/// Runs the test files that name the target with the patch, and without it those of their tests that fail.
pub fn run_nearby(python: &mut Python, tests: &FindingTests<'_>, code: &NearbyCode<'_>) -> Result<Option<NearbyTests>> {
    let Some((name, _)) = tests.subject.claim.target_name() else { return Ok(None) };
    // A patch that changes a test has had its say on what that should expect.
    let untouched = code.corpus.tests_naming(name).into_iter().filter(|path| !code.patched.touches(path));
    let files: Vec<&str> = untouched.take(MOST_TEST_FILES).collect();
    if files.is_empty() {
        return Ok(None);
    }
    let other_tree = code.docs_and_tests.and_then(|source| python.tree_of(tests.builder, source, &[]));
    let all = Selection { files: &files, other_tree: other_tree.as_deref(), name, only: None };

    let mut after = run(python, tests, code.patched, all)?;
    if !after.failed.is_empty() {
        let before = run(python, tests, code.unpatched, Selection { only: Some(&after.failed_ids()), ..all })?;
        after.failed.retain(|failed| before.passed.contains(&failed.id));
    }

    let broken: Vec<BrokenTest> = after.failed.into_iter().take(MOST_BROKEN).map(|failed| failed.test).collect();
    if after.passed.is_empty() && broken.is_empty() {
        return Ok(None);
    }
    Ok(Some(NearbyTests { passed: after.passed.len() as u32, broken }))
}
