//! Money, in whole billionths of a dollar.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    invalid::Invalid,
    pattern,
    text::{Pattern, thousands},
};

/// US dollars. JSON carries a number of dollars; sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, utoipa::ToSchema)]
#[schema(value_type = f64)]
pub struct Usd(i64);

const NANOS: i64 = 1_000_000_000;
const CENT: i64 = NANOS / 100;

impl Usd {
    /// The most that one input figure may be.
    pub const MAX_DOLLARS: f64 = 1_000_000.0;

    pub fn from_dollars(dollars: f64) -> Result<Self, Invalid> {
        if (0.0..=Self::MAX_DOLLARS).contains(&dollars) {
            Ok(Self((dollars * NANOS as f64).round() as i64))
        } else {
            Err(Invalid::Amount { dollars })
        }
    }

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub const fn from_cents(cents: i64) -> Self {
        Self(cents * CENT)
    }

    pub fn nanos(self) -> i64 {
        self.0
    }

    /// `self * times / over`, rounded. `None` if `over` is not positive.
    pub fn scaled(self, times: i64, over: i64) -> Option<Self> {
        let over = Some(i128::from(over)).filter(|over| *over > 0)?;
        Some(Self(((i128::from(self.0) * i128::from(times) + over / 2) / over).try_into().unwrap_or(i64::MAX)))
    }

    /// Never less than nothing.
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0).max(0))
    }

    /// One of so many equal parts, rounded down to whole cents.
    pub fn split(self, parts: i64) -> Self {
        Self::from_cents(self.0 / CENT / parts.max(1))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS as f64
    }
}

impl std::str::FromStr for Usd {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // A comma counts only between thousands: `10,50` may mean ten and a half.
        static TYPED: Pattern =
            pattern!(r"(?i)^(?:US ?\$|\$|USD)? ?([1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|[^,$ ]+?) ?(?:\$|USD)?$");
        let dollars = TYPED.captures(text.trim()).and_then(|it| it[1].replace(',', "").parse().ok());
        dollars.ok_or_else(|| Invalid::Dollars { text: text.to_string() }).and_then(Self::from_dollars)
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
        if serializer.is_human_readable() {
            serializer.serialize_f64(self.dollars())
        } else {
            serializer.serialize_i64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self);
        }
        // Totals are read back too, so the limit on one figure is checked where figures come in.
        match f64::deserialize(deserializer)? {
            dollars if dollars >= 0.0 => Ok(Self((dollars * NANOS as f64).round() as i64)),
            dollars => Err(D::Error::custom(Invalid::Amount { dollars })),
        }
    }
}
