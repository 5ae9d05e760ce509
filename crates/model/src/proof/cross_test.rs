//! Finding duplicates by evidence: whether one finding's patch fixes another finding's test.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{findings::regression_test::RegressionTest, ids::FindingId};

/// With how many other groups one replay exchanges patches.
pub const MOST_DUPLICATE_CANDIDATES: usize = 3;

/// A finding of another group that may be the same bug, with a patch that works and a test that holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DuplicateCandidate {
    pub finding: FindingId,
    pub fix_version: u32,
    pub patch: String,
    pub test: RegressionTest,
}

words! {
    /// What each of two findings' patches does to the other's test.
    Overlap {
        Mutual "mutual" "Each one's patch fixes the other's test",
        FixesTheirs "fixes_theirs" "This finding's patch fixes the other's test, but not the reverse",
        FixedByTheirs "fixed_by_theirs" "The other's patch fixes this finding's test, but not the reverse",
        /// No worker says this. The server sees it in the patches.
        SameLines "same_lines" "Both patches change the same lines",
        Apart "apart" "Neither's patch fixes the other's test",
    }
}

/// What came of exchanging patches with a [`DuplicateCandidate`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CrossTest {
    pub finding: FindingId,
    pub fix_version: u32,
    pub overlap: Overlap,
}

impl Overlap {
    pub fn of(fixes_theirs: bool, fixed_by_theirs: bool) -> Self {
        match (fixes_theirs, fixed_by_theirs) {
            (true, true) => Self::Mutual,
            (true, false) => Self::FixesTheirs,
            (false, true) => Self::FixedByTheirs,
            (false, false) => Self::Apart,
        }
    }

    /// As the other finding sees it.
    pub fn reversed(self) -> Self {
        match self {
            Self::FixesTheirs => Self::FixedByTheirs,
            Self::FixedByTheirs => Self::FixesTheirs,
            same => same,
        }
    }
}

/// Lines of the unpatched code that a patch replaces. Lines that it only adds count as the line after them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PatchedLines {
    pub path: String,
    pub first: u32,
    pub last: u32,
}
