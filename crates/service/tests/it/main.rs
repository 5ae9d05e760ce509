//! Stories told to the service. Each runs on SQLite and on PostgreSQL.

#[macro_use]
mod world;

mod accounts;
mod groups;
mod ingest;
mod inventory;
mod isolation;
mod reports;
mod review;
mod search;
