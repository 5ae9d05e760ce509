//! Folders that are slow to build, kept between commands and shared between processes.
//!
//! Beside each lie `.json`, what its build said; `.size`; `.used`, which its users lock together and which tells
//! when it was last wanted; and `.lock`, which whoever changes it locks alone.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use casebook_git::Git;
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::folder;

const KEPT_UNUSED: Duration = Duration::from_secs(7 * 86_400);
/// A scratch folder that is so old was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(86_400);
const SCRATCH: &str = "scratch-";

pub struct Cache {
    root: PathBuf,
    limit: u64,
}

/// A folder of the cache. It is not removed until this is dropped.
pub struct Entry {
    pub folder: PathBuf,
    _used: File,
}

fn age(path: &Path) -> Duration {
    path.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok()).unwrap_or_default()
}

fn note_size(entry: &Path) -> u64 {
    let size = folder::size_of(entry);
    let _ = fs::write(entry.with_extension("size"), size.to_string());
    size
}

fn open(path: PathBuf) -> std::io::Result<File> {
    File::options().create(true).append(true).open(path)
}

impl Entry {
    /// Holds off others who would change the folder.
    fn lock(&self) -> Result<File> {
        let lock = open(self.folder.with_extension("lock"))?;
        lock.lock()?;
        Ok(lock)
    }
}

impl Cache {
    pub fn open(root: &Path, limit_gib: f64) -> Result<Self> {
        let made = std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(root);
        made.with_context(|| format!("cannot create {}; choose another with --cache", root.display()))?;
        let cache = Self { root: root.canonicalize()?, limit: (limit_gib * f64::from(1 << 30)) as u64 };
        cache.trim();
        Ok(cache)
    }

    /// Removes what has not been used for a week, and then the least lately used until the rest is within the limit.
    pub fn trim(&self) {
        let mut entries = Vec::new();
        for path in fs::read_dir(&self.root).into_iter().flatten().flatten().map(|it| it.path()) {
            let is_scratch = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH));
            if is_scratch && age(&path) > ABANDONED {
                let _ = fs::remove_dir_all(path);
            } else if path.extension().is_some_and(|it| it == "used") {
                let known = fs::read_to_string(path.with_extension("size")).ok().and_then(|it| it.parse().ok());
                entries.push((age(&path), known.unwrap_or_else(|| note_size(&path.with_extension(""))), path));
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|it| it.1).sum();
        for (age, size, used) in entries.into_iter().rev() {
            if (total > self.limit || age > KEPT_UNUSED)
                && let Ok(lock) = File::open(&used)
                && lock.try_lock().is_ok()
            {
                let _ = fs::remove_file(used.with_extension("json"));
                folder::remove_all(&used.with_extension(""));
                ["size", "lock", "used"].into_iter().for_each(|it| _ = fs::remove_file(used.with_extension(it)));
                total -= size;
            }
        }
    }

    /// Notes the size of an entry that has changed, and makes room.
    pub fn measure(&self, entry: &Entry) {
        note_size(&entry.folder);
        self.trim();
    }

    fn entry(&self, key: &impl Serialize) -> Result<Entry> {
        let digest = Sha256::digest(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), key))?);
        let folder = self.root.join(hex::encode(&digest[..12]));
        loop {
            let used = open(folder.with_extension("used"))?;
            used.lock_shared()?;
            // It may have been removed while this waited.
            if std::os::unix::fs::MetadataExt::nlink(&used.metadata()?) > 0 {
                used.set_modified(SystemTime::now())?;
                return Ok(Entry { folder, _used: used });
            }
        }
    }

    /// A bare copy of a git repository, brought up to date.
    pub fn mirror(&self, url: &str) -> Result<(Entry, Git)> {
        let entry = self.entry(&("mirror", url))?;
        let git = entry.lock().and_then(|_lock| Ok(Git::mirror(&entry.folder, url)?))?;
        self.measure(&entry);
        Ok((entry, git))
    }

    /// The folder for `key` and what `build` said of it. A build that fails leaves nothing.
    pub fn built<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Serialize,
        build: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<(Entry, T)> {
        let entry = self.entry(key)?;
        let _lock = entry.lock()?;
        let record = entry.folder.with_extension("json");
        if let Some(about) = fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
            && entry.folder.exists()
        {
            return Ok((entry, about));
        }
        let _ = fs::remove_file(&record);
        let _ = fs::remove_dir_all(&entry.folder);
        fs::create_dir_all(entry.folder.join("tree"))?;
        fs::write(entry.folder.with_extension("size"), "0")?;
        let about = build(&entry.folder).inspect_err(|_| _ = fs::remove_dir_all(&entry.folder))?;
        fs::write(record, serde_json::to_vec(&about)?)?;
        self.measure(&entry);
        Ok((entry, about))
    }

    /// On the cache's own file system, where copies are cheapest.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        tempfile::Builder::new().prefix(SCRATCH).tempdir_in(&self.root).context("cannot make a scratch folder")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_lately_used_goes_first_and_what_is_in_use_stays() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(root.path(), 3_500_000.0 / f64::from(1 << 30)).unwrap();
        let build = |key: &str, age: u64| {
            let entry = cache.built(&key, |folder| Ok(fs::write(folder.join("file"), vec![0; 1_000_000])?)).unwrap().0;
            entry._used.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
            entry
        };
        let held = build("held", 300);
        let [old, newer, newest] = [("old", 200), ("newer", 100), ("newest", 0)].map(|it| build(it.0, it.1).folder);
        assert_eq!([&held.folder, &old, &newer, &newest].map(|it| it.exists()), [true, false, true, true]);
    }
}
