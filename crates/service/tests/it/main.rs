//! Stories told to the service. Each runs on SQLite and on PostgreSQL.

#[macro_use]
mod world;

mod accounts;
mod batches;
mod campaigns;
mod fake;
mod forge;
mod formats;
mod groups;
mod ingest;
mod inventory;
mod isolation;
mod jobs;
mod judge;
mod offers;
mod outbox;
mod proofs;
mod replays;
mod reports;
mod review;
mod scale;
mod search;
mod sending;
mod sources;
