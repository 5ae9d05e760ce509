//! A form whose menus apply at once.

use leptos::prelude::*;
use web_sys::{Event, HtmlSelectElement};

use crate::dom::closest;

#[island]
pub fn SubmitOnChoice(children: Children) -> impl IntoView {
    let submit = |event: Event| {
        // From the keyboard, each arrow key changes the value; there, the form's button submits.
        let menu = closest::<HtmlSelectElement>(&event, "select:not(:focus-visible)");
        let _ = menu.and_then(|menu| menu.form()).map(|form| form.request_submit());
    };
    view! { <div class="contents" on:input=submit>{children()}</div> }
}
