//! The desk's help sheet.

use leptos::prelude::*;

const KEYS: &[(&str, &str)] = &[
    ("j k", "Next and previous finding"),
    ("Space", "Scroll the finding; with Shift, back up"),
    ("c", "Confirm"),
    ("r 1", "Reject, then the reason's key"),
    ("d", "Discuss: the contract is unclear"),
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

const SEARCHES: &[(&str, &str)] = &[
    ("\"round trip\" overfl*", "A phrase, and the start of a word"),
    ("repo:numpy,scipy -type:crash", "Either repo, and no crashes"),
    ("score:>=12 impact:4..5", "Also reproducibility and legitimacy"),
    ("is:unreviewed", "Any stage, or open, duplicate, misplaced"),
    ("replay:reproduced patch:fixes", "Also is:proved, is:fixed_in_latest and is:breaks_tests"),
    ("assignee:me severity:high", "Also target, reason, campaign, run, group"),
    ("sort:reports", "Also best, worst, newest, oldest, imported.NAME"),
];

pub fn keys() -> AnyView {
    let key = |&(keys, does): &(&'static str, &'static str)| {
        view! { <div><dt>{keys.split(' ').map(|key| view! { <kbd>{key}</kbd> }).collect_view()}</dt><dd>{does}</dd></div> }
    };
    let search = |&(query, finds): &(&'static str, &'static str)| view! { <div><dt><code>{query}</code></dt><dd>{finds}</dd></div> };
    view! {
        <aside id="help" popover="auto" aria-label="Help">
            <div class="heading">
                <h2>"Keys"</h2>
                <button class="quiet" popovertarget="help">"Close"</button>
            </div>
            <dl>{KEYS.iter().map(key).collect_view()}</dl>
            <h2>"Search"</h2>
            <dl class="wide">{SEARCHES.iter().map(search).collect_view()}</dl>
        </aside>
    }
    .into_any()
}
