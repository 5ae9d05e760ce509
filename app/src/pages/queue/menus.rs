//! The menus at the head of the list, which act on its search.

use casebook_model::{ids::ViewId, team::SavedView};

use crate::prelude::*;

const BUILT_IN: [(&str, &str); 6] = [
    ("Proved, and waiting", "is:open is:proved"),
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
    let (name, query, each) = (form.get("name"), form.get("query"), form.is_ticked("each"));
    Ok(Outcome::go(address(&visit.service().save_view(&visit.actor, name, query, each).await?)))
}

pub async fn remove_view(visit: Visit, Path(id): Path<ViewId>, form: Typed) -> Handled {
    visit.service().remove_view(&visit.actor, id).await?;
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
                <Field label="Only the top" name="top" kind=Kind::Number placeholder="All" />
                <Tick label="Also those replayed before" name="again" />
                <button class="primary">"Replay these groups"</button>
            </Form>
        </FormMenu>
    }
}
