//! The code under test, fetched and built once for all the findings that share it.
//!
//! An [`Origin`] says where the code comes from. `versions` chooses one exact [`Code`] from there, and `build` makes
//! an [`Environment`] of that. Tests run on a [`Variant`] of it: as it is, or with a patch.

mod build;
mod builder;
mod origin;
mod versions;

use std::{cell::OnceCell, rc::Rc};

use casebook_formats::patch::{FileChange, Tree};
use casebook_model::proof::Recipe;
use chrono::NaiveDate;

pub use self::{
    build::{FailedBuilds, Fetched, NOT_INSTALLED, RECIPE_FILE, Unbuilt},
    builder::{BUILDING, Builder},
    origin::{Origin, Subject},
    versions::{Code, PackageVersion, Release, current},
};
use crate::{cache::Entry, folder::Files};

/// A folder that no test may write to. The code is in its `tree`, and more packages are in its `deps`.
pub struct Environment {
    pub entry: Entry,
    /// Those that a patch may change.
    pub files: Files,
    pub version: String,
    pub recipe: Recipe,
    pub notes: Vec<String>,
    /// It is what a registry publishes, which may leave the project's tests out.
    pub is_release: bool,
    /// It gets the dependencies of this day, or else today's.
    pub day: Option<NaiveDate>,
}

/// An environment, perhaps with a patch.
pub struct Variant {
    pub environment: Rc<Environment>,
    pub changes: Vec<FileChange>,
    /// It is the code that the finding is about, on which every seed counts and failures are shrunk. Elsewhere, one
    /// failure as claimed is answer enough.
    pub is_reported: bool,
    /// Where tests see its tree, for a language that lays that out once and uses it again.
    pub tree: OnceCell<String>,
}

impl Variant {
    pub fn patched(environment: &Rc<Environment>, changes: Vec<FileChange>) -> Self {
        Self { environment: environment.clone(), changes, is_reported: false, tree: OnceCell::new() }
    }

    pub fn unpatched(environment: &Rc<Environment>) -> Self {
        Self::patched(environment, Vec::new())
    }

    pub fn reported(environment: &Rc<Environment>) -> Self {
        Self { is_reported: true, ..Self::unpatched(environment) }
    }

    /// This code, with these files in the place of its own.
    pub fn overlaid(&self, files: impl IntoIterator<Item = FileChange>) -> Self {
        let mut changes = self.changes.clone();
        for file in files {
            changes.retain(|change| change.path != file.path);
            changes.push(FileChange { before: self.environment.files.read(&file.path), ..file });
        }
        Self::patched(&self.environment, changes)
    }

    /// This code with more changes, which were made without regard to its own.
    pub fn merged_with<'a>(&self, files: impl IntoIterator<Item = &'a FileChange>) -> Self {
        let merged = |file: &FileChange| match self.changes.iter().find(|change| change.path == file.path) {
            Some(own) => own.together_with(file),
            None => file.clone(),
        };
        let is_new = |file: &&FileChange| self.environment.files.read(&file.path) != file.after;
        self.overlaid(files.into_iter().filter(is_new).map(merged))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        match self.changes.iter().find(|change| change.path == path) {
            Some(change) => change.after.clone(),
            None => self.environment.files.read(path),
        }
    }

    pub fn touches(&self, path: &str) -> bool {
        self.changes.iter().any(|change| change.path == path)
    }

    pub fn version(&self) -> String {
        let suffix = if self.changes.is_empty() { "" } else { " + patch" };
        format!("{}{suffix}", self.environment.version)
    }
}
