//! Repos: their settings, and merging or deleting them.

pub mod removal;
pub mod settings;
