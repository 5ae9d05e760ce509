//! A part of a page that keeps itself current.

use std::time::Duration;

use gloo_net::http::Request;
use leptos::{prelude::*, task::spawn_local};

const EVERY: Duration = Duration::from_secs(3);

/// Fills the element with the id `live` from `url`, again and again.
#[island]
pub fn Live(url: String) -> impl IntoView {
    Effect::new(move || {
        let url = url.clone();
        set_timeout(move || spawn_local(refresh(url, String::new())), EVERY);
    });
    view! { <span hidden></span> }
}

async fn fetch(url: &str) -> Option<String> {
    Request::get(url).send().await.ok().filter(|it| it.ok() && !it.redirected())?.text().await.ok()
}

/// `shown` is what was last put in. Nothing is replaced under the keyboard's focus, or a ticked box.
async fn refresh(url: String, mut shown: String) {
    if let Some(live) = document().get_element_by_id("live").filter(|_| !document().hidden()) {
        let html = fetch(&url).await;
        let _ = live.class_list().toggle_with_force("stale", html.is_none());
        let is_in_use = matches!(live.query_selector(":focus-visible, input:checked"), Ok(Some(_)));
        if let Some(html) = html.filter(|html| *html != shown && !is_in_use) {
            live.set_inner_html(&html);
            shown = html;
        }
    }
    set_timeout(move || spawn_local(refresh(url, shown)), EVERY);
}
