//! Figures on cost and yield.

pub(crate) mod audits;
pub(crate) mod figures;
pub(crate) mod tallies;
