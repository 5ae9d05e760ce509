//! The parts of Casebook's pages that run in the browser.
//!
//! They only speed up what the server's HTML can already do. This is a crate of its own so that
//! editing a page does not rebuild the wasm.

mod copy;
mod desk;
mod dom;
mod live;

use serde::{Deserialize, Serialize};

pub use self::{copy::CopyButtons, desk::Desk, live::Live};

/// The server's answer to a form that the desk has posted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Saved {
    pub summary: String,
    pub notices: Vec<String>,
    pub action: Option<i64>,
    pub rows: Vec<SavedRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedRow {
    pub id: i64,
    pub group: i64,
    pub is_open: bool,
    pub selection: String,
    pub stage_html: String,
    pub total_html: String,
}

/// Whether a button's action answers the finding, so that the next one should follow.
pub fn moves_on(action: &str) -> bool {
    matches!(action.split(':').next(), Some("confirm" | "reject" | "discuss" | "accept" | "decline"))
}

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    leptos::mount::hydrate_islands();
}
