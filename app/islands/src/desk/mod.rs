//! The review desk.
//!
//! All that it knows is one [`State`], and all that happens is an [`Input`] to it. The state answers with [`Effect`]s,
//! which `browser` carries out. `view` draws the state, and `api` is the way to the server.

mod action;
pub mod api;
mod browser;
mod state;
mod view;
mod wire;

pub use self::{
    action::{Action, Command},
    state::{Draft, Effect, Input, Keystroke, ListNeed, Memory, Overlay, State, Target},
    view::Desk,
    wire::*,
};

/// The id of the search box, which is outside the island and takes the focus on `/`.
pub const SEARCH_BOX: &str = "search";
