//! Each repo's last setup check.

use casebook_model::{ids::RepoId, proof::setup::SetupCheck};

use crate::{Db, Result, Tx, database::sql::json};

impl Db {
    pub async fn setup_check(&mut self, repo: RepoId) -> Result<Option<SetupCheck>> {
        let select = sql!("SELECT last_check FROM repo_setups WHERE repo_id = ?", repo);
        Ok(self.first(select, |row| row.opt_json("last_check")).await?.flatten())
    }

    pub async fn setup_log(&mut self, repo: RepoId) -> Result<Option<String>> {
        Ok(self
            .first(sql!("SELECT log FROM repo_setups WHERE repo_id = ?", repo), |row| row.opt("log"))
            .await?
            .flatten())
    }
}

impl Tx {
    /// Without a log, the one that is there stays.
    pub async fn put_setup_check(&mut self, repo: RepoId, check: &SetupCheck, log: Option<&str>) -> Result<()> {
        let insert = "INSERT INTO repo_setups (repo_id, last_check, log) VALUES (?, ?, ?)
            ON CONFLICT (repo_id) DO UPDATE SET last_check = excluded.last_check, log = COALESCE(excluded.log, repo_setups.log)";
        self.run(sql!(insert, repo, json(check), log)).await
    }
}
