//! Moving the groups of a search that were filed under the wrong repo.

use casebook_api::findings::FindingRow;
use casebook_model::ids::FindingId;

use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let search = visit.guest.here.get("q").unwrap_or_default().to_owned();
    let rows = visit.service().review().misplaced(&visit.actor, &search).await?;
    Ok(visit.page("Move to the right repo", || view! { <MisplacedPage search rows /> }))
}

pub async fn move_them(visit: Visit, form: Typed) -> Handled {
    let search = form.get("query");
    let shown = form.ids("findings", FindingId)?;
    let done = visit.service().review().move_misplaced(&visit.actor, search, Some(&shown)).await?;
    Ok(Outcome::go(to::search(search).with_some("done", done.action)))
}

#[component]
pub fn MisplacedNotice(search: String) -> impl IntoView {
    view! {
        <div class="notice slim">
            <p>"Some of these reports may be filed under the wrong repo."</p>
            <Link to=to::move_misplaced().with("q", search) text="See which, and move them" />
        </div>
    }
}

#[component]
fn MisplacedPage(search: String, rows: Vec<FindingRow>) -> impl IntoView {
    let line = |row: &FindingRow| {
        let moving = format!("#{}: from {} to {}", row.id, row.repo, row.belongs_to.as_deref().unwrap_or_default());
        view! { <FindingLine row=row.clone()><p class="muted small">{moving}</p></FindingLine> }
    };
    let lines = rows.iter().map(line).collect_view();
    let (explanation, button) = match rows.len() as i64 {
        0 => (
            "This search has no finding to move. A finding stays where it is if it has a verdict, or if its best report is in the right repo.",
            None,
        ),
        count => (
            "Each finding moves with all of its reports. If the other repo has the same finding, the two are merged. You can undo this.",
            Some(format!("Move {}", counted(count, "finding"))),
        ),
    };
    let back = to::search(&search);
    let hidden = rows.iter().map(|it| ("findings", it.id.to_string())).chain([("query", search)]).collect();
    view! {
        <h1>"Move to the right repo"</h1>
        <section>
            <p>{explanation}</p>
            <ul class="lines" aria-label="Findings in the wrong repo">{lines}</ul>
        </section>
        <Form action=to::move_misplaced() name="move" layout=Layout::Row hidden>
            {button.map(|label| view! { <button class="primary">{label}</button> })}
            <Link look="button" to=back text="Back to the queue" />
        </Form>
    }
}
