//! How many inputs a property was tried on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::sums::sum;

/// Generated inputs. Null means not recorded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    pub passed: Option<i64>,
    pub failed: Option<i64>,
    pub discarded: Option<i64>,
}

impl Cases {
    pub fn each(self) -> [Option<i64>; 3] {
        [self.passed, self.failed, self.discarded]
    }

    pub fn total(self) -> Option<i64> {
        sum(self.each())
    }
}

impl std::iter::Sum for Cases {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            passed: sum([a.passed, b.passed]),
            failed: sum([a.failed, b.failed]),
            discarded: sum([a.discarded, b.discarded]),
        })
    }
}
