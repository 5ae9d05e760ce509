//! The copy buttons of code blocks.

use std::time::Duration;

use leptos::{ev, prelude::*, task::spawn_local};
use web_sys::Element;

use crate::dom::closest;

/// One listener serves every button, those that the desk adds later too.
#[island]
pub fn CopyButtons() -> impl IntoView {
    Effect::new(|| {
        window_event_listener(ev::click, |event| {
            let code = closest::<Element>(&event, "figure").and_then(|figure| figure.query_selector("code").ok()?);
            if let Some((button, code)) = closest::<Element>(&event, "[data-copy]").zip(code) {
                spawn_local(copy(button, code));
            }
        });
    });
    view! { <span hidden></span> }
}

async fn copy(button: Element, code: Element) {
    let text = code.text_content().unwrap_or_default();
    // Browsers offer the clipboard only on HTTPS and localhost.
    let copied = window().is_secure_context() && window().navigator().clipboard().write_text(&text).await.is_ok();
    if !copied && let Ok(Some(selection)) = window().get_selection() {
        let _ = selection.select_all_children(&code);
    }
    button.set_text_content(Some(if copied { "Copied" } else { "Selected: press Ctrl+C" }));
    set_timeout(move || button.set_text_content(Some("Copy")), Duration::from_secs(2));
}
