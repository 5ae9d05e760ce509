//! What every feature needs of the database: connections, statements, rows and backups.

#[macro_use]
pub(crate) mod sql;

pub(crate) mod backup;
pub(crate) mod connection;
pub(crate) mod deferred;
pub(crate) mod deflate;
mod disk;
pub(crate) mod packed;
pub(crate) mod request_keys;
pub(crate) mod row;
#[cfg(feature = "scratch")]
pub mod scratch;
