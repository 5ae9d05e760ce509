//! Repos: their settings, and merging or deleting them.

pub(crate) mod removal;
pub(crate) mod settings;

use std::sync::Arc;

use casebook_store::Store;

use crate::{Service, clock::Clock, history::HistoryService, jobs::Supervisor};

/// Repos' settings; renaming, merging and deleting repos; undoing imports.
#[derive(Clone)]
pub struct RepoService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    history: HistoryService,
}

impl Service {
    pub fn repos(&self) -> RepoService {
        RepoService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            history: self.history(),
        }
    }
}
