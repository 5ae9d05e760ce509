//! All that executes untrusted code. The server never calls this crate; commands and workers do.
//!
//! | Folder | Job |
//! |---|---|
//! | `jobs/` | The loop that takes jobs from the server. Start here. Every call outside it blocks |
//! | `proof/` | The steps that prove a finding, in order. They know no language |
//! | `languages/` | What differs between languages, behind one trait |
//! | `environment/` | Choosing a version of the code, and building it |
//! | `rerun/` | Running a campaign's kept suite on another revision |
//! | `agent/` | Running a coding agent on a target |
//! | `sandbox/` | The one way to run anything untrusted |

pub mod agent;
mod cache;
mod corpus;
mod environment;
mod folder;
mod jobs;
mod languages;
mod onlooker;
mod process;
mod proof;
mod replayer;
mod rerun;
mod sandbox;

pub use self::{
    environment::Origin,
    jobs::{Options, Until, Worker, tell, with_replayer},
    process::{end_with_parent, hide_memory, own_name},
    replayer::{Replayer, Settings},
    sandbox::{
        Isolation,
        proxy::{AllowedHost, lend_sockets},
    },
};
