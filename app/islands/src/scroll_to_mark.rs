//! A box of code that opens where its patch is.

use leptos::{html::Div, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

/// Scrolls its children so that the first `<mark>` among them is a third of the way down.
#[island]
pub fn ScrollToMark(children: Children) -> impl IntoView {
    let element = NodeRef::<Div>::new();
    Effect::new(move || {
        if let Some(editor) = element.get()
            && let Ok(Some(mark)) = editor.query_selector("mark")
        {
            editor.set_scroll_top(mark.unchecked_into::<HtmlElement>().offset_top() - editor.client_height() / 3);
        }
    });
    view! { <div class="editor" node_ref=element>{children()}</div> }
}
