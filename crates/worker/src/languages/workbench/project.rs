//! One variant of the code, seen from the package that a finding is about.

use std::cmp::Reverse;

use casebook_formats::patch::FileChange;
use casebook_model::findings::claim::Claim;

use super::Tools;
use crate::{
    environment::{Builder, Variant},
    languages::{FindingTests, source_text::folder_of},
};

#[derive(Clone)]
pub struct Project<'a> {
    pub tests: &'a FindingTests<'a>,
    pub variant: &'a Variant,
    /// The package's folder with its last `/`. Empty at the root.
    pub package: String,
    manifest_name: &'static str,
}

/// A file to lay out.
pub fn written(path: impl Into<String>, text: impl Into<String>) -> FileChange {
    FileChange { path: path.into(), before: None, after: Some(text.into()) }
}

impl<'a> Project<'a> {
    /// In a workspace, the package is the one that the target names, or else the one that holds it, or else one that
    /// the tests name.
    pub fn of(tools: &dyn Tools, tests: &'a FindingTests<'a>, variant: &'a Variant) -> Self {
        let root = Self { tests, variant, package: String::new(), manifest_name: tools.manifest() };
        let packages = root.packages();
        let name_of = |folder: &str| tools.package_name(&root.read(&format!("{folder}{}", tools.manifest()))?);
        let names: Vec<(&str, String)> =
            packages.iter().filter_map(|folder| Some((*folder, name_of(folder)?))).collect();

        let target = tests.subject.claim.target.as_deref().unwrap_or_default().trim_matches('`').replace('-', "_");
        let is_target = |name: &str| {
            target
                .strip_prefix(&name.replace('-', "_"))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ':']))
        };
        let holder = root.target_file().map(|file| root.around(&file).package);
        let named = names
            .iter()
            .filter(|(_, name)| is_target(name))
            .min_by_key(|(folder, _)| Some(*folder) != holder.as_deref());

        let code = root.all_test_code();
        let in_tests = names.iter().filter(|(_, name)| code.contains(name)).max_by_key(|(_, name)| name.len());
        let package =
            named.map(|it| it.0).or(holder.as_deref()).or(in_tests.map(|it| it.0)).or(packages.first().copied());
        Self { package: package.unwrap_or_default().into(), ..root }
    }

    /// The same code, seen from the package that holds this file.
    pub fn around(&self, path: &str) -> Self {
        let package = self.packages().into_iter().rfind(|folder| path.starts_with(folder));
        Self { package: package.unwrap_or(&self.package).to_owned(), ..self.clone() }
    }

    pub fn with_variant<'b>(&self, variant: &'b Variant) -> Project<'b>
    where
        'a: 'b,
    {
        Project { tests: self.tests, variant, package: self.package.clone(), manifest_name: self.manifest_name }
    }

    /// The folder of each, the shortest first.
    pub fn packages(&self) -> Vec<&'a str> {
        let manifests = self.paths().filter(|path| &path[folder_of(path).len()..] == self.manifest_name);
        let mut folders: Vec<&str> = manifests.map(folder_of).collect();
        folders.sort_by_key(|folder| folder.len());
        folders
    }

    pub fn builder(&self) -> &'a Builder<'a> {
        self.tests.builder
    }

    pub fn claim(&self) -> &'a Claim {
        self.tests.subject.claim
    }

    /// Without the files that the variant adds, and without other people's code.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_own = |path: &&str| !path.split('/').any(|part| ["vendor", "node_modules"].contains(&part));
        self.variant.environment.files.paths.iter().map(String::as_str).filter(is_own)
    }

    /// Without those of the packages inside it.
    pub fn paths_in_package(&self) -> Vec<&'a str> {
        let packages = self.packages();
        let is_own = |path: &&str| {
            packages.iter().rfind(|folder| path.starts_with(**folder)).is_none_or(|it| *it == self.package)
        };
        self.paths().filter(|path| path.starts_with(&self.package)).filter(is_own).collect()
    }

    pub fn read(&self, path: &str) -> Option<String> {
        self.variant.read(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.variant.environment.files.paths.iter().any(|known| known == path)
    }

    /// The path of a file in the package's folder.
    pub fn path(&self, in_package: &str) -> String {
        format!("{}{in_package}", self.package)
    }

    /// The path of a file from the package's folder.
    pub fn relative<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(&self.package).unwrap_or(path)
    }

    /// Empty if there is none.
    pub fn manifest(&self) -> String {
        self.read(&self.path(self.manifest_name)).unwrap_or_default()
    }

    /// The file that defines the target, or else one that the fix changes.
    pub fn target_file(&self) -> Option<String> {
        let pinned = self.tests.pinned.map(|test| test.path.clone());
        self.tests.target_file.clone().into_iter().chain(pinned).find(|path| self.has(path))
    }

    /// The files that have the target's name, the one that has it most often first.
    pub fn naming_target(&self, files: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let Some((name, _)) = self.claim().target_name() else { return Vec::new() };
        let counted = files.into_iter().map(|path| (self.read(path).unwrap_or_default().matches(name).count(), path));
        let mut found: Vec<(usize, &str)> = counted.filter(|(count, _)| *count > 0).collect();
        found.sort_by_key(|(count, _)| Reverse(*count));
        found.into_iter().map(|(_, path)| path.to_owned()).collect()
    }

    /// Empty if there is none yet.
    pub fn regression_test_code(&self) -> &str {
        self.tests.regression_kind().and_then(|kind| self.tests.codes.get(&kind)).map_or("", String::as_str)
    }

    /// The text of all the finding's tests, from which to tell what they need.
    pub fn all_test_code(&self) -> String {
        let suite = self.tests.subject.context.suite.iter().flat_map(|suite| suite.files.values());
        Vec::from_iter(self.tests.codes.values().chain(suite).map(String::as_str)).join("\n")
    }
}
