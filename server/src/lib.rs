//! The `casebook` binary: command line, HTTP routes and start-up.

mod api;
mod assets;
pub mod cli;
mod http;
mod limits;
mod observe;

pub use self::{http::router, limits::Limits};
