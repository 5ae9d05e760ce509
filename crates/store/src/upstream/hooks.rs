//! Outgoing webhooks, and the deliveries that are owed to them.

use casebook_api::upstream::hook::{Hook, HookForm, News};
use casebook_model::{
    ids::{HookId, RepoId},
    jobs::JobKind,
    upstream::forge::Secret,
};

use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::json},
};

/// Where announcements go. The store is given `url` and `secret` sealed.
#[derive(PartialEq, Eq)]
pub struct Endpoint {
    pub url: Secret,
    pub secret: Secret,
    pub form: HookForm,
}

fn endpoint(row: &Row) -> Result<Endpoint> {
    Ok(Endpoint { url: Secret(row.get("url")?), secret: Secret(row.get("secret")?), form: row.word("form")? })
}

impl Db {
    pub async fn hooks(&mut self) -> Result<Vec<Hook>> {
        let select =
            "SELECT h.*, r.name, (SELECT j.error FROM deliveries d JOIN jobs j ON j.kind = ? AND j.subject = d.id
                WHERE d.hook_id = h.id AND j.error IS NOT NULL ORDER BY d.id DESC LIMIT 1) AS trouble
            FROM hooks h LEFT JOIN repos r ON r.id = h.repo_id ORDER BY h.id";
        let read = |row: &Row| {
            Ok(Hook {
                id: row.get("id")?,
                host: row.get("host")?,
                form: row.word("form")?,
                repo: row.opt("name")?,
                created_by: row.get("created_by")?,
                trouble: row.opt("trouble")?,
            })
        };
        self.all(sql!(select, JobKind::Announce.word()), read).await
    }

    pub async fn endpoints(&mut self) -> Result<Vec<(HookId, Endpoint)>> {
        self.all(sql!("SELECT * FROM hooks ORDER BY id"), |row| Ok((row.get("id")?, endpoint(row)?))).await
    }

    pub async fn delivery(&mut self, id: i64) -> Result<Option<(Endpoint, News)>> {
        let read = |row: &Row| Ok((endpoint(row)?, row.json("news")?));
        self.first(sql!("SELECT * FROM deliveries d JOIN hooks h ON h.id = d.hook_id WHERE d.id = ?", id), read).await
    }
}

impl Tx {
    pub async fn add_hook(&mut self, to: &Endpoint, host: &str, repo: Option<RepoId>, by: &str) -> Result<HookId> {
        let insert =
            "INSERT INTO hooks (url, secret, form, host, repo_id, created_by) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
        self.value(sql!(insert, to.url.0.as_str(), to.secret.0.as_str(), to.form.word(), host, repo, by), "id").await
    }

    pub async fn put_endpoint(&mut self, id: HookId, to: &Endpoint) -> Result<()> {
        let update = "UPDATE hooks SET url = ?, secret = ?, form = ? WHERE id = ?";
        self.run(sql!(update, to.url.0.as_str(), to.secret.0.as_str(), to.form.word(), id)).await
    }

    /// Gives its host, or `None` if there is no such hook.
    pub async fn remove_hook(&mut self, id: HookId) -> Result<Option<String>> {
        let owed = "DELETE FROM jobs WHERE kind = ? AND subject IN (SELECT id FROM deliveries WHERE hook_id = ?)";
        self.run(sql!(owed, JobKind::Announce.word(), id)).await?;
        self.first(sql!("DELETE FROM hooks WHERE id = ? RETURNING host", id), |row| row.get("host")).await
    }

    /// Owes the news to each hook that listens to the repo, and gives the deliveries' ids.
    pub async fn add_deliveries(&mut self, repo: RepoId, news: &News) -> Result<Vec<i64>> {
        let insert = "INSERT INTO deliveries (hook_id, news) SELECT id, ? FROM hooks WHERE repo_id IS NULL OR repo_id = ? RETURNING id";
        self.all(sql!(insert, json(news), repo), |row| row.get("id")).await
    }

    pub async fn remove_delivery(&mut self, id: i64) -> Result<()> {
        self.run(sql!("DELETE FROM deliveries WHERE id = ?", id)).await
    }
}
