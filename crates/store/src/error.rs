pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database URL must start with sqlite:// or postgres://")]
    UnknownScheme,
    #[error("cannot open {place}: {cause}")]
    Open { place: String, cause: String },
    #[error("this was written by a newer Casebook (migration {0}); upgrade Casebook to open it")]
    Newer(i64),
    #[error("cannot bring the database up to date: {0}")]
    Migration(String),
    #[error("{0}")]
    Backup(String),
    #[error("column `{column}` holds something unexpected: {cause}")]
    Corrupt { column: String, cause: String },
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Error {
    /// Words that are safe to show, if the fault is one that passes or that an operator can mend.
    pub fn outage(&self) -> Option<&'static str> {
        const UNREACHABLE: &str = "the database cannot be reached";
        let Self::Database(error) = self else { return None };
        let code = match error {
            sqlx::Error::PoolTimedOut => return Some("the database is busy or cannot be reached"),
            sqlx::Error::Io(_) | sqlx::Error::PoolClosed => return Some(UNREACHABLE),
            sqlx::Error::Database(error) => error.code()?,
            _ => return None,
        };
        // SQLite's result codes, then PostgreSQL's.
        match code.as_ref() {
            "5" | "261" | "517" | "773" | "40P01" | "55P03" => Some("the database is locked by another writer"),
            "13" | "53100" => Some("the database's disk is full"),
            "778" | "4874" | "5386" => Some("the database cannot be written; its disk may be full"),
            "57P01" | "57P02" | "57P03" | "53300" => Some(UNREACHABLE),
            _ => None,
        }
    }
}
