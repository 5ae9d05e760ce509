//! Prices, and what agents used.

pub(crate) mod prices;
pub(crate) mod transcripts;
