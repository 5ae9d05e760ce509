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
    #[serde(default)]
    runs: bool,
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
    let Address { runs, before } = visit.guest.query()?;
    let activity = visit.service().activity(&visit.actor, runs, before).await?;
    let events = if activity.events.is_empty() {
        empty(
            "Nothing has happened yet",
            view! { <p>"Verdicts and comments will appear here. "<a href="/queue">"Go to the queue"</a></p> }
                .into_any(),
        )
    } else {
        let note = |it: &Event| {
            it.note.as_deref().map(|note| view! { <span class="muted">{format!(": {}", clipped(note, 80))}</span> })
        };
        Table::new("Activity", &activity.events)
            .plain("When", |it| time(it.at))
            .plain("Who", |it| view! { <span class="unbroken">{it.by.clone()}</span> }.into_any())
            .plain("What", |it| (it.change.describe(), note(it)).into_any())
            .plain("On", subject)
            .plain("Repo", |it| it.repo.as_ref().map(|repo| link(links::repo(repo), repo)).into_any())
            .view()
    };
    let older = activity
        .next
        .map(|id| link(links::changed(visit.guest.here(), &[("before", &id.to_string())]), "Older activity"));
    let switch = if runs {
        link("/activity".into(), "Hide uploads")
    } else {
        link("/activity?runs=true".into(), "Show uploads too")
    };
    Ok(visit.page(
        "Activity",
        view! { <div class="heading"><h1>"Activity"</h1>{switch}</div>{events}<p>{older}</p> }.into_any(),
    ))
}
