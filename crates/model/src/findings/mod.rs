//! Findings, their groups, and the answers that people give on them.

pub mod cases;
pub mod challenge;
pub mod check_summary;
pub mod claim;
pub mod grouping;
pub mod property;
pub mod query;
pub mod regression_test;
pub mod replay_summary;
pub mod review;
pub mod score;
