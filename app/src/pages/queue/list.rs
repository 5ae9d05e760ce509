//! The left pane: one row per group, and what acts on the list as a whole.

use casebook_model::{finding::FindingRow, ids::FindingId, team::SavedView, text::counted};
use leptos::prelude::*;

use crate::{
    pages::finding::{reason_menu, verdict_button},
    ui::{
        links,
        replay::marks,
        widgets::{csrf, hidden, link, post_button, sample_tag, spans, stage, total},
    },
    visit::Visit,
};

/// What a row's checkbox sends: the finding, and the verdict that the row shows.
pub fn selection(row: &FindingRow) -> String {
    match &row.facts.verdict {
        Some(verdict) => format!("{}:{}", row.id, verdict.stamp.event),
        None => row.id.to_string(),
    }
}

/// `imported` names the imported score to show; by default it is the first.
pub fn row(
    row: &FindingRow,
    url: &str,
    current: Option<FindingId>,
    imported: Option<&str>,
    selectable: bool,
) -> AnyView {
    let score = row.imported_scores.iter().find(|score| !row.blind && imported.is_none_or(|name| name == score.name));
    let imported = score
        .map(|score| view! { <span>{format!("imported {} {}", score.name.replace('_', " "), score.value)}</span> });
    let check = selectable.then(|| {
        view! { <label class="check"><input type="checkbox" name="finding" form="bulk" value=selection(row) aria-label=format!("Select #{}", row.id) /></label> }
    });
    view! {
        <li class=(current == Some(row.id)).then_some("current") data-finding=row.id.0 data-group=row.group.0>
            {check}
            <a href=links::changed(url, &[("finding", &row.id.to_string())]) aria-current=(current == Some(row.id)).then_some("true")>
                {total(row)}
                <span class="title">{spans(&row.title)}</span>
                <span class="meta">
                    {stage(row.stage)}
                    <span>{row.repo.clone()}{sample_tag(row.sample)}</span>
                    {(row.group_size > 1).then(|| view! { <b>{counted(row.group_size, "report")}</b> })}
                    {row.replay.as_ref().map(marks)}
                    {row.belongs_to.is_some().then(|| view! { <span class="caution">"wrong repo?"</span> })}
                    {row.assignee.as_ref().map(|name| view! { <span>{format!("@{name}")}</span> })}
                    {imported}
                </span>
            </a>
        </li>
    }
    .into_any()
}

/// The style sheet shows this while any row is selected.
pub fn bulk_form(visit: &Visit, url: &str) -> AnyView {
    view! {
        <form id="bulk" class="actions" method="post" action="/queue/verdicts">
            {csrf(&visit.guest)}
            {hidden("back", url)}
            <span>"Selected:"</span>
            {verdict_button("confirm", "Confirm", 'c', "primary")}
            {reason_menu("reject", "Reject", Some('r'))}
            {verdict_button("discuss", "Discuss", 'd', "")}
            <button formaction="/replays">"Replay"</button>
        </form>
    }
    .into_any()
}

/// Replays the groups of the search.
pub fn replay_menu(visit: &Visit, query: &str) -> AnyView {
    view! {
        <details class="menu down">
            <summary class="button quiet">"Replay"</summary>
            <div>
                <form class="inline" method="post" action="/replays">
                    {csrf(&visit.guest)}
                    {hidden("query", query)}
                    <label>"Only the top" <input class="short" name="top" type="number" min="1" max="10000" placeholder="All" /></label>
                    <label class="tick"><input type="checkbox" name="again" value="true" />"Also those replayed before"</label>
                    <button class="primary">"Replay these groups"</button>
                </form>
            </div>
        </details>
    }
    .into_any()
}

pub fn views_menu(visit: &Visit, views: &[SavedView], query: &str) -> AnyView {
    let built_in = [
        ("Proved, and waiting", "is:open is:proved"),
        ("Assigned to me", "assignee:me is:open"),
        ("Reported more than once", "is:duplicate sort:reports"),
        ("Reproduced, with a patch that works", "is:open replay:reproduced patch:fixes -is:breaks_tests"),
        ("Fixed in the latest version", "is:fixed_in_latest"),
        ("In the wrong repo", "is:misplaced"),
    ];
    let saved = |view: &SavedView| {
        view! { <li>{link(links::search(&view.query), &view.name)}{post_button(&visit.guest, format!("/views/{}/remove", view.id), "Remove", "quiet")}</li> }
    };
    view! {
        <details class="menu down">
            <summary class="button quiet">"Views"</summary>
            <div>
                <ul>
                    {built_in.map(|(name, query)| view! { <li>{link(links::search(query), name)}</li> })}
                    {views.iter().map(saved).collect_view()}
                </ul>
                <form class="inline" method="post" action="/views">
                    {csrf(&visit.guest)}
                    {hidden("query", query)}
                    <label>"Save this view as" <input name="name" required maxlength="200" /></label>
                    <button>"Save"</button>
                </form>
            </div>
        </details>
    }
    .into_any()
}
