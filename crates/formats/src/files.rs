//! Reading files within limits.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use casebook_model::ingest::source::{MAX_KEPT, MAX_KEPT_FILE, Source, not_kept};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{ReadError, Reading};

/// The largest file that is read whole.
pub const MAX_FILE: u64 = 64 << 20;

/// Folders that hold tools' own files, never results.
const PASSED_OVER: &[&str] = &[".git", "node_modules", "__pycache__", "__MACOSX", ".venv", ".pytest_cache"];

/// The files at or under `root`, in a fixed order.
pub fn under(root: &Path, reading: &mut Reading) -> Vec<PathBuf> {
    let is_junk = |path: &Path| {
        let name = name_of(path);
        PASSED_OVER.contains(&name.as_str()) || name.starts_with("._") || path.join("pyvenv.cfg").exists()
    };
    let mut walk = WalkDir::new(root).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    while let Some(entry) = walk.next() {
        match entry {
            Ok(entry) if entry.depth() > 0 && is_junk(entry.path()) => {
                reading.pass_over(entry.path(), "it is a tool's own");
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.path_is_symlink() => {
                reading.warn(entry.path(), "a symbolic link is not followed; name the file itself")
            }
            Ok(entry) => files.push(entry.into_path()),
            Err(error) => reading.skip(error.path().unwrap_or(root), format!("cannot read it: {error}")),
        }
    }
    files
}

/// As [`load`], with a note of any fault, and a warning if it is text that is not all read as it was meant.
pub fn load_text(path: &Path, reading: &mut Reading) -> Option<Source> {
    let source = reading.keep(path, load(path))?;
    crate::decode::warning(&source.bytes).into_iter().for_each(|warning| reading.warn(path, warning));
    Some(source)
}

/// Adds a file to those that a run keeps, or warns that it is too large.
pub fn keep(sources: &mut Vec<Source>, source: Option<Source>, path: &Path, reading: &mut Reading) {
    let room = MAX_KEPT.saturating_sub(sources.iter().map(|it| it.bytes.len()).sum());
    match source.filter(|it| it.bytes.len() <= room.min(MAX_KEPT_FILE)) {
        Some(source) => sources.push(source),
        None => reading.warn(path, not_kept()),
    }
}

/// The bytes of all the files at or under `root`.
pub fn size_under(root: &Path) -> u64 {
    WalkDir::new(root).into_iter().flatten().filter_map(|entry| entry.metadata().ok()).map(|about| about.len()).sum()
}

/// A short digest, for marks and ids.
pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

pub fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|found| wanted.iter().any(|it| found.eq_ignore_ascii_case(it)))
}

/// Never follows a link: agents write these folders, and a link could point at any file of the importer.
pub fn load(path: &Path) -> Result<Source, ReadError> {
    let about = path.symlink_metadata()?;
    if !about.is_file() {
        return Err(ReadError::NotAFile);
    }
    if about.len() > MAX_FILE {
        return Err(ReadError::TooLarge { limit: MAX_FILE });
    }
    let mut bytes = Vec::with_capacity(about.len() as usize);
    File::open(path).and_then(|file| file.take(MAX_FILE).read_to_end(&mut bytes))?;
    Ok(Source { name: name_of(path), bytes })
}

/// In order, and each with so few bytes of files that they can be read side by side. A larger file is a batch of its own.
pub fn in_batches<T>(items: Vec<T>, path_of: impl Fn(&T) -> &PathBuf) -> Vec<Vec<T>> {
    const BATCH_BYTES: u64 = 4 << 20;
    let mut batches: Vec<Vec<T>> = Vec::new();
    let mut bytes = 0;
    for item in items {
        let size = path_of(&item).metadata().map_or(0, |about| about.len());
        match batches.last_mut() {
            Some(batch) if bytes + size <= BATCH_BYTES => {
                bytes += size;
                batch.push(item);
            }
            _ => {
                bytes = size;
                batches.push(vec![item]);
            }
        }
    }
    batches
}
