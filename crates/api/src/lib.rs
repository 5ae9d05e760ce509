//! The requests and replies that the server, its pages and its clients share, in the same folders as the other layers.
//!
//! The rules are in `casebook_model`. [`text`] has the sentences that pages and the command line make of these types.

pub mod access;
pub mod campaigns;
pub mod findings;
pub mod history;
pub mod inbox;
pub mod ingest;
pub mod jobs;
pub mod proof;
pub mod reports;
pub mod repos;
pub mod text;
pub mod upstream;
pub mod versions;
