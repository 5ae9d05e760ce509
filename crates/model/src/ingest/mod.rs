//! Taking in runs and their files.

pub mod ci;
pub mod fixed;
pub mod run;
pub mod source;
