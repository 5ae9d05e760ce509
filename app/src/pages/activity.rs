//! Who did what, across repos.

use casebook_api::history::Event;
use casebook_model::ids::EventId;
use serde::Deserialize;

use crate::prelude::*;

#[derive(Deserialize)]
struct Address {
    #[serde(default)]
    runs: bool,
    before: Option<EventId>,
}

pub async fn show(visit: Visit) -> Reply {
    let Address { runs, before } = visit.guest.query()?;
    let activity = visit.service().history().activity(&visit.actor, runs, before).await?;
    let older = activity.next.map(|id| visit.guest.here.clone().with("before", id));
    Ok(visit.page("Activity", || view! { <ActivityPage events=activity.events older with_runs=runs /> }))
}

fn subject(event: &Event) -> Option<(Href, String)> {
    match (event.finding, &event.finding_title) {
        (Some(id), Some(title)) => Some((to::finding(id), format!("#{id} {}", clipped(title, 70)))),
        _ => event.run.map(|id| (to::run(id), format!("Run {id}"))),
    }
}

#[component]
fn ActivityPage(events: Vec<Event>, older: Option<Href>, with_runs: bool) -> impl IntoView {
    let note = |note: &str| view! { <span class="muted">{format!(": {}", clipped(note, 80))}</span> };
    let columns = Columns::of(&events)
        .plain("When", |it| view! { <Moment at=it.at /> })
        .plain("Who", |it| view! { <span class="unbroken">{it.by.clone()}</span> })
        .plain("What", |it| (it.change.describe(), it.note.as_deref().map(note)))
        .plain("Finding or run", |it| subject(it).map(|(to, text)| view! { <Link to text /> }))
        .plain("Repo", |it| it.repo.as_ref().map(|name| view! { <RepoLink name /> }));
    let switch = if with_runs { "Hide uploads" } else { "Show uploads too" };
    view! {
        <div class="heading">
            <h1>"Activity"</h1>
            <Link to=to::activity().with_some("runs", (!with_runs).then_some(true)) text=switch />
        </div>
        <Table name="Activity" columns stacks=true />
        {events.is_empty().then(|| view! {
            <EmptyState title="Nothing has happened yet">
                "Verdicts and comments will appear here. "<a href=to::queue()>"Go to the queue"</a>
            </EmptyState>
        })}
        <p>{older.map(|to| view! { <Link to text="Older activity" /> })}</p>
    }
}
