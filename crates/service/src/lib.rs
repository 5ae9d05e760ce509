//! One function per use case. Pages, API and command line all call these, so each rule is written once.
//!
//! Each feature has a small type, such as [`AccessService`], that holds only what it needs. [`Service`] hands them out.
//!
//! A use case reads top to bottom: permission, validity, effect, history. What an actor may not
//! read is "not found", never "forbidden", so that its existence is not given away.
//!
//! Start with `access/tokens.rs`, a short one, and then `findings/review.rs`, which changes findings through an `Edit`.
//! `jobs/` has the work that is done in the background.

mod access;
mod campaigns;
mod clock;
mod error;
mod findings;
mod guard;
mod history;
mod inbox;
mod ingest;
mod jobs;
mod once;
mod operate;
mod proof;
mod reports;
mod repos;
mod spend;
mod upstream;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use casebook_forge::Forge;
use casebook_model::Time;
use casebook_store::Store;

use self::{access::vault::Vault, ingest::import::ImportSlots};
pub use self::{
    access::{
        AccessService,
        mailbox::{MailboxRequest, MailboxSaved, Subscription},
        secrets::{MIN_PASSWORD, new_secret},
        sign_in::{Invitation, SESSION_DAYS, anti_forgery_token},
        team::{GrantRequest, NewInvitation, Team},
        tokens::{NewToken, TokenRequest},
    },
    campaigns::{
        BudgetReceipt, BudgetRequest, CampaignService, CheckBatchRequest, Queued, RerunRequest, TargetAction,
        TargetDetail, TargetsRequest,
    },
    error::{Error, Result},
    findings::{
        FindingService, ReviewService,
        alike::Alike,
        browse::{COUNTED, FindingDetail, FindingPage, GroupMember, NearMiss, PageRequest},
        edit::Done,
        judge::{Judge, JudgeApi, JudgeSettings},
        review::{DecisionRequest, RatingRequest, VerdictRequest},
        sarif,
    },
    history::{Activity, HistoryService},
    inbox::{
        InboxService,
        mail::{MailLog, MailService, Mailer},
    },
    ingest::{
        ImportKey, IngestService,
        import::{Batches, FileNote, ImportSummary},
        properties::{PropertyChange, PropertyDetail, PropertyPage},
        prune::PruneRequest,
        runs::{CostedSpend, RunDetail, RunPage, WeighedResult},
    },
    jobs::JobService,
    once::RequestKey,
    operate::Gauges,
    proof::{
        Answered, EditedFiles, PatchedFile, PatchedFiles, ProofService, ProposalAnswer, ReplayStatus,
        ReplayWorkerService, SetupStatus, SourceService, Sources, fixes::FixRequest,
    },
    reports::{ReportService, audits::AuditRequest, export},
    repos::{
        RepoService,
        removal::{ImportPage, Removal},
    },
    spend::{PriceList, PriceService, PricesLoaded},
    upstream::{
        AnswerRequest, Export, FollowUpRequest, HookRequest, HookService, IssueText, LinkRequest, NewHook, NewOffer,
        OfferRequest, OfferService, Offered, OfferedFinding, Offers, OutboxPage, Preview, Refused, Step,
        UpstreamService, WaiverRequest, WriteUpService,
    },
};

/// All that one server holds. Each feature takes the part that it needs: `service.findings().list(..)`.
#[derive(Clone)]
pub struct Service {
    store: Store,
    clock: clock::Clock,
    judge: Option<Arc<Judge>>,
    mailer: Option<Arc<Mailer>>,
    supervisor: Arc<jobs::Supervisor>,
    forges: upstream::Connect,
    vault: Vault,
    /// How often an open pull request or issue is looked at.
    poll: Duration,
    /// How long after a worker's last sign of life its job goes to another.
    lease: chrono::TimeDelta,
    workers: Arc<proof::Workers>,
    /// Uploads wait here, and not for the database, so that a person's change never queues behind many.
    upload_slots: Arc<tokio::sync::Semaphore>,
    import_slots: ImportSlots,
    /// The address under which others reach this server, with no `/` at its end.
    public_url: Option<Arc<str>>,
    /// The count of changes, and the time, when the outbox was last looked through.
    looked: Arc<Mutex<Option<(i64, Time)>>>,
}

impl Service {
    pub async fn open(database_url: &str) -> Result<Self> {
        let store = Store::open(database_url).await?;
        let service = Self {
            upload_slots: Arc::new(tokio::sync::Semaphore::new(store.writers())),
            import_slots: ImportSlots::default(),
            store,
            clock: clock::Clock::new(chrono::Utc::now),
            judge: None,
            mailer: None,
            supervisor: Arc::default(),
            forges: upstream::real_forges(),
            vault: Vault::default(),
            poll: Duration::from_secs(300),
            lease: jobs::LEASE,
            workers: Arc::default(),
            public_url: None,
            looked: Arc::default(),
        };
        service.proof().judge_marked_replays().await?;
        Ok(service)
    }

    pub fn with_clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self { clock: clock::Clock::new(clock), ..self }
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
        Self { vault: Vault { key_file: Some(file) }, ..self }
    }

    pub fn with_poll_interval(self, poll: Duration) -> Self {
        Self { poll, ..self }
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

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub async fn check_health(&self) -> Result<()> {
        Ok(self.store.read().await?.ping().await?)
    }

    /// Why nothing can be stored at present, if the database's disk is the cause.
    pub fn disk_trouble(&self) -> Option<&'static str> {
        self.store.disk_trouble()
    }

    /// How many SQL statements have run so far.
    pub fn statements(&self) -> u64 {
        self.store.statements()
    }

    pub async fn close(&self) {
        self.store.close().await;
    }
}
