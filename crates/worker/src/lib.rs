//! All that executes untrusted code. The server never calls this crate; commands and workers do.
//!
//! Start with `jobs/`, the loop that takes jobs. Every call outside it blocks: `replay/` proves findings, `agent/` runs
//! agents, and `sandbox/` says what their code may touch.

pub mod agent;
mod cache;
mod corpus;
mod folder;
mod jobs;
mod process;
mod replay;
mod sandbox;

pub use self::{
    jobs::{Options, Until, Worker, tell, with_replayer},
    process::{end_with_parent, hide_memory, own_name},
    replay::{Origin, Replayer, Settings},
    sandbox::{
        Isolation,
        proxy::{AllowedHost, lend_sockets},
    },
};
