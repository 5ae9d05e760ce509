//! Every SQL statement, for SQLite and PostgreSQL alike.
//!
//! Get a [`Db`] from [`Store::read`] or a [`Tx`] from [`Store::write`], and call its verbs. The store checks no
//! permission; a verb that lists takes the [`casebook_model::access::Scope`] to stay within.
//!
//! Start with `findings/views.rs`, a short example of a table's verbs. `database/sql.rs` says
//! how one text serves both databases.

#[macro_use]
mod database;

mod access;
mod campaigns;
mod error;
mod findings;
mod history;
mod inbox;
mod ingest;
mod jobs;
mod proof;
mod reports;
mod repos;
mod spend;
mod upstream;

#[cfg(feature = "scratch")]
pub use self::database::scratch;
pub use self::{
    access::{
        accounts::{Attempts, Credentials, NewInvite, OpenInvite},
        tokens::{NewToken, TokenHolder},
    },
    campaigns::{StoredCampaign, StoredSuite, StoredTarget, assignments::AssignmentEnd, budgets::CampaignSpend},
    database::{
        backup::TABLES,
        connection::{Db, Store, Tx},
        deferred::Numbered,
        request_keys::KeyUse,
    },
    error::{Error, Result},
    findings::{
        FindingText, KnownFinding, NewFinding, Origin,
        actions::Action,
        groups::Group,
        search::{Listing, Search, Searcher},
        state::FindingState,
    },
    history::{NewEvent, Subject},
    inbox::mail::{CarriedLink, StoredMail},
    ingest::{
        additions::{Added, Addition, revert_run},
        ci::FailingTest,
        earlier::EarlierFile,
        properties::Among,
        runs::StoredRun,
        sources::sha256,
    },
    jobs::{LeasedJob, NewJob},
    proof::proposals::ModuleShare,
    repos::{
        merge::{Joining, StoredCopy},
        removal::{Contents, Holdings},
    },
    upstream::{hooks::Endpoint, write_ups::WriteUp},
};
