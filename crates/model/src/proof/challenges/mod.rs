//! What a replay saw when it tried to break the exact change that would be sent. [`rules`] says what follows from that.

pub mod comparison;
pub(super) mod rules;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::comparison::Comparison;
use crate::invalid::Invalid;

/// How many broken tests, spare hunks, differing calls and complaints are kept.
pub const MOST_LISTED: usize = 10;
/// In bytes, as JSON.
const LARGEST: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tried<T> {
    Ran(T),
    /// Why it could not be run.
    NotRun(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChallengeEvidence {
    pub more_inputs: Tried<MoreInputs>,
    pub same_elsewhere: Tried<Comparison>,
    pub project_tests: Tried<ProjectTests>,
    pub nothing_spare: Tried<Hunks>,
    pub real_test: Tried<TestReview>,
    pub project_style: Tried<StyleReview>,
}

/// The report's property, with the patch, on fresh seeds and ten times its cases.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoreInputs {
    pub seeds: u32,
    /// Null where the test's runner does not tell.
    pub cases: Option<u32>,
    /// How it failed, and on which input.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectTests {
    /// False if the suite is too slow, so that only the tests that reach the change ran.
    pub is_whole_suite: bool,
    /// Without the new test. Null where the runner does not tell.
    pub passed: Option<u32>,
    /// Those that pass without the patch, and fail with it.
    pub broken: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Hunks {
    pub count: u32,
    /// Those without which every test still passes.
    pub spare: Vec<SpareHunk>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SpareHunk {
    /// Such as `src/shares.py:12`.
    pub place: String,
    pub diff: String,
}

/// The regression test, in the file where it would be sent. Whether it holds there is in the fitting's `test_fault`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestReview {
    pub path: String,
    /// With the patch, it reaches an assertion that a wrong result would fail.
    pub asserts_result: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StyleReview {
    /// The formatter and the linters that the project has set up.
    pub tools: Vec<String>,
    /// What they find in the change, and did not find before it.
    pub complaints: Vec<String>,
}

impl<T> Tried<T> {
    pub fn ran(&self) -> Option<&T> {
        if let Self::Ran(seen) = self { Some(seen) } else { None }
    }
}

impl ChallengeEvidence {
    pub fn not_run(why: &str) -> Self {
        Self {
            more_inputs: Tried::NotRun(why.into()),
            same_elsewhere: Tried::NotRun(why.into()),
            project_tests: Tried::NotRun(why.into()),
            nothing_spare: Tried::NotRun(why.into()),
            real_test: Tried::NotRun(why.into()),
            project_style: Tried::NotRun(why.into()),
        }
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        let is_small = serde_json::to_string(self).is_ok_and(|text| text.len() <= LARGEST);
        if is_small { Ok(()) } else { Err(Invalid::Challenges) }
    }
}
