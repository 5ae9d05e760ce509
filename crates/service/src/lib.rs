//! One function per use case. Pages, API and command line all call these, so each rule is written once.
//!
//! A use case reads top to bottom: permission, validity, effect, history. What an actor may not
//! read is "not found", never "forbidden", so that its existence is not given away.
//!
//! Start with `tokens.rs`, a short one, and then `review.rs`, which changes findings through an `Edit`. `jobs/` has the
//! work that is done in the background.

mod activity;
mod audits;
mod browse;
mod campaign;
mod edit;
mod error;
pub mod export;
mod fixed;
mod fixes;
mod guard;
mod import;
mod inbox;
mod ingest;
mod jobs;
mod judge;
mod mail;
mod misplaced;
mod once;
mod operate;
mod prices;
mod properties;
mod regroup;
mod removal;
mod replay;
mod report;
mod report_cache;
mod review;
mod runs;
mod sample;
pub mod sarif;
mod sealing;
mod secrets;
mod settings;
mod sign_in;
mod team;
mod tokens;
mod undo;
mod upstream;
mod vault;
mod views;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use casebook_forge::Forge;
use casebook_model::Time;
use casebook_store::Store;

pub use self::{
    activity::Activity,
    audits::{AuditRequest, BudgetReceipt, BudgetRequest},
    browse::{COUNTED, Dossier, FindingPage, GroupMember, NearMiss, PageRequest},
    campaign::{CheckBatchRequest, Queued, RerunRequest, TargetAction, TargetDetail, TargetsRequest},
    edit::Done,
    error::{Error, Result},
    fixes::FixRequest,
    import::{FileNote, ImportSummary, next_batch},
    ingest::ImportKey,
    judge::{Judge, JudgeApi, JudgeSettings},
    mail::{MailLog, MailboxRequest, MailboxSaved, Mailer, Subscription},
    once::RequestKey,
    operate::Gauges,
    prices::{PriceList, PricesLoaded},
    properties::{PropertyChange, PropertyDetail, PropertyPage},
    removal::{ImportPage, Mending},
    replay::{Answered, ProposalAnswer, ReplayStatus, SetupStatus, Sources},
    review::{DecisionRequest, RatingRequest, VerdictRequest},
    runs::{CostedSpend, RunDetail, RunPage, WeighedResult},
    secrets::{MIN_PASSWORD, new_secret},
    sign_in::{Invitation, SESSION_DAYS, anti_forgery_token},
    team::{GrantRequest, NewInvitation, Team},
    tokens::{NewToken, TokenRequest},
    upstream::{
        AnswerRequest, Export, FollowUpRequest, HookRequest, IssueText, LinkRequest, NewHook, NewOffer, OfferRequest,
        Offered, OfferedFinding, Offers, OutboxPage, Preview, Refused, Step,
    },
};

type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

#[derive(Clone)]
pub struct Service {
    store: Store,
    clock: Clock,
    judge: Option<Arc<Judge>>,
    mailer: Option<Arc<Mailer>>,
    supervisor: Arc<jobs::Supervisor>,
    forges: upstream::Connect,
    vault: vault::Vault,
    /// How often an open pull request or issue is looked at.
    poll: Duration,
    /// How long after a worker's last sign of life its job goes to another.
    lease: chrono::TimeDelta,
    workers: Arc<replay::Workers>,
    reports: Arc<report_cache::ReportCache>,
    large: i64,
    /// Uploads wait here, and not for the database, so that a person's change never queues behind many.
    upload_slots: Arc<tokio::sync::Semaphore>,
    import_slots: import::ImportSlots,
    /// The address under which others reach this server, with no `/` at its end.
    public_url: Option<Arc<str>>,
    /// The count of changes, and the time, when the outbox was last looked through.
    looked: Arc<Mutex<Option<(i64, Time)>>>,
}

impl Service {
    pub async fn open(database_url: &str) -> Result<Self> {
        let store = Store::open(database_url).await?;
        Ok(Self {
            upload_slots: Arc::new(tokio::sync::Semaphore::new(store.writers())),
            import_slots: import::ImportSlots::default(),
            store,
            clock: Arc::new(chrono::Utc::now),
            judge: None,
            mailer: None,
            supervisor: Arc::default(),
            forges: Arc::new(casebook_forge::connect),
            vault: vault::Vault::default(),
            poll: Duration::from_secs(300),
            lease: jobs::LEASE,
            workers: Arc::default(),
            reports: Arc::default(),
            large: report::LARGE,
            public_url: None,
            looked: Arc::default(),
        })
    }

    pub fn with_clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    pub fn with_judge(self, judge: Judge) -> Self {
        Self { judge: Some(Arc::new(judge)), ..self }
    }

    /// Mail also needs a public address, for its links, and a key file.
    pub fn with_mailer(self, mailer: Mailer) -> Self {
        Self { mailer: Some(Arc::new(mailer)), ..self }
    }

    /// Puts one forge in the place of all that repos' settings name.
    pub fn with_forge(self, forge: Arc<dyn Forge>) -> Self {
        Self { forges: Arc::new(move |_| Ok(forge.clone())), ..self }
    }

    /// Where the key of the stored secrets is, or is to be made.
    pub fn with_key_file(self, file: PathBuf) -> Self {
        Self { vault: vault::Vault { key_file: Some(file) }, ..self }
    }

    pub fn with_poll_interval(self, poll: Duration) -> Self {
        Self { poll, ..self }
    }

    /// Keeps reports from so many runs and findings on.
    pub fn with_reports_kept_from(self, large: i64) -> Self {
        Self { large, ..self }
    }

    pub fn with_lease_seconds(self, seconds: u32) -> Self {
        Self { lease: chrono::TimeDelta::seconds(seconds.into()), ..self }
    }

    pub fn with_public_url(self, url: Option<&str>) -> Self {
        Self { public_url: url.map(|url| url.trim_end_matches('/').into()), ..self }
    }

    /// `None` on PostgreSQL.
    pub fn database_file(&self) -> Option<PathBuf> {
        self.store.file()
    }

    pub fn public_url(&self) -> Option<&str> {
        self.public_url.as_deref()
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
