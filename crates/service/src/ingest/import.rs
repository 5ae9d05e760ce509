//! Importing files, and the summary of it.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{SyncSender, sync_channel},
    },
};

use casebook_formats::{Labelled, Note, Options, Reading};
use casebook_model::{
    access::Actor,
    ids::{ImportId, RunId},
    ingest::{
        ci::Failures,
        run::{Receipt, Tally, Upload},
    },
    proof::suite::SuiteUpload,
    text::counted,
};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Semaphore, mpsc},
    task::{JoinHandle, spawn_blocking},
};
use utoipa::ToSchema;

use super::IngestService;
use crate::{Error, ImportKey, Result};

/// Large enough to be fast, and small enough that other writers never wait long.
const BATCH_BYTES: usize = 1 << 20;
/// From so many bytes on, an import is large.
const LARGE: u64 = 2 << 20;

/// Each file of an import is read whole, so the others wait on disk. Two run at once, of which one may be large.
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
    async fn take(&self, bytes: u64) -> impl Send + Sync + use<> {
        let large = self.large.clone().acquire_many_owned(u32::from(bytes >= LARGE)).await;
        (large, self.any.clone().acquire_owned().await)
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
    /// Test suites that are now kept for re-runs.
    #[serde(default)]
    pub suites: i64,
}

/// A file is named by its path below `base`, where it is below that.
fn name_below(base: &Path, path: &Path) -> String {
    path.strip_prefix(base).ok().filter(|it| it.file_name().is_some()).unwrap_or(path).display().to_string()
}

/// Uploads in batches, while a thread of its own reads the files a little ahead.
pub struct Batches {
    base: PathBuf,
    batches: mpsc::Receiver<Vec<Labelled>>,
    reader: JoinHandle<Reading>,
}

impl Batches {
    /// `read` sends each upload to the outlet that it is given. A batch ends once it has `batch_bytes`.
    pub fn start(
        base: PathBuf,
        batch_bytes: usize,
        read: impl FnOnce(SyncSender<Labelled>) -> Reading + Send + 'static,
    ) -> Self {
        let (outlet, uploads) = sync_channel::<Labelled>(0);
        let (sender, batches) = mpsc::channel(1);
        spawn_blocking(move || {
            let mut uploads = uploads.into_iter().peekable();
            while uploads.peek().is_some() {
                let mut batch = Vec::new();
                let mut bytes = 0;
                while bytes < batch_bytes
                    && let Some(next) = uploads.next()
                {
                    bytes += next.upload.bytes();
                    batch.push(next);
                }
                if sender.blocking_send(batch).is_err() {
                    return;
                }
            }
        });
        Self { base, batches, reader: spawn_blocking(move || read(outlet)) }
    }

    /// The uploads, and for each the file to name if it is refused.
    pub async fn next(&mut self) -> Option<(Vec<String>, Vec<Upload>)> {
        Some(self.batches.recv().await?.into_iter().map(|it| (name_below(&self.base, &it.path), it.upload)).unzip())
    }

    /// Puts the notes on the files before those that the summary has. Gives the suites, each with its file, which are
    /// to be kept once their repos exist.
    pub async fn finish(self, summary: &mut ImportSummary) -> Result<Vec<(String, SuiteUpload)>> {
        drop(self.batches);
        let Reading { skipped, warnings, unread, suites, .. } = self.reader.await?;
        for (notes, of_files) in
            [(&mut summary.skipped, skipped), (&mut summary.warnings, warnings), (&mut summary.unread, unread)]
        {
            let named = |Note { path, message }| FileNote { file: name_below(&self.base, &path), message };
            notes.splice(0..0, of_files.into_iter().map(named));
        }
        Ok(suites.into_iter().map(|(path, suite)| (name_below(&self.base, &path), suite)).collect())
    }
}

impl ImportSummary {
    pub fn add_suite(&mut self, file: String, outcome: std::result::Result<(), impl ToString>) {
        match outcome {
            Ok(()) => self.suites += 1,
            Err(refusal) => self.skipped.push(FileNote { file, message: refusal.to_string() }),
        }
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
        let slot = Arc::new(self.import_slots.take(bytes).await);
        // Reading cannot be cancelled, so it holds the slot even if the caller has gone.
        let held = slot.clone();
        let mut batches = Batches::start(base, BATCH_BYTES, move |outlet| {
            let _held = held;
            casebook_formats::read_upload(&folder, &options, Some(outlet))
        });

        let mut summary = ImportSummary::default();
        while let Some((files, uploads)) = batches.next().await {
            let outcomes = self.upload_all(actor, uploads, &key, dry_run).await?;
            files.into_iter().zip(outcomes).for_each(|(file, outcome)| summary.add(file, outcome));
        }
        for (file, suite) in batches.finish(&mut summary).await? {
            summary.add_suite(file, self.campaigns.keep_suite(actor, suite, dry_run).await.map(drop));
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
    async fn a_large_import_holds_up_only_large_ones() {
        let slots = ImportSlots::default();
        let large = slots.take(LARGE).await;
        assert!(slots.take(LARGE).now_or_never().is_none());
        assert!(slots.take(LARGE - 1).now_or_never().is_some());
        drop(large);
        assert!(slots.take(LARGE).now_or_never().is_some());
    }
}
