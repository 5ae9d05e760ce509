//! Which finding is shown, and having the next ones at hand.

use std::{cell::RefCell, collections::BTreeMap, iter::successors, time::Duration};

use gloo_net::http::Request;
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::JsValue;
use web_sys::{Element, HtmlTextAreaElement, ScrollIntoViewOptions, ScrollLogicalPosition, Url};

use super::drafts;
use crate::dom::{find, find_all, find_in, set_class};

/// Work that the reader does not wait for starts this long after a key, once the frame is drawn.
pub const AFTER_PAINT: Duration = Duration::from_millis(40);
const AHEAD: usize = 5;
/// More rows are fetched when the current one is this near the end.
const MARGIN: usize = 15;

enum Pane {
    /// The number tells the latest request from one that a change has overtaken.
    Loading(u32),
    /// Parsed when it arrives, so that showing it is only a move.
    Ready(Element),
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

/// The rows after the current one; all of them if it is not listed.
fn later() -> impl Iterator<Item = Element> {
    successors(
        current().and_then(row).map_or_else(|| find("#rows > li"), |row| row.next_element_sibling()),
        Element::next_element_sibling,
    )
}

fn previous() -> Option<Element> {
    current().and_then(row)?.previous_element_sibling()
}

/// The rows that still wait for an answer, starting again from the top at the end.
fn waiting() -> impl Iterator<Item = i64> {
    let earlier = successors(find::<Element>("#rows > li"), Element::next_element_sibling)
        .take_while(|row| id_of(row) != current());
    later().chain(earlier).filter(is_waiting).filter_map(|row| id_of(&row))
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
    if let Some(id) = if forward { later().next() } else { previous() }.as_ref().and_then(id_of) {
        go_to(id);
    }
}

pub fn advance() {
    if let Some(id) = waiting().next() {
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
    let article = STATE.with_borrow(|state| match state.panes.get(&id) {
        Some(Pane::Ready(article)) => Some(article.clone()),
        _ => None,
    });
    match article {
        Some(article) => draw(Some(article), false),
        None => {
            // The old form goes at once, so that no key can answer the wrong finding.
            draw(parsed("<p class=\"empty muted\">Loading…</p>"), false);
            load(id);
        }
    }
    mark_row();
    set_timeout(look_ahead, AFTER_PAINT);
}

fn parsed(html: &str) -> Option<Element> {
    let holder = document().create_element("div").ok()?;
    holder.set_inner_html(html);
    holder.first_element_child()
}

fn draw(content: Option<Element>, keep_scroll: bool) {
    let Some((pane, content)) = find::<Element>("#pane").zip(content) else { return };
    let body = || find_in::<Element>(&pane, ".finding-body");
    let scroll = body().filter(|_| keep_scroll).map(|body| body.scroll_top());
    let focused = document().active_element().filter(|element| pane.contains(Some(element)));
    pane.replace_children_with_node_1(&content);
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
        link.parent_element().inspect(|row| set_class(row, "current", false));
    }
    if let Some(link) = current().and_then(row).and_then(|row| find_in::<Element>(&row, "a")) {
        let _ = link.set_attribute("aria-current", "true");
        link.parent_element().inspect(|row| set_class(row, "current", true));
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        link.scroll_into_view_with_scroll_into_view_options(&options);
    }
}

/// Loads the neighbours of the current row, and forgets the rest so that they are fresh when next shown.
fn look_ahead() {
    let beside = later().next().into_iter().chain(previous()).filter_map(|row| id_of(&row));
    let wanted: Vec<i64> = waiting().take(AHEAD).chain(beside).collect();
    STATE.with_borrow_mut(|state| {
        let current = state.current;
        state.panes.retain(|id, _| wanted.contains(id) || current == Some(*id));
    });
    wanted.into_iter().for_each(load);
    if later().nth(MARGIN).is_none() {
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
        let article = fetch(&format!("/findings/{id}/pane")).await.as_deref().and_then(parsed);
        if !STATE.with_borrow(|state| matches!(state.panes.get(&id), Some(Pane::Loading(latest)) if *latest == number))
        {
            return;
        }
        STATE.with_borrow_mut(|state| match &article {
            Some(article) => state.panes.insert(id, Pane::Ready(article.clone())),
            None => state.panes.remove(&id),
        });
        match article.filter(|_| current() == Some(id)) {
            Some(article) => draw(Some(article), true),
            None if current() == Some(id) && find::<Element>("#pane > article").is_none() => {
                draw(
                    parsed(&format!(
                        "<p class=\"empty\">This finding could not be loaded. <a href=\"/findings/{id}\">Open its page</a></p>"
                    )),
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
