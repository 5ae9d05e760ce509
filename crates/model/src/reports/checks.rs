//! How often people agreed with checks.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FindingRecord, GroupRecord};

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
    pub(super) fn absorb(&mut self, other: &Self) {
        for (sums, more) in [(&mut self.ours, other.ours), (&mut self.imported, other.imported)] {
            sums.checked += more.checked;
            sums.answered += more.answered;
            sums.agreed += more.agreed;
        }
    }

    pub(super) fn add(&mut self, finding: &FindingRecord, group: &GroupRecord) {
        for check in &finding.checks {
            let it = if check.is_imported { &mut self.imported } else { &mut self.ours };
            let agrees = check.conclusion.is_borne_out(group.stage, group.reason);
            it.checked += 1;
            it.answered += i64::from(agrees.is_some());
            it.agreed += i64::from(agrees == Some(true));
        }
    }
}
