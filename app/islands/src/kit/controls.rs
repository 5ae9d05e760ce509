//! Parts of forms that show nothing.

use leptos::prelude::*;

#[component]
pub fn HiddenFields(fields: Vec<(String, String)>) -> impl IntoView {
    fields.into_iter().map(|(name, value)| view! { <input type="hidden" name=name value=value /> }).collect_view()
}

/// Keeps Enter in a field from pressing the form's first button: this one is first, and sends nothing.
#[component]
pub fn NoImplicitSubmit() -> impl IntoView {
    view! { <button hidden formmethod="dialog" formnovalidate></button> }
}

/// The key that does what a button does.
#[component]
pub fn KeyHint(#[prop(into)] keys: String) -> impl IntoView {
    view! { <kbd aria-hidden="true">{keys}</kbd> }
}
