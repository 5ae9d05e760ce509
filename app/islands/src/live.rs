//! A part of a page that keeps itself current.

use std::time::Duration;

use gloo_net::http::Request;
use leptos::{html::Div, prelude::*, task::spawn_local};

const EVERY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
struct Part {
    url: StoredValue<String>,
    element: NodeRef<Div>,
    /// What was last put in.
    shown: StoredValue<String>,
}

/// Shows its children, and then what `url` answers, again and again.
#[island]
pub fn Live(url: String, children: Children) -> impl IntoView {
    let part = Part { url: StoredValue::new(url), element: NodeRef::new(), shown: StoredValue::default() };
    Effect::new(move || part.refresh_soon());
    view! { <div id="live" node_ref=part.element>{children()}</div> }
}

/// `None` if the server cannot be reached, or the reader is no longer signed in.
pub(crate) async fn fetch(url: &str) -> Option<String> {
    let response = Request::get(url).send().await.ok()?;
    Some(response).filter(|it| it.ok() && !it.redirected())?.text().await.ok()
}

impl Part {
    fn refresh_soon(self) {
        set_timeout(move || spawn_local(self.refresh()), EVERY);
    }

    /// Nothing is replaced under the keyboard's focus, or a ticked box.
    async fn refresh(self) {
        if let Some(element) = self.element.get_untracked()
            && !document().hidden()
        {
            let html = fetch(&self.url.get_value()).await;
            element.set_class_name(if html.is_some() { "" } else { "stale" });
            let is_in_use = matches!(element.query_selector(":focus-visible, input:checked"), Ok(Some(_)));
            if let Some(html) = html.filter(|html| *html != *self.shown.read_value() && !is_in_use) {
                element.set_inner_html(&html);
                self.shown.set_value(html);
            }
        }
        self.refresh_soon();
    }
}
