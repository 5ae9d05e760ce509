//! Stories told to the service. Each runs on SQLite and on PostgreSQL.

#[macro_use]
mod world;

mod accounts;
mod asking;
mod batches;
mod budgets;
mod campaigns;
mod checks;
mod ci;
mod decisions;
mod earlier;
mod exchanges;
mod fake;
mod follow_ups;
mod forge;
mod formats;
mod groups;
mod hosting;
mod inbox;
mod ingest;
mod interruptions;
mod inventory;
mod isolation;
mod jobs;
mod judge;
mod mail;
mod misplaced;
mod moved;
mod offers;
mod ordinary;
mod outbox;
mod passwords;
mod proofs;
mod relay;
mod removal;
mod replays;
mod reports;
mod review;
mod scale;
mod sealing;
mod search;
mod sending;
mod sources;
mod spend;
mod uploaders;
