//! The space that the database takes, and the space that is left for it.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use super::connection::Pools;
use crate::{Error, Result, Store};

/// With less than this free, an ordinary import would fail.
const LEAST_FREE_BYTES: u64 = 16 << 20;
/// For so long after a write has failed for lack of space, the disk counts as full.
const REMEMBERED: Duration = Duration::from_secs(60);
/// SQLite's `auto_vacuum` for a file that can be shortened a few pages at a time.
const INCREMENTAL: i64 = 2;

#[derive(Default)]
pub(crate) struct FailedWrites(Mutex<Option<Instant>>);

impl FailedWrites {
    pub fn note(&self, error: &Error) {
        if error.is_of_disk()
            && let Ok(mut last) = self.0.lock()
        {
            *last = Some(Instant::now());
        }
    }

    fn is_recent(&self) -> bool {
        self.0.lock().is_ok_and(|last| last.is_some_and(|at| at.elapsed() < REMEMBERED))
    }
}

impl Store {
    pub fn disk_trouble(&self) -> Option<&'static str> {
        let free =
            self.file().and_then(|file| rustix::fs::statvfs(file).ok()).map(|disk| disk.f_bavail * disk.f_frsize);
        if free.is_some_and(|bytes| bytes < LEAST_FREE_BYTES) {
            Some("the database's disk has less than 16 MiB free")
        } else if self.activity.failed_writes.is_recent() {
            Some("a write has just failed; the database's disk may be full")
        } else {
            None
        }
    }

    /// Returns to the file system the space of files that were removed.
    pub async fn give_space_back(&self) -> Result<()> {
        let writer = match &self.pools {
            Pools::Sqlite { writer, .. } => writer,
            Pools::Postgres { writers, .. } => {
                return Ok(sqlx::raw_sql("VACUUM FULL blobs").execute(writers).await.map(drop)?);
            }
        };
        let number = async |pragma: &'static str| sqlx::query_scalar::<_, i64>(pragma).fetch_one(writer).await;
        if number("PRAGMA auto_vacuum").await? != INCREMENTAL {
            // A file that an earlier version made must be rewritten once.
            sqlx::raw_sql(
                "PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA temp_store = MEMORY",
            )
            .execute(writer)
            .await?;
        }
        // Other writers get their turn between the steps.
        while number("PRAGMA freelist_count").await? > 0 {
            sqlx::raw_sql("PRAGMA incremental_vacuum(4096)").execute(writer).await?;
        }
        self.checkpoint().await
    }
}
