//! Having the harness note what the changed functions answer, for the challenge "Same elsewhere".

use anyhow::{Context, Result, ensure};
use casebook_model::proof::attempt::TestKind;
use serde_json::json;

use super::{Python, python_files, running::source_of, survey::quickest};
use crate::{
    environment::Variant,
    languages::{Change, FindingTests, Observations},
};

/// In seconds, for the project's tests that reach the change.
const FOR_PROJECT_TESTS: f64 = 1.5;
const MOST_PROJECT_TESTS: usize = 100;

pub fn observe_calls(
    python: &mut Python,
    tests: &FindingTests<'_>,
    change: &Change,
    side: &Variant,
) -> Result<Observations> {
    let survey = python.survey(tests, change)?;
    ensure!(!survey.changed.is_empty(), "the patch changes no Python function that was there before");

    let mut only = quickest(survey.reaching(), FOR_PROJECT_TESTS);
    only.truncate(MOST_PROJECT_TESTS);
    let request = json!({
        "task": "observe",
        "functions": survey.changed,
        "changes": python_files(&side.changes),
        "only": only,
        "seconds": 20,
        "seconds_each": 5,
        "property": source_of(tests, TestKind::Property, &side.environment),
        "regression": tests.regression_kind().and_then(|kind| tests.codes.get(&kind)),
    });
    let answer = python.ask(tests, side, TestKind::Suite, request)?;
    tests.builder.log(&format!("{}: calling the changed functions", side.version()), &answer.finished.stderr);

    let why = answer.finished.stopped.unwrap_or("the interpreter ended abruptly".into());
    answer.result.with_context(|| format!("the calls could not be noted, since {why}"))
}
