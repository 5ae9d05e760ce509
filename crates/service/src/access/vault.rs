//! Sealing secrets with a key that is kept in a file, so that neither the database nor a backup gives them away.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use casebook_model::upstream::forge::{ForgeSettings, Secret};
use casebook_store::Endpoint;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::secrets::{new_secret, random};

/// No token, webhook secret or URL begins so, so none is mistaken for a sealed one.
const SEALED: &str = "sealed:v1 ";

/// What a secret is sealed for. It opens for nothing else.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// The token of the forge at this address.
    ForgeToken(&'a str),
    /// What a forge signs its webhooks with.
    ForgeWebhookSecret,
    HookUrl,
    HookSecret,
    Letter,
}

impl<'a> Purpose<'a> {
    /// These go into what is stored, so they must not change.
    fn associated_data(self) -> Aad<&'a str> {
        Aad::from(match self {
            Self::ForgeToken(home) => home,
            Self::ForgeWebhookSecret => "forge webhook secret",
            Self::HookUrl => "hook url",
            Self::HookSecret => "hook secret",
            Self::Letter => "mail",
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::ForgeToken(_) => "the forge's token",
            Self::ForgeWebhookSecret => "the forge's webhook secret",
            Self::HookUrl | Self::HookSecret => "the webhook",
            Self::Letter => "the mail",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("forge tokens, webhooks and mail need a key; name its file with --key-file")]
    Unnamed,
    #[error(
        "{0} is encrypted, and its key {1} is missing; put that file back, name it with --key-file, or enter {0} again"
    )]
    Missing(&'static str, PathBuf),
    #[error("{0} was not encrypted with the key in {1}; name the right file with --key-file, or enter {0} again")]
    Other(&'static str, PathBuf),
    #[error("the key file {0} does not hold 64 hexadecimal digits")]
    Malformed(PathBuf),
    #[error("cannot use the key file {0}: {1}")]
    Unusable(PathBuf, std::io::Error),
}

#[derive(Clone, Default)]
pub(crate) struct Vault {
    pub key_file: Option<PathBuf>,
}

pub(crate) fn is_sealed(secret: &Secret) -> bool {
    secret.0.starts_with(SEALED)
}

fn read_key(file: &Path, purpose: Purpose<'_>) -> Result<LessSafeKey, KeyError> {
    let text = fs::read_to_string(file).map_err(|error| match error.kind() {
        ErrorKind::NotFound => KeyError::Missing(purpose.name(), file.into()),
        _ => KeyError::Unusable(file.into(), error),
    })?;
    let key = hex::decode(text.trim()).ok().and_then(|bytes| UnboundKey::new(&CHACHA20_POLY1305, &bytes).ok());
    key.map(LessSafeKey::new).ok_or_else(|| KeyError::Malformed(file.into()))
}

/// Only its owner can read it. Of two processes that make one at once, the first wins.
fn make_key(file: &Path) -> std::io::Result<()> {
    let file = std::path::absolute(file)?;
    let folder = file.parent().unwrap_or(&file);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", new_secret())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(&file).map(drop).or_else(|refusal| if file.exists() { Ok(()) } else { Err(refusal.error) })
}

impl Vault {
    fn file(&self) -> Result<&Path, KeyError> {
        self.key_file.as_deref().ok_or(KeyError::Unnamed)
    }

    /// A secret that is sealed already stays as it is. The key is made if there is none.
    pub fn seal(&self, purpose: Purpose<'_>, secret: &Secret) -> Result<Secret, KeyError> {
        if is_sealed(secret) {
            return Ok(secret.clone());
        }
        let file = self.file()?;
        if !file.exists() {
            make_key(file).map_err(|error| KeyError::Unusable(file.into(), error))?;
        }
        let nonce = random::<NONCE_LEN>();
        let mut bytes = secret.0.clone().into_bytes();
        let sealing = read_key(file, purpose)?.seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            purpose.associated_data(),
            &mut bytes,
        );
        sealing.map_err(|_| KeyError::Malformed(file.into()))?;
        Ok(Secret(format!("{SEALED}{}{}", hex::encode(nonce), hex::encode(bytes))))
    }

    /// A secret that an earlier version stored may be plain until a server has started.
    pub fn open(&self, purpose: Purpose<'_>, secret: Secret) -> Result<Secret, KeyError> {
        let Some(sealed) = secret.0.strip_prefix(SEALED) else { return Ok(secret) };
        let file = self.file()?;
        let mut bytes = hex::decode(sealed).unwrap_or_default();
        let key = read_key(file, purpose)?;
        let plain = bytes.split_first_chunk_mut().and_then(|(nonce, rest)| {
            key.open_in_place(Nonce::assume_unique_for_key(*nonce), purpose.associated_data(), rest).ok()
        });
        plain
            .map(|it| Secret(String::from_utf8_lossy(it).into()))
            .ok_or_else(|| KeyError::Other(purpose.name(), file.into()))
    }

    pub fn seal_forge(&self, mut forge: ForgeSettings) -> Result<ForgeSettings, KeyError> {
        if let Some(token) = &forge.token {
            forge.token = Some(self.seal(Purpose::ForgeToken(forge.home()), token)?);
        }
        if let Some(secret) = &forge.webhook_secret {
            forge.webhook_secret = Some(self.seal(Purpose::ForgeWebhookSecret, secret)?);
        }
        Ok(forge)
    }

    /// The URL is sealed too: with Slack and others, it is all that one needs to post.
    pub fn seal_endpoint(&self, plain: &Endpoint) -> Result<Endpoint, KeyError> {
        let url = self.seal(Purpose::HookUrl, &plain.url)?;
        let secret = self.seal(Purpose::HookSecret, &plain.secret)?;
        Ok(Endpoint { url, secret, form: plain.form })
    }

    pub fn open_endpoint(&self, sealed: Endpoint) -> Result<Endpoint, KeyError> {
        let url = self.open(Purpose::HookUrl, sealed.url)?;
        let secret = self.open(Purpose::HookSecret, sealed.secret)?;
        Ok(Endpoint { url, secret, form: sealed.form })
    }
}
