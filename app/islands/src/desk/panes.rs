//! Which finding is shown, and having the next ones at hand.

use std::{cell::RefCell, collections::BTreeMap};

use gloo_net::http::Request;
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::JsValue;
use web_sys::{Element, HtmlTextAreaElement, ScrollIntoViewOptions, ScrollLogicalPosition, Url};

use super::drafts;
use crate::dom::{find, find_all, find_in, set_class};

const AHEAD: usize = 5;
/// More rows are fetched when the current one is this near the end.
const MARGIN: usize = 15;

enum Pane {
    /// The number tells the latest request from one that a change has overtaken.
    Loading(u32),
    Ready(String),
}

#[derive(Default)]
struct State {
    current: Option<i64>,
    panes: BTreeMap<i64, Pane>,
    requests: u32,
    extending: bool,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

pub fn current() -> Option<i64> {
    STATE.with_borrow(|state| state.current)
}

pub fn id_of(element: &Element) -> Option<i64> {
    element.get_attribute("data-finding")?.parse().ok()
}

pub fn row(id: i64) -> Option<Element> {
    find(&format!("#rows > [data-finding='{id}']"))
}

/// The rows, and where the current one is among them.
fn rows() -> (Vec<Element>, Option<usize>) {
    let rows = find_all::<Element>("#rows > li");
    let place = rows.iter().position(|row| id_of(row) == current());
    (rows, place)
}

fn is_waiting(row: &Element) -> bool {
    !row.class_list().contains("answered") && !row.class_list().contains("skipped")
}

pub fn start() {
    let shown = find::<Element>("#pane > article").as_ref().and_then(id_of);
    STATE.with_borrow_mut(|state| state.current = shown);
    restore_draft();
    mark_row();
    look_ahead();
    document().body().map(|body| body.set_attribute("data-desk", "ready"));
}

pub fn step(forward: bool) {
    let (rows, place) = rows();
    let next = place.map_or(Some(0), |place| place.checked_add_signed(if forward { 1 } else { -1 }));
    if let Some(id) = next.and_then(|next| id_of(rows.get(next)?)) {
        go_to(id);
    }
}

/// Goes to the next row that still waits, starting again from the top at the end.
pub fn advance() {
    let (rows, place) = rows();
    let (before, after) = rows.split_at(place.map_or(0, |place| place + 1));
    if let Some(id) = after.iter().chain(before).find(|row| is_waiting(row)).and_then(id_of) {
        go_to(id);
    }
}

/// Shows a finding, with an entry in the browser's history.
pub fn go_to(id: i64) {
    if find::<Element>("#rows").is_none() {
        if current() != Some(id) {
            let _ = window().location().set_href(&format!("/findings/{id}"));
        }
        return;
    }
    let here = || window().location().href().ok();
    let own_link = row(id).and_then(|row| find_in::<Element>(&row, "a")?.get_attribute("href"));
    let url = own_link.or_else(|| {
        let url = Url::new(&here()?).ok()?;
        url.search_params().set("finding", &id.to_string());
        Some(url.href())
    });
    if address_id() != Some(id) {
        let _ = window().history().and_then(|history| history.push_state_with_url(&JsValue::NULL, "", url.as_deref()));
    }
    follow_address();
}

fn address_id() -> Option<i64> {
    Url::new(&window().location().href().ok()?).ok()?.search_params().get("finding")?.parse().ok()
}

/// Shows the finding that the address names, or else the first.
pub fn follow_address() {
    let Some(id) = address_id().or_else(|| id_of(&find("#rows > li")?)) else { return };
    if let Some(desk) = find::<Element>(".desk") {
        set_class(&desk, "reading-one", address_id().is_some());
    }
    if STATE.with_borrow_mut(|state| state.current.replace(id)) == Some(id) {
        return;
    }
    let html = STATE.with_borrow(|state| match state.panes.get(&id) {
        Some(Pane::Ready(html)) => Some(html.clone()),
        _ => None,
    });
    // The old form goes at once, so that no key can answer the wrong finding.
    draw(html.as_deref().unwrap_or("<p class=\"empty muted\">Loading…</p>"), false);
    mark_row();
    if html.is_none() {
        load(id);
    }
    look_ahead();
}

fn draw(html: &str, keep_scroll: bool) {
    let Some(pane) = find::<Element>("#pane") else { return };
    let body = || find_in::<Element>(&pane, ".finding-body");
    let scroll = body().filter(|_| keep_scroll).map(|body| body.scroll_top());
    let focused = document().active_element().filter(|element| pane.contains(Some(element)));
    pane.set_inner_html(html);
    if let Some((body, scroll)) = body().zip(scroll) {
        body.set_scroll_top(scroll);
    }
    restore_draft();
    if let Some(focused) = focused {
        crate::dom::focus(if keep_scroll && focused.id() == "note" { "#note" } else { "#pane" });
    }
}

fn restore_draft() {
    if let Some((note, draft)) = find::<HtmlTextAreaElement>("#note").zip(current().and_then(drafts::get)) {
        note.set_value(&draft);
    }
}

fn mark_row() {
    for link in find_all::<Element>("#rows [aria-current]") {
        let _ = link.remove_attribute("aria-current");
    }
    if let Some(link) = current().and_then(row).and_then(|row| find_in::<Element>(&row, "a")) {
        let _ = link.set_attribute("aria-current", "true");
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        link.scroll_into_view_with_scroll_into_view_options(&options);
    }
}

/// Loads the neighbours of the current row, and forgets the rest so that they are fresh when next shown.
fn look_ahead() {
    let (rows, place) = rows();
    let (before, after) = rows.split_at(place.map_or(0, |place| place + 1));
    let waiting = after.iter().chain(before).filter(|row| is_waiting(row) && id_of(row) != current()).take(AHEAD);
    let wanted: Vec<i64> = waiting.chain(after.first()).chain(before.iter().rev().nth(1)).filter_map(id_of).collect();
    STATE.with_borrow_mut(|state| {
        let current = state.current;
        state.panes.retain(|id, _| wanted.contains(id) || current == Some(*id));
    });
    wanted.into_iter().for_each(load);
    if after.len() < MARGIN {
        extend();
    }
}

/// Fetches findings again after a change to them.
pub fn refresh(ids: impl Fn(i64) -> bool) {
    STATE.with_borrow_mut(|state| state.panes.retain(|id, _| !ids(*id)));
    current().filter(|id| ids(*id)).into_iter().for_each(load);
    look_ahead();
}

async fn fetch(url: &str) -> Option<String> {
    let response = Request::get(url).send().await.ok()?;
    // A redirect leads to the sign-in page.
    if response.ok() && !response.redirected() { response.text().await.ok() } else { None }
}

fn load(id: i64) {
    let number = STATE.with_borrow_mut(|state| {
        state.requests += 1;
        let is_new = !state.panes.contains_key(&id);
        state.panes.entry(id).or_insert(Pane::Loading(state.requests));
        is_new.then_some(state.requests)
    });
    let Some(number) = number else { return };
    spawn_local(async move {
        let html = fetch(&format!("/findings/{id}/pane")).await;
        if !STATE.with_borrow(|state| matches!(state.panes.get(&id), Some(Pane::Loading(latest)) if *latest == number))
        {
            return;
        }
        STATE.with_borrow_mut(|state| match &html {
            Some(html) => state.panes.insert(id, Pane::Ready(html.clone())),
            None => state.panes.remove(&id),
        });
        match html.filter(|_| current() == Some(id)) {
            Some(html) => draw(&html, true),
            None if current() == Some(id) && find::<Element>("#pane > article").is_none() => {
                draw(
                    &format!(
                        "<p class=\"empty\">This finding could not be loaded. <a href=\"/findings/{id}\">Open its page</a></p>"
                    ),
                    false,
                );
            }
            None => {}
        }
    });
}

/// Appends the next page of the list.
pub fn extend() {
    spawn_local(async {
        fetch_more().await;
    });
}

async fn fetch_more() -> Option<()> {
    let url = find::<Element>("#more a")?.get_attribute("href")?;
    if STATE.with_borrow_mut(|state| std::mem::replace(&mut state.extending, true)) {
        return None;
    }
    let html = fetch(&url).await;
    STATE.with_borrow_mut(|state| state.extending = false);
    let page = document().create_element("div").ok()?;
    page.set_inner_html(&html?);
    let list = find::<Element>("#rows")?;
    while let Some(next) = find_in::<Element>(&page, "#rows > li") {
        // A changed score can bring a row round again.
        if id_of(&next).and_then(row).is_some() {
            next.remove();
        } else {
            list.append_child(&next).ok()?;
        }
    }
    find::<Element>("#more")?.set_inner_html(&find_in::<Element>(&page, "#more")?.inner_html());
    Some(())
}
