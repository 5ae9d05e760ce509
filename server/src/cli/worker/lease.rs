//! Keeping a lease alive.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::Result;
use casebook_model::job::Lease;
use reqwest::Method;
use serde_json::json;

use super::{Backend, refusal, warn};

impl Backend {
    /// Renews the lease for as long as the work takes. Sets `is_lost` if the server says that it has ended.
    pub(super) async fn holding<T>(&self, lease: &Lease, is_lost: &AtomicBool, work: impl Future<Output = T>) -> T {
        let heartbeat = async {
            loop {
                tokio::time::sleep(Duration::from_millis(u64::from(lease.seconds.max(1)) * 250)).await;
                if let Err(error) = self.renew(lease).await {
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

    async fn renew(&self, Lease { job, secret, seconds }: &Lease) -> Result<()> {
        match self {
            Self::Local(service, actor) => Ok(service.renew_lease(actor, *job, secret).await?),
            Self::Remote(remote) => {
                let request = remote.request(Method::POST, &["jobs", &job.to_string(), "renew"]);
                let request = request.timeout(Duration::from_secs(u64::from(*seconds) / 2 + 1));
                remote.send(request.json(&json!({ "secret": secret }))).await.map(drop)
            }
        }
    }
}
