//! The version and the limits of the run format.

pub const FORMAT_VERSION: u32 = 1;

/// The most that one count of tokens, cases or milliseconds may be.
pub const MAX_COUNT: i64 = 1_000_000_000_000;

pub const MAX_FINDINGS: usize = 50_000;
