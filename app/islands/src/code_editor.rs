//! A box of code that opens where its patch is, and asks before an edit is left unsaved.

use leptos::{ev, html::Div, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

/// Scrolls its children so that the first `<mark>` among them is a third of the way down.
#[island]
pub fn CodeEditor(children: Children) -> impl IntoView {
    let element = NodeRef::<Div>::new();
    let is_unsaved = StoredValue::new(false);
    Effect::new(move || {
        if let Some(editor) = element.get()
            && let Ok(Some(mark)) = editor.query_selector("mark")
        {
            editor.set_scroll_top(mark.unchecked_into::<HtmlElement>().offset_top() - editor.client_height() / 3);
        }
    });
    Effect::new(move || {
        window_event_listener(ev::submit, move |_| is_unsaved.set_value(false));
        window_event_listener(ev::beforeunload, move |event| {
            if is_unsaved.get_value() {
                event.prevent_default();
            }
        });
    });
    view! { <div class="editor" node_ref=element on:input=move |_| is_unsaved.set_value(true)>{children()}</div> }
}
