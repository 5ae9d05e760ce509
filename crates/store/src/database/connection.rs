//! Pools, transactions, and running a statement on whichever database is open.
//!
//! Statements are prepared, and migrations hold a session lock. So a pooler such as PgBouncer needs session mode.

use std::{
    ops::{Deref, DerefMut},
    path::Path,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{TryStreamExt, stream::BoxStream};
use sqlx::{
    AssertSqlSafe, Connection, PgConnection, PgPool, Postgres, Sqlite, SqlitePool, Transaction,
    migrate::{MigrateError, Migrator},
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::{
    deferred::Deferred,
    disk::FailedWrites,
    row::{Cell, Row},
    sql::{Dialect, Sql, Value, json},
};
use crate::{
    Error, Result,
    reports::{rollups::Changed, tallies::Untallied},
};

const PATIENCE: Duration = Duration::from_secs(15);
const CACHED_STATEMENTS: usize = 300;

static SQLITE: Migrator = sqlx::migrate!("../../migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("../../migrations/postgres");

#[derive(Clone)]
pub(super) enum Pools {
    /// Writers queue for one connection, in order, instead of polling SQLite's lock.
    Sqlite { readers: SqlitePool, writer: SqlitePool },
    /// Writers that wait for a lock hold a connection, so they cannot have the readers'.
    Postgres { readers: PgPool, writers: PgPool },
}

#[derive(Clone)]
pub struct Store {
    pub(super) pools: Pools,
    pub(super) activity: Arc<Activity>,
}

/// What all connections of a store have in common.
#[derive(Default)]
pub(super) struct Activity {
    statements: AtomicU64,
    pub failed_writes: FailedWrites,
}

enum Link {
    Sqlite(PoolConnection<Sqlite>),
    SqliteTransaction(Transaction<'static, Sqlite>),
    Postgres(PoolConnection<Postgres>),
    PostgresTransaction(Transaction<'static, Postgres>),
}

/// A connection that reads.
///
/// ```
/// async fn count(store: casebook_store::Store) -> casebook_store::Result<i64> {
///     store.read().await?.change_count().await
/// }
/// ```
///
/// It has no verb that writes:
///
/// ```compile_fail,E0599
/// async fn remove(store: casebook_store::Store) -> casebook_store::Result<bool> {
///     store.read().await?.remove_price("model").await
/// }
/// ```
pub struct Db {
    link: Link,
    /// A transaction's reads must see the rows that it has deferred.
    pub(crate) deferred: Deferred,
    activity: Arc<Activity>,
}

/// A transaction. It reads as a [`Db`] does, and it writes. Unless it is committed, it is rolled back.
pub struct Tx {
    db: Db,
    pub(crate) untallied: Untallied,
    pub(crate) changed: Changed,
    pub(crate) has_events: bool,
    /// A finding with a verdict was written, which may end an audit.
    pub(crate) has_verdicts: bool,
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.db
    }
}

impl Store {
    /// Opens `sqlite://PATH`, which is created if missing, or `postgres://…`, and migrates it.
    pub async fn open(url: &str) -> Result<Self> {
        let store = Self::open_at(url, None).await?;
        store.move_result_rows().await?;
        Ok(store)
    }

    /// `None` on PostgreSQL.
    pub fn file(&self) -> Option<std::path::PathBuf> {
        let Pools::Sqlite { writer, .. } = &self.pools else { return None };
        Some(writer.connect_options().get_filename().into())
    }

    /// Migrates no further than `migration`, if one is given.
    pub(crate) async fn open_at(url: &str, migration: Option<i64>) -> Result<Self> {
        let target = migration.or(SQLITE.iter().map(|it| it.version).max()).unwrap_or_default();
        check_known(target)?;
        let store = Self::connect(url, true).await?;
        let migrated = match &store.pools {
            Pools::Sqlite { writer, .. } => retried(|| SQLITE.run_to(target, writer)).await,
            Pools::Postgres { writers, .. } => POSTGRES.run_to(target, writers).await,
        };
        match migrated {
            Ok(()) => Ok(store),
            Err(MigrateError::VersionMissing(version)) => Err(Error::Newer(version)),
            Err(MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _)) => {
                Err(Error::Migration(crate::error::describe(&error)))
            }
            Err(error) => Err(Error::Migration(error.to_string())),
        }
    }

    /// Leaves the tables as they are.
    pub(crate) async fn connect(url: &str, may_create: bool) -> Result<Self> {
        let pools = if let Some(path) = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")) {
            let path = Path::new(path.strip_suffix("?mode=rwc").unwrap_or(path));
            if !may_create && !path.exists() {
                return Err(Error::Open { place: path.display().to_string(), cause: "there is no database".into() });
            }
            open_sqlite(path).await.map_err(|error| cannot_open(&path.display().to_string(), error))?
        } else if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            // The URL may hold a password, so no message repeats it.
            open_postgres(url).await.map_err(|error| cannot_open("the PostgreSQL database", error))?
        } else {
            return Err(Error::UnknownScheme);
        };
        Ok(Self { pools, activity: Arc::default() })
    }

    fn db(&self, link: Link) -> Db {
        Db { link, deferred: Deferred::default(), activity: self.activity.clone() }
    }

    pub async fn read(&self) -> Result<Db> {
        Ok(self.db(match &self.pools {
            Pools::Sqlite { readers, .. } => Link::Sqlite(readers.acquire().await?),
            Pools::Postgres { readers, .. } => Link::Postgres(readers.acquire().await?),
        }))
    }

    /// Begins a transaction. On PostgreSQL, writers run side by side: lock what you will change.
    pub async fn write(&self) -> Result<Tx> {
        let db = self.db(match &self.pools {
            Pools::Sqlite { writer, .. } => Link::SqliteTransaction(writer.begin_with("BEGIN IMMEDIATE").await?),
            Pools::Postgres { writers, .. } => Link::PostgresTransaction(writers.begin().await?),
        });
        Ok(Tx {
            db,
            untallied: Untallied::default(),
            changed: Changed::default(),
            has_events: false,
            has_verdicts: false,
        })
    }

    /// For reading all as it is at one moment.
    pub async fn snapshot(&self) -> Result<Db> {
        Ok(self.db(match &self.pools {
            Pools::Sqlite { readers, .. } => Link::SqliteTransaction(readers.begin().await?),
            Pools::Postgres { readers, .. } => {
                Link::PostgresTransaction(readers.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
            }
        }))
    }

    /// How many writers can make progress at once.
    pub fn writers(&self) -> usize {
        if matches!(self.pools, Pools::Sqlite { .. }) { 1 } else { 4 }
    }

    /// How many statements have run since the store was opened.
    pub fn statements(&self) -> u64 {
        self.activity.statements.load(Ordering::Relaxed)
    }

    /// Folds SQLite's write-ahead log into its file now, so that neither holds what has been overwritten.
    pub async fn checkpoint(&self) -> Result<()> {
        if let Pools::Sqlite { writer, .. } = &self.pools {
            sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(writer).await?;
        }
        Ok(())
    }

    /// Closes every connection, which also folds SQLite's write-ahead log into its file.
    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite { readers, writer } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres { readers, writers } => {
                readers.close().await;
                writers.close().await;
            }
        }
    }
}

