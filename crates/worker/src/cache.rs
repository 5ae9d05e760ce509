//! Folders that are slow to build, kept between commands and shared between processes.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

const KEPT_UNUSED: Duration = Duration::from_secs(7 * 86_400);

pub struct Cache(PathBuf);

/// A folder of the cache, locked until this is dropped.
pub struct Entry {
    pub folder: PathBuf,
    _lock: File,
}

impl Cache {
    /// Also removes what has not been used for a week.
    pub fn open(root: &Path) -> Result<Self> {
        let made = std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(root);
        made.with_context(|| format!("cannot create {}; choose another with --cache", root.display()))?;
        let locks = fs::read_dir(root)?
            .flatten()
            .map(|it| it.path())
            .filter(|it| it.extension().is_some_and(|it| it == "used"));
        for path in locks {
            let is_stale = path
                .metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_UNUSED));
            if is_stale
                && let Ok(lock) = File::open(&path)
                && lock.try_lock().is_ok()
            {
                let _ = (
                    fs::remove_file(path.with_extension("json")),
                    fs::remove_dir_all(path.with_extension("")),
                    fs::remove_file(path),
                );
            }
        }
        Ok(Self(root.canonicalize()?))
    }

    pub fn entry(&self, key: &impl Serialize) -> Result<Entry> {
        let digest = Sha256::digest(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), key))?);
        let folder = self.0.join(hex::encode(&digest[..12]));
        let lock = File::options().create(true).append(true).open(folder.with_extension("used"))?;
        lock.lock()?;
        lock.set_modified(SystemTime::now())?;
        Ok(Entry { folder, _lock: lock })
    }

    /// The folder for `key` and what `build` said of it. A build that fails is tried again next time.
    pub fn built<T: Serialize + DeserializeOwned>(
        &self,
        key: &impl Serialize,
        build: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<(PathBuf, T)> {
        let entry = self.entry(key)?;
        let record = entry.folder.with_extension("json");
        if let Some(about) = fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
            && entry.folder.exists()
        {
            return Ok((entry.folder, about));
        }
        let _ = (fs::remove_file(&record), fs::remove_dir_all(&entry.folder));
        fs::create_dir_all(entry.folder.join("tree"))?;
        let about = build(&entry.folder)?;
        fs::write(record, serde_json::to_vec(&about)?)?;
        Ok((entry.folder, about))
    }

    /// On the cache's own file system, where copies are cheapest.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        tempfile::Builder::new().prefix("scratch-").tempdir_in(&self.0).context("cannot make a scratch folder")
    }
}
