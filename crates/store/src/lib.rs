//! Every SQL statement, for SQLite and PostgreSQL alike.
//!
//! Get a [`Db`] from [`Store::read`] or a [`Tx`] from [`Store::write`], and call its verbs. The store checks no
//! permission; a verb that lists takes the [`casebook_model::access::Scope`] to stay within.
//!
//! Start with `views.rs`, a short example of a table's verbs. `sql.rs` says how one text serves both databases.

#[macro_use]
mod sql;

mod accounts;
mod actions;
mod assignments;
mod audits;
mod backup;
mod batches;
mod budgets;
mod campaigns;
mod checks;
mod ci;
mod connection;
mod deferred;
mod earlier;
mod error;
mod events;
mod exchanges;
mod figures;
mod findings;
mod forge_tokens;
mod groups;
mod hooks;
mod imports;
mod inbox;
mod jobs;
mod judgements;
mod mail;
mod merge;
mod offers;
mod packed;
mod prices;
mod projects;
mod properties;
mod proposals;
mod removal;
mod replays;
mod repos;
mod request_keys;
mod row;
mod runs;
#[cfg(feature = "scratch")]
pub mod scratch;
mod search;
mod settings;
mod setups;
mod sources;
mod submissions;
mod tallies;
mod tokens;
mod transcripts;
mod views;
mod words;
mod write_ups;

pub use self::{
    accounts::{Attempts, Credentials, NewInvite, OpenInvite},
    actions::Action,
    assignments::AssignmentEnd,
    backup::TABLES,
    budgets::CampaignSpend,
    campaigns::{StoredCampaign, StoredSuite, StoredTarget},
    ci::FailingTest,
    connection::{Db, Store, Tx},
    deferred::Numbered,
    earlier::EarlierFile,
    error::{Error, Result},
    events::{NewEvent, Subject},
    findings::{FindingText, KnownFinding, NewFinding, Origin},
    groups::Group,
    hooks::Endpoint,
    jobs::{Held, NewJob},
    mail::StoredMail,
    merge::StoredCopy,
    properties::Among,
    proposals::ModuleShare,
    removal::{Contents, Holdings},
    request_keys::KeyUse,
    runs::StoredRun,
    search::{Listing, Search, Searcher},
    sources::sha256,
    tokens::{NewToken, TokenHolder},
    write_ups::WriteUp,
};
