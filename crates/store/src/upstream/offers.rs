//! Maintainers' links, their leads, and their requests to stop.

use casebook_model::{
    Time,
    access::Scope,
    ids::{LeadId, OfferId, RepoId},
    upstream::offer::{Lead, Offer, Stop},
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, json, within},
    },
};

impl Db {
    async fn offers_where(&mut self, condition: Sql) -> Result<Vec<Offer>> {
        let read = |row: &Row| {
            Ok(Offer {
                id: row.get("id")?,
                repo_id: row.get("repo_id")?,
                repo: row.get("name")?,
                recipient: row.get("recipient")?,
                findings: row.json("findings")?,
                created_by: row.get("created_by")?,
                created_at: row.get("created_at")?,
                expires_at: row.get("expires_at")?,
                revoked: row.get("revoked")?,
            })
        };
        let select = "SELECT o.*, r.name FROM offers o JOIN repos r ON r.id = o.repo_id WHERE ? ORDER BY o.id DESC";
        self.all(sql!(select, condition), read).await
    }

    /// The latest first.
    pub async fn offers(&mut self, scope: &Scope) -> Result<Vec<Offer>> {
        self.offers_where(within("o.repo_id", scope)).await
    }

    pub async fn offer_with_hash(&mut self, hash: &str) -> Result<Option<Offer>> {
        Ok(self.offers_where(sql!("o.hash = ?", hash)).await?.pop())
    }

    pub async fn stop(&mut self, repo: RepoId) -> Result<Option<Stop>> {
        let read = |row: &Row| Ok(Stop { by: row.get("actor")?, at: row.get("at")?, note: row.opt("note")? });
        self.first(sql!("SELECT * FROM stops WHERE repo_id = ?", repo), read).await
    }

    /// The open ones first, and then the latest.
    pub async fn leads(&mut self, scope: &Scope) -> Result<Vec<Lead>> {
        let read = |row: &Row| {
            Ok(Lead {
                id: row.get("id")?,
                repo: row.get("name")?,
                text: row.get("text")?,
                by: row.get("created_by")?,
                at: row.get("created_at")?,
                closed: row.get("closed")?,
            })
        };
        let select =
            "SELECT l.*, r.name FROM leads l JOIN repos r ON r.id = l.repo_id WHERE ? ORDER BY l.closed, l.id DESC";
        self.all(sql!(select, within("l.repo_id", scope)), read).await
    }
}

impl Tx {
    /// The offer's own `id` is not read.
    pub async fn add_offer(&mut self, it: &Offer, hash: &str) -> Result<OfferId> {
        let insert = "INSERT INTO offers (repo_id, hash, recipient, findings, created_by, created_at, expires_at)
            VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let to = it.recipient.as_str();
        let by = it.created_by.as_str();
        self.value(sql!(insert, it.repo_id, hash, to, json(&it.findings), by, it.created_at, it.expires_at), "id").await
    }

    pub async fn revoke_offer(&mut self, id: OfferId) -> Result<()> {
        self.run(sql!("UPDATE offers SET revoked = TRUE WHERE id = ?", id)).await
    }

    pub async fn put_stop(&mut self, repo: RepoId, stop: &Stop) -> Result<()> {
        let insert = "INSERT INTO stops (repo_id, actor, at, note) VALUES (?, ?, ?, ?)
            ON CONFLICT (repo_id) DO UPDATE SET actor = excluded.actor, at = excluded.at, note = excluded.note";
        self.run(sql!(insert, repo, stop.by.as_str(), stop.at, stop.note.as_deref())).await
    }

    pub async fn remove_stop(&mut self, repo: RepoId) -> Result<()> {
        self.run(sql!("DELETE FROM stops WHERE repo_id = ?", repo)).await
    }

    pub async fn add_lead(&mut self, repo: RepoId, text: &str, by: &str, at: Time) -> Result<LeadId> {
        let insert = "INSERT INTO leads (repo_id, text, created_by, created_at) VALUES (?, ?, ?, ?) RETURNING id";
        self.value(sql!(insert, repo, text, by, at), "id").await
    }

    /// Gives its repo and its text, or `None` if the scope has no such lead.
    pub async fn close_lead(&mut self, id: LeadId, scope: &Scope) -> Result<Option<(RepoId, String)>> {
        let update = sql!(
            "UPDATE leads SET closed = TRUE WHERE id = ? AND ? RETURNING repo_id, text",
            id,
            within("repo_id", scope)
        );
        self.first(update, |row| Ok((row.get("repo_id")?, row.get("text")?))).await
    }
}
