//! The parts of Casebook's pages that run in the browser, and the components that they share with the other pages.
//!
//! Start at [`desk`]. This is a crate of its own so that editing a page does not rebuild the wasm. It knows nothing of
//! the model or the service: the server hands it plain data.

#![recursion_limit = "256"]

mod code_editor;
mod copy;
pub mod desk;
mod dom;
pub mod kit;
mod live;
mod reload;
mod submit_on_choice;

pub use self::{
    code_editor::CodeEditor, copy::CopyButtons, live::Live, reload::ReloadOnChange, submit_on_choice::SubmitOnChoice,
};

#[cfg(feature = "hydrate")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    leptos::mount::hydrate_islands();
}
