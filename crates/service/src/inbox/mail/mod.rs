//! Mail. It is off until the server is given a relay.
//!
//! A letter is queued in the transaction that calls for it, and `deliver.rs` sends it at most once. `letters.rs` has
//! what is written, and `access/mailbox.rs` what members and other recipients choose.

mod deliver;
mod letters;

use std::sync::Arc;

use casebook_api::inbox::mail::{MailKind, MailRow};
use casebook_model::{
    access::{Ability, Actor},
    ids::MailId,
    jobs::JobKind,
    upstream::forge::Secret,
};
use casebook_store::{CarriedLink, Store, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::deliver::MailJob;
pub use self::deliver::Mailer;
use super::InboxService;
use crate::{
    Error, Result, Service,
    access::vault::{Purpose, Vault},
    clock::Clock,
    guard, new_secret,
};

const LOGGED: usize = 100;

#[derive(Serialize, Deserialize)]
struct Letter {
    subject: String,
    body: String,
    unsubscribe: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MailLog {
    /// Whether this server has a relay.
    pub is_on: bool,
    /// The latest 100, the latest first.
    pub mails: Vec<MailRow>,
}

/// A bare address, with no name or second address beside it.
pub(crate) fn checked_address(field: &'static str, typed: &str) -> Result<String> {
    let is_bare = typed.len() <= 254 && !typed.contains('"');
    let address = if is_bare { typed.trim().parse::<lettre::Address>().ok() } else { None };
    Ok(address.ok_or_else(|| Error::in_field(field, "give one mail address, such as ada@example.org"))?.to_string())
}

/// Queueing letters, and the log of them.
#[derive(Clone)]
pub struct MailService {
    store: Store,
    clock: Clock,
    mailer: Option<Arc<Mailer>>,
    vault: Vault,
    public_url: Option<Arc<str>>,
    inbox: InboxService,
}

impl Service {
    pub fn mail(&self) -> MailService {
        MailService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            mailer: self.mailer.clone(),
            vault: self.vault.clone(),
            public_url: self.public_url.clone(),
            inbox: self.inbox(),
        }
    }
}

impl MailService {
    pub fn has_mail(&self) -> bool {
        self.mail_home().is_ok()
    }

    /// The address that links in mail begin with.
    pub(crate) fn mail_home(&self) -> Result<&str> {
        let off = || Error::Conflict("this server sends no mail; an admin turns it on with `--smtp-url`".into());
        match (&self.mailer, &self.public_url) {
            (Some(_), Some(url)) => Ok(url),
            _ => Err(off()),
        }
    }

    pub async fn mail_log(&self, actor: &Actor) -> Result<MailLog> {
        guard::require(actor, Ability::Manage, None)?;
        Ok(MailLog { is_on: self.has_mail(), mails: self.store.read().await?.mails(LOGGED).await? })
    }

    /// `None` if the recipient has unsubscribed. Wake the supervisor after the commit.
    pub(crate) async fn queue_mail(
        &self,
        db: &mut Tx,
        kind: MailKind,
        to: &str,
        (subject, body): (String, String),
    ) -> Result<Option<MailId>> {
        let home = self.mail_home()?;
        if !kind.is_essential() && db.has_unsubscribed(to).await? {
            return Ok(None);
        }
        let unsubscribe = format!("{home}/mail/{}", db.recipient_key(to, &new_secret()).await?);
        let letter = serde_json::json!(Letter { subject, body, unsubscribe }).to_string();
        let id = db.add_mail(kind, to, &self.vault.seal(Purpose::Letter, &Secret(letter))?.0, self.clock.now()).await?;
        db.queue_job_of_install(JobKind::Mail, id.0, self.clock.now()).await?;
        Ok(Some(id))
    }

    /// Mails a link to the address that a person typed in `mail_to`. Gives that address.
    async fn send_link(&self, db: &mut Tx, link: CarriedLink, typed: &str, text: (String, String)) -> Result<String> {
        let to = checked_address("mail_to", typed)?;
        let kind = match link {
            CarriedLink::Invitation(_) => MailKind::Invitation,
            CarriedLink::Offer(_) => MailKind::Offer,
        };
        let unsubscribed = || Error::in_field("mail_to", format!("{to} has asked for no more mail from this Casebook"));
        let mail = self.queue_mail(db, kind, &to, text).await?.ok_or_else(unsubscribed)?;
        db.set_carried_link(mail, link).await?;
        Ok(to)
    }
}
