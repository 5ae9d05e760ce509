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
    #[error("{}", describe(.0))]
    Database(sqlx::Error),
}

const DISK_FULL: &str = "the database's disk is full";
const UNWRITABLE: &str = "the database cannot be written; its disk may be full";

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

fn outage(error: &sqlx::Error) -> Option<&'static str> {
    const UNREACHABLE: &str = "the database cannot be reached";
    let code = match error {
        sqlx::Error::PoolTimedOut => return Some("the database is busy or cannot be reached"),
        sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::StorageFull => return Some(DISK_FULL),
        sqlx::Error::Io(_) | sqlx::Error::PoolClosed => return Some(UNREACHABLE),
        sqlx::Error::Database(error) => error.code()?,
        _ => return None,
    };
    // SQLite's result codes, then PostgreSQL's.
    match code.as_ref() {
        "5" | "261" | "517" | "773" | "40P01" | "55P03" => Some("the database is locked by another writer"),
        "13" | "53100" => Some(DISK_FULL),
        "778" | "1034" | "4618" | "4874" | "5386" => Some(UNWRITABLE),
        "57P01" | "57P02" | "57P03" | "53300" => Some(UNREACHABLE),
        _ => None,
    }
}

/// The cause in plain words where it is known, and what the database said.
pub(crate) fn describe(error: &sqlx::Error) -> String {
    let said = error.as_database_error().map_or_else(|| error.to_string(), |it| it.message().to_owned());
    match outage(error) {
        Some(cause) if error.as_database_error().is_some() => format!("{cause} ({said})"),
        _ => said,
    }
}

impl Error {
    /// Words that are safe to show, if the fault is one that passes or that an operator can mend.
    pub fn outage(&self) -> Option<&'static str> {
        if let Self::Database(error) = self { outage(error) } else { None }
    }

    pub(crate) fn is_of_disk(&self) -> bool {
        matches!(self.outage(), Some(DISK_FULL | UNWRITABLE))
    }
}
