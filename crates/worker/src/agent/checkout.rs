//! A fresh working tree for each run, with a git directory of its own, so that no agent can spoil another's.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use casebook_git::{Git, LATEST};
use casebook_model::proof::code_source::{CodeSource, check_revision};

use super::{check::EXTRAS, spool::TREE};
use crate::{Replayer, folder};

pub struct Checkout {
    /// The commit or version that it holds.
    pub revision: String,
    /// The prefix of the Python that goes with it, if any is installed.
    pub python: Option<PathBuf>,
}

impl Checkout {
    /// Fills the `tree` of a work folder. Without a revision, it takes the latest.
    pub fn make(replayer: &Replayer, work_folder: &Path, source: &CodeSource, revision: Option<&str>) -> Result<Self> {
        source.validate().and(revision.map_or(Ok(()), check_revision)).map_err(anyhow::Error::msg)?;
        let tree = work_folder.join(TREE);
        folder::remove_all(&tree);
        std::fs::create_dir_all(&tree)?;

        let python = replayer.python_for(source);
        let revision = match source {
            CodeSource::Git(url) => clone(replayer, url, revision, &tree)?,
            CodeSource::Package(name) => {
                let version = replayer.copy_release(name, revision, &tree)?;
                commit_all(&tree, &version)?;
                version
            }
            CodeSource::Standard(_) => {
                let version = replayer.python_for(source)?.version;
                ensure!(
                    revision.is_none_or(|wanted| wanted == version),
                    "the campaign is on another Python than {version}; give --python"
                );
                commit_all(&tree, &version)?;
                version
            }
        };
        Ok(Self { revision, python: python.ok().map(|python| python.prefix) })
    }

    /// Adds the docs and tests that a release's wheel leaves out.
    pub fn add_extras(&self, replayer: &Replayer, work_folder: &Path, source: &CodeSource) -> Result<()> {
        let CodeSource::Package(name) = source else { return Ok(()) };
        replayer.copy_extras(name, &self.revision, &work_folder.join(TREE).join(EXTRAS))
    }
}

/// Gives the commit.
fn clone(replayer: &Replayer, url: &str, revision: Option<&str>, tree: &Path) -> Result<String> {
    let (mirror, fetched) = replayer.cache.mirror(url)?;
    let commit = fetched.commit(revision.unwrap_or(LATEST))?;
    let mirror_path = mirror.folder.to_string_lossy();

    let git = Git::at(tree);
    git.run(&["clone", "--quiet", "--no-checkout", "--no-hardlinks", "--template=", "--", &mirror_path, "."])?;
    git.run(&["remote", "remove", "origin"])?;
    git.run(&["checkout", "--quiet", "--detach", &commit])?;
    Ok(commit)
}

/// With a commit, the agent can make diffs, and we can tell its files from the package's.
fn commit_all(tree: &Path, message: &str) -> Result<()> {
    let git = Git::at(tree).setting("user.name", "Casebook").setting("user.email", "casebook@localhost");
    git.run(&["init", "--quiet", "--template="])?;
    git.run(&["add", "--all", "--force"])?;
    git.run(&["commit", "--quiet", "--allow-empty", "--message", message])?;
    Ok(())
}
