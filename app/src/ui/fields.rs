//! Labelled controls for long forms. A hint may hold `code spans`.

use leptos::prelude::*;

use super::{
    highlight::escape,
    widgets::{option, spans},
};

pub fn labelled(label: &str, name: &'static str, control: AnyView, hint: &str) -> AnyView {
    view! { <div class="field"><label for=name>{label.to_owned()}</label>{control}<p id=format!("{name}-hint") class="muted small">{spans(hint)}</p></div> }.into_any()
}

pub fn field(label: &str, name: &'static str, value: &str, hint: &str) -> AnyView {
    let control = view! { <input id=name name=name value=value.to_owned() aria-describedby=format!("{name}-hint") /> };
    labelled(label, name, control.into_any(), hint)
}

pub fn area(label: &str, name: &'static str, value: &str, rows: u8, hint: &str) -> AnyView {
    // Browsers drop one line feed at the start.
    let text = format!("\n{}", escape(value));
    let control = view! { <textarea id=name name=name rows=rows aria-describedby=format!("{name}-hint") inner_html=text></textarea> };
    labelled(label, name, control.into_any(), hint)
}

/// `options` are values with their labels.
pub fn choice<'a>(
    label: &str,
    name: &'static str,
    chosen: &str,
    options: impl Iterator<Item = (&'a str, &'a str)>,
    hint: &str,
) -> AnyView {
    let options = options.map(|(value, label)| option(value, label, chosen)).collect_view();
    labelled(
        label,
        name,
        view! { <select id=name name=name aria-describedby=format!("{name}-hint")>{options}</select> }.into_any(),
        hint,
    )
}

pub fn tick(label: &'static str, name: &'static str, is_ticked: bool, hint: &str) -> AnyView {
    view! { <div><label class="tick"><input type="checkbox" name=name value="true" checked=is_ticked />{label}</label><p class="muted small">{spans(hint)}</p></div> }.into_any()
}

/// Always empty: a secret is never sent back.
pub fn secret(label: &str, name: &'static str, is_set: bool, hint: &str) -> AnyView {
    let placeholder = is_set.then_some("Saved. Leave it empty to keep it.");
    let control = view! { <input type="password" autocomplete="new-password" id=name name=name placeholder=placeholder aria-describedby=format!("{name}-hint") /> };
    labelled(label, name, control.into_any(), hint)
}
