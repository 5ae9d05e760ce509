//! Temporary folders. Each is locked while it is in use, so those of a killed process can be told apart, and removed.

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::Duration,
};

const PREFIX: &str = "casebook-temp-";
/// A younger folder may be about to be locked.
const GRACE: Duration = Duration::from_secs(2);

/// It is removed when it is dropped.
pub struct TempFolder {
    folder: tempfile::TempDir,
    _lock: File,
}

impl TempFolder {
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    fn within(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let lock = File::open(&folder)?;
        lock.lock().map(|()| Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes the folders whose process has gone, as far as this user may.
pub fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_old_folder =
            |it: fs::Metadata| it.is_dir() && it.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > GRACE));
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.metadata().is_ok_and(is_old_folder)
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_unlocked_folders_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = TempFolder::within(parent.path()).unwrap();
        let abandoned = TempFolder::within(parent.path()).unwrap().folder.keep();
        let foreign = tempfile::tempdir_in(&parent).unwrap();
        let all = [in_use.path(), &abandoned, foreign.path()];
        all.iter().for_each(|it| File::open(it).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap());
        remove_abandoned(parent.path());
        assert_eq!(all.map(Path::exists), [true, false, true]);
    }
}
