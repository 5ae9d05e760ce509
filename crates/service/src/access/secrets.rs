//! Making and hashing secrets.

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::sync::Semaphore;

use crate::{Error, Result};

pub const MIN_PASSWORD: usize = 10;
const MAX_PASSWORD: usize = 1_000;

/// Each Argon2 hash takes 19 MiB, so few may run at once.
static HASHING: Semaphore = Semaphore::const_new(2);

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

/// 256 random bits, in hex.
pub fn new_secret() -> String {
    hex::encode(random::<32>())
}

/// What is stored of a random secret. It has too many bits to guess, so a fast hash is enough.
pub(crate) fn digest(secret: &str) -> String {
    casebook_store::sha256(secret.as_bytes())
}

async fn slowly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await.map_err(|error| Error::Internal(error.to_string()))?;
    let task = tokio::task::spawn_blocking(move || (work(), turn).0);
    task.await.map_err(|error| Error::Internal(error.to_string()))
}

pub(crate) async fn hash_password(password: &str) -> Result<String> {
    if !(MIN_PASSWORD..=MAX_PASSWORD).contains(&password.chars().count()) {
        return Err(Error::in_field(
            "password",
            format!("a password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters"),
        ));
    }
    let password = password.to_owned();
    let hash =
        slowly(move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string())).await?;
    hash.map_err(|error| Error::Internal(format!("cannot hash a password: {error}")))
}

/// Takes as long without a hash as with one, so that timing does not tell which names exist.
pub(crate) async fn verify_password(password: &str, hash: Option<String>) -> Result<bool> {
    let password = password.to_owned();
    slowly(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            std::hint::black_box(Argon2::default().hash_password(password.as_bytes()).is_ok());
            false
        }
    })
    .await
}
