//! What comes and goes above a page. Each also opens without JavaScript.

use leptos::{html, prelude::*};
use web_sys::HtmlDetailsElement;

use super::{KeyHint, Tone};

/// Lets an island open and close something, and tells it when the reader does.
#[derive(Clone, Copy)]
pub struct Switch {
    pub is_open: Signal<bool>,
    pub set: Callback<bool>,
}

#[component]
pub fn Menu(
    #[prop(into)] label: Signal<String>,
    /// Its name for a screen reader, where the label alone is unclear.
    #[prop(optional)]
    name: Option<String>,
    #[prop(optional_no_strip)] key: Option<char>,
    #[prop(into, default = "button quiet".into())] look: Signal<&'static str>,
    #[prop(optional)] opens_up: bool,
    #[prop(optional)] starts_open: bool,
    #[prop(optional)] switch: Option<Switch>,
    children: Children,
) -> impl IntoView {
    let toggled = move |event: web_sys::Event| {
        switch.inspect(|it| it.set.run(event_target::<HtmlDetailsElement>(&event).open()));
    };
    let is_open = move || switch.map_or(starts_open, |it| it.is_open.get());
    view! {
        <details class=if opens_up { "menu up" } else { "menu down" } open=is_open on:toggle=toggled>
            <summary class=move || look.get() aria-label=name>{move || label.get()}{key.map(|key| view! { <KeyHint keys=key /> })}</summary>
            <div>{children()}</div>
        </details>
    }
}

/// A button with `popovertarget=ID` opens it.
#[component]
pub fn Dialog(id: &'static str, title: &'static str, switch: Switch, children: Children) -> impl IntoView {
    let element = NodeRef::<html::Div>::new();
    Effect::new(move || {
        let _ = element.get().map(|it| it.toggle_popover_with_force(switch.is_open.get()));
    });
    let toggled = move |_| {
        element.get_untracked().inspect(|it| switch.set.run(it.matches(":popover-open").unwrap_or_default()));
    };
    view! {
        <div id=id class="dialog" popover="auto" role="dialog" aria-label=title node_ref=element on:toggle=toggled>
            <div class="heading"><h2>{title}</h2><button class="quiet" popovertarget=id>"Close"</button></div>
            {children()}
        </div>
    }
}

/// Its children are buttons, and whatever goes with the text.
#[component]
pub fn Toast(
    #[prop(optional)] tone: Tone,
    #[prop(optional)] lead: &'static str,
    text: String,
    children: Children,
) -> impl IntoView {
    view! {
        <div class=format!("toast {}", tone.class())>
            <span>{(!lead.is_empty()).then(|| view! { <b>{lead}" "</b> })}<super::Spans text /></span>
            {children()}
        </div>
    }
}
