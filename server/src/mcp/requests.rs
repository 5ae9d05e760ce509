//! The tools' arguments. An agent reads the comments on their fields.

use std::collections::BTreeMap;

use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words and filters, such as `repo:ledger is:open "round trip"` or `is:ready`. Empty for all.
    #[serde(default)]
    pub query: String,
    /// The default is 20, and at most 100 are listed.
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneFinding {
    /// The finding's number.
    pub id: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BriefOf {
    pub repo: String,
    /// The module or function that you will test. Findings near it come first.
    pub target: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    #[serde(skip_serializing)]
    pub repo: String,
    /// What goes wrong, in one line.
    pub title: String,
    /// The function at fault, such as `ledger.split`.
    pub target: Option<String>,
    /// The name of the failing property, as the test runner prints it.
    pub property: Option<String>,
    /// What happens, and what should.
    pub summary: Option<String>,
    pub failing_input: Option<String>,
    /// A unified diff, if you have a fix.
    pub patch: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// As in `run.json`: `{"version": 1, "repo": "…", "revision": "…", "target": "…", "summary": "…", "findings": […],
    /// "properties": [{"name": "…", "outcome": "passed", "cases": {"passed": 100}}]}`. Give it an `id` of your own, so that
    /// handing it in again changes nothing.
    pub run: Map<String, Value>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Test {
    /// Of a new file in the repo.
    pub path: String,
    /// The whole file. It has a fixed input, and uses no property-testing library.
    pub code: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFinding {
    #[serde(skip_serializing)]
    pub repo: String,
    /// The commit or version that you tested.
    #[serde(skip_serializing)]
    pub revision: Option<String>,
    /// What goes wrong, in one line.
    pub title: String,
    /// The function at fault, such as `ledger.split`.
    pub target: Option<String>,
    /// `low`, `medium`, `high` or `critical`.
    pub severity: Option<String>,
    /// `python`, `rust`, `javascript` or `go`.
    pub language: Option<String>,
    /// What happens, and what should.
    pub summary: Option<String>,
    /// The smallest input that fails.
    pub failing_input: Option<String>,
    /// The promise that it breaks, quoted, and where that stands.
    pub argument: Option<String>,
    /// The name of the failing property, as the test runner prints it.
    pub property: Option<String>,
    /// The failing property, whole, with its imports.
    pub property_test: Option<String>,
    /// A program that shows the bug with no test framework.
    pub script: Option<String>,
    /// A unified diff.
    pub patch: Option<String>,
    pub regression_test: Option<Test>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFix {
    /// The finding's number.
    pub id: i64,
    /// A unified diff.
    pub patch: String,
    /// Without it, the finding's current test stays.
    pub test: Option<Test>,
    /// The `fix.version` that you have read, so that you replace nobody's later work.
    pub replaces: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSuite {
    pub repo: String,
    /// The module or function under test. An earlier suite for it is replaced.
    pub target: String,
    pub campaign: Option<String>,
    /// The commit on which you ran it.
    pub revision: Option<String>,
    /// The text of each test file, by its path in the repo.
    pub files: BTreeMap<String, String>,
    /// Runs the tests, with no network. Hypothesis tests, and proptest files in `tests/`, need none.
    pub command: Option<String>,
    /// Fetches what the command needs.
    pub prepare: Option<String>,
    /// The files or folders under test.
    #[serde(default)]
    pub covers: Vec<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Within {
    pub repo: Option<String>,
    pub campaign: Option<String>,
    /// The first day, such as `2026-03-01`.
    pub from: Option<String>,
    /// The last day.
    pub to: Option<String>,
}
