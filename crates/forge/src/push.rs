//! Making the commit and pushing it. No file is checked out, so nothing in the repo can run.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use casebook_formats::patch::{self, FileChange};
use casebook_git::{Git, Snapshot};
use casebook_model::{
    Time,
    replay::check_path,
    upstream::{parcel::Commit, writing::split_author},
};
use reqwest::Url;

use crate::{Error, Result};

pub struct Push {
    pub from: Url,
    pub to: Url,
    pub base: String,
    pub branch: String,
    pub login: String,
    pub token: String,
    /// `Name <email>`
    pub committer: String,
    pub commit: Commit,
    pub at: Time,
}

impl From<casebook_git::Error> for Error {
    fn from(error: casebook_git::Error) -> Self {
        Self::Unsure(format!("git failed: {error}"))
    }
}

impl Push {
    /// Blocks.
    pub fn run(self) -> Result<()> {
        let folder = casebook_temp::TempFolder::new()
            .map_err(|error| Error::Unsure(format!("cannot make a folder: {error}")))?;
        let credentials = BASE64_STANDARD.encode(format!("{}:{}", self.login, self.token));
        let git = Git::bare(folder.path())?
            .setting("http.extraHeader", &format!("Authorization: Basic {credentials}"))
            .setting("http.followRedirects", "false")
            .setting("credential.helper", "");
        self.push_with(&git).map_err(|error| match error {
            Error::Unsure(why) => Error::Unsure(why.replace(&self.token, "(token)").replace(&credentials, "(token)")),
            other => other,
        })
    }

    fn push_with(&self, git: &Git) -> Result<()> {
        let base = format!("refs/heads/{}", self.base);
        let fetch = |depth: &str| git.run(&["fetch", "--quiet", "--no-tags", depth, "--", self.from.as_str(), &base]);
        fetch("--depth=1")?;
        let branch = format!("+{}:refs/heads/{}", self.commit_on(git, &git.commit("FETCH_HEAD")?)?, self.branch);
        let push = || git.run(&["push", "--quiet", "--", self.to.as_str(), &branch]);
        match push() {
            // A fork that has fallen behind needs the history in between.
            Err(error) if error.0.contains("shallow") => fetch("--unshallow").and_then(|_| push())?,
            pushed => pushed?,
        };
        Ok(())
    }

    fn commit_on(&self, git: &Git, parent: &str) -> Result<String> {
        let tree = Snapshot::of(git, parent)?;
        let stale = |why: String| Error::Refused(format!("the fix does not fit `{}` as it is now: {why}", self.base));
        let applied = patch::apply(&self.commit.patch, &tree, None).map_err(|error| stale(error.to_string()))?;
        // Its lines may have moved, but any other repair would make a change that nobody accepted.
        let [now, accepted] =
            [&applied.git_patch(), &self.commit.patch].map(|it| patch::outline(it, &self.commit.patch));
        if !now.is_as_written || BTreeSet::from_iter(now.paths) != BTreeSet::from_iter(accepted.paths) {
            return Err(stale(format!("it would need repair: {}", applied.repairs.join("; "))));
        }
        let mut changes = applied.changes;
        if let Some(test) = &self.commit.test {
            if tree.mode(&test.path).is_some() || changes.iter().any(|it| it.path == test.path) {
                return Err(stale(format!("`{}` exists, and the regression test must be a new file", test.path)));
            }
            changes.push(FileChange { path: test.path.clone(), before: None, after: Some(test.code.clone()) });
        }
        git.run(&["read-tree", parent])?;
        let mut entries = String::new();
        for FileChange { path, after, .. } in &changes {
            check_path(path).map_err(|error| stale(error.to_string()))?;
            let (mode, object) = match after {
                Some(text) => {
                    let object = git.feed(&["hash-object", "-w", "--stdin"], text.as_bytes())?;
                    (tree.mode(path).unwrap_or("100644"), String::from_utf8_lossy(&object).trim().to_owned())
                }
                None => ("0", "0".repeat(parent.len())),
            };
            entries += &format!("{mode} {object}\t{path}\n");
        }
        git.feed(&["update-index", "--index-info"], entries.as_bytes())?;
        let written = git.run(&["write-tree"])?;
        // A file that takes the place of a folder, or the reverse, would remove others unseen.
        if git.run(&["diff-tree", "-r", "--name-only", parent, &written])?.lines().count() != changes.len() {
            return Err(stale("one of its paths is a file on one side and a folder on the other".into()));
        }
        let committer = split_author(&self.committer).map_err(Error::refused)?;
        let author = self.commit.author.as_deref().map_or(Ok(committer), split_author).map_err(Error::refused)?;
        let date = format!("{} +0000", self.at.timestamp());
        let signed = (git.clone().with("GIT_AUTHOR_NAME", author.0).with("GIT_AUTHOR_EMAIL", author.1))
            .with("GIT_COMMITTER_NAME", committer.0)
            .with("GIT_COMMITTER_EMAIL", committer.1)
            .with("GIT_AUTHOR_DATE", &date)
            .with("GIT_COMMITTER_DATE", &date);
        let commit = signed.feed(&["commit-tree", "-p", parent, &written], self.commit.message.as_bytes())?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }
}
