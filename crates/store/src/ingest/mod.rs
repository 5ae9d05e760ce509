//! Taking in runs and their files.

pub(crate) mod additions;
pub(crate) mod ci;
pub(crate) mod earlier;
pub(crate) mod imports;
pub(crate) mod properties;
mod pruning;
mod result_list;
mod results;
pub(crate) mod runs;
pub(crate) mod sources;
