//! A worker's replays, setup checks and searches for sources.

use std::sync::{Arc, atomic::AtomicBool};

use anyhow::Result;
use casebook_model::{job::Lease, replay::assess::Assessment};
use casebook_service::{LeasedReplay, LeasedSetup, ReplayResult, SetupOutcome, SetupResult, SetupTask};
use casebook_worker::Replayer;
use reqwest::Method;

use super::{Backend, IDLE, refusal, warn};
use crate::cli::replay::{tell, with_replayer};

const HAND_IN_TRIES: u32 = 20;

/// Tries again while the server is away.
async fn hand_in<T, F: Future<Output = Result<T>>>(send: impl Fn() -> F) -> Result<T> {
    for _ in 1..HAND_IN_TRIES {
        match send().await {
            Err(error) if refusal(&error).is_none() => warn(&error),
            outcome => return outcome,
        }
        tokio::time::sleep(IDLE).await;
    }
    send().await
}

/// False if none was due.
pub(super) async fn next(backend: &Backend, replayer: &Arc<Replayer>) -> Result<bool> {
    let Some(LeasedReplay { lease, order }) = backend.lease_replay().await? else { return Ok(false) };
    let finding = order.finding;
    let work = with_replayer(replayer, move |it| it.replay(&order, None));
    let evidence = backend.holding(&lease, &AtomicBool::new(false), work).await?;
    let result = ReplayResult { secret: lease.secret.clone(), evidence };
    let assessment = hand_in(|| backend.finish_replay(&lease, &result)).await?;
    tell(finding, &assessment, result.evidence.fixed_in.as_deref());
    Ok(true)
}

/// A setup check or a search for sources. False if none was due.
pub(super) async fn next_setup(backend: &Backend, replayer: &Arc<Replayer>) -> Result<bool> {
    let Some(LeasedSetup { lease, task }) = backend.lease_setup().await? else { return Ok(false) };
    let work = with_replayer(replayer, move |it| match &task {
        SetupTask::Check(order) => SetupOutcome::Checked(it.check_setup(order)),
        SetupTask::Search(search) => {
            it.locate(search).map_or_else(|error| SetupOutcome::Failed(format!("{error:#}")), SetupOutcome::Found)
        }
    });
    let outcome = backend.holding(&lease, &AtomicBool::new(false), work).await?;
    let result = SetupResult { secret: lease.secret.clone(), outcome };
    hand_in(|| backend.finish_setup(&lease, &result)).await.map(|()| true)
}

impl Backend {
    async fn lease_replay(&self) -> Result<Option<LeasedReplay>> {
        match self {
            Self::Local(service, actor) => Ok(service.lease_replay(actor).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["replay-leases"])).await,
        }
    }

    async fn lease_setup(&self) -> Result<Option<LeasedSetup>> {
        match self {
            Self::Local(service, actor) => Ok(service.lease_setup(actor).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["setup-leases"])).await,
        }
    }

    async fn finish_setup(&self, lease: &Lease, result: &SetupResult) -> Result<()> {
        match self {
            Self::Local(service, actor) => Ok(service.finish_setup(actor, lease.job, result.clone()).await?),
            Self::Remote(remote) => {
                let request = remote.request(Method::POST, &["jobs", &lease.job.to_string(), "setup-outcome"]);
                remote.send(request.json(result)).await.map(drop)
            }
        }
    }

    async fn finish_replay(&self, lease: &Lease, result: &ReplayResult) -> Result<Assessment> {
        match self {
            Self::Local(service, actor) => Ok(service.finish_replay(actor, lease.job, result.clone()).await?),
            Self::Remote(remote) => remote.post(&["jobs", &lease.job.to_string(), "evidence"], result).await,
        }
    }
}
