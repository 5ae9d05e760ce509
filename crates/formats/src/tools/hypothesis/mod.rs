//! Hypothesis, in its old wording ("examples") and its new ("test cases").

mod failures;
mod observations;
mod statistics;

pub use self::{
    failures::{is_failure, judge},
    observations::observations,
    statistics::statistics,
};

/// Shrinking, replay and explicit examples are not generated cases.
fn is_generating(phase: &str) -> bool {
    phase.starts_with("generate") || phase.starts_with("target")
}
