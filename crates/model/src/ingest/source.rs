//! Files kept byte for byte.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use utoipa::{PartialSchema, ToSchema, openapi};

use crate::invalid::Invalid;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Encoded", into = "Encoded")]
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// A file to keep byte for byte. Give `text` for UTF-8, or `base64` for anything else.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Encoded {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

impl From<Source> for Encoded {
    fn from(Source { name, bytes }: Source) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self { name, text: Some(text), base64: None },
            Err(error) => Self { name, text: None, base64: Some(STANDARD.encode(error.as_bytes())) },
        }
    }
}

impl TryFrom<Encoded> for Source {
    type Error = Invalid;

    fn try_from(encoded: Encoded) -> Result<Self, Invalid> {
        let bytes = match (encoded.text, encoded.base64) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(code)) => STANDARD.decode(code).map_err(|error| Invalid::Base64 { error })?,
            _ => return Err(Invalid::SourceForm),
        };
        Ok(Self { name: encoded.name, bytes })
    }
}

impl PartialSchema for Source {
    fn schema() -> openapi::RefOr<openapi::Schema> {
        Encoded::schema()
    }
}

impl ToSchema for Source {}

/// The largest file that is kept with a run, and the most that is kept with one run.
pub const MAX_KEPT_FILE: usize = 16 << 20;
pub const MAX_KEPT: usize = 32 << 20;

pub fn not_kept() -> String {
    format!("no copy is kept: a run keeps {} MiB of files, and none over {} MiB", MAX_KEPT >> 20, MAX_KEPT_FILE >> 20)
}

/// Takes out the files that a run has no room for, and gives a warning for each.
pub fn drop_excess(sources: &mut Vec<Source>) -> Vec<String> {
    let mut room = MAX_KEPT;
    let is_excess = |source: &mut Source| {
        let fits = source.bytes.len() <= room.min(MAX_KEPT_FILE);
        room -= if fits { source.bytes.len() } else { 0 };
        !fits
    };
    sources.extract_if(.., is_excess).map(|source| format!("`{}`: {}", source.name, not_kept())).collect()
}
