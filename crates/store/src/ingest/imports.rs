//! What each import added, so that it can be undone.

use casebook_api::repos::removal::ImportRow;
use casebook_model::{
    Time,
    access::Scope,
    ids::{ImportId, RepoId},
};

use super::additions::Added;
use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{json, maybe, within},
    },
};

/// How many of an import's files are kept by name.
const FILES_NAMED: usize = 3;

impl Db {
    /// The latest first, of those that lie wholly within the scope.
    pub async fn imports(&mut self, scope: &Scope, before: Option<ImportId>, limit: usize) -> Result<Vec<ImportRow>> {
        let select = "SELECT * FROM imports i WHERE ? AND EXISTS (SELECT 1 FROM import_parts WHERE import_id = i.id)
            AND NOT EXISTS (SELECT 1 FROM import_parts WHERE import_id = i.id AND NOT ?) ORDER BY id DESC LIMIT ?";
        let read = |row: &Row| {
            Ok(ImportRow {
                id: row.get("id")?,
                by: row.get("created_by")?,
                at: row.get("created_at")?,
                repos: Vec::new(),
                first_files: row.json_or_default("first_files")?,
                file_count: row.opt("file_count")?,
                runs: row.get("runs")?,
                findings: row.get("findings")?,
            })
        };
        let earlier = maybe(before.map(|id| sql!("id < ?", id)));
        let mut imports = self.all(sql!(select, earlier, within("repo_id", scope), limit), read).await?;
        let names = "SELECT p.import_id, r.name FROM (SELECT DISTINCT import_id, repo_id FROM import_parts WHERE import_id IN (?)) p
            JOIN repos r ON r.id = p.repo_id ORDER BY r.folded";
        let ids = Vec::from_iter(imports.iter().map(|it| it.id));
        for (id, name) in self
            .all(sql!(names, ids.as_slice()), |row| Ok((row.get::<ImportId>("import_id")?, row.get::<String>("name")?)))
            .await?
        {
            imports.iter_mut().filter(|it| it.id == id).for_each(|it| it.repos.push(name.clone()));
        }
        Ok(imports)
    }

    pub async fn has_other_imports(&mut self, repo: RepoId, than: ImportId) -> Result<bool> {
        self.any(sql!("SELECT 1 FROM import_parts WHERE repo_id = ? AND import_id <> ? LIMIT 1", repo, than)).await
    }

    pub async fn import_parts(&mut self, id: ImportId) -> Result<Vec<(RepoId, Added)>> {
        self.all(sql!("SELECT * FROM import_parts WHERE import_id = ?", id), |row| {
            Ok((row.get("repo_id")?, row.json("added")?))
        })
        .await
    }
}

impl Tx {
    /// Adds to the import with this key, which it begins if need be.
    pub async fn add_import_part(
        &mut self,
        key: &str,
        (by, at): (&str, Time),
        repo: RepoId,
        added: &Added,
        files: &[&str],
    ) -> Result<ImportId> {
        let insert = "INSERT INTO imports (key, created_by, created_at, runs, findings, first_files, file_count)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET runs = imports.runs + excluded.runs,
                findings = imports.findings + excluded.findings, file_count = imports.file_count + excluded.file_count
            RETURNING id";
        let first_files = json(&Vec::from_iter(files.iter().take(FILES_NAMED)));
        let insert = sql!(insert, key, by, at, added.runs.len(), added.findings.len(), first_files, files.len());
        let id: ImportId = self.value(insert, "id").await?;
        self.run(sql!("INSERT INTO import_parts (import_id, repo_id, added) VALUES (?, ?, ?)", id, repo, json(added)))
            .await?;
        Ok(id)
    }

    /// Rewrites what each import added to a repo.
    pub async fn edit_import_parts(&mut self, repo: RepoId, edit: impl Fn(&mut Added)) -> Result<()> {
        let take = sql!("DELETE FROM import_parts WHERE repo_id = ? RETURNING import_id, added", repo);
        let mut parts: Vec<(ImportId, Added)> =
            self.all(take, |row| Ok((row.get("import_id")?, row.json("added")?))).await?;
        parts.iter_mut().for_each(|it| edit(&mut it.1));
        let rows = parts.iter().map(|(id, added)| sql!("(?, ?, ?)", *id, repo, json(added)));
        self.defer(Order::Details, "INSERT INTO import_parts (import_id, repo_id, added) VALUES ?", rows);
        Ok(())
    }

    pub async fn remove_import(&mut self, id: ImportId) -> Result<()> {
        self.run(sql!("DELETE FROM imports WHERE id = ?", id)).await
    }
}
