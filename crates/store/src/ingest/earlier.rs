//! The files that an earlier version's readers took.

use casebook_model::ids::{RepoId, RunId};

use crate::{Db, Result, database::row::Row};

/// It is a run's file or a finding's.
#[derive(Debug, Clone)]
pub struct EarlierFile {
    pub sha256: String,
    pub name: String,
    pub run: Option<RunId>,
    pub finding_key: Option<String>,
}

impl Db {
    pub async fn has_earlier_files(&mut self, repo: RepoId) -> Result<bool> {
        self.any(sql!("SELECT 1 FROM earlier_files WHERE repo_id = ? LIMIT 1", repo)).await
    }

    pub async fn earlier_files(&mut self, repo: RepoId, digests: &[String]) -> Result<Vec<EarlierFile>> {
        let select = "SELECT * FROM earlier_files WHERE repo_id = ? AND sha256 IN (?) ORDER BY run_id, finding_key";
        let read = |row: &Row| {
            Ok(EarlierFile {
                sha256: row.get("sha256")?,
                name: row.get("name")?,
                run: row.opt("run_id")?,
                finding_key: row.opt("finding_key")?,
            })
        };
        self.all(sql!(select, repo, digests), read).await
    }
}
