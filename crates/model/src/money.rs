//! Money, in whole billionths of a dollar.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::text::thousands;

/// US dollars. JSON carries a number of dollars; sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = f64)]
pub struct Usd(i64);

const NANOS: i64 = 1_000_000_000;
const CENT: i64 = NANOS / 100;

impl Usd {
    /// The most that one input figure may be.
    pub const MAX_DOLLARS: f64 = 1_000_000.0;

    pub fn from_dollars(dollars: f64) -> Result<Self, String> {
        if (0.0..=Self::MAX_DOLLARS).contains(&dollars) {
            Ok(Self((dollars * NANOS as f64).round() as i64))
        } else {
            Err(format!("{dollars} is not an amount from 0 to {} dollars", Self::MAX_DOLLARS))
        }
    }

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub fn nanos(self) -> i64 {
        self.0
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS as f64
    }
}

/// Rounds to cents, but never shows money that was spent as `$0.00`.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cents = self.0.saturating_add(CENT / 2) / CENT;
        if cents == 0 && self.0 > 0 {
            return f.write_str("<$0.01");
        }
        write!(f, "${}.{:02}", thousands(cents / 100), cents % 100)
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_dollars(f64::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