pub(crate) fn check_known(migration: i64) -> Result<()> {
    if SQLITE.version_exists(migration) { Ok(()) } else { Err(Error::Newer(migration)) }
}

fn cannot_open(place: &str, error: sqlx::Error) -> Error {
    Error::Open { place: place.into(), cause: crate::error::describe(&error) }
}

async fn open_sqlite(path: &Path) -> sqlx::Result<Pools> {
    create_private(path)?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .busy_timeout(PATIENCE)
        .pragma("cache_size", "-4000")
        .row_buffer_size(256)
        .statement_cache_capacity(CACHED_STATEMENTS);
    // FULL: what was acknowledged survives a power cut.
    let writing = options
        .clone()
        .auto_vacuum(SqliteAutoVacuum::Incremental)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .pragma("cache_size", "-16000")
        .pragma("temp_store", "MEMORY")
        .pragma("wal_autocheckpoint", "8000")
        .pragma("journal_size_limit", "67108864");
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
    let pool = || PgPoolOptions::new().max_connections(8).acquire_timeout(PATIENCE).connect_lazy_with(options.clone());
    Ok(Pools::Postgres { readers: pool(), writers: pool() })
}

/// The statement with its values bound, for either driver. `$list` adapts a list for it.
macro_rules! bound {
    ($text:expr, $values:expr, $list:expr) => {{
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
        query
    }};
}

