//! Keeping a lease alive.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result};
use casebook_client::Client;
use casebook_model::jobs::Lease;

use super::{refusal, warn};

/// Renews the lease for as long as the work takes. Sets `is_lost` if the server says that it has ended.
pub async fn holding<T>(client: &Client, lease: &Lease, is_lost: &AtomicBool, work: impl Future<Output = T>) -> T {
    let heartbeat = async {
        loop {
            tokio::time::sleep(Duration::from_millis(u64::from(lease.seconds.max(1)) * 250)).await;
            if let Err(error) = renew(client, lease).await {
                is_lost.fetch_or(refusal(&error) == Some(409), Ordering::Relaxed);
                warn(&error);
            }
        }
    };
    tokio::select! {
        outcome = work => outcome,
        never = heartbeat => never,
    }
}

async fn renew(client: &Client, lease: &Lease) -> Result<()> {
    let patience = Duration::from_secs(u64::from(lease.seconds) / 2 + 1);
    Ok(tokio::time::timeout(patience, client.renew_lease(lease)).await.context("cannot renew the lease")??)
}
