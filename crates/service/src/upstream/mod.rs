//! From a confirmed finding to a merged fix: offers, the outbox, and the jobs that talk to forges.

mod announce;
mod ask;
mod filed_elsewhere;
mod follow;
mod follow_ups;
mod gate_input;
mod gate_rows;
mod hosting;
mod leads;
mod maintainer_link;
mod needs;
mod offers;
mod outbox;
mod outgoing_fix;
mod preview;
mod search;
mod send;
mod stops;
mod waiting;
mod waivers;
mod write_up;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use casebook_api::repos::settings::Section;
use casebook_forge::{Forge, ReplyCache};
use casebook_model::{
    Time,
    access::Actor,
    ids::RepoId,
    jobs::JobKind,
    upstream::{StoredSubmission, forge::ForgeSettings},
};
use casebook_store::{Db, NewJob, Store};

pub(crate) use self::{
    announce::AnnounceJob,
    follow::FollowJob,
    gate_input::{Standing, is_security},
    hosting::SurveyJob,
    needs::Needs,
    outbox::held_findings,
    search::SearchJob,
    send::SendJob,
};
pub use self::{
    announce::{HookRequest, HookService, NewHook},
    filed_elsewhere::LinkRequest,
    follow_ups::FollowUpRequest,
    maintainer_link::{AnswerRequest, Offered, OfferedFinding},
    offers::{NewOffer, OfferRequest, Offers},
    outbox::OutboxPage,
    preview::{Export, IssueText, Preview, Step},
    waivers::WaiverRequest,
    write_up::{Refused, WriteUpService},
};
use crate::{
    Service,
    access::vault::Vault,
    clock::Clock,
    findings::{FindingService, ReviewService},
    history::HistoryService,
    inbox::mail::MailService,
    jobs::{JobFailure, Supervisor},
    proof::ProofService,
    repos::RepoService,
};

pub(crate) type Connect = Arc<dyn Fn(&ForgeSettings) -> casebook_forge::Result<Arc<dyn Forge>> + Send + Sync>;

pub(crate) fn real_forges() -> Connect {
    let cache = ReplyCache::default();
    Arc::new(move |settings| casebook_forge::connect(settings, cache.clone()))
}

/// The name under which the server's own doings are recorded.
fn casebook() -> Actor {
    Actor { name: "Casebook".into(), ..Actor::operator() }
}

pub(crate) async fn has_forge(db: &mut Db, repo: RepoId) -> crate::Result<bool> {
    Ok(db.setting::<ForgeSettings>(repo, Section::Forge).await?.kind.is_some())
}

/// Sending, until it is known to exist, and then following.
pub(crate) fn next_job(submission: &StoredSubmission) -> NewJob {
    send::job(if submission.progress.filed.is_some() { JobKind::Follow } else { JobKind::Send }, submission)
}

struct Connection {
    forge: Arc<dyn Forge>,
    settings: ForgeSettings,
}

/// How long after it began a request may still take effect.
const SETTLING: std::time::Duration = casebook_forge::TIME_LIMIT.saturating_mul(4);
const LIMITED: &str = "the forge's rate limit has been reached";

/// The outbox, and all that is sent to a forge or heard from one.
#[derive(Clone)]
pub struct UpstreamService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    forges: Connect,
    vault: Vault,
    poll: Duration,
    looked: Arc<Mutex<Option<(i64, Time)>>>,
    review: ReviewService,
    hooks: HookService,
    repos: RepoService,
    proof: ProofService,
}

impl Service {
    pub fn upstream(&self) -> UpstreamService {
        UpstreamService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            forges: self.forges.clone(),
            vault: self.vault.clone(),
            poll: self.poll,
            looked: self.looked.clone(),
            review: self.review(),
            hooks: self.hooks(),
            repos: self.repos(),
            proof: self.proof(),
        }
    }
}

impl UpstreamService {
    /// The repo's forge, unless it has told any of our jobs to wait.
    async fn connect(&self, repo: RepoId) -> Result<Connection, JobFailure> {
        let mut db = self.store.read().await?;
        let settings = self.forge_with_token(&mut db, repo).await?;
        let pause = db.forge_paused_until(settings.home()).await?;
        drop(db);
        if let Some(wait) = pause.and_then(|until| (until - self.clock.now()).to_std().ok()).filter(|it| !it.is_zero())
        {
            return Err(JobFailure::Wait(wait, LIMITED.into()));
        }
        let forge = self.or_job_failure(&settings, (self.forges)(&settings)).await?;
        Ok(Connection { forge, settings })
    }

    /// Turns a forge's error into what the job is to do about it.
    async fn or_job_failure<T>(
        &self,
        settings: &ForgeSettings,
        outcome: casebook_forge::Result<T>,
    ) -> Result<T, JobFailure> {
        match outcome {
            Ok(value) => Ok(value),
            Err(casebook_forge::Error::Refused(why)) => Err(JobFailure::Fail(why)),
            Err(casebook_forge::Error::Unsure(why)) => Err(JobFailure::Retry(why)),
            Err(casebook_forge::Error::Limited(wait)) => {
                let mut db = self.store.write().await?;
                db.pause_forge(settings.home(), self.clock.now() + wait).await?;
                db.commit().await?;
                Err(JobFailure::Wait(wait, LIMITED.into()))
            }
        }
    }
}

/// Asking maintainers through private links, and taking their answers and leads.
#[derive(Clone)]
pub struct OfferService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    findings: FindingService,
    review: ReviewService,
    hooks: HookService,
    write_ups: WriteUpService,
    mail: MailService,
    history: HistoryService,
}

impl Service {
    pub fn offers(&self) -> OfferService {
        OfferService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            findings: self.findings(),
            review: self.review(),
            hooks: self.hooks(),
            write_ups: self.write_ups(),
            mail: self.mail(),
            history: self.history(),
        }
    }
}
