//! What Casebook writes. Mail is plain text, and of a security finding it gives only the number.

use casebook_api::inbox::{Inbox, InboxItem, mail::MailKind};
use casebook_model::{
    access::{Ability, Actor},
    ids::{FindingId, InviteId},
    text::{counted, plain, thousands},
    upstream::offer::Offer,
};
use casebook_store::{CarriedLink, Db, FindingState, Tx};

use super::MailService;
use crate::{Result, upstream::is_security};

/// `None` for a security finding.
async fn public_title(db: &mut Db, id: FindingId) -> Result<Option<String>> {
    let text = db.finding_text(id).await?;
    let write_up = db.write_up(id).await?;
    Ok(text.filter(|it| !is_security(&write_up, &it.claim)).map(|it| plain(&it.claim.title)))
}

/// What someone wrote about a finding, set off so that it cannot pass for our words.
async fn quoted(db: &mut Db, id: FindingId, text: &str) -> Result<String> {
    Ok(match public_title(db, id).await? {
        Some(_) => text.lines().map(|line| format!("> {}\n", plain(line))).collect(),
        None => "It is about a security finding, so its text is not mailed.\n".into(),
    })
}

async fn digest_line(db: &mut Db, home: &str, item: &InboxItem) -> Result<String> {
    let repo = item.repo.as_deref().map(|it| format!("{it}: ")).unwrap_or_default();
    let Some(id) = item.finding else { return Ok(format!("- {repo}{}\n", plain(&item.title))) };
    let title = public_title(db, id).await?.unwrap_or("a security finding".into());
    Ok(format!("- {repo}{title}\n  {home}/findings/{id}\n"))
}

async fn digest(db: &mut Db, home: &str, inbox: &Inbox) -> Result<(String, String)> {
    let mut body = String::new();
    for section in &inbox.sections {
        body += &format!("{}: {}\n", section.kind.label(), thousands(section.count));
        for item in &section.items {
            body += &digest_line(db, home, item).await?;
        }
        body += "\n";
    }
    let count = inbox.sections.iter().map(|it| it.count).sum();
    Ok((format!("Casebook: {} for you", counted(count, "task")), format!("{body}Your inbox: {home}/")))
}

impl MailService {
    /// True if any was queued. An empty inbox is not mailed.
    pub(crate) async fn queue_digests(&self) -> Result<bool> {
        let now = self.clock.now();
        let mut is_any = false;
        let due = self.store.read().await?.due_digests(now).await?;
        let users = if due.is_empty() { Vec::new() } else { self.store.read().await?.users().await? };
        for (user, mailbox) in due {
            let reader = users.iter().find(|it| it.user() == Some(user) && it.can_somewhere(Ability::Read));
            let inbox = match reader {
                Some(actor) => Some(self.inbox.read(actor).await?).filter(|it| !it.sections.is_empty()),
                None => None,
            };
            let mut db = self.store.write().await?;
            if db.take_digest(user, now, mailbox.digest.interval().map(|it| now + it)).await?
                && let Some((inbox, to)) = inbox.zip(mailbox.address)
            {
                let text = digest(&mut db, self.mail_home()?, &inbox).await?;
                is_any |= self.queue_mail(&mut db, MailKind::Digest, &to, text).await?.is_some();
            }
            db.commit().await?;
        }
        Ok(is_any)
    }

    /// `path` is the secret link.
    pub(crate) async fn mail_offer(&self, db: &mut Tx, offer: &Offer, path: &str, to: &str) -> Result<String> {
        let from = &offer.created_by;
        let bugs = counted(offer.findings.len() as i64, "possible bug");
        let body = format!(
            "Hello {},\n\n{from} has reviewed {bugs} in {}, and asks whether you want a fix.\n\
             Nothing is sent to your project unless you say so. You can read and answer here, with no account:\n\n{}{path}\n\n\
             The link is for you alone, and works until {}.",
            offer.recipient,
            offer.repo,
            self.mail_home()?,
            offer.expires_at.date_naive()
        );
        let subject = format!("{from} asks about {bugs} in {}", offer.repo);
        let to = self.send_link(db, CarriedLink::Offer(offer.id), to, (subject, body)).await?;
        db.set_offer_address(offer.id, &to).await?;
        Ok(to)
    }

    pub(crate) async fn mail_invitation(
        &self,
        db: &mut Tx,
        from: &Actor,
        id: InviteId,
        path: &str,
        to: &str,
    ) -> Result<()> {
        let body = format!(
            "{} invites you to Casebook, where the team reviews the bugs that its agents find.\n\n{}{path}\n\nThe link works once, for 7 days. To get mail after you have joined, give your address under Settings, Account.",
            from.name,
            self.mail_home()?
        );
        let subject = format!("{} invites you to Casebook", from.name);
        self.send_link(db, CarriedLink::Invitation(id), to, (subject, body)).await.map(drop)
    }

    /// To the member who made the link, and to the one whom the finding is assigned to.
    pub(crate) async fn mail_question(
        &self,
        db: &mut Tx,
        offer: &Offer,
        state: &FindingState,
        question: &str,
    ) -> Result<()> {
        let Ok(home) = self.mail_home() else { return Ok(()) };
        let id = state.id;
        let assignee = db.group(state.group).await?.assignee;
        let subject = format!("{} asks about finding {id} in {}", offer.recipient, offer.repo);
        let body = format!(
            "{subject}:\n\n{}\nReply here, and not by mail: {home}/findings/{id}/upstream",
            quoted(db, id, question).await?
        );
        let mut members = db.users().await?;
        members
            .retain(|it| (it.name == offer.created_by || it.user() == assignee) && it.can(Ability::Review, state.repo));
        for user in members.iter().filter_map(Actor::user) {
            let mailbox = db.mailbox(user).await?;
            if mailbox.questions
                && let Some(to) = mailbox.address
            {
                self.queue_mail(db, MailKind::Question, &to, (subject.clone(), body.clone())).await?;
            }
        }
        Ok(())
    }

    /// To the maintainer who asked, if their link was mailed to them.
    pub(crate) async fn mail_reply(
        &self,
        db: &mut Tx,
        from: &Actor,
        state: &FindingState,
        offer: &Offer,
        reply: &str,
    ) -> Result<()> {
        let address = if self.has_mail() { db.offer_address(offer.id).await? } else { None };
        let Some(to) = address else { return Ok(()) };
        let subject = format!("{} has answered your question about {}", from.name, offer.repo);
        let body = format!(
            "{subject}:\n\n{}\nTo reply or decide, open the link that {} mailed you.",
            quoted(db, state.id, reply).await?,
            offer.created_by
        );
        self.queue_mail(db, MailKind::Reply, &to, (subject, body)).await.map(drop)
    }
}
