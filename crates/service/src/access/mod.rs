//! Members, roles, sign-in and tokens.

pub(crate) mod mailbox;
pub(crate) mod sealing;
pub(crate) mod secrets;
pub(crate) mod sign_in;
pub(crate) mod team;
pub(crate) mod tokens;
pub(crate) mod vault;

use std::sync::Arc;

use casebook_store::Store;

use crate::{
    Service, clock::Clock, history::HistoryService, inbox::mail::MailService, jobs::Supervisor, proof::Workers,
};

/// Signing in, members and their roles, tokens, and mail addresses.
#[derive(Clone)]
pub struct AccessService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    workers: Arc<Workers>,
    mail: MailService,
    history: HistoryService,
}

impl Service {
    pub fn access(&self) -> AccessService {
        AccessService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            workers: self.workers.clone(),
            mail: self.mail(),
            history: self.history(),
        }
    }
}
