//! One function per use case. Pages, API and command line all call these, so each rule is written once.
//!
//! A use case reads top to bottom: permission, validity, effect, history. What an actor may not
//! read is "not found", never "forbidden", so that its existence is not given away.

mod activity;
mod audits;
mod browse;
mod edit;
mod error;
pub mod export;
mod guard;
mod import;
mod ingest;
mod prices;
mod properties;
mod regroup;
mod report;
mod review;
mod runs;
mod sample;
mod secrets;
mod sign_in;
mod team;
mod tokens;
mod views;

use std::sync::Arc;

use casebook_model::Time;
use casebook_store::Store;

pub use self::{
    activity::Activity,
    audits::{AuditRequest, BudgetRequest},
    browse::{Dossier, FindingPage, GroupMember, NearMiss, PageRequest},
    edit::Done,
    error::{Error, Result},
    import::{FileNote, ImportSummary, next_batch},
    prices::{PriceList, PricesLoaded},
    properties::{PropertyChange, PropertyDetail},
    review::{DecisionRequest, RatingRequest, VerdictRequest},
    runs::{CostedSpend, RunDetail, RunPage, WeighedResult},
    secrets::{MIN_PASSWORD, new_secret},
    sign_in::{Invitation, SESSION_DAYS, anti_forgery_token},
    team::{GrantRequest, NewInvitation, Team},
    tokens::{NewToken, TokenRequest},
};

type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

#[derive(Clone)]
pub struct Service {
    store: Store,
    clock: Clock,
}

impl Service {
    pub async fn open(database_url: &str) -> Result<Self> {
        Ok(Self { store: Store::open(database_url).await?, clock: Arc::new(chrono::Utc::now) })
    }

    pub fn with_clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// The time, to the microsecond, which is what the store keeps.
    pub fn now(&self) -> Time {
        chrono::SubsecRound::trunc_subsecs((self.clock)(), 6)
    }

    pub async fn check_health(&self) -> Result<()> {
        Ok(self.store.read().await?.ping().await?)
    }

    /// How many SQL statements have run so far.
    pub fn statements(&self) -> u64 {
        self.store.statements()
    }

    pub async fn close(&self) {
        self.store.close().await;
    }
}
