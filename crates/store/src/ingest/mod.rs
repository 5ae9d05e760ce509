//! Taking in runs and their files.

pub(crate) mod additions;
pub(crate) mod ci;
pub(crate) mod earlier;
pub(crate) mod imports;
pub(crate) mod properties;
pub(crate) mod runs;
pub(crate) mod sources;
