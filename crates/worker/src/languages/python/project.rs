//! Installing a Python project from its source, as its own build does it.
//!
//! Tests import the tree, so that a patch takes effect. What the build generates, such as a version file or a
//! compiled module, is copied there from the installed package.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result};
use casebook_git::Git;
use chrono::NaiveDate;

use super::{
    import_paths::home_of,
    index::Installation,
    installed::recorded,
    test_requirements::{self, TEST_NAMES},
};
use crate::{
    environment::{Builder, Code, Environment, NOT_INSTALLED, Unbuilt},
    folder,
    languages::commands::has_commands,
};

/// For build tools that would take the version from git's tags, where there are none.
pub const PRETENDED_VERSION: [(&str, &str); 3] =
    [("SETUPTOOLS_SCM_PRETEND_VERSION", "0.0.0"), ("PDM_BUILD_SCM_VERSION", "0.0.0"), ("PBR_VERSION", "0.0.0")];

/// Installs the project in the tree, if it is one, and the repo's requirements. Gives notes on what fell short.
pub fn build(builder: &Builder<'_>, project: &Unbuilt<'_>) -> Result<Vec<String>> {
    let day = project.code.day();
    let mut notes = Vec::new();

    if is_project(project.paths) && !has_commands(project.recipe) {
        match install_project(builder, project, day) {
            Ok(note) => notes.extend(note),
            // Many projects can be tested without being installed.
            Err(error) => notes.push(format!("{NOT_INSTALLED}: {error:#}")),
        }
    }

    if !project.recipe.requirements.is_empty() {
        let installation = Installation { into: "deps", what: &project.recipe.requirements, day, variables: &[] };
        notes.extend(installation.run(builder, project.scratch).context("cannot install the requirements")?);
    }
    Ok(notes)
}

pub fn is_project(paths: &[String]) -> bool {
    paths.iter().any(|path| path == "pyproject.toml" || path == "setup.py")
}

/// Gives a release's source, which is in the tree, all that a build would have: from the `installed` release.
pub fn complete_release(
    builder: &Builder<'_>,
    scratch: &Path,
    paths: &[String],
    installed: &Environment,
) -> Result<()> {
    let deps = scratch.join("deps");
    fs::create_dir_all(&deps)?;
    for part in ["deps", "tree"] {
        let from = folder::below(&installed.entry.folder, part)?;
        if from.is_dir() {
            folder::copy_all(&from, &deps)?;
        }
    }
    copy_missing_files(scratch, paths, installed.files.paths.iter().map(String::as_str))?;
    test_requirements::install(builder, scratch, paths);
    Ok(())
}

fn install_project(builder: &Builder<'_>, project: &Unbuilt<'_>, day: Option<NaiveDate>) -> Result<Option<String>> {
    let Unbuilt { scratch, code, paths, .. } = *project;
    let has_history = lend_history(builder, code, scratch);
    let knows_its_version = has_history || paths.iter().any(|path| path == "PKG-INFO");
    let variables: &[_] = if knows_its_version { &[] } else { &PRETENDED_VERSION };

    let install = |what: &[String]| Installation { into: "deps", what, day, variables }.run(builder, scratch);
    let installed = install(&test_needs(scratch, paths)).or_else(|error| {
        install(&[".".into()]).map(|_| Some(format!("What the project's tests need did not install: {error:#}")))
    });
    let _ = folder::below(scratch, "tree/.git").map(fs::remove_dir_all);

    let note = installed?;
    copy_generated_files(scratch, paths)?;
    test_requirements::install(builder, scratch, paths);
    Ok(note)
}

/// uv's arguments for what the project's tests need: its extras, dependency groups and requirement files.
fn test_needs(scratch: &Path, paths: &[String]) -> Vec<String> {
    let manifest = folder::read(scratch, "tree/pyproject.toml").and_then(|text| text.parse::<toml::Table>().ok());
    let groups = manifest.as_ref().and_then(|manifest| manifest.get("dependency-groups"));
    let has_group = |name: &&str| groups.is_some_and(|groups| groups.get(name).is_some());
    let is_for_tests = |path: &&String| {
        let words: Vec<&str> = path.strip_suffix(".txt").unwrap_or_default().split(['-', '_', '/']).collect();
        words.len() == 2 && words.contains(&"requirements") && words.iter().any(|word| TEST_NAMES.contains(word))
    };

    let mut arguments = vec![format!(".[{}]", TEST_NAMES.join(","))];
    arguments.extend(TEST_NAMES.into_iter().filter(has_group).map(|name| format!("--group={name}")));
    arguments.extend(paths.iter().filter(is_for_tests).map(|path| format!("--requirements={path}")));
    arguments
}

/// Gives the tree its history for the time of the build, since many projects take their version from git's tags.
/// False if it has none.
fn lend_history(builder: &Builder<'_>, code: &Code, scratch: &Path) -> bool {
    match code {
        Code::Commit { url, commit, .. } => {
            builder.mirror(url).is_ok_and(|mirror| clone_history(&mirror.entry.folder, commit, scratch).is_ok())
        }
        Code::Folder(root) if root.join(".git").exists() => {
            Git::at(root).commit("HEAD").is_ok_and(|commit| clone_history(root, &commit, scratch).is_ok())
        }
        _ => false,
    }
}

fn clone_history(repository: &Path, commit: &str, scratch: &Path) -> Result<()> {
    let history = scratch.join("tree/.git");
    let from = repository.to_string_lossy();
    let to = history.to_string_lossy();
    Git::at(scratch).run(&["clone", "--quiet", "--bare", "--no-hardlinks", "--template=", "--", &from, &to])?;

    let git = Git::at(&history);
    git.run(&["config", "core.bare", "false"])?;
    git.run(&["update-ref", "--no-deref", "HEAD", commit])?;
    Git::at(&scratch.join("tree")).run(&["read-tree", "HEAD"])?;
    Ok(())
}

/// Copies into the tree the files that the installed project has, and its source does not.
pub fn copy_generated_files(scratch: &Path, paths: &[String]) -> Result<()> {
    let deps = folder::below(scratch, "deps")?;
    let names = fs::read_dir(&deps)?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let is_local = |name: &String| {
        folder::read(&deps, &format!("{name}/direct_url.json")).is_some_and(|text| text.contains("dir_info"))
    };
    for record in names.filter(is_local).filter_map(|name| folder::read(&deps, &format!("{name}/RECORD"))) {
        copy_missing_files(scratch, paths, recorded(&record))?;
    }
    Ok(())
}

/// `installed` are paths in `deps`. A module that was only compiled from Python is left out, since its source will do.
fn copy_missing_files<'a>(
    scratch: &Path,
    paths: &[String],
    installed: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let deps = folder::below(scratch, "deps")?;
    let mut homes = HashMap::new();
    for path in installed {
        let Some((package, _)) = path.split_once('/') else { continue };
        // A wheel keeps the libraries that its package links to in a folder beside that.
        let package = package.trim_end_matches(".libs");
        let Some(home) = homes.entry(package).or_insert_with(|| home_of(paths, package)) else { continue };
        let built = folder::below(&deps, path)?;
        let in_tree = folder::below(scratch, &format!("tree/{home}{path}"))?;
        if built.is_file() && !in_tree.exists() && !folder::is_compiled_from_python(&in_tree) {
            in_tree.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(built, in_tree)?;
        }
    }
    Ok(())
}
