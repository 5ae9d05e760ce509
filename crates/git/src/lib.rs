//! Running `git`. Every call blocks. Hooks never run, and nothing prompts.
//!
//! Start with [`Git`].

mod fix_branches;
mod tree;

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

pub use fix_branches::FixBranches;
pub use tree::Snapshot;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

/// Where [`Git::mirror`] keeps the remote's default branch.
pub const LATEST: &str = "refs/casebook/latest";

/// The usual names of a default branch, the likeliest first.
const TRUNKS: [&str; 6] = ["main", "master", "trunk", "develop", "dev", "next"];

const SETTINGS: [(&str, &str); 7] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.autocrlf", "false"),
    ("commit.gpgSign", "false"),
    ("protocol.ext.allow", "never"),
    // A transfer that stalls for a minute is given up.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
];

#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    settings: Vec<(String, String)>,
    variables: Vec<(&'static str, String)>,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        let settings = SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec();
        Self { folder: folder.into(), settings, variables: Vec::new() }
    }

    /// Makes a bare repo, unless it is there.
    pub fn bare(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder)
            .map_err(|error| Error(format!("cannot create {}: {error}", folder.display())))?;
        let git = Self::at(folder);
        git.run(&["init", "--quiet", "--bare", "--template="])?;
        Ok(git.with("GIT_DIR", "."))
    }

    /// A bare copy of the branches and tags at `url`, brought up to date.
    pub fn mirror(folder: &Path, url: &str) -> Result<Self> {
        let local = Path::new(url);
        if local.is_dir() && !local.join(".git").exists() && !local.join("HEAD").exists() {
            return Err(Error(format!("cannot fetch {url}: it is not the top folder of a git repository")));
        }
        let git = Self::bare(folder)?;
        let head = format!("+HEAD:{LATEST}");
        let refs = ["heads", "tags", "remotes"].map(|kind| format!("+refs/{kind}/*:refs/{kind}/*"));
        let fetch = ["fetch", "--quiet", "--prune", "--update-shallow", "--", url, &head, &refs[0], &refs[1], &refs[2]];
        git.run(&fetch).map_err(|error| Error(format!("cannot fetch {url}: {error}")))?;

        if let Some(trunk) = trunk_of_checkout(url).and_then(|name| git.commit(&name).ok()) {
            git.run(&["update-ref", LATEST, &trunk])?;
        }
        Ok(git)
    }

    /// Settings go through the environment, so that a secret among them shows in no process list.
    pub fn setting(mut self, name: &str, value: &str) -> Self {
        self.settings.push((name.into(), value.into()));
        self
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.into()));
        self
    }

    /// What git printed, without its last line feed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, b"").map(|bytes| String::from_utf8_lossy(&bytes).trim_end_matches('\n').to_owned())
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "CASEBOOK_TOKEN"] {
            command.env_remove(name);
        }
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_CONFIG_COUNT", self.settings.len().to_string());
        for (index, (name, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), name).env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let failed = |error: std::io::Error| Error(format!("cannot run git: {error}; is it installed?"));
        let mut child = command.envs(self.variables.iter().cloned()).spawn().map_err(failed)?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(failed)
        })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<&str> = said.lines().map(str::trim).filter(|line| !line.is_empty()).take(3).collect();
        Err(Error(lines.join(" ").replace("fatal: ", "")))
    }

    /// The commit that a branch, tag or hash names. `1.2` also finds the tag `v1.2`.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let find = |name: &str| {
            self.run(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
        };
        find(revision)
            .or_else(|_| find(&format!("v{revision}")))
            .map_err(|_| Error(format!("the repo has no revision `{revision}`")))
    }

    /// Of a mirror. `None` if several branches are at the latest commit.
    pub fn default_branch(&self) -> Option<String> {
        let names =
            self.run(&["for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", LATEST, "refs/heads"]).ok()?;
        Some(names).filter(|it| it.lines().count() == 1)
    }

    /// Whether `later` has `earlier` in its history, and is not the same. False if either is unknown.
    pub fn precedes(&self, earlier: &str, later: &str) -> bool {
        let commits = self.commit(earlier).ok().zip(self.commit(later).ok());
        commits.is_some_and(|(a, b)| a != b && self.run(&["merge-base", "--is-ancestor", &a, &b]).is_ok())
    }

    /// Writes a commit's files into an empty folder, with no `.git`.
    pub fn export(&self, commit: &str, folder: &Path) -> Result<()> {
        let index = folder.with_added_extension("index");
        let git = self
            .clone()
            .with("GIT_INDEX_FILE", &index.to_string_lossy())
            .with("GIT_WORK_TREE", &folder.to_string_lossy());
        let exported = git.run(&["read-tree", "--reset", "-u", commit]);
        let _ = std::fs::remove_file(index);
        exported.map(drop)
    }
}

/// A working copy's `HEAD` is whatever was checked out last, such as a fix. If that is no default branch, this gives
/// the one that is.
fn trunk_of_checkout(url: &str) -> Option<String> {
    let folder = Path::new(url.trim_start_matches("file://"));
    if !folder.is_absolute() || !folder.join(".git").exists() {
        return None;
    }
    let git = Git::at(folder);
    let branch_of = |name: &str| git.run(&["symbolic-ref", "--quiet", "--short", name]).ok();
    let of_origin = branch_of("refs/remotes/origin/HEAD").map(|name| name.trim_start_matches("origin/").to_owned());
    let names: Vec<String> = of_origin.into_iter().chain(TRUNKS.map(str::to_owned)).collect();
    if branch_of("HEAD").is_some_and(|current| names.contains(&current)) {
        return None;
    }
    let mut refs = names.iter().flat_map(|name| [format!("refs/heads/{name}"), format!("refs/remotes/origin/{name}")]);
    refs.find(|name| git.commit(name).is_ok())
}
