use casebook_formats::ReadError;
use casebook_model::{findings::query::QueryError, invalid::Invalid, mistake::Mistake, version::Unseen};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unauthenticated(&'static str),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0} does not exist, or you have no access to it")]
    NotFound(String),
    /// A link that does not work, for whatever reason.
    #[error("{0}")]
    Gone(&'static str),
    #[error("{0}")]
    Invalid(String),
    /// Invalid, in one field.
    #[error(transparent)]
    Mistake(#[from] Mistake),
    #[error(transparent)]
    Query(#[from] QueryError),
    /// The request is sound, but what is stored stands in its way.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Unseen(Box<Unseen>),
    #[error(transparent)]
    Key(#[from] crate::access::vault::KeyError),
    #[error("too many failed sign-ins; try again in {minutes} minutes")]
    Throttled { minutes: i64 },
    #[error(transparent)]
    Store(#[from] casebook_store::Error),
    #[error("{0}")]
    Internal(String),
}

impl From<Unseen> for Error {
    fn from(unseen: Unseen) -> Self {
        Self::Unseen(Box::new(unseen))
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid.to_string())
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Error {
    pub(crate) fn in_field(field: &'static str, message: impl Into<String>) -> Self {
        Mistake::new(field, message).into()
    }

    /// The HTTP status that fits.
    pub fn status(&self) -> u16 {
        match self {
            Self::Query(_) => 400,
            Self::Unauthenticated(_) => 401,
            Self::Forbidden(_) => 403,
            Self::NotFound(_) => 404,
            Self::Conflict(_) | Self::Unseen(_) | Self::Key(_) => 409,
            Self::Gone(_) => 410,
            Self::Invalid(_) | Self::Mistake(_) => 422,
            Self::Throttled { .. } => 429,
            Self::Store(error) if error.outage().is_some() => 503,
            Self::Store(_) | Self::Internal(_) => 500,
        }
    }

    /// Words for a remote caller. Internals go to the log instead.
    pub fn public_message(&self) -> String {
        if self.status() < 500 {
            return self.to_string();
        }
        tracing::error!(error = %self, "request failed");
        match self {
            Self::Store(error) if error.outage().is_some() => {
                format!("{}; try again shortly", error.outage().unwrap_or_default())
            }
            _ => "the server failed; its log has the cause".into(),
        }
    }
}
