//! From the paths that a user names to the uploads that they hold.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use casebook_model::run::Upload;
use walkdir::WalkDir;

use crate::{
    files::{self, has_extension, name_of},
    native,
    study::Study,
};

/// Values from the user, which win over what the files say.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub repo: Option<String>,
    pub revision: Option<String>,
    pub campaign: Option<String>,
}

/// Something to tell the user about one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub path: PathBuf,
    pub message: String,
}

/// An upload, and the file to name if it is refused.
#[derive(Debug, Clone, PartialEq)]
pub struct Labelled {
    pub path: PathBuf,
    pub upload: Upload,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub uploads: Vec<Labelled>,
    /// Files that should have been read and could not be.
    pub skipped: Vec<Note>,
    pub warnings: Vec<Note>,
}

impl Reading {
    pub(crate) fn skip(&mut self, path: &Path, message: impl Into<String>) {
        self.skipped.push(Note { path: path.into(), message: message.into() });
    }

    pub(crate) fn warn(&mut self, path: &Path, message: impl Into<String>) {
        self.warnings.push(Note { path: path.into(), message: message.into() });
    }

    /// The value, or a note of why there is none.
    pub(crate) fn keep<T>(&mut self, path: &Path, result: Result<T, String>) -> Option<T> {
        result.map_err(|cause| self.skip(path, cause)).ok()
    }

    pub(crate) fn add(&mut self, path: &Path, mut upload: Upload, options: &Options) {
        let (repo, revision, campaign) = match &mut upload {
            Upload::Run(run) => (&mut run.repo, &mut run.revision, &mut run.campaign),
            Upload::Loose(loose) => (&mut loose.repo, &mut loose.revision, &mut loose.campaign),
        };
        *repo = options.repo.clone().unwrap_or_else(|| repo.clone());
        *revision = options.revision.clone().or(revision.take());
        *campaign = options.campaign.clone().or(campaign.take());
        if repo.is_empty() {
            return self.skip(path, "it does not say which repo it is about; name one with --repo");
        }
        if self.keep(path, upload.validate()).is_some() {
            self.uploads.push(Labelled { path: path.into(), upload });
        }
    }
}

/// Folders that hold tools' own files, never results.
const PASSED_OVER: &[&str] = &[".git", "node_modules", "__pycache__", "__MACOSX", ".venv"];

/// Reads files and folders. One bad file never stops the others.
pub fn read(paths: &[PathBuf], options: &Options) -> Reading {
    let mut reading = Reading::default();
    let mut study = Study::default();
    let mut seen = BTreeSet::new();
    for given in paths {
        let Some(root) = reading.keep(given, given.canonicalize().map_err(|error| format!("cannot open it: {error}")))
        else {
            continue;
        };
        let mut recognised = false;
        for path in files_under(&root, &mut reading) {
            let named = path == root;
            recognised |= !seen.insert(path.clone())
                || study.offer(&path, named)
                || read_native(&path, named, options, &mut reading);
        }
        if !recognised {
            reading.skip(&root, "no run or bug report was recognised here; docs/importing.md lists the formats");
        }
    }
    study.read(options, &mut reading);
    reading
}

fn files_under(root: &Path, reading: &mut Reading) -> Vec<PathBuf> {
    let is_junk = |name: &str| PASSED_OVER.contains(&name) || name.starts_with("._");
    let walk = WalkDir::new(root).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_junk(&name_of(entry.path()))) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            // An agent wrote this folder: a link could point at any file of the person importing it.
            Ok(entry) if entry.path_is_symlink() => {
                reading.skip(entry.path(), "it is a symbolic link; name the file itself")
            }
            Ok(entry) => files.push(entry.into_path()),
            Err(error) => reading.skip(error.path().unwrap_or(root), format!("cannot read it: {error}")),
        }
    }
    files
}

fn read_native(path: &Path, named: bool, options: &Options, reading: &mut Reading) -> bool {
    if !has_extension(path, &["json"]) {
        return false;
    }
    let Some(source) = reading.keep(path, files::load(path)) else { return true };
    let text = crate::decode::text(&source.bytes).unwrap_or_default();
    if !(named || text.contains("\"version\"") && text.contains("\"repo\"")) {
        return false;
    }
    if let Some(run) = reading.keep(path, native::run(source)) {
        reading.add(path, Upload::Run(Box::new(run)), options);
    }
    true
}
