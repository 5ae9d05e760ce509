//! What maintainers have said, and whether anyone has dealt with it. Each message is an event of the history.

use casebook_api::history::{Change, Event};
use casebook_model::{
    access::Scope,
    ids::{EventId, FindingId, OfferId},
    upstream::offer::Message,
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, within},
    },
};

/// `None` for one that was not written on a link.
fn link_message(row: &Row) -> Result<Option<Message>> {
    let offer = row.opt("offer_id")?;
    let (is_question, to) = match row.json("change")? {
        Change::Replied { to } => (false, to),
        Change::Asked => (true, None),
        _ if offer.is_some() => (true, None),
        _ => return Ok(None),
    };
    Ok(Some(Message {
        event: row.get("id")?,
        finding: row.get("finding_id")?,
        offer,
        by: row.get("actor")?,
        at: row.get("at")?,
        is_question,
        is_open: row.get("is_open")?,
        to,
        text: row.get("note")?,
    }))
}

impl Db {
    /// The conversations on private links, the oldest message first.
    pub async fn messages(&mut self, findings: &[FindingId]) -> Result<Vec<Message>> {
        let select = "SELECT e.*, m.offer_id, m.is_open FROM events e JOIN messages m ON m.event_id = e.id
            WHERE e.finding_id IN (?) AND e.finding_id IS NOT NULL AND e.note IS NOT NULL ORDER BY e.id";
        let mut messages = Vec::from_iter(self.all(sql!(select, findings), link_message).await?.into_iter().flatten());

        // Version 1 did not record whom a reply was for: it was for whoever had asked last.
        for index in 0..messages.len() {
            let (earlier, [message, ..]) = messages.split_at_mut(index) else { continue };
            if !message.is_question && message.to.is_none() {
                let question = earlier.iter().rfind(|it| it.is_question && it.finding == message.finding);
                message.to = question.map(|question| question.by.clone());
            }
        }
        Ok(messages)
    }

    async fn open_messages_where(&mut self, condition: Sql) -> Result<Vec<Event>> {
        let is_open = sql!("e.id IN (SELECT event_id FROM messages WHERE is_open) AND ?", condition);
        let mut events = self.events_where(is_open, usize::MAX).await?;
        events.reverse();
        Ok(events)
    }

    /// Whether it is open or not.
    pub async fn message(&mut self, id: EventId, scope: &Scope) -> Result<Option<Event>> {
        let condition =
            sql!("e.id = (SELECT event_id FROM messages WHERE event_id = ?) AND ?", id, within("r.id", scope));
        Ok(self.events_where(condition, 1).await?.pop())
    }

    /// All that nobody has dealt with, the oldest first.
    pub async fn open_messages(&mut self, scope: &Scope) -> Result<Vec<Event>> {
        self.open_messages_where(within("r.id", scope)).await
    }

    pub async fn open_messages_on(&mut self, finding: FindingId) -> Result<Vec<Event>> {
        self.open_messages_where(sql!("e.finding_id = ?", finding)).await
    }
}

impl Tx {
    /// The event is in the inbox until it is closed. `offer` is the link through which it came.
    pub async fn open_message(&mut self, event: EventId, offer: Option<OfferId>) -> Result<()> {
        self.run(sql!("INSERT INTO messages (event_id, offer_id, is_open) VALUES (?, ?, TRUE)", event, offer)).await
    }

    pub async fn add_reply(&mut self, event: EventId, offer: Option<OfferId>) -> Result<()> {
        self.run(sql!("INSERT INTO messages (event_id, offer_id, is_open) VALUES (?, ?, FALSE)", event, offer)).await
    }

    pub async fn close_messages(&mut self, events: &[EventId]) -> Result<()> {
        self.run(sql!("UPDATE messages SET is_open = FALSE WHERE event_id IN (?)", events)).await
    }
}
