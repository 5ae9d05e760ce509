//! Work on disk. A folder stays until the server has what is in it, so a crash or an outage loses nothing.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result};
use casebook_model::{
    Time,
    campaigns::work::{RefusedHost, WorkEnding, WorkOrder, WorkResult},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use super::model::Metered;
use crate::folder;

// The parts of a work folder. A sandboxed agent sees only the first five.
pub(super) const TREE: &str = "tree";
pub(super) const OUT: &str = "results/out";
pub(super) const BRIEF: &str = "brief.md";
pub(super) const SKILL_FILE: &str = "SKILL.md";
/// It holds the agent's `home` and `tmp`.
pub(super) const SANDBOX_SCRATCH: &str = "scratch";
pub(super) const STDOUT: &str = "results/stdout.log";
pub(super) const STDERR: &str = "stderr.log";
const RECORD: &str = "ticket.json";
const SEALED: &str = "hand-in.json";

/// The folders of one machine's workers for one server.
pub struct Spool {
    folder: PathBuf,
    passed_over: Mutex<HashSet<PathBuf>>,
}

/// What it takes to hand a folder in, if its worker dies.
#[derive(Serialize, Deserialize)]
pub(super) struct RecoveryRecord {
    pub order: WorkOrder,
    /// `None` until the agent is started.
    pub began: Option<AgentLaunch>,
    #[serde(default)]
    pub observed: Observed,
}

/// What the worker has seen for itself, whatever the agent says.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Observed {
    pub is_sandboxed: bool,
    pub refused: Vec<RefusedHost>,
    pub metered: Metered,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AgentLaunch {
    pub at: Time,
    pub revision: String,
    pub model: Option<String>,
    /// The repo's own files.
    pub tracked: Vec<String>,
    /// The user's own, if there is no sandbox. The worker that hands this in may have another.
    pub codex_home: Option<PathBuf>,
}

/// One assignment's folder, locked until this is dropped.
pub struct WorkFolder {
    pub path: PathBuf,
    pub(super) record: RecoveryRecord,
    _lock: File,
}

fn load<T: DeserializeOwned>(path: PathBuf) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn save(path: PathBuf, value: &impl Serialize) -> Result<()> {
    let draft = path.with_extension("new");
    let write = || {
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        file.sync_all().and_then(|()| fs::rename(&draft, &path))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

impl Spool {
    pub fn open(root: &Path, server: &str) -> Result<Self> {
        let folder = root.join(hex::encode(&Sha256::digest(server)[..6]));
        let made = std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(&folder);
        made.with_context(|| format!("cannot create {}; choose another with --work-dir", folder.display()))?;
        Ok(Self { folder: folder.canonicalize()?, passed_over: Mutex::default() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn begin(&self, order: WorkOrder) -> Result<WorkFolder> {
        let folder =
            tempfile::Builder::new().prefix(&format!("{}-", order.assignment)).tempdir_in(&self.folder)?.keep();
        let lock = File::open(&folder)?;
        lock.lock()?;
        let work_folder = WorkFolder {
            path: folder,
            record: RecoveryRecord { order, began: None, observed: Observed::default() },
            _lock: lock,
        };
        work_folder.save_record().map(|()| work_folder)
    }

    /// The folders that no worker is busy with: their upload failed, or their worker died.
    pub fn left_over(&self) -> impl Iterator<Item = WorkFolder> + use<> {
        let take = |folder: PathBuf| {
            let lock =
                File::open(&folder).ok().filter(|lock| folder.join(RECORD).exists() && lock.try_lock().is_ok())?;
            Some(WorkFolder { record: load(folder.join(RECORD))?, path: folder, _lock: lock })
        };
        let passed_over = self.passed_over.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let folders = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        folders.filter(move |folder| !passed_over.contains(folder)).filter_map(take)
    }

    /// Leaves a folder to other workers, and gives its path.
    pub fn pass_over(&self, work_folder: WorkFolder) -> PathBuf {
        self.passed_over.lock().unwrap_or_else(PoisonError::into_inner).insert(work_folder.path.clone());
        work_folder.path
    }
}

impl WorkFolder {
    pub fn order(&self) -> &WorkOrder {
        &self.record.order
    }

    pub(super) fn save_record(&self) -> Result<()> {
        save(self.path.join(RECORD), &self.record)
    }

    /// Puts what is to be handed in on disk.
    pub fn seal(&self, work: &WorkResult) -> Result<()> {
        save(self.path.join(SEALED), work)?;
        self.remove_checkout_and_home();
        Ok(())
    }

    /// What was sealed, or else whatever the agent had done when its worker died.
    pub fn recover(&self) -> WorkResult {
        load(self.path.join(SEALED)).unwrap_or_else(|| {
            let work = self.collect(WorkEnding::Interrupted, Some("its worker died".into()), None);
            // On a full disk, it is collected again the next time.
            let _ = self.seal(&work);
            work
        })
    }

    /// The server has it.
    pub fn remove(self) {
        let _ = fs::remove_file(self.path.join(RECORD));
        folder::remove_all(&self.path);
    }

    /// The server will never take it. Its files stay, for a person to look at.
    pub fn set_aside(self) {
        let _ = fs::remove_file(self.path.join(RECORD));
    }

    /// Removes the checkout and the agent's home folder, once all that counts has been read from them. They may hold
    /// git hooks and settings that a person's own git would obey, and a copy of the user's sign-in.
    fn remove_checkout_and_home(&self) {
        folder::remove_all(&self.path.join(TREE));
        folder::remove_all(&self.path.join(SANDBOX_SCRATCH));
        for git_folder in folder::git_folders(&self.path.join(OUT)) {
            folder::remove_all(&git_folder);
        }
    }

    pub fn results(&self) -> PathBuf {
        self.path.join("results")
    }
}
