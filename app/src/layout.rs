//! The document around every page.

use std::sync::Arc;

use axum::response::{Html, IntoResponse, Response};
use casebook_islands::{CopyButtons, Desk};
use casebook_model::access::Ability;
use hydration_context::SsrSharedContext;
use leptos::prelude::*;

use crate::{
    ui::{help, widgets::csrf},
    visit::{Guest, Visit},
};

/// Renders with a shared context of its own, which islands need.
pub fn to_html(view: impl FnOnce() -> AnyView) -> String {
    let owner = Owner::new_root(Some(Arc::new(SsrSharedContext::new_islands())));
    let html = owner.with(|| view().to_html());
    owner.unset();
    html
}

fn document(assets: &str, title: &str, class: &'static str, body: impl FnOnce() -> AnyView) -> Html<String> {
    let html = to_html(|| {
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
                <body class=class>{body()}</body>
            </html>
        }
        .into_any()
    });
    Html(format!("<!DOCTYPE html>{html}"))
}

/// A page with no navigation, for guests and errors.
pub fn card(assets: &str, title: &str, body: AnyView) -> Html<String> {
    let icon = format!("{assets}/icon.svg");
    document(assets, title, "alone", || {
        view! {
            <main class="card">
                <p class="brand"><img src=icon alt="" width="20" height="20" />"Casebook"</p>
                {body}
            </main>
        }
        .into_any()
    })
}

impl Guest {
    pub fn page(&self, title: &str, body: AnyView) -> Response {
        self.with_cookie(card(self.site.assets, title, body))
    }

    /// A page to read from top to bottom, for someone with no account.
    pub fn letter(&self, title: &str, body: AnyView) -> Response {
        self.with_cookie(document(self.site.assets, title, "reading", || {
            view! { <main class="letter">{body}</main><CopyButtons /> }.into_any()
        }))
    }

    fn with_cookie(&self, page: Html<String>) -> Response {
        if self.is_new_cookie { self.set_cookie(&self.cookie, page) } else { page.into_response() }
    }
}

impl Visit {
    pub fn page(&self, title: &str, body: AnyView) -> Response {
        self.frame(title, "reading", || view! { <main id="main" class="page">{body}</main> }.into_any())
    }

    /// A page that fills the window and answers to the desk's keys.
    pub fn desk(&self, title: &str, body: AnyView) -> Response {
        self.frame(title, "working", || view! { {body} {help::keys()} <Desk /> }.into_any())
    }

    fn frame(&self, title: &str, class: &'static str, body: impl FnOnce() -> AnyView) -> Response {
        let frame = || {
            view! {
                <a class="skip" href="#main">"Skip to the content"</a>
                {self.navigation()}
                {body()}
                <CopyButtons />
            }
            .into_any()
        };
        document(self.guest.site.assets, title, class, frame).into_response()
    }

    fn navigation(&self) -> AnyView {
        let sections: [(&str, &[&str], Ability); _] = [
            ("Overview", &["/", "/repos/", "/settings/"], Ability::Read),
            ("Queue", &["/queue", "/findings/"], Ability::Read),
            ("Replay", &["/replays", "/sources"], Ability::Read),
            ("Outbox", &["/outbox", "/offers", "/leads", "/webhooks"], Ability::Read),
            ("Campaigns", &["/campaigns", "/targets/"], Ability::Read),
            ("Report", &["/report"], Ability::Read),
            ("Runs", &["/runs"], Ability::Read),
            ("Properties", &["/properties"], Ability::Read),
            ("Activity", &["/activity"], Ability::Read),
            ("Import", &["/import", "/prices"], Ability::Upload),
            ("Members", &["/members"], Ability::Manage),
            ("Tokens", &["/tokens"], Ability::Manage),
        ];
        let here = self.guest.uri.path();
        let link = |(label, paths, _): (&'static str, &'static [&'static str], Ability)| {
            let is_here = paths.iter().any(|path| if *path == "/" { here == "/" } else { here.starts_with(path) });
            view! { <a href=paths[0] aria-current=is_here.then_some("page")>{label}</a> }
        };
        let links = sections.into_iter().filter(|section| self.actor.can_somewhere(section.2)).map(link).collect_view();
        view! {
            <header class="top">
                <a class="brand" href="/">
                    <img src=format!("{}/icon.svg", self.guest.site.assets) alt="" width="20" height="20" />
                    "Casebook"
                </a>
                <nav aria-label="Sections">{links}</nav>
                <form class="who" method="post" action="/logout">
                    {csrf(&self.guest)}
                    <a href="/account">{self.actor.name.clone()}</a>
                    <button class="quiet">"Sign out"</button>
                </form>
            </header>
        }
        .into_any()
    }
}
