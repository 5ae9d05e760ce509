//! Running the user's own coding agent on one target, in the sandbox.
//!
//! Start at `launch`. It has `start` start the agent in a `checkout`, `supervise` watch it, and `collect` read what it
//! left. `model` is its way to its model, and `spool` keeps its work on disk until the server has it.

mod check;
mod checkout;
mod collect;
mod launch;
mod model;
mod preset;
mod programs;
mod release;
mod rollout;
mod spool;
mod start;
mod supervise;

pub(crate) use self::{
    checkout::Checkout,
    collect::{gathered, tail},
    launch::WorkerContext,
};
pub use self::{
    launch::Agent,
    preset::Preset,
    spool::{Spool, WorkFolder},
    start::{Allowance, is_secret_variable},
    supervise::NOT_RUN,
};

/// Our instructions for agents.
pub const SKILL: &str = include_str!("../../skill/SKILL.md");
const CHECKER_SKILL: &str = include_str!("../../skill/CHECKER.md");
pub const SKILL_NAME: &str = "casebook-property-testing";
