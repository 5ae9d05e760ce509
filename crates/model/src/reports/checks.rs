//! How often people agreed with checks.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FindingRecord;

/// Each finding counts by its latest check of the kind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Agreement {
    pub checked: i64,
    /// Those on which the check took a side, and people have too.
    pub answered: i64,
    pub agreed: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CheckFigures {
    pub ours: Agreement,
    pub imported: Agreement,
}

impl CheckFigures {
    pub(super) fn add(&mut self, finding: &FindingRecord) {
        for check in &finding.checks {
            let it = if check.is_imported { &mut self.imported } else { &mut self.ours };
            let agrees = check.conclusion.is_borne_out(finding.stage, finding.reason);
            it.checked += 1;
            it.answered += i64::from(agrees.is_some());
            it.agreed += i64::from(agrees == Some(true));
        }
    }
}
