//! One run of some of the project's own tests.

use std::collections::BTreeMap;

use anyhow::Result;
use casebook_model::proof::{attempt::TestKind, code_context::Passage};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Python;
use crate::{environment::Variant, languages::FindingTests};

/// In seconds. A survey stops a test sooner, so that one which it lets pass has time to spare afterwards.
const SURVEY_LIMITS: TimeLimits = TimeLimits { all: 75, each: 4 };
const LIMITS: TimeLimits = TimeLimits { all: 180, each: 20 };

struct TimeLimits {
    all: u32,
    each: u32,
}

#[derive(Default, Clone, Copy)]
pub struct Selection<'a> {
    /// Files, and the ids of test functions. If there are none, the whole suite runs.
    pub only: &'a [String],
    /// The ids of single cases to leave out.
    pub skip: &'a [String],
    /// Whether to note which of the project's functions each test calls.
    pub is_survey: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TestRun {
    pub functions: Vec<TestFunction>,
    pub failed: Vec<FailedCase>,
    /// The files that could not be imported, and why.
    pub unloaded: BTreeMap<String, String>,
    /// By a function's `path:line`: a number in hexadecimal, with a bit for each of `functions` that calls it.
    reach: BTreeMap<String, String>,
    /// There was time for all.
    pub is_complete: bool,
    pub has_started: bool,
    /// The end of what pytest printed, for when it has not started.
    #[serde(default)]
    pub last_words: String,
}

/// With all its parameters.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestFunction {
    /// Such as `tests/test_a.py::TestA::test_b`.
    pub id: String,
    pub passed: u32,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub struct FailedCase {
    /// Its function's id, and its parameters in brackets.
    pub id: String,
    pub why: String,
    pub in_set_up: bool,
    /// Only the first few have their source.
    pub passage: Option<Passage>,
}

impl TestFunction {
    pub fn file(&self) -> &str {
        self.id.split("::").next().unwrap_or_default()
    }
}

impl FailedCase {
    pub fn function(&self) -> &str {
        self.id.split('[').next().unwrap_or_default()
    }
}

impl TestRun {
    pub fn of(python: &mut Python, tests: &FindingTests<'_>, variant: &Variant, which: Selection<'_>) -> Result<Self> {
        let limits = if which.is_survey { SURVEY_LIMITS } else { LIMITS };
        let request = json!({
            "task": "project",
            "only": which.only,
            "skip": which.skip,
            "notes_reach": which.is_survey,
            "seconds": limits.all,
            "seconds_each": limits.each,
        });
        let answer = python.ask::<Self>(tests, variant, TestKind::Suite, request)?;
        let printed = &answer.finished.stderr;
        tests.builder.log(&format!("{}: the project's tests", variant.version()), printed);

        let last_line = printed.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it ended abruptly");
        let last_words = answer.finished.stopped.clone().unwrap_or(last_line.trim_start_matches("E ").trim().into());
        Ok(Self { last_words, ..answer.result.unwrap_or_default() })
    }

    pub fn passed(&self) -> u32 {
        self.functions.iter().map(|function| function.passed).sum()
    }

    pub fn has_failed(&self, id: &str) -> bool {
        self.failed.iter().any(|case| case.id == id)
    }

    /// The tests that call the function at this `path:line`.
    pub fn reaching(&self, place: &str) -> impl Iterator<Item = &TestFunction> {
        let digits = self.reach.get(place).map_or("", String::as_str).chars().rev();
        let bits = digits.flat_map(|digit| (0..4).map(move |bit| digit.to_digit(16).unwrap_or(0) >> bit & 1 == 1));
        self.functions.iter().zip(bits).filter(|(_, is_set)| *is_set).map(|(function, _)| function)
    }
}
