//! Keys, clicks and forms.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{
    Element, Event, FormData, HtmlElement, HtmlFormElement, HtmlInputElement, HtmlTextAreaElement, KeyboardEvent,
    MouseEvent, SubmitEvent, UrlSearchParams,
};

use super::{
    drafts, panes,
    saving::{Post, Saver},
};
use crate::{
    dom::{click, closest, find, find_all, focus, set_class},
    moves_on,
};

/// A class does what `:has()` does without JavaScript, and costs far less on every key.
fn mark_selection() {
    document().body().inspect(|body| set_class(body, "selecting", find::<Element>("#rows input:checked").is_some()));
}

pub fn listen(saver: Saver) {
    mark_selection();
    window_event_listener(ev::keydown, move |event| {
        if on_key(saver, &event) {
            event.prevent_default();
        }
    });
    window_event_listener(ev::click, |event| on_click(&event));
    window_event_listener(ev::submit, move |event| {
        on_submit(saver, &event);
    });
    window_event_listener(ev::input, |event| on_input(&event));
    window_event_listener(ev::popstate, |_| panes::follow_address());
    window_event_listener(ev::beforeunload, move |event| {
        if saver.is_busy() {
            event.prevent_default();
        }
    });
}

fn close_menus(except: Option<&Element>) {
    for menu in find_all::<Element>("details.menu[open]").iter().filter(|menu| Some(*menu) != except) {
        let _ = menu.remove_attribute("open");
    }
}

/// True if the key was ours.
fn on_key(saver: Saver, event: &KeyboardEvent) -> bool {
    let key = event.key();
    let field = closest::<HtmlElement>(event, "input:not([type=checkbox]), textarea, select");
    if key == "Escape" {
        close_menus(None);
        return field.is_some_and(|field| field.blur().is_ok());
    }
    if key == "Enter"
        && (event.ctrl_key() || event.meta_key())
        && field.as_ref().is_some_and(|field| field.id() == "note")
    {
        return click("#comment");
    }
    if field.is_some()
        || event.ctrl_key()
        || event.meta_key()
        || event.alt_key()
        || key.len() != 1
        || key == "'"
        || key == "\\"
    {
        return false;
    }
    if key == " " {
        let body =
            find::<Element>(".finding-body").filter(|_| closest::<Element>(event, "button, summary, input").is_none());
        let step = |body: Element| {
            body.set_scroll_top(body.scroll_top() + body.client_height() * if event.shift_key() { -3 } else { 3 } / 4)
        };
        return body.map(step).is_some();
    }
    // A key that is held down may move, but must not answer findings unseen.
    if event.repeat() && key != "j" && key != "k" {
        return false;
    }
    let control = format!("[data-key='{key}']");
    if click(&format!("details.menu[open] {control}")) {
        return true;
    }
    match key.as_str() {
        "j" | "k" => panes::step(key == "j"),
        "s" => {
            panes::current().and_then(panes::row).inspect(|row| set_class(row, "skipped", true));
            panes::advance();
        }
        "u" | "z" => saver.undo(),
        "x" => return click("#rows > .current input"),
        "/" => return focus("#search"),
        "n" => return focus("#note"),
        _ => {
            let in_bulk = find::<Element>("#rows input:checked").is_some() && "crd".contains(&key);
            let within = if in_bulk { "#bulk" } else { "main" };
            let outside_bulk = if in_bulk { "" } else { ":not(#bulk *)" };
            return click(&format!("{within} {control}:not(.choices *){outside_bulk}"));
        }
    }
    true
}

fn on_click(event: &MouseEvent) {
    close_menus(closest(event, "details.menu").as_ref());
    if event.ctrl_key() || event.meta_key() || event.shift_key() || event.button() != 0 {
        return;
    }
    if let Some(id) = closest::<Element>(event, "#rows a").and_then(|link| panes::id_of(&link.parent_element()?)) {
        event.prevent_default();
        panes::go_to(id);
    } else if closest::<Element>(event, "#more a").is_some() {
        event.prevent_default();
        panes::extend();
    }
}

fn on_input(event: &Event) {
    if let Some((note, finding)) = closest::<HtmlTextAreaElement>(event, "#note").zip(panes::current()) {
        drafts::set(finding, &note.value());
    } else if let Some(all) = closest::<HtmlInputElement>(event, "#select-all") {
        find_all::<HtmlInputElement>("#rows input").iter().for_each(|check| check.set_checked(all.checked()));
    } else if closest::<Element>(event, ".filters select:not(:focus-visible)").is_some() {
        // From the keyboard, each arrow key changes the value; there, Apply submits.
        click(".filters button");
    }
    mark_selection();
}

/// Posts a form of the pane in the background. Other forms are left to the browser.
fn on_submit(saver: Saver, event: &SubmitEvent) -> Option<()> {
    let form = closest::<HtmlFormElement>(event, "#pane form")?;
    let finding = panes::id_of(&form.closest("article").ok()??)?;
    let action = event.submitter()?.get_attribute("value")?;
    let fields =
        UrlSearchParams::new_with_str_sequence_sequence(FormData::new_with_form(&form).ok()?.unchecked_ref()).ok()?;
    fields.set("do", &action);
    event.prevent_default();
    close_menus(None);

    let answers = moves_on(&action);
    let note = find::<HtmlTextAreaElement>("#note").map(|note| note.value()).filter(|_| answers || action == "comment");
    drafts::set(finding, &find::<HtmlTextAreaElement>("#note")?.value());
    saver.post(Post { finding, url: form.get_attribute("action")?, body: fields.to_string().into(), action, note });
    if answers {
        panes::advance();
    }
    Some(())
}
