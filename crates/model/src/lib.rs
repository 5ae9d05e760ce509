//! Casebook's rules, and the values that they work on. Nothing here reads a file, a clock or a database.
//!
//! The folders point one way. Each may use the files beside this one, and the folders before it in this list:
//! `access`, `spend`, `findings`, `proof`, `ingest`, `upstream`, `campaigns`, `reports`. `tests/it/layers.rs` checks that.
//!
//! Start with [`ingest::run`], which is what gets imported, and [`findings::review`], which turns the facts about a
//! finding into its stage.

#[macro_use]
mod words;

pub mod access;
mod bounded;
pub mod campaigns;
pub mod findings;
pub mod ids;
pub mod ingest;
pub mod invalid;
pub mod jobs;
pub mod limits;
pub mod link;
pub mod mistake;
pub mod money;
pub mod proof;
pub mod repo;
pub mod reports;
pub mod spend;
pub mod sums;
pub mod text;
pub mod upstream;
pub mod version;

pub use words::UnknownWord;

pub type Time = chrono::DateTime<chrono::Utc>;
