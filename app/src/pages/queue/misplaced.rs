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
            <p>"Some of these reports are about another repo's package."</p>
            <Link to=to::move_misplaced().with("q", search) text="See which, and move them" />
        </div>
    }
}

#[component]
fn MisplacedPage(search: String, rows: Vec<FindingRow>) -> impl IntoView {
    let columns = Columns::of(&rows)
        .plain(
            "Finding",
            |it| view! { <a href=to::finding(it.id)>{format!("#{} ", it.id)}<Spans text=&it.title /></a> },
        )
        .plain("Filed under", |it| it.repo.clone())
        .plain("Moves to", |it| it.belongs_to.clone());
    let (explanation, button) = match rows.len() as i64 {
        0 => (
            "This search has no group to move. A group that has a verdict, or whose best report is in the right repo, stays.",
            None,
        ),
        count => (
            "Each moves with its duplicates, and joins the same bug if that repo has it. You can undo this.",
            Some(format!("Move {}", counted(count, "group"))),
        ),
    };
    let back = to::search(&search);
    let hidden = rows.iter().map(|it| ("findings", it.id.to_string())).chain([("query", search)]).collect();
    view! {
        <h1>"Move to the right repo"</h1>
        <section>
            <p>{explanation}</p>
            <Table name="Groups in the wrong repo" columns />
        </section>
        <Form action=to::move_misplaced() name="move" layout=Layout::Row hidden>
            {button.map(|label| view! { <button class="primary">{label}</button> })}
            <Link look="button" to=back text="Back to the queue" />
        </Form>
    }
}
