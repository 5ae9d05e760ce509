//! Pools, transactions, and running a statement on whichever database is open.

use std::{
    path::Path,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use sqlx::{
    AssertSqlSafe, Connection, PgConnection, PgPool, Postgres, Sqlite, SqlitePool, Transaction,
    migrate::MigrateError,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use crate::{
    Error, Result,
    deferred::Deferred,
    row::{Cell, Row},
    sql::{Dialect, Sql, Value, json},
};

const PATIENCE: Duration = Duration::from_secs(15);
const CACHED_STATEMENTS: usize = 300;

#[derive(Clone)]
enum Pools {
    /// Writers queue for one connection, in order, instead of polling SQLite's lock.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(PgPool),
}

#[derive(Clone)]
pub struct Store {
    pools: Pools,
    statements: Arc<AtomicU64>,
}

enum Link {
    SqliteRead(PoolConnection<Sqlite>),
    SqliteWrite(Transaction<'static, Sqlite>),
    PostgresRead(PoolConnection<Postgres>),
    PostgresWrite(Transaction<'static, Postgres>),
}

/// A connection or a transaction. A transaction that is dropped is rolled back.
pub struct Db {
    link: Link,
    pub(crate) deferred: Deferred,
    statements: Arc<AtomicU64>,
}

impl Store {
    /// Opens `sqlite://PATH`, which is created if missing, or `postgres://…`, and migrates it.
    pub async fn open(url: &str) -> Result<Self> {
        let pools = if let Some(path) = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")) {
            let path = Path::new(path.strip_suffix("?mode=rwc").unwrap_or(path));
            open_sqlite(path).await.map_err(|error| cannot_open(&path.display().to_string(), error))?
        } else if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            // The URL may hold a password, so no message repeats it.
            open_postgres(url).await.map_err(|error| cannot_open("the PostgreSQL database", error))?
        } else {
            return Err(Error::UnknownScheme);
        };
        let migrated = match &pools {
            Pools::Sqlite { writer, .. } => migrate_sqlite(writer).await,
            Pools::Postgres(pool) => sqlx::migrate!("../../migrations/postgres").run(pool).await,
        };
        match migrated {
            Ok(()) => Ok(Self { pools, statements: Arc::default() }),
            Err(MigrateError::VersionMissing(version)) => Err(Error::Newer(version)),
            Err(error) => Err(Error::Migration(error.to_string())),
        }
    }

    pub async fn read(&self) -> Result<Db> {
        let link = match &self.pools {
            Pools::Sqlite { readers, .. } => Link::SqliteRead(readers.acquire().await?),
            Pools::Postgres(pool) => Link::PostgresRead(pool.acquire().await?),
        };
        Ok(Db { link, deferred: Deferred::default(), statements: self.statements.clone() })
    }

    /// Begins a transaction. On PostgreSQL, writers run side by side: lock what you will change.
    pub async fn write(&self) -> Result<Db> {
        let link = match &self.pools {
            Pools::Sqlite { writer, .. } => Link::SqliteWrite(writer.begin_with("BEGIN IMMEDIATE").await?),
            Pools::Postgres(pool) => Link::PostgresWrite(pool.begin().await?),
        };
        Ok(Db { link, deferred: Deferred::default(), statements: self.statements.clone() })
    }

    /// How many statements have run since the store was opened.
    pub fn statements(&self) -> u64 {
        self.statements.load(Ordering::Relaxed)
    }

    /// Closes every connection, which also folds SQLite's write-ahead log into its file.
    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite { readers, writer } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres(pool) => pool.close().await,
        }
    }
}

fn cannot_open(place: &str, error: sqlx::Error) -> Error {
    let cause = error.as_database_error().map_or_else(|| error.to_string(), |it| it.message().to_owned());
    Error::Open { place: place.into(), cause }
}

async fn open_sqlite(path: &Path) -> sqlx::Result<Pools> {
    create_private(path)?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(PATIENCE)
        .pragma("cache_size", "-8000")
        .statement_cache_capacity(CACHED_STATEMENTS);
    // FULL: what was acknowledged survives a power cut.
    let writing = options.clone().journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
    let pool =
        |size| SqlitePoolOptions::new().max_connections(size).acquire_timeout(PATIENCE * 2).test_before_acquire(false);
    let writer = retried(|| pool(1).connect_with(writing.clone())).await?;
    Ok(Pools::Sqlite { writer, readers: pool(6).connect_lazy_with(options.pragma("query_only", "ON")) })
}

/// The file holds password hashes and unpublished bugs, so only its owner may read it.
fn create_private(path: &Path) -> std::io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path).map(drop)
}

