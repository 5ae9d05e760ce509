//! Making a plain regression test from a failure.

use anyhow::Result;
use casebook_model::{
    findings::regression_test::RegressionTest,
    proof::{
        attempt::{Attempt, TestKind},
        failure::{Raised, Weighed},
        test_name,
    },
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Python,
    running::{run_test, source_of},
    test_files::new_file,
};
use crate::{
    environment::Variant,
    languages::{Derivation, FindingTests},
};

const NO_EXCEPTION: &str = "the failure raised no exception";
const NOT_REWRITTEN: &str = "its code could not be rewritten";
const FAILS_OTHERWISE: &str = "with its values written out, it does not fail every time in the same way";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewriting {
    Test { name: String, code: String },
    Refused(String),
}

/// Has the harness write one failure of `source` out as a plain test.
pub fn rewrite(
    python: &mut Python,
    tests: &FindingTests<'_>,
    variant: &Variant,
    source: TestKind,
    raised: &Raised,
    was_caught: bool,
) -> Result<Rewriting> {
    let Some(code) = source_of(tests, source, &variant.environment) else {
        return Ok(Rewriting::Refused(NO_EXCEPTION.into()));
    };
    let request = json!({
        "task": "derive",
        "code": code,
        "example": raised.example,
        "lines": raised.lines,
        "was_caught": was_caught,
        "name": test_name(tests.subject.claim),
    });
    let answer = python.ask(tests, variant, TestKind::Property, request)?;
    Ok(answer.result.unwrap_or_else(|| {
        tests.builder.log("Deriving a test", &answer.finished.stderr);
        Rewriting::Refused(NOT_REWRITTEN.into())
    }))
}

pub fn derive_test(
    python: &mut Python,
    tests: &mut FindingTests<'_>,
    variant: &Variant,
    source: TestKind,
    times: usize,
) -> Result<Derivation> {
    let Some(Weighed { raised: Some(raised), was_caught, .. }) = python.failures.get(&source).cloned() else {
        return Ok(Derivation::Refused(NO_EXCEPTION.into()));
    };
    let mut test = match rewrite(python, tests, variant, source, &raised, was_caught)? {
        Rewriting::Test { name, code } => {
            RegressionTest { path: new_file(&name, &variant.environment.files.paths), code }
        }
        Rewriting::Refused(why) => return Ok(Derivation::Refused(why)),
    };
    tests.builder.log(&format!("Derived from the {}: {}", source.label().to_lowercase(), test.path), &test.code);
    if let Err(why) = test.validate_plain() {
        return Ok(Derivation::Refused(why.to_string()));
    }

    tests.codes.insert(TestKind::Derived, test.code.clone());
    let attempts = run_test(python, tests, variant, TestKind::Derived, &vec![None; times])?;
    let raised_now = python.failures.remove(&TestKind::Derived).and_then(|failure| failure.raised);
    let fails_alike = raised_now.is_some_and(|now| now.name == raised.name) && attempts.iter().all(Attempt::has_failed);
    if !fails_alike {
        tests.codes.remove(&TestKind::Derived);
        return Ok(Derivation::Refused(FAILS_OTHERWISE.into()));
    }
    Ok(Derivation::Derived { test, attempts })
}
