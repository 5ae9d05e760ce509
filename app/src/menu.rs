//! The sections of the site, and the pages of each.

use casebook_model::access::Ability;
use leptos::prelude::*;

use crate::{to, viewer::viewer};

#[derive(Clone, Copy)]
enum Shown {
    Always,
    With(Ability),
    /// To those who have the ability in all repos.
    Everywhere(Ability),
}

/// A label, the address of a page and the patterns of those that count as a part of it, and who is shown it.
type Entry = (&'static str, &'static [&'static str], Shown);

const READ: Shown = Shown::With(Ability::Read);

/// Each is named after its first page.
const SECTIONS: [&[Entry]; 6] = [
    &[("Inbox", &[to::OVERVIEW], READ), ("Activity", &[to::ACTIVITY], READ)],
    &[("Queue", &[to::QUEUE, to::FINDING], READ)],
    &[("Outbox", &[to::OUTBOX, to::OFFERS, to::LEADS, to::WEBHOOKS], READ)],
    &[("Repos", &[to::REPOS, to::SETTINGS, to::MANAGE], READ)],
    &[
        ("Campaigns", &[to::CAMPAIGNS, to::TARGET], READ),
        ("Import", &[to::IMPORT, to::UNDO_IMPORT], Shown::With(Ability::Upload)),
        ("Runs", &[to::RUNS], READ),
        ("Replay", &[to::REPLAYS, to::SOURCES], READ),
        ("Properties", &[to::PROPERTIES], READ),
    ],
    &[("Report", &[to::REPORT], READ)],
];

const SETTINGS: &[Entry] = &[
    ("Account", &[to::ACCOUNT], Shown::Always),
    ("Members", &[to::MEMBERS], Shown::With(Ability::Manage)),
    ("Tokens", &[to::TOKENS], Shown::With(Ability::Manage)),
    ("Prices", &[to::PRICES], Shown::Everywhere(Ability::Manage)),
    ("Mail", &[to::MAIL_LOG], Shown::Everywhere(Ability::Manage)),
];

fn is_shown(entry: &&Entry) -> bool {
    match entry.2 {
        Shown::Always => true,
        Shown::With(ability) => viewer().can_somewhere(ability),
        Shown::Everywhere(ability) => viewer().can_everywhere(ability),
    }
}

fn is_here(entry: &Entry) -> bool {
    entry.1.iter().any(|path| path.split('/').nth(1) == viewer().guest.here.path().split('/').nth(1))
}

#[component]
fn MenuLink(label: &'static str, path: &'static str, is_current: bool) -> impl IntoView {
    view! { <a href=path aria-current=is_current.then_some("page")>{label}</a> }
}

#[component]
pub fn Menu() -> impl IntoView {
    let link = |pages: &'static [Entry]| {
        let first = pages.iter().find(is_shown)?;
        Some(view! { <MenuLink label=first.0 path=first.1[0] is_current=pages.iter().any(is_here) /> })
    };
    view! { <nav aria-label="Sections">{SECTIONS.map(link)}</nav> }
}

#[component]
pub fn SettingsLink() -> impl IntoView {
    view! { <MenuLink label="Settings" path=to::ACCOUNT is_current=SETTINGS.iter().any(is_here) /> }
}

/// The pages of the section that the reader is in, if it has several.
#[component]
pub fn SubMenu() -> impl IntoView {
    let section = SECTIONS.into_iter().chain([SETTINGS]).find(|pages| pages.iter().any(is_here));
    let pages = Vec::from_iter(section.unwrap_or_default().iter().filter(is_shown));
    let link = |it: &Entry| view! { <MenuLink label=it.0 path=it.1[0] is_current=is_here(it) /> };
    (pages.len() > 1).then(|| view! { <nav class="tabs" aria-label="Pages of this section">{pages.into_iter().map(link).collect_view()}</nav> })
}
