//! Members' addresses, the links that are mailed to them, and mail on its way.

use std::collections::HashMap;

use casebook_api::inbox::mail::{MailKind, MailRow, MailState, Mailbox};
use casebook_model::{
    Time,
    ids::{InviteId, MailId, OfferId, UserId},
};

use crate::{Db, Result, Tx, database::row::Row};

pub struct StoredMail {
    pub row: MailRow,
    /// Sealed. `None` once it has gone, or has been given up.
    pub letter: Option<String>,
    /// The invitation or maintainer's link in it no longer works.
    pub is_link_dead: bool,
}

/// A secret link that a mail carries.
#[derive(Debug, Clone, Copy)]
pub enum CarriedLink {
    Invitation(InviteId),
    Offer(OfferId),
}

fn mail_row(row: &Row) -> Result<MailRow> {
    Ok(MailRow {
        id: row.get("id")?,
        kind: row.word("kind")?,
        recipient: row.get("recipient")?,
        created_at: row.get("created_at")?,
        state: row.word("state")?,
        error: row.opt("error")?,
    })
}

fn mailbox(row: &Row) -> Result<Mailbox> {
    Ok(Mailbox {
        address: row.opt("address")?,
        needs_confirmation: row.get("needs_confirmation")?,
        digest: row.word("digest")?,
        questions: row.get("questions")?,
    })
}

impl Db {
    pub async fn mailbox(&mut self, user: UserId) -> Result<Mailbox> {
        Ok(self.first(sql!("SELECT * FROM mailboxes WHERE user_id = ?", user), mailbox).await?.unwrap_or_default())
    }

    pub async fn due_digests(&mut self, now: Time) -> Result<Vec<(UserId, Mailbox)>> {
        let select = sql!("SELECT * FROM mailboxes WHERE digest_at <= ? AND address IS NOT NULL", now);
        self.all(select, |row| Ok((row.get("user_id")?, mailbox(row)?))).await
    }

    /// The member of a link that still works, and the address that it confirms, if it is for that.
    pub async fn mailed_link(&mut self, hash: &str, now: Time) -> Result<Option<(UserId, Option<String>)>> {
        let select = sql!("SELECT * FROM mailed_links WHERE hash = ? AND expires_at > ?", hash, now);
        self.first(select, |row| Ok((row.get("user_id")?, row.opt("address")?))).await
    }

    pub async fn open_mailed_links(&mut self, user: UserId, now: Time) -> Result<i64> {
        self.value(
            sql!("SELECT COUNT(*) AS count FROM mailed_links WHERE user_id = ? AND expires_at > ?", user, now),
            "count",
        )
        .await
    }

    /// The address that has this key, and whether it has unsubscribed.
    pub async fn recipient_with_key(&mut self, key: &str) -> Result<Option<(String, bool)>> {
        self.first(sql!("SELECT * FROM recipients WHERE key = ?", key), |row| {
            Ok((row.get("folded")?, row.get("unsubscribed")?))
        })
        .await
    }

    pub async fn has_unsubscribed(&mut self, address: &str) -> Result<bool> {
        self.any(sql!("SELECT 1 FROM recipients WHERE folded = ? AND unsubscribed", address.to_lowercase())).await
    }

    /// Where the link was mailed to.
    pub async fn offer_address(&mut self, offer: OfferId) -> Result<Option<String>> {
        Ok(self
            .first(sql!("SELECT address FROM offers WHERE id = ?", offer), |row| row.opt("address"))
            .await?
            .flatten())
    }

    pub async fn mail(&mut self, id: MailId) -> Result<Option<StoredMail>> {
        let select = "SELECT m.*, (m.invite_id IS NOT NULL AND i.id IS NULL) OR COALESCE(o.revoked, FALSE) AS is_link_dead
            FROM mails m LEFT JOIN invites i ON i.id = m.invite_id LEFT JOIN offers o ON o.id = m.offer_id WHERE m.id = ?";
        self.first(sql!(select, id), |row| {
            Ok(StoredMail { row: mail_row(row)?, letter: row.opt("letter")?, is_link_dead: row.get("is_link_dead")? })
        })
        .await
    }

    pub(crate) async fn mails_of_invitations(&mut self, ids: &[InviteId]) -> Result<HashMap<InviteId, MailRow>> {
        let select = sql!("SELECT * FROM mails WHERE invite_id IN (?)", ids);
        Ok(self.all(select, |row| Ok((row.get("invite_id")?, mail_row(row)?))).await?.into_iter().collect())
    }

