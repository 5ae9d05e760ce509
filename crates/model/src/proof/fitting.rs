//! A fix as it would stand in the project's own source.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    findings::regression_test::{RegressionTest, check_path, is_diff},
    invalid::Invalid,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fitting {
    /// Such as `the source of packaging 25.0`.
    pub source: String,
    /// The patch that was proved, with the paths that the source has, and tidied.
    pub patch: String,
    /// Null if no regression test holds.
    pub test: Option<FittedTest>,
    /// The project's formatter, if it has one and that ran.
    pub formatter: Option<String>,
    /// Set if the test ran in one of the project's test files, and failed there or broke another test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_fault: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "place", rename_all = "snake_case")]
pub enum FittedTest {
    /// `patch` adds it to one of the project's files, after the fix.
    Joined {
        path: String,
        patch: String,
    },
    NewFile {
        test: RegressionTest,
    },
}

impl Fitting {
    pub fn validate(&mut self) -> Result<(), Invalid> {
        match &mut self.test {
            Some(FittedTest::Joined { path, .. }) => check_path(path),
            Some(FittedTest::NewFile { test }) => Ok(test.validate_plain()?),
            None => Ok(()),
        }
    }
}

impl FittedTest {
    /// A test that no replay has placed.
    pub fn as_written(test: RegressionTest) -> Self {
        if is_diff(&test.code) { Self::Joined { path: test.path, patch: test.code } } else { Self::NewFile { test } }
    }
}