fn json_list<T: serde::Serialize>(values: Vec<T>) -> String {
    json(&values)
}

impl Tx {
    pub async fn commit(mut self) -> Result<()> {
        if self.has_verdicts {
            self.end_audits().await?;
        }
        self.retally().await?;
        let changed = std::mem::take(&mut self.changed);
        self.empty_report_blocks(changed).await?;
        self.count_change().await?;
        self.flush().await?;
        let committed = match self.db.link {
            Link::SqliteTransaction(transaction) => transaction.commit().await,
            Link::PostgresTransaction(transaction) => transaction.commit().await,
            Link::Sqlite(_) | Link::Postgres(_) => Ok(()),
        };
        committed.map_err(Error::from).inspect_err(|error| self.db.activity.failed_writes.note(error))
    }

    pub(crate) async fn run(&mut self, sql: Sql) -> Result<()> {
        self.any(sql).await.map(drop)
    }
}

impl Db {
    pub async fn ping(&mut self) -> Result<()> {
        self.any(sql!("SELECT 1")).await.map(drop)
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self.link {
            Link::Sqlite(_) | Link::SqliteTransaction(_) => Dialect::Sqlite,
            Link::Postgres(_) | Link::PostgresTransaction(_) => Dialect::Postgres,
        }
    }

    /// Runs a statement without writing deferred rows first. The future is boxed, so that the
    /// drivers' large ones are not copied into every caller's.
    pub(crate) fn at_once(&mut self, sql: Sql) -> Pin<Box<dyn Future<Output = Result<Vec<Row>>> + Send + '_>> {
        Box::pin(self.rows(sql))
    }

    async fn rows(&mut self, sql: Sql) -> Result<Vec<Row>> {
        let rows = self.stream(sql).try_collect().await;
        rows.map_err(Error::from).inspect_err(|error| self.activity.failed_writes.note(error))
    }

    fn stream(&mut self, sql: Sql) -> BoxStream<'_, sqlx::Result<Row>> {
        self.activity.statements.fetch_add(1, Ordering::Relaxed);
        let (text, values) = sql.render(self.dialect());
        let postgres: &mut PgConnection = match &mut self.link {
            Link::Sqlite(connection) => return sqlite_rows(connection, text, values),
            Link::SqliteTransaction(transaction) => return sqlite_rows(transaction, text, values),
            Link::Postgres(connection) => connection,
            Link::PostgresTransaction(transaction) => transaction,
        };
        Box::pin(bound!(text, values, std::convert::identity).fetch(postgres).map_ok(Row::Postgres))
    }

    /// For more rows than should be in memory at once.
    pub(crate) async fn each(&mut self, sql: Sql, mut take: impl FnMut(&Row) -> Result<()> + Send) -> Result<()> {
        self.flush().await?;
        let mut rows = self.stream(sql);
        let mut count = 0_u32;
        while let Some(row) = rows.try_next().await? {
            take(&row)?;
            count += 1;
            if count.is_multiple_of(256) {
                tokio::task::yield_now().await;
            }
        }
        Ok(())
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
}

fn sqlite_rows(
    connection: &mut sqlx::SqliteConnection,
    text: String,
    values: Vec<Value>,
) -> BoxStream<'_, sqlx::Result<Row>> {
    Box::pin(bound!(text, values, json_list).fetch(connection).map_ok(Row::Sqlite))
}
