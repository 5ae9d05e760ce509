//! Findings, their groups, and the answers that people give on them.

pub(crate) mod alike;
pub(crate) mod browse;
pub(crate) mod edit;
pub(crate) mod fixed;
pub(crate) mod judge;
pub(crate) mod misplaced;
pub(crate) mod regroup;
pub(crate) mod review;
pub mod sarif;
pub(crate) mod undo;
pub(crate) mod views;

use std::sync::Arc;

use casebook_store::Store;

use self::judge::Judge;
use crate::{Service, clock::Clock, jobs::Supervisor, proof::ReplayWorkerService, upstream::HookService};

/// Searching and reading findings, and saved searches.
#[derive(Clone)]
pub struct FindingService {
    store: Store,
    clock: Clock,
    judge: Option<Arc<Judge>>,
    replay_workers: ReplayWorkerService,
}

impl Service {
    pub fn findings(&self) -> FindingService {
        FindingService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            judge: self.judge.clone(),
            replay_workers: self.replay_workers(),
        }
    }
}

/// What people do to findings: verdicts, decisions, ratings, regrouping, and undo.
#[derive(Clone)]
pub struct ReviewService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    hooks: HookService,
}

impl Service {
    pub fn review(&self) -> ReviewService {
        ReviewService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            hooks: self.hooks(),
        }
    }
}
