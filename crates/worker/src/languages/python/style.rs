//! Running the formatter and the linters that a Python project has set up. The harness finds out which those are.

use anyhow::{Context, Result, bail};
use casebook_formats::patch::FileChange;
use casebook_model::proof::{
    attempt::TestKind,
    challenges::{MOST_LISTED, StyleReview, Tried},
};
use serde_json::json;

use super::{Python, python_files};
use crate::{
    environment::Variant,
    languages::{Change, FindingTests, Tidied},
};

/// A fix is an agent's, and so has more to tidy than a test.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Fix,
    Test,
}

/// `None` for a file that is not Python.
pub fn tidy(
    python: &mut Python,
    tests: &FindingTests<'_>,
    project: &Variant,
    file: &FileChange,
    part: Part,
) -> Result<Option<Tidied>> {
    let Some(mut request) = python_files([file]).pop() else { return Ok(None) };
    request["task"] = json!("tidy");
    request["is_fix"] = json!(part == Part::Fix);

    let answer = python.ask(tests, project, TestKind::Property, request)?;
    tests.builder.log(&format!("Tidying {}", file.path), &answer.finished.stderr);
    let text = file.after.clone().unwrap_or_default();
    Ok(answer.result.or(Some(Tidied { text, formatter: None, trouble: Some("the tidying ended abruptly".into()) })))
}

pub fn lint(python: &mut Python, tests: &FindingTests<'_>, change: &Change) -> Result<StyleReview> {
    let request = json!({ "task": "lint", "changes": python_files(&change.files()) });
    let answer = python.ask::<Tried<StyleReview>>(tests, &change.unpatched, TestKind::Suite, request)?;
    tests.builder.log("Linting the change", &answer.finished.stderr);

    match answer.result.context("the linter ended abruptly")? {
        Tried::NotRun(why) => bail!(why),
        Tried::Ran(mut review) => {
            review.complaints.truncate(MOST_LISTED);
            Ok(review)
        }
    }
}
