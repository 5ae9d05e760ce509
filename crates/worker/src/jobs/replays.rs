//! A worker's replays, setup checks and searches for sources.

use std::sync::{Arc, atomic::AtomicBool};

use anyhow::Result;
use casebook_api::jobs::{LeasedReplay, LeasedSetup, ReplayResult, SetupOutcome, SetupResult, SetupTask};
use casebook_client::Client;
use casebook_model::{ids::FindingId, proof::assess::Assessment, text::plain};

use super::{IDLE, lease::holding, warn};
use crate::Replayer;

const HAND_IN_TRIES: u32 = 20;

/// Runs blocking work off the async threads.
pub async fn with_replayer<T: Send + 'static>(
    replayer: &Arc<Replayer>,
    work: impl FnOnce(&Replayer) -> T + Send + 'static,
) -> Result<T> {
    let replayer = replayer.clone();
    Ok(tokio::task::spawn_blocking(move || work(&replayer)).await?)
}

/// Says on stderr how a replay went.
pub fn tell(finding: FindingId, it: &Assessment, fixed_in: Option<&str>) {
    let fixed = match it.fixed_in_latest {
        Some(true) => format!(" It is fixed in {}.", fixed_in.unwrap_or("the latest version")),
        _ => String::new(),
    };
    let standing = match (it.ready, it.proved) {
        (true, _) => "Ready. ",
        (false, true) => "Proved. ",
        (false, false) => "",
    };
    eprintln!("{}", plain(&format!("#{finding}: {standing}{}{fixed} {}", it.why, it.patch_why)));
    for result in it.challenges.iter().filter(|result| !result.has_passed()) {
        eprintln!("    {}", plain(&format!("{} {}", result.headline(), result.why)));
    }
}

/// Tries again while the server is away.
async fn hand_in<T, F: Future<Output = casebook_client::Result<T>>>(send: impl Fn() -> F) -> Result<T> {
    for _ in 1..HAND_IN_TRIES {
        match send().await {
            Err(error) if error.refusal().is_none() => warn(&error.into()),
            outcome => return Ok(outcome?),
        }
        tokio::time::sleep(IDLE).await;
    }
    Ok(send().await?)
}

/// False if none was due.
pub(super) async fn next(client: &Client, replayer: &Arc<Replayer>) -> Result<bool> {
    let Some(LeasedReplay { lease, order }) = client.lease_replay().await? else { return Ok(false) };
    let finding = order.finding;
    let work = with_replayer(replayer, move |it| it.replay(&order, None));
    let evidence = holding(client, &lease, &AtomicBool::new(false), work).await?;
    let result = ReplayResult { secret: lease.secret.clone(), evidence };
    let assessment = hand_in(|| client.finish_replay(&lease, &result)).await?;
    tell(finding, &assessment, result.evidence.fixed_in.as_deref());
    Ok(true)
}

/// A setup check or a search for sources. False if none was due.
pub(super) async fn next_setup(client: &Client, replayer: &Arc<Replayer>) -> Result<bool> {
    let Some(LeasedSetup { lease, task }) = client.lease_setup().await? else { return Ok(false) };
    let work = with_replayer(replayer, move |it| match &task {
        SetupTask::Check(order) => SetupOutcome::Checked(it.check_setup(order)),
        SetupTask::Search(search) => {
            it.locate(search).map_or_else(|error| SetupOutcome::Failed(format!("{error:#}")), SetupOutcome::Found)
        }
    });
    let outcome = holding(client, &lease, &AtomicBool::new(false), work).await?;
    let result = SetupResult { secret: lease.secret.clone(), outcome };
    hand_in(|| client.finish_setup(&lease, &result)).await.map(|()| true)
}
