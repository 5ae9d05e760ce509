//! What a checker concluded about a finding. The rest of its answer is in `proof/checker.rs`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    review::{Family, Reason, Stage},
    score::MAX_RATING,
};

words! {
    Conclusion {
        Bug "bug" "A bug",
        Intended "intended" "Intended behaviour",
        OutsideDomain "outside_domain" "Unsupported input",
        DocsOnly "docs_only" "Docs only",
        CannotTell "cannot_tell" "Cannot tell",
    }
}

/// A check as lists show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CheckSummary {
    pub conclusion: Conclusion,
    pub is_imported: bool,
}

impl Conclusion {
    /// Whether the people who brought a group to this stage agree. `None` if either side has not said.
    pub fn is_borne_out(self, stage: Stage, reason: Option<Reason>) -> Option<bool> {
        let is_real = match (stage, reason.map(Reason::family)) {
            (Stage::Unreviewed | Stage::Discuss | Stage::Fixed | Stage::Regressed, _) => return None,
            (Stage::Closed, None) => return None,
            (_, family) => family != Some(Family::NotABug),
        };
        match self {
            Self::Bug | Self::DocsOnly => Some(is_real),
            Self::Intended | Self::OutsideDomain => Some(!is_real),
            Self::CannotTell => None,
        }
    }

    /// The highest legitimacy that goes with it.
    pub(crate) fn ceiling(self) -> u8 {
        match self {
            Self::Bug => MAX_RATING,
            Self::CannotTell => 3,
            Self::DocsOnly => 2,
            Self::Intended | Self::OutsideDomain => 1,
        }
    }
}
