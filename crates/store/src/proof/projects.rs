//! What each repo's source says of contributing to it.

use casebook_model::{ids::RepoId, proof::project::Project};

use crate::{Db, Result, Tx, database::sql::json};

impl Db {
    /// Without its `test_paths`. It is empty while nobody has read the source.
    pub async fn project(&mut self, repo: RepoId) -> Result<Project> {
        let select = sql!("SELECT value FROM projects WHERE repo_id = ?", repo);
        Ok(self.first(select, |row| row.json("value")).await?.unwrap_or_default())
    }

    /// One on each line, with an empty line before and after.
    pub async fn test_paths(&mut self, repo: RepoId) -> Result<String> {
        let select = sql!("SELECT test_paths FROM projects WHERE repo_id = ?", repo);
        Ok(self.first(select, |row| row.get("test_paths")).await?.unwrap_or_default())
    }

    pub async fn has_test_path(&mut self, repo: RepoId, path: &str) -> Result<bool> {
        let select = "SELECT 1 FROM projects WHERE repo_id = ? AND REPLACE(test_paths, ?, '') <> test_paths";
        self.any(sql!(select, repo, format!("\n{path}\n").as_str())).await
    }
}

impl Tx {
    /// What a worker has read does not replace what the forge said.
    pub async fn put_project(&mut self, repo: RepoId, mut project: Project, is_from_forge: bool) -> Result<()> {
        let paths = format!("\n{}\n", std::mem::take(&mut project.test_paths).join("\n"));
        let insert = "INSERT INTO projects (repo_id, is_from_forge, value, test_paths) VALUES (?, ?, ?, ?)
            ON CONFLICT (repo_id) DO UPDATE
            SET is_from_forge = excluded.is_from_forge, value = excluded.value, test_paths = excluded.test_paths
            WHERE excluded.is_from_forge OR NOT projects.is_from_forge";
        self.run(sql!(insert, repo, is_from_forge, json(&project), paths.as_str())).await
    }

    pub async fn forget_survey(&mut self, repo: RepoId) -> Result<()> {
        self.run(sql!("DELETE FROM projects WHERE repo_id = ? AND is_from_forge", repo)).await
    }
}
