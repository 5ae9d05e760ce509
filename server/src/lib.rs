//! The `casebook` binary: command line, HTTP routes and start-up.
//!
//! Start with `cli/mod.rs` for a command, `api/mod.rs` for a route of the API, and `http.rs` for what every request passes.

mod api;
mod assets;
pub mod cli;
mod http;
mod limits;
mod mcp;
mod observe;

pub use self::{http::router, limits::Limits};
