//! Short forms of DOM calls.

use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

/// The event's target or its nearest ancestor that matches.
pub fn closest<T: JsCast>(event: &Event, selector: &str) -> Option<T> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()??.dyn_into().ok()
}
