//! A worker's replay jobs.

use std::sync::{Arc, atomic::AtomicBool};

use anyhow::Result;
use casebook_model::{
    job::Lease,
    replay::{Evidence, assess::Assessment},
};
use casebook_service::{LeasedReplay, ReplayResult};
use casebook_worker::Replayer;
use reqwest::Method;

use super::{Backend, IDLE, refusal, warn};
use crate::cli::replay::{gather, tell};

const HAND_IN_TRIES: u32 = 20;

/// False if none was due.
pub(super) async fn next(backend: &Backend, replayer: &Arc<Replayer>) -> Result<bool> {
    let Some(LeasedReplay { lease, order }) = backend.lease_replay().await? else { return Ok(false) };
    let finding = order.finding;
    let evidence = match replayer.origin(&order, None) {
        Ok(origin) => backend.holding(&lease, &AtomicBool::new(false), gather(replayer, order, origin)).await?,
        Err(error) => Evidence::failed(order.fix_version, format!("{error:#}")),
    };
    let result = ReplayResult { secret: lease.secret.clone(), evidence };
    let mut tries = 1;
    loop {
        match backend.finish_replay(&lease, &result).await {
            Err(error) if refusal(&error).is_none() && tries < HAND_IN_TRIES => warn(&error),
            outcome => return outcome.map(|assessment| tell(finding, &assessment)).map(|()| true),
        }
        tries += 1;
        tokio::time::sleep(IDLE).await;
    }
}

impl Backend {
    async fn lease_replay(&self) -> Result<Option<LeasedReplay>> {
        match self {
            Self::Local(service, actor) => Ok(service.lease_replay(actor).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["replay-leases"])).await,
        }
    }

    async fn finish_replay(&self, lease: &Lease, result: &ReplayResult) -> Result<Assessment> {
        match self {
            Self::Local(service, actor) => Ok(service.finish_replay(actor, lease.job, result.clone()).await?),
            Self::Remote(remote) => remote.post(&["jobs", &lease.job.to_string(), "evidence"], result).await,
        }
    }
}
