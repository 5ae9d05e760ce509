//! The menus at the head of the list, which act on its search.

use casebook_api::access::SavedView;
use casebook_model::ids::ViewId;
use casebook_service::{CheckBatchRequest, Queued};

use crate::prelude::*;

const BUILT_IN: [(&str, &str); 8] = [
    ("Ready, and waiting for review", "is:open is:ready"),
    ("Proved, and waiting for review", "is:open is:proved"),
    ("Proved, and a bug by second opinion", "is:open is:proved check:bug"),
    ("Assigned to me", "assignee:me is:open"),
    ("Reported more than once", "is:duplicate sort:reports"),
    ("Reproduced, with a patch that works", "is:open replay:reproduced patch:fixes -is:breaks_tests"),
    ("Fixed in the latest version", "is:fixed_in_latest"),
    ("In the wrong repo", "is:misplaced"),
];

fn address(view: &SavedView) -> Href {
    to::search(&view.query).with_some("each", view.each.then_some(true))
}

pub async fn save_view(visit: Visit, form: Typed) -> Handled {
    let name = form.get("name");
    let query = form.get("query");
    let each = form.is_ticked("each");
    Ok(Outcome::go(address(&visit.service().findings().add_view(&visit.actor, name, query, each).await?)))
}

pub async fn remove_view(visit: Visit, Path(id): Path<ViewId>, form: Typed) -> Handled {
    visit.service().findings().remove_view(&visit.actor, id).await?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::queue)))
}

#[component]
pub fn ViewsMenu(views: Vec<SavedView>, query: String, each: bool) -> impl IntoView {
    let saved = |it: SavedView| {
        view! {
            <li><Link to=address(&it) text=&it.name /><PostButton action=to::remove_view(it.id) label="Remove" /></li>
        }
    };
    view! {
        <FormMenu label="Views">
            <ul>
                {BUILT_IN.map(|(text, query)| view! { <li><Link to=to::search(query) text /></li> })}
                {views.into_iter().map(saved).collect_view()}
            </ul>
            <Form action=to::views() hidden=vec![("query", query), ("each", each.to_string())]>
                <Field label="Save this view as" name="name" required=true />
                <button>"Save"</button>
            </Form>
        </FormMenu>
    }
}

/// Replays the groups of the search.
#[component]
pub fn ReplayMenu(query: String) -> impl IntoView {
    view! {
        <FormMenu label="Replay">
            <Form action=to::replays() hidden=vec![("query", query)]>
                <Field label="How many findings, from the top" name="top" kind=Kind::Number placeholder="All" />
                <Tick label="Also those replayed before" name="again" />
                <button class="primary">"Replay these findings"</button>
            </Form>
        </FormMenu>
    }
}

pub async fn start_checks(visit: Visit, form: Typed) -> Handled {
    let query = form.all("query").next().map(str::to_owned);
    let request = CheckBatchRequest {
        query,
        top: form.required("top")?,
        budget_usd: form.required("budget_usd")?,
        errand: form.parsed("errand")?.unwrap_or_default(),
    };
    let Queued { campaign, without_source, .. } =
        visit.service().campaigns().start_checks(&visit.actor, &request).await?;
    let left_out = Some(without_source.len()).filter(|count| *count > 0);
    Ok(Outcome::go(to::campaign(&campaign).with_some("without_source", left_out)))
}

/// Has the best groups of the search checked, or their fixes repaired.
#[component]
pub fn CheckMenu(query: String) -> impl IntoView {
    view! {
        <FormMenu label="Second opinion">
            <Form action=to::checks() hidden=vec![("query", query)]>
                <Field label="Number of findings, best first" name="top" kind=Kind::Number required=true />
                <Field label="Budget in dollars" name="budget_usd" required=true hint="Your agent tries to show that each report is wrong. Findings that replay has already settled are skipped, and cost nothing." />
                <button class="primary">"Get second opinions"</button>
                <button name="errand" value="repair">"Have the agent repair the fixes"</button>
                <p class="muted small">"In a repair, the agent reworks a fix until it passes every challenge, for at most three rounds."</p>
            </Form>
        </FormMenu>
    }
}

#[component]
pub fn ExportMenu(query: String) -> impl IntoView {
    let export = to::queue_export().with("stage", "any").with("q", query);
    view! {
        <FormMenu label="Export">
            <ul>
                <li><Link to=export.clone() text="CSV, for a spreadsheet" /></li>
                <li><Link to=export.with("format", "sarif") text="SARIF, for code scanning" /></li>
            </ul>
        </FormMenu>
    }
}
