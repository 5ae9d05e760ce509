//! Replay's use cases. Nothing is executed here: workers and the command line do that, and hand in what they saw.

mod batches;
mod cross_tests;
mod evidence;
pub(crate) mod fixes;
mod judge_again;
mod order;
mod patched_files;
mod setup;
mod sources;
mod workers;

use std::sync::Arc;

use casebook_store::Store;
use chrono::TimeDelta;

pub use self::{
    batches::ReplayStatus,
    patched_files::{EditedFiles, PatchedFile, PatchedFiles},
    setup::SetupStatus,
    sources::{Answered, ProposalAnswer, Sources},
    workers::ReplayWorkerService,
};
pub(crate) use self::{
    order::{order, replayable},
    workers::Workers,
};
use crate::{
    Service,
    clock::Clock,
    history::HistoryService,
    jobs::{JobService, Supervisor},
    repos::RepoService,
};

/// Asking for replays, taking in their evidence, and editing fixes.
#[derive(Clone)]
pub struct ProofService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    lease: TimeDelta,
    workers: Arc<Workers>,
    replay_workers: ReplayWorkerService,
    jobs: JobService,
}

impl Service {
    pub fn proof(&self) -> ProofService {
        ProofService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            lease: self.lease,
            workers: self.workers.clone(),
            replay_workers: self.replay_workers(),
            jobs: self.jobs(),
        }
    }
}

/// Where each repo's code comes from, and whether it can be built and tested.
#[derive(Clone)]
pub struct SourceService {
    store: Store,
    clock: Clock,
    lease: TimeDelta,
    workers: Arc<Workers>,
    repos: RepoService,
    history: HistoryService,
    jobs: JobService,
}

impl Service {
    pub fn sources(&self) -> SourceService {
        SourceService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            lease: self.lease,
            workers: self.workers.clone(),
            repos: self.repos(),
            history: self.history(),
            jobs: self.jobs(),
        }
    }
}
