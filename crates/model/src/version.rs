//! Versions, which keep a request from replacing what its sender never saw.
//!
//! A page hands out the version of each value that it shows, and its forms send them back. A use case that is about to
//! replace a value asks [`Actor::has_seen`](crate::access::Actor::has_seen) for the current one's. A version is a digest
//! of the value, so none is stored.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::ids::EventId;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Version(pub String);

impl Version {
    /// `subject` keeps equal values of different things apart.
    pub fn of(subject: &str, value: &impl Serialize) -> Self {
        let json = serde_json::to_vec(&(subject, value)).unwrap_or_default();
        Self(hex::encode(&Sha256::digest(json)[..6]))
    }

    /// Reads what [`Version::join`] wrote.
    pub fn split(list: &str) -> Vec<Self> {
        list.split([' ', ',']).filter(|it| !it.is_empty()).map(|it| Self(it.into())).collect()
    }

    pub fn join(versions: &[Self]) -> String {
        versions.iter().map(|it| it.0.as_str()).collect::<Vec<_>>().join(" ")
    }
}

/// Why a request was refused: it would replace, or bring about, what its sender has not seen.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Unseen {
    pub message: String,
    /// Sent again with this among the versions seen, the request goes through.
    pub version: Version,
    /// The event, if it is someone's verdict or decision.
    pub event: Option<EventId>,
    /// What is saved and what was asked for, where each fits on a line.
    pub sides: Option<[String; 2]>,
}

impl Unseen {
    pub fn new(version: Version, message: impl Into<String>) -> Self {
        Self { message: message.into(), version, event: None, sides: None }
    }

    /// `what` is such as "the policy".
    pub fn change(version: Version, what: &str) -> Self {
        Self::new(version, format!("{what} changed after you loaded the page"))
    }

    pub fn between(self, saved: impl ToString, yours: impl ToString) -> Self {
        Self { sides: Some([saved.to_string(), yours.to_string()]), ..self }
    }
}
