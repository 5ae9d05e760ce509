//! The queue's filters: in the URL, as a query, and as a form.

use casebook_model::{
    finding::{BugType, Severity},
    query::{Flag, Query, Test, qualified},
    replay::{PatchOutcome, ReplayOutcome},
    review::Stage,
    stored::Repo,
};
use leptos::prelude::*;
use serde::Deserialize;

use crate::ui::widgets::{hidden, option};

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
        for test in typed.terms.iter().filter(|term| !term.negated).flat_map(|term| &term.any) {
            match test {
                Test::Repo(_) => it.repo.clear(),
                Test::Stage(_)
                | Test::Reason(_)
                | Test::Flag(Flag::Open | Flag::Reviewed | Flag::Valid | Flag::Approved | Flag::Filed) => {
                    it.stage = "any".into()
                }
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

    pub fn form(&self, repos: &[Repo], imported: &[String]) -> AnyView {
        let it = self.effective();
        let menu = |name: &'static str,
                    label: &'static str,
                    chosen: &str,
                    first: (&str, &str),
                    rest: Vec<(String, String)>| {
            let is_listed = chosen == first.0 || rest.iter().any(|(value, _)| value == chosen);
            let unlisted = (!is_listed).then(|| option(chosen, chosen, chosen));
            let rest = rest.iter().map(|(value, label)| option(value, label, chosen)).collect_view();
            let class = (chosen != first.0).then_some("set");
            view! { <select name=name aria-label=label class=class>{option(first.0, first.1, chosen)}{rest}{unlisted}</select> }.into_any()
        };
        let pair = |value: &str, label: &str| (value.to_owned(), label.to_owned());
        let stages =
            [pair("open", "To review")].into_iter().chain(Stage::ALL.iter().map(|it| pair(it.word(), it.label())));
        let replays =
            ReplayOutcome::ALL.iter().map(|it| pair(it.word(), it.label())).chain([pair("none", "Not replayed")]);
        let sorts = [
            pair("worst", "Worst first"),
            pair("reports", "Most reports"),
            pair("newest", "Newest"),
            pair("oldest", "Oldest"),
        ];
        let imported =
            imported.iter().map(|name| (format!("imported.{name}"), format!("Imported: {}", name.replace('_', " "))));
        view! {
            <form class="filters" method="get" action="/queue" role="search">
                <input id="search" type="search" name="q" value=it.q.clone() aria-label="Search" placeholder="Search, or repo:numpy score:>=12 \"round trip\"" />
                {menu("repo", "Repo", &it.repo, ("", "All repos"), repos.iter().map(|repo| pair(&repo.name, &repo.name)).collect())}
                {menu("stage", "Stage", &it.stage, ("any", "Any stage"), stages.collect())}
                {menu("score", "Least score", &it.score, ("", "Any score"), (6..=14).rev().map(|least| (least.to_string(), format!("{least} or more"))).collect())}
                {menu("replay", "Replay", &it.replay, ("", "Any replay"), replays.collect())}
                {menu("patch", "Patch", &it.patch, ("", "Any patch"), PatchOutcome::ALL.iter().map(|it| pair(it.word(), it.label())).collect())}
                {menu("severity", "Severity", &it.severity, ("", "Any severity"), Severity::ALL.iter().rev().map(|it| pair(it.word(), it.label())).collect())}
                {menu("type", "Type", &it.kind, ("", "Any type"), BugType::ALL.iter().map(|it| pair(it.word(), it.label())).collect())}
                {menu("sort", "Order", &it.sort, ("", "Best first"), sorts.into_iter().chain(imported).collect())}
                {self.each.then(|| hidden("each", true))}
                <button>"Apply"</button>
            </form>
        }
        .into_any()
    }
}