    /// The members who have confirmed this address, in whatever case it is written.
    pub async fn members_with_address(&mut self, address: &str) -> Result<Vec<String>> {
        let select = "SELECT u.name FROM mailboxes m JOIN users u ON u.id = m.user_id WHERE LOWER(m.address) = LOWER(?) ORDER BY u.id";
        self.all(sql!(select, address), |row| row.get("name")).await
    }

    /// The latest first.
    pub async fn mails(&mut self, limit: usize) -> Result<Vec<MailRow>> {
        self.all(sql!("SELECT * FROM mails ORDER BY id DESC LIMIT ?", limit), mail_row).await
    }
}

impl Tx {
    /// `digest_at` is when the next digest is due.
    pub async fn put_mailbox(&mut self, user: UserId, it: &Mailbox, digest_at: Option<Time>) -> Result<()> {
        let insert = "INSERT INTO mailboxes (user_id, address, needs_confirmation, digest, questions, digest_at) VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (user_id) DO UPDATE SET address = excluded.address, needs_confirmation = excluded.needs_confirmation,
                digest = excluded.digest, questions = excluded.questions, digest_at = excluded.digest_at";
        let address = it.address.as_deref();
        self.run(sql!(insert, user, address, it.needs_confirmation, it.digest.word(), it.questions, digest_at)).await
    }

    /// Moves a digest that is due on to `next`. False if another server has done so first.
    pub async fn take_digest(&mut self, user: UserId, now: Time, next: Option<Time>) -> Result<bool> {
        self.any(sql!(
            "UPDATE mailboxes SET digest_at = ? WHERE user_id = ? AND digest_at <= ? RETURNING user_id",
            next,
            user,
            now
        ))
        .await
    }

    pub async fn add_mailed_link(
        &mut self,
        hash: &str,
        user: UserId,
        address: Option<&str>,
        expires_at: Time,
    ) -> Result<()> {
        self.run(sql!(
            "INSERT INTO mailed_links (hash, user_id, address, expires_at) VALUES (?, ?, ?, ?)",
            hash,
            user,
            address,
            expires_at
        ))
        .await
    }

    pub async fn remove_mailed_links(&mut self, user: UserId) -> Result<()> {
        self.run(sql!("DELETE FROM mailed_links WHERE user_id = ?", user)).await
    }

    /// The key with which an address unsubscribes. It is `fresh` unless the address has one.
    pub async fn recipient_key(&mut self, address: &str, fresh: &str) -> Result<String> {
        let insert = "INSERT INTO recipients (folded, key) VALUES (?, ?) ON CONFLICT (folded) DO UPDATE SET folded = excluded.folded RETURNING key";
        self.value(sql!(insert, address.to_lowercase(), fresh), "key").await
    }

    pub async fn set_unsubscribed(&mut self, address: &str, unsubscribed: bool) -> Result<()> {
        self.run(sql!("UPDATE recipients SET unsubscribed = ? WHERE folded = ?", unsubscribed, address.to_lowercase()))
            .await
    }

    pub async fn set_offer_address(&mut self, offer: OfferId, address: &str) -> Result<()> {
        self.run(sql!("UPDATE offers SET address = ? WHERE id = ?", address, offer)).await
    }

    pub async fn add_mail(&mut self, kind: MailKind, to: &str, letter: &str, now: Time) -> Result<MailId> {
        let insert =
            "INSERT INTO mails (kind, recipient, created_at, state, letter) VALUES (?, ?, ?, ?, ?) RETURNING id";
        self.value(sql!(insert, kind.word(), to, now, MailState::Waiting.word(), letter), "id").await
    }

    pub async fn set_carried_link(&mut self, mail: MailId, link: CarriedLink) -> Result<()> {
        self.run(match link {
            CarriedLink::Invitation(id) => sql!("UPDATE mails SET invite_id = ? WHERE id = ?", id, mail),
            CarriedLink::Offer(id) => sql!("UPDATE mails SET offer_id = ? WHERE id = ?", id, mail),
        })
        .await
    }

    /// False if it was not in the state `from`. Without `keeps_letter`, its text is erased.
    pub async fn move_mail(
        &mut self,
        id: MailId,
        (from, to): (MailState, MailState),
        error: Option<&str>,
        keeps_letter: bool,
    ) -> Result<bool> {
        let update = "UPDATE mails SET state = ?, error = ?, letter = CASE WHEN ? THEN letter END WHERE id = ? AND state = ? RETURNING id";
        self.any(sql!(update, to.word(), error, keeps_letter, id, from.word())).await
    }
}
