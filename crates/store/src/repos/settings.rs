//! Each repo's settings.

use casebook_api::repos::settings::{RepoSettings, Section};
use casebook_model::{ids::RepoId, upstream::forge::ForgeSettings};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Db, Result, Tx, database::sql::json};

impl Db {
    /// The default, for a section that was never saved.
    pub async fn setting<T: DeserializeOwned + Default>(&mut self, repo: RepoId, section: Section) -> Result<T> {
        let select = sql!("SELECT value FROM repo_settings WHERE repo_id = ? AND section = ?", repo, section.word());
        Ok(self.first(select, |row| row.json("value")).await?.unwrap_or_default())
    }

    /// The section, in each repo that has saved it.
    pub async fn settings_of_all<T: DeserializeOwned>(&mut self, section: Section) -> Result<Vec<(RepoId, T)>> {
        let select = sql!("SELECT * FROM repo_settings WHERE section = ? ORDER BY repo_id", section.word());
        self.all(select, |row| Ok((row.get("repo_id")?, row.json("value")?))).await
    }

    /// With no secret in them.
    pub async fn settings(&mut self, repo: RepoId) -> Result<RepoSettings> {
        Ok(RepoSettings {
            replay: self.setting(repo, Section::Replay).await?,
            policy: self.setting(repo, Section::Policy).await?,
            ci: self.setting(repo, Section::Ci).await?,
            stop: self.stop(repo).await?,
            warnings: Vec::new(),
            forge: self.setting::<ForgeSettings>(repo, Section::Forge).await?.redacted(),
        })
    }
}

impl Tx {
    pub async fn put_setting(&mut self, repo: RepoId, section: Section, value: &(impl Serialize + Sync)) -> Result<()> {
        let insert = "INSERT INTO repo_settings (repo_id, section, value) VALUES (?, ?, ?)
            ON CONFLICT (repo_id, section) DO UPDATE SET value = excluded.value";
        self.run(sql!(insert, repo, section.word(), json(value))).await
    }
}