async fn migrate_sqlite(writer: &SqlitePool) -> std::result::Result<(), MigrateError> {
    let migrator = sqlx::migrate!("../../migrations/sqlite");
    retried(|| migrator.run(writer)).await
}

/// SQLite has no lock for migrations: of two processes that open a new file at once, one fails,
/// and finds the work done when it tries again.
async fn retried<T, E, F: Future<Output = std::result::Result<T, E>>>(
    attempt: impl Fn() -> F,
) -> std::result::Result<T, E> {
    for _ in 0..2 {
        if let Ok(value) = attempt().await {
            return Ok(value);
        }
        tokio::time::sleep(Duration::from_millis(150)).await;
    }
    attempt().await
}

async fn open_postgres(url: &str) -> sqlx::Result<Pools> {
    let options = url.parse::<PgConnectOptions>()?.statement_cache_capacity(CACHED_STATEMENTS);
    // A pool would retry until its time is up, and then hide the cause.
    PgConnection::connect_with(&options).await?.close().await?;
    Ok(Pools::Postgres(PgPoolOptions::new().max_connections(16).acquire_timeout(PATIENCE).connect_lazy_with(options)))
}

/// Binds the values and runs the statement on either driver. `$list` adapts a list for it.
macro_rules! fetch {
    ($connection:expr, $text:expr, $values:expr, $list:expr, $wrap:expr) => {{
        let mut query = sqlx::query(AssertSqlSafe($text));
        for value in $values {
            query = match value {
                Value::Int(value) => query.bind(value),
                Value::Bool(value) => query.bind(value),
                Value::Text(value) => query.bind(value),
                Value::Bytes(value) => query.bind(value),
                Value::Ints(values) => query.bind($list(values)),
                Value::Texts(values) => query.bind($list(values)),
            };
        }
        query.fetch_all($connection).await?.into_iter().map($wrap).collect()
    }};
}

fn json_list<T: serde::Serialize>(values: Vec<T>) -> String {
    json(&values)
}

impl Db {
    pub async fn commit(mut self) -> Result<()> {
        self.flush().await?;
        match self.link {
            Link::SqliteWrite(transaction) => transaction.commit().await?,
            Link::PostgresWrite(transaction) => transaction.commit().await?,
            Link::SqliteRead(_) | Link::PostgresRead(_) => {}
        }
        Ok(())
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.run(sql!("SELECT 1")).await
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self.link {
            Link::SqliteRead(_) | Link::SqliteWrite(_) => Dialect::Sqlite,
            Link::PostgresRead(_) | Link::PostgresWrite(_) => Dialect::Postgres,
        }
    }

    /// Runs a statement without writing deferred rows first. The future is boxed, so that the
    /// drivers' large ones are not copied into every caller's.
    pub(crate) fn at_once(&mut self, sql: Sql) -> Pin<Box<dyn Future<Output = Result<Vec<Row>>> + Send + '_>> {
        Box::pin(self.rows(sql))
    }

    async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        self.statements.fetch_add(1, Ordering::Relaxed);
        let (text, values) = sql.render(self.dialect());
        let sqlite: &mut sqlx::SqliteConnection = match &mut self.link {
            Link::SqliteRead(connection) => connection,
            Link::SqliteWrite(transaction) => transaction,
            Link::PostgresRead(connection) => return postgres_rows(connection, text, values).await,
            Link::PostgresWrite(transaction) => return postgres_rows(transaction, text, values).await,
        };
        Ok(fetch!(sqlite, text, values, json_list, Row::Sqlite))
    }

    pub(crate) async fn all<T>(&mut self, sql: Sql, read: impl Fn(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.flush().await?;
        self.at_once(sql).await?.iter().map(read).collect()
    }

    pub(crate) async fn first<T>(&mut self, sql: Sql, read: impl Fn(&Row) -> Result<T>) -> Result<Option<T>> {
        Ok(self.all(sql, read).await?.into_iter().next())
    }

    /// One column of a statement that always gives a row.
    pub(crate) async fn value<T: Cell>(&mut self, sql: Sql, column: &str) -> Result<T> {
        self.first(sql, |row| row.get(column)).await?.ok_or(Error::Database(sqlx::Error::RowNotFound))
    }

    /// Whether the statement gave any row.
    pub(crate) async fn any(&mut self, sql: Sql) -> Result<bool> {
        Ok(self.first(sql, |_| Ok(())).await?.is_some())
    }

    pub(crate) async fn run(&mut self, sql: Sql) -> Result<()> {
        self.any(sql).await.map(drop)
    }
}

async fn postgres_rows(connection: &mut PgConnection, text: String, values: Vec<Value>) -> Result<Vec<Row>> {
    Ok(fetch!(connection, text, values, std::convert::identity, Row::Postgres))
}
