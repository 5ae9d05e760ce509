//! The document around every page.

use axum::response::{Html, IntoResponse, Response};
use casebook_islands::CopyButtons;
use casebook_model::access::Ability;
use leptos::prelude::*;

use crate::{
    kit::{Form, Layout, PageReceipt},
    to::{self, Href},
    viewer::{Viewer, viewer},
    visit::{Guest, Visit},
};

#[derive(Clone, Copy)]
enum Frame {
    /// A small box with no navigation, for guests and errors.
    Card,
    /// To be read from top to bottom by someone with no account.
    Letter,
    Page,
    /// It fills the window.
    Desk,
}

fn respond<V: IntoView>(viewer: Viewer, frame: Frame, title: &str, body: impl FnOnce() -> V) -> Response {
    let guest = viewer.guest.clone();
    let html = Html(format!("<!DOCTYPE html>{}", viewer.render(|| document(frame, title.into(), body().into_any()))));
    if guest.is_new_cookie { guest.set_cookie(&guest.cookie, html) } else { html.into_response() }
}

fn document(frame: Frame, title: String, body: AnyView) -> String {
    view! { <Document frame title>{body}</Document> }.to_html()
}

impl Guest {
    pub fn card<V: IntoView>(&self, title: &str, body: impl FnOnce() -> V) -> Response {
        respond(self.viewer(), Frame::Card, title, body)
    }

    pub fn letter<V: IntoView>(&self, title: &str, body: impl FnOnce() -> V) -> Response {
        respond(self.viewer(), Frame::Letter, title, body)
    }
}

impl Visit {
    pub fn page<V: IntoView>(&self, title: &str, body: impl FnOnce() -> V) -> Response {
        respond(self.viewer(), Frame::Page, title, body)
    }

    pub fn desk<V: IntoView>(&self, title: &str, body: impl FnOnce() -> V) -> Response {
        respond(self.viewer(), Frame::Desk, title, body)
    }

    /// A part of a page, with no document around it.
    pub fn fragment<V: IntoView>(&self, body: impl FnOnce() -> V) -> Response {
        Html(self.viewer().render(|| body().into_any().to_html())).into_response()
    }
}

#[component]
fn Document(frame: Frame, title: String, children: Children) -> impl IntoView {
    let assets = viewer().guest.site.assets;
    let (class, body) = match frame {
        Frame::Card => {
            ("alone", view! { <main class="card"><p class="brand"><Brand /></p>{children()}</main> }.into_any())
        }
        Frame::Letter => ("reading", view! { <main class="letter">{children()}</main><CopyButtons /> }.into_any()),
        Frame::Page => ("reading", view! { <SignedIn class="page"><PageReceipt />{children()}</SignedIn> }.into_any()),
        Frame::Desk => ("working", view! { <SignedIn class="workplace">{children()}</SignedIn> }.into_any()),
    };
    view! {
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>{format!("{title} · Casebook")}</title>
                <link rel="icon" href=format!("{assets}/icon.svg") />
                <link rel="stylesheet" href=format!("{assets}/casebook.css") />
                <script type="module" src=format!("{assets}/boot.js")></script>
            </head>
            <body class=class>{body}</body>
        </html>
    }
}

#[component]
fn Brand() -> impl IntoView {
    view! { <img src=format!("{}/icon.svg", viewer().guest.site.assets) alt="" width="20" height="20" />"Casebook" }
}

#[component]
fn SignedIn(class: &'static str, children: Children) -> impl IntoView {
    view! {
        <a class="skip" href="#main">"Skip to the content"</a>
        <header class="top">
            <a class="brand" href=to::overview()><Brand /></a>
            <Navigation />
            <div class="who">
                <a href=to::account()>{viewer().name().to_owned()}</a>
                <Form action=to::logout() layout=Layout::Row><button class="quiet">"Sign out"</button></Form>
            </div>
        </header>
        <main id="main" class=class>{children()}</main>
        <CopyButtons />
    }
}

#[component]
fn Navigation() -> impl IntoView {
    // Each with the patterns of the other pages that count as a part of it.
    let sections: [(&str, Href, &[&str], Ability); _] = [
        ("Overview", to::overview(), &[to::REPO, to::SETTINGS], Ability::Read),
        ("Queue", to::queue(), &[to::FINDING], Ability::Read),
        ("Replay", to::replays(), &[to::SOURCES], Ability::Read),
        ("Outbox", to::outbox(), &[to::OFFERS, to::LEADS, to::WEBHOOKS], Ability::Read),
        ("Campaigns", to::campaigns(), &[to::TARGET], Ability::Read),
        ("Report", to::report(), &[], Ability::Read),
        ("Runs", to::runs(), &[], Ability::Read),
        ("Properties", to::properties(), &[], Ability::Read),
        ("Activity", to::activity(), &[], Ability::Read),
        ("Import", to::import(), &[to::PRICES], Ability::Upload),
        ("Members", to::members(), &[], Ability::Manage),
        ("Tokens", to::tokens(), &[], Ability::Manage),
    ];
    let viewer = viewer();
    let is_here = |path: &str| path.split('/').nth(1) == viewer.guest.here.path().split('/').nth(1);
    let link = |(label, href, others, _): (&'static str, Href, &[&str], Ability)| {
        let is_current = is_here(href.path()) || others.iter().any(|it| is_here(it));
        view! { <a href=href aria-current=is_current.then_some("page")>{label}</a> }
    };
    let links = sections.into_iter().filter(|section| viewer.can_somewhere(section.3)).map(link).collect_view();
    view! { <nav aria-label="Sections">{links}</nav> }
}
