//! The way from a confirmed finding to a merged fix.

pub(crate) mod forge_tokens;
pub(crate) mod hooks;
pub(crate) mod messages;
mod offers;
pub(crate) mod submissions;
pub(crate) mod write_ups;
