//! Small pieces of a page.

use casebook_islands::Live;
use casebook_model::Time;
use leptos::{either::Either, prelude::*};

use super::{Figure, FigureText, Spans, Tone};
use crate::{to::Href, viewer::viewer};

/// Given `None`, it shows nothing. The text may hold `code spans`.
#[component]
pub fn Notice(#[prop(optional)] tone: Tone, #[prop(into)] text: Option<String>) -> impl IntoView {
    text.map(|text| view! { <p class=format!("notice {}", tone.class())><Spans text /></p> }).into_any()
}

#[component]
pub fn Moment(#[prop(into)] at: Option<Time>, #[prop(default = "not recorded")] absent: &'static str) -> impl IntoView {
    match at {
        Some(at) => Either::Left(view! {
            <time datetime=at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)>{at.format("%Y-%m-%d %H:%M UTC").to_string()}</time>
        }),
        None => Either::Right(view! { <span class="unknown">{absent}</span> }),
    }
    .into_any()
}

#[component]
pub fn Link(to: Href, #[prop(into)] text: String, #[prop(optional)] look: Option<&'static str>) -> impl IntoView {
    view! { <a class=look href=to>{text}</a> }
}

/// A link to another site, which shows where it leads.
#[component]
pub fn OutsideLink(#[prop(into)] url: String) -> impl IntoView {
    let shown = url.split_once("://").map_or(url.as_str(), |it| it.1).to_owned();
    view! { <a class="outside" href=url rel="noopener noreferrer">{shown}</a> }
}

#[component]
pub fn Tabs(name: &'static str, tabs: Vec<(&'static str, Href)>, current: &'static str) -> impl IntoView {
    let tab = |(label, href): (&'static str, Href)| view! { <a href=href aria-current=(label == current).then_some("page")>{label}</a> };
    view! { <nav class="tabs" aria-label=name>{tabs.into_iter().map(tab).collect_view()}</nav> }
}

/// It goes in a `<dl>`.
#[component]
pub fn Fact(label: &'static str, children: Children) -> impl IntoView {
    view! { <div><dt>{label}</dt><dd>{children()}</dd></div> }.into_any()
}

#[component]
pub fn TextFact(label: &'static str, #[prop(into)] text: Option<String>) -> impl IntoView {
    view! { <Fact label><FigureText figure=Figure::text(text) /></Fact> }
}

/// Keeps itself current. The page's handler must answer with this part alone when `wants_live_part` is set.
#[component]
pub fn LivePart(#[prop(optional)] address: Option<Href>, children: Children) -> impl IntoView {
    let guest = &viewer().guest;
    let url = address.unwrap_or_else(|| guest.here.clone()).with("live", true).with("key", &guest.key).to_string();
    let part = children();
    view! { <Live url>{part}</Live> }
}
