//! Repos and campaigns.

pub(crate) mod merge;
pub(crate) mod removal;
pub(crate) mod settings;

use casebook_model::{
    access::Scope,
    ids::{CampaignId, RepoId},
    repo::Repo,
};

use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Dialect, Sql, within},
    },
};

fn repo(row: &Row) -> Result<Repo> {
    Ok(Repo { id: row.get("id")?, name: row.get("name")?, sample: row.get("is_sample")? })
}

pub(crate) fn ids_named(name: &str) -> Sql {
    let select = "SELECT id FROM repos WHERE folded = ? UNION ALL SELECT repo_id FROM former_names WHERE folded = ?";
    sql!(select, name.to_lowercase(), name.to_lowercase())
}

impl Db {
    /// A name that it had before a rename or a merge still leads to it.
    pub async fn repo_named(&mut self, name: &str) -> Result<Option<Repo>> {
        let all = self.all(sql!("SELECT * FROM repos WHERE id IN (?)", ids_named(name)), repo).await?;
        Ok(Repo::named(name, all.clone()).or(all.into_iter().next()))
    }

    pub async fn repos(&mut self, scope: &Scope) -> Result<Vec<Repo>> {
        let mut repos = self.all(sql!("SELECT * FROM repos WHERE ?", within("id", scope)), repo).await?;
        repos.sort_by_cached_key(|repo| (repo.name.to_lowercase(), repo.id));
        Ok(repos)
    }

    pub async fn repo_packages(&mut self, repo: RepoId) -> Result<Vec<String>> {
        self.all(sql!("SELECT package FROM repo_packages WHERE repo_id = ? ORDER BY package", repo), |row| {
            row.get("package")
        })
        .await
    }

    pub async fn known_campaign(&mut self, name: &str) -> Result<Option<CampaignId>> {
        self.first(sql!("SELECT id FROM campaigns WHERE name = ?", name), |row| row.get("id")).await
    }
}

impl Tx {
    /// Creates the repo, or gives the one that a concurrent writer created first.
    pub async fn add_repo(&mut self, name: &str, sample: bool) -> Result<Repo> {
        self.lock(sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtext(?))", name.to_lowercase())).await?;
        if let Some(repo) = self.repo_named(name).await? {
            return Ok(repo);
        }
        let insert = sql!(
            "INSERT INTO repos (name, folded, is_sample) VALUES (?, ?, ?) RETURNING *",
            name,
            name.to_lowercase(),
            sample
        );
        self.first(insert, repo).await?.ok_or(sqlx::Error::RowNotFound.into())
    }

    /// Holds off other writers to these repos until the transaction ends.
    pub async fn lock_repos(&mut self, repos: &[RepoId]) -> Result<()> {
        self.lock(sql!("SELECT id FROM repos WHERE id IN (?) ORDER BY id FOR NO KEY UPDATE", repos)).await
    }

    /// Runs a locking statement on PostgreSQL. A SQLite writer is alone already.
    pub(crate) async fn lock(&mut self, statement: Sql) -> Result<()> {
        match self.dialect() {
            Dialect::Sqlite => Ok(()),
            Dialect::Postgres => self.run(statement).await,
        }
    }

    pub fn add_repo_package(&mut self, repo: RepoId, package: Option<String>) {
        let row = package.map(|package| sql!("(?, ?)", package, repo));
        self.defer(
            Order::Independent,
            "INSERT INTO repo_packages (package, repo_id) VALUES ? ON CONFLICT DO NOTHING",
            row,
        );
    }

    /// Notes the digest of something imported. False if it was noted before.
    pub async fn take_once(&mut self, repo: RepoId, key: &str) -> Result<bool> {
        self.any(sql!("INSERT INTO taken (repo_id, key) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING key", repo, key))
            .await
    }

    /// Lets what [`Self::take_once`] has taken be taken again.
    pub async fn forget_taken(&mut self, repo: RepoId, key: &str) -> Result<()> {
        self.run(sql!("DELETE FROM taken WHERE repo_id = ? AND key = ?", repo, key)).await
    }

    pub async fn campaign_id(&mut self, name: &str) -> Result<CampaignId> {
        if let Some(id) = self.known_campaign(name).await? {
            return Ok(id);
        }
        let insert = "INSERT INTO campaigns (name) VALUES (?) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id";
        self.value(sql!(insert, name), "id").await
    }

    pub(crate) async fn add_former_name(&mut self, name: &str, repo: RepoId) -> Result<()> {
        let insert = "INSERT INTO former_names (folded, repo_id) VALUES (?, ?) ON CONFLICT (folded) DO UPDATE SET repo_id = excluded.repo_id";
        self.run(sql!(insert, name.to_lowercase(), repo)).await
    }

    /// False if another repo has that name. One that merely had it gives it up.
    pub async fn rename_repo(&mut self, repo: &Repo, name: &str) -> Result<bool> {
        let folded = name.to_lowercase();
        self.lock(sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtext(?))", folded.as_str())).await?;
        if self.any(sql!("SELECT 1 FROM repos WHERE folded = ? AND id <> ?", folded.as_str(), repo.id)).await? {
            return Ok(false);
        }
        self.add_former_name(&repo.name, repo.id).await?;
        self.run(sql!("DELETE FROM former_names WHERE folded = ?", folded.as_str())).await?;
        self.run(sql!("UPDATE repos SET name = ?, folded = ? WHERE id = ?", name, folded, repo.id)).await?;
        self.redirect_audits(repo, Some(&Repo { name: name.into(), ..repo.clone() })).await.map(|()| true)
    }
}
