//! Figures on cost and yield.

pub(crate) mod audits;
pub(crate) mod records;
pub(crate) mod rollups;
pub(crate) mod tallies;
