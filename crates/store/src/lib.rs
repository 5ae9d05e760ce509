//! Every SQL statement, for SQLite and PostgreSQL alike.
//!
//! Get a [`Db`] from [`Store::read`] or [`Store::write`], and call its verbs. The store checks no
//! permission; a verb that lists takes the [`casebook_model::access::Scope`] to stay within.

#[macro_use]
mod sql;

mod accounts;
mod actions;
mod audits;
mod connection;
mod deferred;
mod error;
mod events;
mod figures;
mod findings;
mod groups;
mod prices;
mod properties;
mod repos;
mod row;
mod runs;
#[cfg(feature = "scratch")]
pub mod scratch;
mod search;
mod sources;
mod tokens;
mod views;

pub use self::{
    accounts::{Attempts, Credentials, NewInvite, OpenInvite},
    actions::Action,
    audits::CampaignSpend,
    connection::{Db, Store},
    deferred::Numbered,
    error::{Error, Result},
    events::{NewEvent, Subject},
    findings::{FindingText, KnownFinding, NewFinding, Origin},
    groups::Group,
    runs::StoredRun,
    search::{Listing, Search},
    sources::sha256,
    tokens::{NewToken, TokenHolder},
};
