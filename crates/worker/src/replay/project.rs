//! Installing a Python project from its source, as its own build does it.
//!
//! Tests import the tree, so that a patch takes effect. What the build generates, such as a version file or a
//! compiled module, is copied there from the installed package.

use std::{fs, path::Path};

use anyhow::Result;
use casebook_git::Git;
use chrono::NaiveDate;

use super::{
    Builder,
    environment::{home_of, recorded},
    index::Installation,
    versions::Code,
};
use crate::folder;

pub const NOT_INSTALLED: &str = "The project did not install, so its dependencies may be missing";
const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];

/// uv's arguments for what the project's tests need: its extras, dependency groups and requirement files.
fn test_needs(scratch: &Path, paths: &[String]) -> Vec<String> {
    let manifest = folder::read(scratch, "tree/pyproject.toml").and_then(|it| it.parse::<toml::Table>().ok());
    let has_group = |name: &&str| manifest.as_ref().and_then(|it| it.get("dependency-groups")?.get(name)).is_some();
    let groups = TEST_NAMES.into_iter().filter(has_group).map(|name| format!("--group={name}"));
    let is_for_tests = |path: &&String| {
        let words: Vec<&str> = path.strip_suffix(".txt").unwrap_or_default().split(['-', '_', '/']).collect();
        words.len() == 2 && words.contains(&"requirements") && words.iter().any(|it| TEST_NAMES.contains(it))
    };
    let files = paths.iter().filter(is_for_tests).map(|path| format!("--requirements={path}"));
    [format!(".[{}]", TEST_NAMES.join(","))].into_iter().chain(groups).chain(files).collect()
}

/// Gives the tree its history for the time of the build, since many projects take their version from git's tags.
fn lend_history(from: &Path, commit: &str, scratch: &Path) -> Result<()> {
    let history = scratch.join("tree/.git");
    let (from, to) = (from.to_string_lossy(), history.to_string_lossy());
    Git::at(scratch).run(&["clone", "--quiet", "--bare", "--no-hardlinks", "--template=", "--", &from, &to])?;
    let git = Git::at(&history);
    git.run(&["config", "core.bare", "false"])?;
    git.run(&["update-ref", "--no-deref", "HEAD", commit])?;
    Git::at(&scratch.join("tree")).run(&["read-tree", "HEAD"])?;
    Ok(())
}

/// Copies into the tree the files that the installed project has, and its source does not.
fn adopt_generated(scratch: &Path, paths: &[String]) -> Result<()> {
    let deps = folder::below(scratch, "deps")?;
    let names = fs::read_dir(&deps)?.flatten().filter_map(|it| it.file_name().into_string().ok());
    let is_local = |name: &String| {
        folder::read(&deps, &format!("{name}/direct_url.json")).is_some_and(|it| it.contains("dir_info"))
    };
    for record in names.filter(is_local).filter_map(|name| folder::read(&deps, &format!("{name}/RECORD"))) {
        for path in recorded(&record) {
            let Some(home) = path.split_once('/').and_then(|(package, _)| home_of(paths, package)) else { continue };
            let (from, to) = (folder::below(&deps, path)?, folder::below(scratch, &format!("tree/{home}{path}"))?);
            if from.is_file() && !to.exists() {
                to.parent().map(fs::create_dir_all).transpose()?;
                fs::copy(from, to)?;
            }
        }
    }
    Ok(())
}

impl Builder<'_> {
    /// Gives notes on what fell short. Many projects can be tested without being installed, so nothing here is fatal.
    pub fn install_project(
        &self,
        scratch: &Path,
        code: &Code,
        paths: &[String],
        day: Option<NaiveDate>,
    ) -> Vec<String> {
        let has_history = match code {
            Code::Commit { url, commit, .. } => {
                self.mirror(url).and_then(|it| lend_history(it.0, commit, scratch)).is_ok()
            }
            Code::Folder(root) if root.join(".git").exists() => {
                Git::at(root).commit("HEAD").is_ok_and(|commit| lend_history(root, &commit, scratch).is_ok())
            }
            _ => false,
        };
        let is_unversioned = !has_history && !paths.iter().any(|it| it == "PKG-INFO");
        let pretended =
            [("SETUPTOOLS_SCM_PRETEND_VERSION", "0.0.0"), ("PDM_BUILD_SCM_VERSION", "0.0.0"), ("PBR_VERSION", "0.0.0")];
        let variables: &[_] = if is_unversioned { &pretended } else { &[] };
        let install = |what: &[String]| self.install(scratch, Installation { into: "deps", what, day, variables });
        let installed = install(&test_needs(scratch, paths)).or_else(|error| {
            install(&[".".into()]).map(|_| Some(format!("What the project's tests need did not install: {error:#}")))
        });
        let _ = folder::below(scratch, "tree/.git").map(fs::remove_dir_all);
        match installed.and_then(|note| adopt_generated(scratch, paths).map(|()| note)) {
            Ok(note) => Vec::from_iter(note),
            Err(error) => vec![format!("{NOT_INSTALLED}: {error:#}")],
        }
    }
}
