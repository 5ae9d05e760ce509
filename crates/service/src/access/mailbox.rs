//! A member's address and choices, lost passwords, and unsubscribing.

use casebook_api::{
    history::Change,
    inbox::mail::{Digest, MailKind, Mailbox},
};
use casebook_model::{
    access::{Ability, Actor},
    ids::UserId,
    version::{Unseen, Version},
};
use casebook_store::{Db, Subject, Tx};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    AccessService,
    secrets::{digest, hash_password, new_secret},
};
use crate::{Error, Result, guard, inbox::mail::checked_address};

const LINK_LIFE: TimeDelta = TimeDelta::hours(1);
/// So many links of one member may be open, which keeps anyone from flooding an address.
const OPEN_LINKS: i64 = 3;
const DEAD_LINK: Error = Error::Gone("this link was used, has expired, or is incomplete; ask for a new one");

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MailboxRequest {
    /// A new one counts once the link that is mailed to it has been opened. Null removes it.
    pub address: Option<String>,
    pub digest: Digest,
    pub questions: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MailboxSaved {
    pub mailbox: Mailbox,
    /// The address that was mailed a link.
    pub unconfirmed: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Subscription {
    pub address: String,
    pub unsubscribed: bool,
}

/// The actor, or any member for an admin of all repos.
async fn owner(db: &mut Db, actor: &Actor, member: &str) -> Result<UserId> {
    let user = db.credentials(member).await?.map(|it| it.id);
    if user.is_none() || user != actor.user() {
        guard::require(actor, Ability::Manage, None)?;
    }
    user.ok_or_else(|| Error::NotFound(format!("the member `{member}`")))
}

impl AccessService {
    pub async fn mailbox(&self, actor: &Actor, member: &str) -> Result<Mailbox> {
        let mut db = self.store.read().await?;
        let user = owner(&mut db, actor, member).await?;
        Ok(db.mailbox(user).await?)
    }

    /// Whoever has the address can reset the password. So a member who gives a new one also gives the `password`.
    pub async fn set_mailbox(
        &self,
        actor: &Actor,
        member: &str,
        request: &MailboxRequest,
        (password, client): (&str, &str),
    ) -> Result<MailboxSaved> {
        let user = owner(&mut self.store.read().await?, actor, member).await?;
        let wanted = request.address.as_deref().map(|it| checked_address("address", it)).transpose()?;
        let saved = self.store.read().await?.mailbox(user).await?;
        let is_confirming_saved = saved.needs_confirmation && !password.is_empty();
        let unconfirmed = if wanted != saved.address || is_confirming_saved { wanted.clone() } else { None };
        let mut db = if unconfirmed.is_some() && actor.user() == Some(user) {
            self.write_with_current_password(actor, password, client).await?
        } else {
            self.store.write().await?
        };
        db.lock_team().await?;
        let saved = db.mailbox(user).await?;
        guard::seen(actor, Unseen::change(Version::of("mailbox", &saved), "your mail settings"))?;
        let mailbox = Mailbox {
            needs_confirmation: saved.needs_confirmation && wanted.is_some(),
            address: wanted.and(saved.address.clone()),
            digest: request.digest,
            questions: request.questions,
        };
        if mailbox != saved {
            self.keep_mailbox(&mut db, user, &mailbox).await?;
        }
        if let Some(to) = &unconfirmed {
            let secret = self.new_link(&mut db, user, Some(to)).await?;
            let secret = secret
                .ok_or(Error::in_field("address", "three links have been mailed already; use one, or wait an hour"))?;
            let body = format!(
                "To have the mail of {member} sent here, open this within an hour:\n\n{}/confirm/{secret}\n\nIf that is not you, do nothing.",
                self.mail.mail_home()?
            );
            self.mail
                .queue_mail(&mut db, MailKind::Confirmation, to, ("Confirm your address for Casebook".into(), body))
                .await?;
        }
        db.commit().await?;
        self.supervisor.wake();
        Ok(MailboxSaved { mailbox, unconfirmed })
    }

    /// The first digest comes after a whole interval.
    async fn keep_mailbox(&self, db: &mut Tx, user: UserId, mailbox: &Mailbox) -> Result<()> {
        if db.mailbox(user).await?.address != mailbox.address {
            db.remove_mailed_links(user).await?;
        }
        Ok(db.put_mailbox(user, mailbox, mailbox.digest.interval().map(|it| self.clock.now() + it)).await?)
    }

    /// `None` if too many are open.
    async fn new_link(&self, db: &mut Tx, user: UserId, address: Option<&str>) -> Result<Option<String>> {
        if db.open_mailed_links(user, self.clock.now()).await? >= OPEN_LINKS {
            return Ok(None);
        }
        let secret = new_secret();
        db.add_mailed_link(&digest(&secret), user, address, self.clock.now() + LINK_LIFE).await?;
        Ok(Some(secret))
    }

    /// The address that a link would confirm. It changes nothing, so that a mail scanner may open the link.
    pub async fn address_to_confirm(&self, secret: &str) -> Result<String> {
        self.store
            .read()
            .await?
            .mailed_link(&digest(secret), self.clock.now())
            .await?
            .and_then(|it| it.1)
            .ok_or(DEAD_LINK)
    }

    pub async fn confirm_address(&self, secret: &str) -> Result<()> {
        let mut db = self.store.write().await?;
        db.lock_team().await?;
        let Some((user, Some(address))) = db.mailed_link(&digest(secret), self.clock.now()).await? else {
            return Err(DEAD_LINK);
        };
        db.set_unsubscribed(&address, false).await?;
        db.remove_mailed_links(user).await?;
        let mailbox = Mailbox { address: Some(address), needs_confirmation: false, ..db.mailbox(user).await? };
        self.keep_mailbox(&mut db, user, &mailbox).await?;
        Ok(db.commit().await?)
    }

    /// `who` is a member's name or address. The answer is the same whether or not there is such a member.
    pub async fn request_password_reset(&self, who: &str) -> Result<()> {
        self.mail.mail_home()?;
        let mut db = self.store.write().await?;
        let mut names = db.members_with_address(who.trim()).await?;
        if names.is_empty() {
            names.push(who.trim().into());
        }
        for name in names {
            self.mail_reset_link(&mut db, &name).await?;
        }
        db.commit().await?;
        self.supervisor.wake();
        Ok(())
    }

    /// Does nothing unless the member has confirmed an address.
    async fn mail_reset_link(&self, db: &mut Tx, name: &str) -> Result<()> {
        let Some(user) = db.credentials(name).await? else { return Ok(()) };
        db.lock_team().await?;
        if let Mailbox { address: Some(to), needs_confirmation: false, .. } = db.mailbox(user.id).await?
            && let Some(secret) = self.new_link(db, user.id, None).await?
        {
            let body = format!(
                "To choose a new password for {}, open this within an hour:\n\n{}/reset/{secret}\n\nIf you did not ask for it, do nothing.",
                user.name,
                self.mail.mail_home()?
            );
            self.mail
                .queue_mail(db, MailKind::PasswordReset, &to, ("A new password for Casebook".into(), body))
                .await?;
        }
        Ok(())
    }

    async fn resetting(&self, db: &mut Db, secret: &str) -> Result<(UserId, String)> {
        let Some((user, None)) = db.mailed_link(&digest(secret), self.clock.now()).await? else {
            return Err(DEAD_LINK);
        };
        db.users().await?.into_iter().find(|it| it.user() == Some(user)).map(|it| (user, it.name)).ok_or(DEAD_LINK)
    }

    /// The name of the member whose password a link would set.
    pub async fn member_to_reset(&self, secret: &str) -> Result<String> {
        Ok(self.resetting(&mut self.store.read().await?, secret).await?.1)
    }

    /// Ends every session, and gives the secret of a new one.
    pub async fn choose_password(&self, secret: &str, password: &str) -> Result<String> {
        self.member_to_reset(secret).await?;
        let hash = hash_password(password).await?;
        let mut db = self.store.write().await?;
        db.lock_team().await?;
        let (user, name) = self.resetting(&mut db, secret).await?;
        db.set_password(user, &hash).await?;
        self.history.record(&mut db, &name, Subject::Team(None), Change::PasswordSet { member: name.clone() });
        self.start_session(db, user).await
    }

    /// `key` is in the link at the foot of every mail.
    pub async fn subscription(&self, key: &str) -> Result<Subscription> {
        let (address, unsubscribed) = self
            .store
            .read()
            .await?
            .recipient_with_key(key)
            .await?
            .ok_or(Error::Gone("this link is incomplete; copy all of it from the mail"))?;
        Ok(Subscription { address, unsubscribed })
    }

    pub async fn set_subscription(&self, key: &str, unsubscribed: bool) -> Result<Subscription> {
        let address = self.subscription(key).await?.address;
        let mut db = self.store.write().await?;
        db.set_unsubscribed(&address, unsubscribed).await?;
        db.commit().await?;
        Ok(Subscription { address, unsubscribed })
    }
}
