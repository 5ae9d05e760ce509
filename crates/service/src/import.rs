//! Importing files, and the summary of it.

use std::path::{Path, PathBuf};

use casebook_formats::{Note, Options, Reading};
use casebook_model::{
    access::Actor,
    ids::RunId,
    run::{Receipt, Tally, Upload},
    text::counted,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result, Service};

/// Large enough to be fast, and small enough that other writers never wait long.
const BATCH: usize = 256;
/// An import is read whole, so the others wait on disk.
pub(crate) const AT_ONCE: usize = 2;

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
    /// Files that could not be imported. The rest went in.
    pub skipped: Vec<FileNote>,
    pub warnings: Vec<FileNote>,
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
        let summary = Self { skipped: notes(reading.skipped), warnings: notes(reading.warnings), ..Self::default() };
        (summary, reading.uploads.into_iter().map(|it| (name(it.path), it.upload)).collect::<Vec<_>>().into_iter())
    }

    /// The verdicts and outcomes in words, if any came along.
    pub fn answers(&self) -> Option<String> {
        (self.verdicts + self.outcomes > 0)
            .then(|| format!("{}, {}", counted(self.verdicts, "verdict"), counted(self.outcomes, "upstream outcome")))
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
        for warning in receipt.warnings.into_iter().map(|message| FileNote { file: String::new(), message }) {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

impl Service {
    /// Imports all that is in `folder`, which holds nothing but the uploaded files.
    pub async fn import_folder(
        &self,
        actor: &Actor,
        folder: PathBuf,
        options: Options,
        dry_run: bool,
    ) -> Result<ImportSummary> {
        self.check_uploader(actor)?;
        let slot = self.import_slots.clone().acquire_owned().await;
        let base = folder.canonicalize().map_err(|error| Error::Internal(error.to_string()))?;
        // Reading cannot be cancelled, so it holds the slot even if the caller has gone.
        let read = move || (casebook_formats::read_upload(&folder, &options), slot);
        let (reading, _slot) = tokio::task::spawn_blocking(read).await?;
        let (mut summary, mut waiting) = ImportSummary::begin(reading, &base);
        while let Some((files, uploads)) = next_batch(&mut waiting, BATCH) {
            let outcomes = self.upload_all(actor, uploads, dry_run).await?;
            files.into_iter().zip(outcomes).for_each(|(file, outcome)| summary.add(file, outcome));
        }
        Ok(summary)
    }
}
