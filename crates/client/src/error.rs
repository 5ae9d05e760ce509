//! Why a call failed.

use http::StatusCode;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Casebook's own answer.
    #[error("{detail}")]
    Problem { status: u16, detail: String },
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("{server} answered {status}, and not as Casebook does")]
    Foreign { server: String, status: StatusCode },
    #[error("cannot understand the server's answer")]
    Unreadable(#[from] serde_json::Error),
    #[error("cannot write the request: {0}")]
    Unwritable(String),
}

impl Error {
    pub(crate) fn unwritable(cause: impl ToString) -> Self {
        Self::Unwritable(cause.to_string())
    }

    /// What the body of an answer that is no success says.
    pub fn answered(server: &str, status: StatusCode, body: &[u8]) -> Self {
        #[derive(serde::Deserialize)]
        struct Problem {
            status: u16,
            detail: String,
        }
        match serde_json::from_slice(body) {
            Ok(Problem { status, detail }) => Self::Problem { status, detail },
            Err(_) => Self::Foreign { server: server.into(), status },
        }
    }

    /// The status, if Casebook has refused the request itself, so that sending it again is of no use.
    pub fn refusal(&self) -> Option<u16> {
        match self {
            Self::Problem { status: 408 | 429 | 500.., .. } => None,
            Self::Problem { status, .. } => Some(*status),
            _ => None,
        }
    }
}
