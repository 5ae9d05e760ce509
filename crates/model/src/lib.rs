//! Casebook's types and rules. Nothing here reads a file, a clock or a database.
//!
//! Start with [`run`], which is what gets imported, and [`review`], which turns the facts about a finding into its stage.

#[macro_use]
mod words;

pub mod access;
mod bounded;
pub mod campaign;
pub mod checker;
pub mod ci;
pub mod claimed;
pub mod figures;
pub mod finding;
pub mod fixed;
pub mod grouping;
pub mod history;
pub mod ids;
pub mod inbox;
pub mod invalid;
pub mod job;
pub mod lease;
pub mod mail;
pub mod mistake;
pub mod money;
pub mod price;
pub mod project;
pub mod property;
pub mod query;
pub mod removal;
pub mod replay;
pub mod report;
pub mod review;
pub mod rubric;
pub mod run;
pub mod score;
pub mod settings;
pub mod source;
pub mod spend;
pub mod stored;
pub mod team;
pub mod text;
pub mod transcript;
pub mod upstream;
pub mod version;

pub use words::UnknownWord;

pub type Time = chrono::DateTime<chrono::Utc>;
