//! The one-time keys of requests, each with its request's outcome.

use casebook_model::Time;

use crate::{Db, Result, Tx};

pub enum KeyUse {
    Running,
    Done(String),
}

impl Db {
    pub async fn key_use(&mut self, digest: &str) -> Result<Option<KeyUse>> {
        let select = sql!("SELECT outcome FROM request_keys WHERE digest = ?", digest);
        self.first(select, |row| Ok(row.opt("outcome")?.map_or(KeyUse::Running, KeyUse::Done))).await
    }
}

impl Tx {
    /// False if the key is in use.
    pub async fn claim_key(&mut self, digest: &str, now: Time) -> Result<bool> {
        let insert = "INSERT INTO request_keys (digest, at) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING at";
        self.any(sql!(insert, digest, now)).await
    }

    pub async fn finish_key(&mut self, digest: &str, outcome: &str) -> Result<()> {
        self.run(sql!("UPDATE request_keys SET outcome = ? WHERE digest = ?", outcome, digest)).await
    }

    pub async fn release_key(&mut self, digest: &str) -> Result<()> {
        self.run(sql!("DELETE FROM request_keys WHERE digest = ?", digest)).await
    }

    pub async fn forget_keys(&mut self, before: Time) -> Result<()> {
        self.run(sql!("DELETE FROM request_keys WHERE at < ?", before)).await
    }
}
