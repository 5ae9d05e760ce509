//! Writing and reading the history.

use casebook_api::history::{Change, Event};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::EventId,
};
use casebook_store::{Db, NewEvent, Store, Subject, Tx};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Result, Service, clock::Clock, guard};

const PAGE: usize = 100;

#[derive(Debug, Serialize, ToSchema)]
pub struct Activity {
    /// The latest first.
    pub events: Vec<Event>,
    /// Pass as `before` for older events.
    pub next: Option<EventId>,
}

/// Takes out of events the names of repos that their reader has no access to.
pub(crate) async fn hide_repos(db: &mut Db, readable: &Scope, events: &mut [Event]) -> Result<()> {
    let names: Vec<_> = events.iter_mut().flat_map(|event| event.change.repo_names()).collect();
    let repos = if names.is_empty() { Vec::new() } else { db.repos(readable).await? };
    for name in names {
        name.take_if(|name| repos.iter().all(|repo| repo.name != *name));
    }
    Ok(())
}

/// Writing and reading the history.
#[derive(Clone)]
pub struct HistoryService {
    store: Store,
    clock: Clock,
}

impl Service {
    pub fn history(&self) -> HistoryService {
        HistoryService { store: self.store.clone(), clock: self.clock.clone() }
    }
}

impl HistoryService {
    pub(crate) fn record(&self, db: &mut Tx, by: &str, subject: Subject, change: Change) {
        db.add_event(NewEvent { at: self.clock.now(), by, subject, change: &change, note: None });
    }

    /// Uploads of runs outnumber all else, so they are listed only `with_runs`.
    pub async fn activity(&self, actor: &Actor, with_runs: bool, before: Option<EventId>) -> Result<Activity> {
        let readable = guard::scope(actor, Ability::Read)?;
        let mut db = self.store.read().await?;
        let mut events = db.activity(&readable, &actor.scope(Ability::Manage), with_runs, before, PAGE).await?;
        hide_repos(&mut db, &readable, &mut events).await?;
        Ok(Activity { next: events.get(PAGE - 1).map(|last| last.id), events })
    }
}
