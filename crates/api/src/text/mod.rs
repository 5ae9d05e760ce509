//! The sentences that pages and the command line show.

pub mod answers;
mod history;
pub mod report;
