//! The queue's filters: in the URL, as a query, and as a form.

use casebook_islands::{SubmitOnChoice, desk::SEARCH_BOX};
use casebook_model::{
    findings::{
        claim::{BugType, Severity},
        query::{Flag, Query, Test, qualified},
        replay_summary::{PatchOutcome, ReplayOutcome},
        review::Stage,
    },
    repo::Repo,
};
use serde::Deserialize;

use crate::prelude::*;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Filters {
    pub q: String,
    /// Every finding, not one per group.
    pub each: bool,
    repo: String,
    /// A stage, `open` or `any`. Absent means `open` unless there is a search.
    stage: String,
    /// The least total.
    score: String,
    replay: String,
    patch: String,
    severity: String,
    #[serde(rename = "type")]
    kind: String,
    sort: String,
}

impl Filters {
    /// The menus' values. A qualifier typed into the search box overrides the menu of the same name.
    fn effective(&self) -> Self {
        let mut it = self.clone();
        if it.stage.is_empty() {
            it.stage = if self.q.is_empty() { "open" } else { "any" }.into();
        }
        let typed: Query = self.q.parse().unwrap_or_default();
        for (test, is_negated) in typed.terms.iter().flat_map(|term| term.any.iter().map(|it| (it, term.negated))) {
            match test {
                // "To review" would hide most of what a term about stages asks for, also a negated one.
                Test::Stage(_)
                | Test::Reason(_)
                | Test::Flag(Flag::Open | Flag::Reviewed | Flag::Valid | Flag::Approved | Flag::Held | Flag::Filed) => {
                    it.stage = "any".into();
                }
                _ if is_negated => {}
                Test::Finding(_) => return Self { q: it.q, each: it.each, stage: "any".into(), ..Self::default() },
                Test::Repo(_) => it.repo.clear(),
                Test::Score(None, ..) => it.score.clear(),
                Test::Replay(_) => it.replay.clear(),
                Test::Patch(_) => it.patch.clear(),
                Test::Severity(_) => it.severity.clear(),
                Test::Type(_) => it.kind.clear(),
                _ => {}
            }
        }
        if typed.sort.is_some() {
            it.sort.clear();
        }
        it
    }

    /// The same filters in the search language.
    pub fn query(&self) -> String {
        let it = self.effective();
        let stage = if it.stage == "any" { "" } else { &it.stage };
        let score = if it.score.is_empty() { String::new() } else { format!(">={}", it.score) };
        let menus = [
            ("repo", it.repo.as_str()),
            ("is", stage),
            ("score", &score),
            ("replay", &it.replay),
            ("patch", &it.patch),
            ("severity", &it.severity),
            ("type", &it.kind),
            ("sort", &it.sort),
        ];
        let terms =
            menus.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| qualified(name, value));
        terms.chain([it.q.clone()]).collect::<Vec<_>>().join(" ").trim().to_owned()
    }
}

/// Its first option narrows nothing.
#[component]
fn FilterMenu(name: &'static str, label: &'static str, chosen: String, options: Options) -> impl IntoView {
    let is_set = options.first().is_some_and(|first| first.0 != chosen);
    view! { <select name=name aria-label=label class=is_set.then_some("set")><OptionList options chosen /></select> }
        .into_any()
}

/// `imported` are the names of the imported scores that the list can be sorted by.
#[component]
pub fn FilterBar(filters: Filters, repos: Vec<Repo>, imported: Vec<String>) -> impl IntoView {
    let it = filters.effective();
    let repos = or_none("All repos", options(repos.iter().map(|it| (&it.name, &it.name))));
    let stages = [("any", "Any stage"), ("open", "To review")];
    let stages = options(stages.into_iter().chain(Stage::ALL.iter().map(|it| (it.word(), it.label()))));
    let scores = or_none("Any score", options((6..=14).rev().map(|least| (least, format!("{least} or more")))));
    let replays = ReplayOutcome::ALL.iter().map(|it| (it.word(), it.label())).chain([("none", "Not replayed")]);
    let replays = or_none("Any replay", options(replays));
    let patches = or_none("Any patch", options(PatchOutcome::ALL.iter().map(|it| (it, it.label()))));
    let severities = or_none("Any severity", options(Severity::ALL.iter().rev().map(|it| (it, it.label()))));
    let kinds = or_none("Any type", options(BugType::ALL.iter().map(|it| (it, it.label()))));
    let sorts = [("worst", "Worst first"), ("reports", "Most reports"), ("newest", "Newest"), ("oldest", "Oldest")];
    let mut sorts = or_none("Best first", options(sorts));
    sorts.extend(
        imported.iter().map(|name| (format!("imported.{name}"), format!("Imported: {}", name.replace('_', " ")))),
    );
    let form = view! {
        <form class="filters" method="get" action=to::queue() role="search">
            <input id=SEARCH_BOX type="search" name="q" value=it.q aria-label="Search"
                placeholder="Search, or repo:numpy score:>=12 \"round trip\"" />
            <FilterMenu name="repo" label="Repo" chosen=it.repo options=repos />
            <FilterMenu name="stage" label="Stage" chosen=it.stage options=stages />
            <FilterMenu name="score" label="Minimum score" chosen=it.score options=scores />
            <FilterMenu name="replay" label="Replay" chosen=it.replay options=replays />
            <FilterMenu name="patch" label="Patch" chosen=it.patch options=patches />
            <FilterMenu name="severity" label="Severity" chosen=it.severity options=severities />
            <FilterMenu name="type" label="Type" chosen=it.kind options=kinds />
            <FilterMenu name="sort" label="Order" chosen=it.sort options=sorts />
            {it.each.then(|| view! { <input type="hidden" name="each" value="true" /> })}
            <button>"Apply"</button>
        </form>
    };
    view! { <SubmitOnChoice>{form}</SubmitOnChoice> }
}
