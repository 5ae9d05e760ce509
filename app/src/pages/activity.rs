//! Who did what, across repos.

use casebook_model::{history::Event, ids::EventId, text::clipped};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::Reply,
    ui::{
        links,
        table::Table,
        widgets::{empty, link, time},
    },
    visit::Visit,
};

#[derive(Deserialize)]
struct Address {
    before: Option<EventId>,
}

fn subject(event: &Event) -> AnyView {
    match (event.finding, &event.finding_title, event.run) {
        (Some(id), Some(title), _) => link(format!("/findings/{id}"), format!("#{id} {}", clipped(title, 70))),
        (_, _, Some(id)) => link(format!("/runs/{id}"), format!("Run {id}")),
        _ => ().into_any(),
    }
}

pub async fn show(visit: Visit) -> Reply {
    let activity = visit.service().activity(&visit.actor, visit.guest.query::<Address>()?.before).await?;
    let events = if activity.events.is_empty() {
        empty(
            "Nothing has happened yet",
            view! { <p>"Imports and verdicts will appear here. "<a href="/queue">"Go to the queue"</a></p> }.into_any(),
        )
    } else {
        let note = |it: &Event| {
            it.note.as_deref().map(|note| view! { <span class="muted">{format!(": {}", clipped(note, 80))}</span> })
        };
        Table::new("Activity", &activity.events)
            .plain("When", |it| time(it.at))
            .plain("Who", |it| it.by.clone().into_any())
            .plain("What", |it| (it.change.describe(), note(it)).into_any())
            .plain("On", subject)
            .plain("Repo", |it| it.repo.as_ref().map(|repo| link(links::repo(repo), repo)).into_any())
            .view()
    };
    let older = activity.next.map(|id| link(format!("/activity?before={id}"), "Older activity"));
    Ok(visit.page("Activity", view! { <h1>"Activity"</h1>{events}<p>{older}</p> }.into_any()))
}
