//! The `casebook` binary: command line, HTTP routes and start-up.

mod api;
mod assets;
pub mod cli;
mod http;

pub use http::router;
