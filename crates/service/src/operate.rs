//! What operators need: backups, and the numbers to watch.

use std::io::{BufRead, Write};

use casebook_model::{
    access::{Ability, Actor},
    jobs::JobKind,
    reports::figures::Figures,
};
use casebook_store::Store;

use crate::{Result, Service, guard};

pub struct Gauges {
    pub totals: Figures,
    /// For each kind: how many are due or running or waiting, and how many have failed.
    pub jobs: Vec<(JobKind, i64, i64)>,
}

impl Service {
    /// Only for whoever can open the database, since it holds the secrets that the API never gives out.
    pub async fn back_up(database_url: &str, to: impl Write + Send) -> Result<u64> {
        Ok(Store::back_up(database_url, to).await?)
    }

    pub async fn restore(database_url: &str, from: impl BufRead) -> Result<u64> {
        Ok(Store::restore(database_url, from).await?)
    }

    pub async fn gauges(&self, actor: &Actor) -> Result<Gauges> {
        guard::require(actor, Ability::Read, None)?;
        Ok(Gauges {
            totals: self.reports().overview(actor, None).await?.totals,
            jobs: self.store.read().await?.job_counts().await?,
        })
    }
}
