//! Typed notes, kept per finding until the server has them. They outlast a reload.

use leptos::prelude::window;
use web_sys::Storage;

fn storage() -> Option<Storage> {
    window().session_storage().ok().flatten()
}

fn key(finding: i64) -> String {
    format!("casebook-note-{finding}")
}

pub fn get(finding: i64) -> Option<String> {
    storage()?.get_item(&key(finding)).ok().flatten()
}

pub fn set(finding: i64, text: &str) {
    storage().map(|storage| {
        if text.is_empty() { storage.remove_item(&key(finding)) } else { storage.set_item(&key(finding), text) }
    });
}
