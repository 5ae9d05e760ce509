//! All that executes untrusted code. The server never calls this crate; commands and workers do.
//!
//! Every call blocks.

pub mod agent;
mod cache;
mod folder;
mod process;
mod replay;
mod sandbox;

pub use self::{
    process::{end_with_parent, hide_memory, own_name},
    replay::{Origin, Replayer, Settings},
    sandbox::Isolation,
};
