//! Replays, fixes, and where the code under test comes from.

pub(crate) mod batches;
pub(crate) mod cross_tests;
pub(crate) mod projects;
pub(crate) mod proposals;
pub(crate) mod replays;
pub(crate) mod setups;
