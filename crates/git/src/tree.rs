//! A commit's files, as a tree to patch.

use std::collections::HashMap;

use casebook_formats::patch::Tree;

use crate::{Git, Result};

pub struct Snapshot<'a> {
    git: &'a Git,
    paths: Vec<String>,
    /// The mode and the object of each path.
    entries: HashMap<String, (String, String)>,
}

impl<'a> Snapshot<'a> {
    pub fn of(git: &'a Git, commit: &str) -> Result<Self> {
        let listing = git.run(&["ls-tree", "-r", "-z", commit])?;
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let [mode, _, object] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            mode.starts_with("100").then(|| (path.to_owned(), (mode.to_owned(), object.to_owned())))
        };
        let entries: HashMap<_, _> = listing.split('\0').filter_map(entry).collect();
        let mut paths: Vec<String> = entries.keys().cloned().collect();
        paths.sort();
        Ok(Self { git, paths, entries })
    }

    pub fn mode(&self, path: &str) -> Option<&str> {
        self.entries.get(path).map(|entry| entry.0.as_str())
    }
}

impl Tree for Snapshot<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<String> {
        String::from_utf8(self.git.feed(&["cat-file", "blob", &self.entries.get(path)?.1], b"").ok()?).ok()
    }
}
