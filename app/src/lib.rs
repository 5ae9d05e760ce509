//! Casebook's pages.
//!
//! A handler asks the service for data, then renders a Leptos view in one go, so that status codes
//! are right and every page is whole without JavaScript. Forms post to handlers here. The parts
//! that run in the browser are islands, in `app/islands`.

#![recursion_limit = "256"]

mod failure;
mod form;
mod layout;
mod pages;
mod routes;
mod ui;
pub mod upload;
mod visit;

pub use self::{failure::Failure, pages::download::attachment, routes::router, ui::highlight::warm_up, visit::Site};
