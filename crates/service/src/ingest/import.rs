//! Importing files, and the summary of it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use casebook_formats::{Note, Options, Reading};
use casebook_model::{
    access::Actor,
    ids::{ImportId, RunId},
    ingest::{
        ci::Failures,
        run::{Receipt, Tally, Upload},
    },
    text::counted,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use super::IngestService;
use crate::{Error, ImportKey, Result};

/// Large enough to be fast, and small enough that other writers never wait long.
const BATCH: usize = 256;
/// From so many bytes on, an import is large.
const LARGE: u64 = 2 << 20;

/// An import is read whole, so the others wait on disk. Two run at once, of which one may be large.
#[derive(Clone)]
pub(crate) struct ImportSlots {
    any: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Default for ImportSlots {
    fn default() -> Self {
        Self { any: Arc::new(Semaphore::new(2)), large: Arc::new(Semaphore::new(1)) }
    }
}

impl ImportSlots {
    /// Gives what was read, and the slot. Reading cannot be cancelled, so it holds the slot even if the caller has gone.
    async fn read<T: Send + 'static>(
        &self,
        bytes: u64,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> Result<(T, impl Send + 'static)> {
        let large = self.large.clone().acquire_many_owned(u32::from(bytes >= LARGE)).await;
        let slot = (large, self.any.clone().acquire_owned().await);
        Ok(tokio::task::spawn_blocking(move || (read(), slot)).await?)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileNote {
    /// Empty for a note that is about no file in particular.
    pub file: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct ImportSummary {
    pub run_ids: Vec<RunId>,
    pub runs: Tally,
    pub findings: Tally,
    pub inventory: Tally,
    /// Verdicts that were given elsewhere, and taken now.
    pub verdicts: i64,
    /// Upstream outcomes that were taken now.
    pub outcomes: i64,
    /// Checks that were made elsewhere, and taken now.
    #[serde(default)]
    pub checks: i64,
    /// Files that could not be imported. The rest went in.
    pub skipped: Vec<FileNote>,
    pub warnings: Vec<FileNote>,
    /// Files and folders that do not seem meant for Casebook, and so were not read.
    #[serde(default)]
    pub unread: Vec<FileNote>,
    #[serde(default)]
    pub failures: Failures,
    /// What an admin can undo. Null if nothing was changed.
    #[serde(default)]
    pub import: Option<ImportId>,
    /// The failures, for the page of a CI job. Null unless a branch was named.
    #[serde(default)]
    pub markdown: Option<String>,
}

/// Uploads that wait, each with the file to name if it is refused.
type Waiting = std::vec::IntoIter<(String, Upload)>;

pub fn next_batch(waiting: &mut Waiting, size: usize) -> Option<(Vec<String>, Vec<Upload>)> {
    (waiting.len() > 0).then(|| waiting.take(size).unzip())
}

impl ImportSummary {
    /// Files are named by their paths below `base`, where they are below it.
    pub fn begin(reading: Reading, base: &Path) -> (Self, Waiting) {
        let name = |path: PathBuf| {
            path.strip_prefix(base).ok().filter(|it| it.file_name().is_some()).unwrap_or(&path).display().to_string()
        };
        let notes = |notes: Vec<Note>| {
            notes.into_iter().map(|Note { path, message }| FileNote { file: name(path), message }).collect()
        };
        let skipped = notes(reading.skipped);
        let warnings = notes(reading.warnings);
        let unread = notes(reading.unread);
        let summary = Self { skipped, warnings, unread, ..Self::default() };
        (summary, reading.uploads.into_iter().map(|it| (name(it.path), it.upload)).collect::<Vec<_>>().into_iter())
    }

    /// The verdicts, outcomes and checks in words, if any came along.
    pub fn answers(&self) -> Option<String> {
        let mut parts = Vec::new();
        if self.verdicts + self.outcomes > 0 {
            parts.push(counted(self.verdicts, "verdict"));
            parts.push(counted(self.outcomes, "upstream outcome"));
        }
        if self.checks > 0 {
            parts.push(format!("{} by a model", counted(self.checks, "check")));
        }
        if parts.is_empty() { None } else { Some(parts.join(", ")) }
    }

    pub fn add(&mut self, file: String, outcome: std::result::Result<Receipt, impl ToString>) {
        let receipt = match outcome {
            Ok(receipt) => receipt,
            Err(refusal) => return self.skipped.push(FileNote { file, message: refusal.to_string() }),
        };
        self.run_ids.extend(receipt.run);
        self.runs += receipt.runs;
        self.findings += receipt.findings;
        self.inventory += receipt.inventory;
        self.verdicts += receipt.verdicts;
        self.outcomes += receipt.outcomes;
        self.checks += receipt.checks;
        self.failures.absorb(receipt.failures);
        self.import = self.import.or(receipt.import);
        for warning in receipt.warnings.into_iter().map(|message| FileNote { file: String::new(), message }) {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

impl IngestService {
    /// Imports all that is in `folder`, which holds nothing but the uploaded files.
    pub async fn import_folder(
        &self,
        actor: &Actor,
        folder: PathBuf,
        options: Options,
        dry_run: bool,
    ) -> Result<ImportSummary> {
        self.check_uploader(actor)?;
        let base = folder.canonicalize().map_err(|error| Error::Internal(error.to_string()))?;
        let key = ImportKey::default();
        let is_from_ci = options.branch.is_some();
        let (bytes, folder) =
            tokio::task::spawn_blocking(move || (casebook_formats::size_under(&folder), folder)).await?;
        let (reading, _slot) =
            self.import_slots.read(bytes, move || casebook_formats::read_upload(&folder, &options)).await?;
        let (mut summary, mut waiting) = ImportSummary::begin(reading, &base);
        while let Some((files, uploads)) = next_batch(&mut waiting, BATCH) {
            let outcomes = self.upload_all(actor, uploads, &key, dry_run).await?;
            files.into_iter().zip(outcomes).for_each(|(file, outcome)| summary.add(file, outcome));
        }
        summary.markdown = is_from_ci.then(|| summary.failures.markdown(self.public_url.as_deref()));
        Ok(summary)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_large_import_holds_up_only_large_ones_and_does_so_after_it_is_cancelled() {
        let slots = ImportSlots::default();
        let (finish, finished) = std::sync::mpsc::channel::<()>();
        assert!(slots.read(LARGE, move || finished.recv()).now_or_never().is_none());
        assert_eq!((slots.any.available_permits(), slots.large.available_permits()), (1, 0));
        assert_eq!(slots.read(LARGE - 1, || "small").await.unwrap().0, "small");
        drop(finish);
        assert_eq!(slots.read(LARGE, || "large").await.unwrap().0, "large");
    }
}
