//! Making a commit. No file is checked out, so nothing in the repo can run.

use std::collections::BTreeSet;

use casebook_formats::patch::{self, FileChange};
use casebook_git::{Git, Snapshot};
use casebook_model::{
    Time,
    findings::regression_test::check_path,
    upstream::{submission_draft::Commit, writing::split_author},
};

use crate::{Error, Result};

pub struct Change {
    /// The branch that it is for.
    pub base: String,
    /// `Name <email>`
    pub committer: String,
    pub commit: Commit,
    /// The date of all our commits on its branch. By that they are told from others', and from ours that others amended.
    pub at: Time,
}

impl Change {
    /// The tree of `parent` with the change.
    pub fn tree_on(&self, git: &Git, parent: &str) -> Result<String> {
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
        Ok(written)
    }

    pub fn commit(&self, git: &Git, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let committer = split_author(&self.committer).map_err(Error::refused)?;
        let author = self.commit.author.as_deref().map_or(Ok(committer), split_author).map_err(Error::refused)?;
        let date = format!("{} +0000", self.at.timestamp());
        let signed = (git.clone().with("GIT_AUTHOR_NAME", author.0).with("GIT_AUTHOR_EMAIL", author.1))
            .with("GIT_COMMITTER_NAME", committer.0)
            .with("GIT_COMMITTER_EMAIL", committer.1)
            .with("GIT_AUTHOR_DATE", &date)
            .with("GIT_COMMITTER_DATE", &date);
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        let commit =
            signed.feed(&Vec::from_iter(["commit-tree", tree].into_iter().chain(parents)), message.as_bytes())?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }

    /// One commit that holds the change.
    pub fn commit_on(&self, git: &Git, parent: &str) -> Result<String> {
        self.commit(git, &self.tree_on(git, parent)?, &[parent], &self.commit.message)
    }
}
