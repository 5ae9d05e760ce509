//! Writing and reading the history.

use casebook_model::{
    access::{Ability, Actor},
    history::{Change, Event},
    ids::EventId,
};
use casebook_store::{Db, NewEvent, Subject};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Result, Service, guard};

const PAGE: usize = 100;

#[derive(Debug, Serialize, ToSchema)]
pub struct Activity {
    /// The latest first.
    pub events: Vec<Event>,
    /// Pass as `before` for older events.
    pub next: Option<EventId>,
}

impl Service {
    pub(crate) fn record(&self, db: &mut Db, by: &str, subject: Subject, change: Change) {
        db.add_event(NewEvent { at: self.now(), by, subject, change: &change, note: None });
    }

    /// Uploads of runs outnumber all else, so they are listed only `with_runs`.
    pub async fn activity(&self, actor: &Actor, with_runs: bool, before: Option<EventId>) -> Result<Activity> {
        let readable = guard::scope(actor, Ability::Read)?;
        let events = self
            .store
            .read()
            .await?
            .activity(&readable, &actor.scope(Ability::Manage), with_runs, before, PAGE)
            .await?;
        Ok(Activity { next: events.get(PAGE - 1).map(|last| last.id), events })
    }
}
