//! Doing a request once, however often it arrives.

use std::time::{Duration, Instant};

use casebook_store::KeyUse;
use chrono::TimeDelta;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Error, Result, Service};

const REMEMBERED: TimeDelta = TimeDelta::days(7);
/// How long a repeat waits for the first request to end.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(40);

/// What makes two requests the same one. It must hold a secret, such as the sender's token: whoever has it can read
/// the outcome.
pub struct RequestKey([u8; 32]);

impl RequestKey {
    pub fn new(parts: &impl Serialize) -> Self {
        Self(Sha256::digest(serde_json::to_vec(parts).unwrap_or_default()).into())
    }

    fn digest(&self) -> String {
        casebook_store::sha256(&self.0)
    }

    fn cipher(&self) -> Option<LessSafeKey> {
        UnboundKey::new(&CHACHA20_POLY1305, &self.0).ok().map(LessSafeKey::new)
    }

    fn seal(&self, outcome: &impl Serialize) -> Option<String> {
        let mut nonce = [0; 12];
        let mut bytes = serde_json::to_vec(outcome).ok()?;
        getrandom::fill(&mut nonce).ok()?;
        self.cipher()?.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes).ok()?;
        Some(hex::encode([&nonce[..], &bytes].concat()))
    }

    fn open<T: DeserializeOwned>(&self, sealed: &str) -> Option<T> {
        let mut bytes = hex::decode(sealed).ok()?;
        let (nonce, bytes) = bytes.split_first_chunk_mut()?;
        let plain = self.cipher()?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), bytes).ok()?;
        serde_json::from_slice(plain).ok()
    }
}

fn unknown_outcome() -> Error {
    Error::Conflict("this was sent before, and how that ended is not known; look whether it took effect".into())
}

impl Service {
    /// Does `work`, unless a request with this key has done it: then it gives that one's outcome. A failure frees the key.
    ///
    /// The work goes on if its caller goes away, as a browser does on the second half of a double click.
    pub async fn once<T, E>(
        &self,
        key: RequestKey,
        work: impl Future<Output = std::result::Result<T, E>> + Send + 'static,
    ) -> std::result::Result<T, E>
    where
        T: Serialize + DeserializeOwned + Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let service = self.clone();
        let task = tokio::spawn(async move {
            if let Some(sealed) = service.claim(&key.digest()).await? {
                return key.open(&sealed).ok_or_else(|| unknown_outcome().into());
            }
            let outcome = work.await;
            let sealed = outcome.as_ref().ok().map(|it| key.seal(it).unwrap_or_default());
            if let Err(error) = service.settle(&key.digest(), sealed).await {
                tracing::warn!(%error, "cannot record the outcome of a request");
            }
            outcome
        });
        task.await.map_err(|error| Error::Internal(format!("a request was cut short: {error}")))?
    }

    /// Takes the key, or else gives the outcome of the request that has it.
    async fn claim(&self, digest: &str) -> Result<Option<String>> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            let known = self.store.read().await?.key_use(digest).await?;
            match known {
                Some(KeyUse::Done(sealed)) => return Ok(Some(sealed)),
                Some(KeyUse::Running) => tokio::time::sleep(POLL).await,
                None => {
                    let mut db = self.store.write().await?;
                    db.forget_keys(self.now() - REMEMBERED).await?;
                    if db.claim_key(digest, self.now()).await? {
                        return Ok(db.commit().await.map(|()| None)?);
                    }
                }
            }
        }
        Err(unknown_outcome())
    }

    async fn settle(&self, digest: &str, sealed: Option<String>) -> Result<()> {
        let mut db = self.store.write().await?;
        match sealed {
            Some(sealed) => db.finish_key(digest, &sealed).await?,
            None => db.release_key(digest).await?,
        }
        Ok(db.commit().await?)
    }
}
