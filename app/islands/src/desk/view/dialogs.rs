//! The desk's dialogs. No key acts behind one.

use leptos::prelude::*;

use super::switch;
use crate::{
    desk::{Input, Overlay, Target, browser::Handle},
    kit::{Dialog, Switch},
};

const KEYS: &[(&str, &str)] = &[
    ("j k", "Next and previous finding"),
    ("Space", "Scroll the finding; with Shift, back up"),
    ("c", "Confirm"),
    ("r 1", "Reject, then the reason's key"),
    ("d", "Discuss: it is unclear what the code should do"),
    ("s", "Skip"),
    ("u", "Undo"),
    ("a 1", "Accept, as a maintainer"),
    ("n", "Write a note; Esc leaves it, Ctrl+Enter comments"),
    ("i", "Assign to me"),
    ("x", "Select, for one verdict on many"),
    ("o", "Open the finding's own page"),
    ("/", "Search"),
    ("?", "This help"),
];

/// The three questions that settle most findings.
const QUESTIONS: &[(&str, &str)] = &[
    ("c", "Does the failure break a promise of the docs or the types? Then it is a bug: confirm it."),
    ("r 2", "Is the input one that the docs rule out? Then the test is too broad: reject it."),
    ("d", "Do the docs say nothing either way? Then only a maintainer can tell: choose Discuss."),
];

const SEARCHES: &[(&str, &str)] = &[
    ("\"round trip\" overfl*", "A phrase, and the start of a word"),
    ("repo:numpy,scipy -type:crash", "Either repo, and no crashes"),
    ("score:>=12 impact:4..5", "Also reproducibility and legitimacy"),
    ("is:unreviewed", "Any stage, or open, duplicate, misplaced"),
    ("replay:reproduced patch:fixes", "Also is:ready, is:proved, is:fixed_in_latest and is:breaks_tests"),
    ("assignee:me severity:high", "Also target, reason, campaign, run, group"),
    ("#539 -is:unreviewed", "One finding by its number; a minus negates any term"),
    ("sort:reports", "Also best, worst, newest, oldest, imported.NAME"),
];

#[component]
pub fn Help() -> impl IntoView {
    let key = |&(keys, does): &(&'static str, &'static str)| {
        view! { <div><dt>{keys.split(' ').map(|key| view! { <kbd>{key}</kbd> }).collect_view()}</dt><dd>{does}</dd></div> }
    };
    let search = |&(query, finds): &(&'static str, &'static str)| view! { <div><dt><code>{query}</code></dt><dd>{finds}</dd></div> };
    view! {
        <Dialog id="help" title="Help" switch=switch(Overlay::Help)>
            <h3>"How to decide"</h3>
            <dl class="questions">{QUESTIONS.iter().map(key).collect_view()}</dl>
            <h3>"Keys"</h3>
            <dl>{KEYS.iter().map(key).collect_view()}</dl>
            <h3>"Search"</h3>
            <dl class="wide">{SEARCHES.iter().map(search).collect_view()}</dl>
        </Dialog>
    }
}

/// Asks whether a verdict's key meant the selection, or the finding in sight.
#[component]
pub fn WhichOne() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let action = desk.watch(|state| match &state.overlay {
        Some(Overlay::WhichOne(action)) => Some(action.clone()),
        _ => None,
    });
    let switch = Switch {
        is_open: Signal::derive(move || action.read().is_some()),
        set: Callback::new(move |is_open| {
            action.get_untracked().into_iter().for_each(|it| desk.send(Input::Show(Overlay::WhichOne(it), is_open)));
        }),
    };
    let words = desk.watch(|state| {
        let selection = &state.memory.selection;
        let named: Vec<String> = selection.iter().take(10).map(|id| format!("#{id}")).collect();
        let more = if selection.len() > named.len() { " and more" } else { "" };
        let cursor = state.cursor.unwrap_or_default();
        let question = format!("You are reading #{cursor}, but have selected {}{more}.", named.join(", "));
        let words = [question, format!("The {} selected", selection.len()), format!("Only #{cursor}")];
        if matches!(state.overlay, Some(Overlay::WhichOne(_))) { words } else { Default::default() }
    });
    let choose = move |target: Target| {
        action.get_untracked().into_iter().for_each(|it| desk.send(Input::Act(target, it, Vec::new())));
    };
    view! {
        <Dialog id="which" title="Which is the verdict for?" switch>
            <p>{move || words.read()[0].clone()}</p>
            <div class="actions">
                <button class="primary" autofocus on:click=move |_| choose(Target::Selection)>{move || words.read()[1].clone()}</button>
                <button on:click=move |_| choose(Target::Cursor)>{move || words.read()[2].clone()}</button>
            </div>
        </Dialog>
    }
}
