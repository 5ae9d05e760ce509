//! What this server knows of replay workers, so that pages can say why nothing happens.

use std::sync::{
    Arc, Mutex, MutexGuard, OnceLock, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use casebook_model::{
    Time,
    access::{Actor, Grant, Identity, Role, Scope},
    jobs::JobKind,
};
use casebook_store::{Db, Store};
use chrono::TimeDelta;

use crate::{
    Result, Service,
    access::secrets::{digest, new_secret},
    clock::Clock,
};

const OWN_NAME: &str = "the server's worker";
/// An idle worker asks every few seconds.
const SILENCE: TimeDelta = TimeDelta::seconds(30);

#[derive(Default)]
pub(crate) struct Workers {
    /// The digest of the token of the worker that this server started.
    own_token: OnceLock<String>,
    news: Mutex<News>,
    /// Workers speak to servers, so a command that reads the database hears none.
    is_server: AtomicBool,
}

#[derive(Default)]
struct News {
    last_heard: Option<Time>,
    /// Why this server's own worker ended.
    own_trouble: Option<String>,
}

impl Workers {
    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn own_actor(&self, token: &str) -> Option<Actor> {
        let grants = vec![Grant { role: Role::Worker, repo: None }];
        (self.own_token.get() == Some(&digest(token))).then(|| Actor {
            seen: None,
            identity: Identity::Operator,
            name: OWN_NAME.into(),
            grants,
        })
    }

    pub fn begin_to_listen(&self) {
        self.is_server.store(true, Ordering::Relaxed);
    }

    pub fn heard_from(&self, actor: &Actor, now: Time) {
        let mut news = self.news();
        news.last_heard = Some(now);
        news.own_trouble.take_if(|_| actor.identity == Identity::Operator);
    }
}

/// Whether any replay worker is at work, and the token of the one that this server started.
#[derive(Clone)]
pub struct ReplayWorkerService {
    store: Store,
    clock: Clock,
    workers: Arc<Workers>,
}

impl Service {
    pub fn replay_workers(&self) -> ReplayWorkerService {
        ReplayWorkerService { store: self.store.clone(), clock: self.clock.clone(), workers: self.workers.clone() }
    }
}

impl ReplayWorkerService {
    /// A token with the worker role that lasts as long as this process. There is one, so a second call gives `None`.
    pub fn own_worker_token(&self) -> Option<String> {
        let token = new_secret();
        self.workers.news().last_heard = Some(self.clock.now());
        self.workers.own_token.set(digest(&token)).ok().map(|()| token)
    }

    pub(crate) fn can_hear_workers(&self) -> bool {
        self.workers.is_server.load(Ordering::Relaxed)
    }

    pub fn own_worker_ended(&self, why: &str) {
        *self.workers.news() = News { last_heard: None, own_trouble: Some(why.into()) };
    }

    /// Why nothing is being replayed, if no worker is at work.
    pub async fn worker_trouble(&self) -> Result<Option<String>> {
        self.why_no_worker(&mut self.store.read().await?).await
    }

    pub(crate) async fn why_no_worker(&self, db: &mut Db) -> Result<Option<String>> {
        let now = self.clock.now();
        let (is_heard, trouble) = {
            let news = self.workers.news();
            (news.last_heard.is_some_and(|at| now - at < SILENCE), news.own_trouble.clone())
        };
        let mut is_at_work = is_heard;
        for kind in [JobKind::Replay, JobKind::Sources, JobKind::Setup, JobKind::Rerun] {
            is_at_work = is_at_work || db.has_running_job(kind, &Scope::All, now).await?;
        }
        Ok((!is_at_work).then(|| match trouble {
            Some(why) => format!("The replay worker does not run: {}.", why.trim_end_matches('.')),
            None => {
                "No replay worker is running. Start the server with `--worker`, or run `casebook worker --replays`."
                    .into()
            }
        }))
    }
}
