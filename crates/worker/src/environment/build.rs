//! Fetching one version of the code into the cache, and building it there.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use casebook_model::proof::{Recipe, language::KnownLanguage};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Builder, Code, Environment};
use crate::{
    cache::Entry,
    folder::{self, Files},
    languages::{self, commands::has_commands, python},
};

pub const RECIPE_FILE: &str = "casebook.toml";
/// How the note begins that a language leaves when the project's own build fails.
pub const NOT_INSTALLED: &str = "The project did not install, so its dependencies may be missing";
const FAILURE_REMEMBERED: Duration = Duration::from_secs(25);

/// Code that has been put in the `tree` of a scratch folder.
pub struct Fetched {
    pub version: String,
    /// The files that a patch may change. They are listed before any build, which may generate more.
    pub paths: Vec<String>,
    pub notes: Vec<String>,
}

/// A project's source in the `tree` of `scratch`, for a language to build.
pub struct Unbuilt<'a> {
    pub scratch: &'a Path,
    pub code: &'a Code,
    pub recipe: &'a Recipe,
    pub paths: &'a [String],
}

/// What the cache keeps of a build.
#[derive(Serialize, Deserialize)]
struct Built {
    paths: Vec<String>,
    version: String,
    recipe: Recipe,
    notes: Vec<String>,
    log: String,
}

/// The files of a user's folder. Other code has none.
#[derive(Default)]
struct FolderContents {
    paths: Vec<String>,
    digest: String,
}

/// The builds that failed lately, so that a repo's findings do not each wait for the same failure.
#[derive(Default)]
pub struct FailedBuilds(Mutex<HashMap<String, FailedBuild>>);

struct FailedBuild {
    remembered_until: Instant,
    why: String,
}

impl FailedBuilds {
    fn all(&self) -> MutexGuard<'_, HashMap<String, FailedBuild>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn forget_all(&self) {
        self.all().clear();
    }

    fn forget_old(&self) {
        self.all().retain(|_, failure| failure.remembered_until > Instant::now());
    }

    /// Runs `build`, unless it failed lately. The longer a failure took, the longer it is remembered.
    fn unless_known<T>(&self, key: &str, build: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(failure) = self.all().get(key) {
            bail!(failure.why.clone());
        }
        let began = Instant::now();
        build().inspect_err(|error| {
            let remembered_until = Instant::now() + FAILURE_REMEMBERED.max(began.elapsed() * 10);
            self.all().insert(key.into(), FailedBuild { remembered_until, why: format!("{error:#}") });
        })
    }
}

impl Builder<'_> {
    /// From the cache, or else built now.
    pub fn environment(&self, code: &Code, recipe: &Recipe) -> Result<Environment> {
        let recipe = Recipe { git: None, package: None, ..recipe.clone() };
        let contents = match code {
            Code::Folder(root) => FolderContents::of(root),
            _ => FolderContents::default(),
        };
        let key = self.cache_key(code, &contents, &recipe)?;

        let failed_builds = &self.replayer.failed_builds;
        failed_builds.forget_old();
        let build = |scratch: &Path| {
            failed_builds.unless_known(&key, || {
                let (built, log) = self.logged(|| self.build(scratch, code, &recipe, &contents));
                Ok(Built { log, ..built? })
            })
        };
        let (outcome, new_log) = self.logged(|| self.cached_build(&key, build));
        let (entry, Built { paths, version, recipe, notes, log }) = outcome?;

        // The log tells how the code was built, even if another job built it.
        if new_log.is_empty() {
            self.append(&log);
        }
        let files = Files { scratch: entry.folder.clone(), paths };
        let is_release = matches!(code, Code::Release(_));
        Ok(Environment { files, entry, version, recipe, notes, is_release, day: code.day() })
    }

    fn cache_key(&self, code: &Code, contents: &FolderContents, recipe: &Recipe) -> Result<String> {
        let sandbox = &self.replayer.sandbox;
        let python = self.python().ok().map(|python| &python.executable);
        // Only Python builds anything here, so its findings share the builds that are made for all languages.
        let other_language = self.language.filter(|language| *language != KnownLanguage::Python);
        let key =
            (code, &contents.digest, recipe, other_language, python, sandbox.isolates(), sandbox.index_settings());
        Ok(serde_json::to_string(&key)?)
    }

    fn cached_build(&self, key: &str, build: impl Fn(&Path) -> Result<Built>) -> Result<(Entry, Built)> {
        let (entry, built) = self.replayer.cache.built(&key, &build)?;
        if built.notes.is_empty() || is_fresh(&entry) {
            return Ok((entry, built));
        }
        // It fell short, which may have been the network's fault, so it is tried again each day.
        self.replayer.cache.built(&(key, chrono::Utc::now().date_naive()), &build)
    }

    fn build(&self, scratch: &Path, code: &Code, recipe: &Recipe, contents: &FolderContents) -> Result<Built> {
        let Fetched { version, paths, mut notes } = self.fetch(scratch, code, recipe, contents)?;
        let recipe = with_recipe_file(recipe, scratch)?;

        // A release came with its dependencies.
        if !matches!(code, Code::Release(_)) {
            let project = Unbuilt { scratch, code, recipe: &recipe, paths: &paths };
            let only = if has_commands(&recipe) { None } else { self.language };
            for language in languages::to_build(only) {
                notes.extend(language.build(self, &project)?);
            }
        }
        if let Some(command) = &recipe.prepare {
            let with_python_tools = !has_commands(&recipe) && paths.iter().any(|path| path.ends_with(".py"));
            self.prepare(scratch, command, with_python_tools).context("the `prepare` command failed")?;
        }
        Ok(Built { paths, version, recipe, notes, log: String::new() })
    }

    fn fetch(&self, scratch: &Path, code: &Code, recipe: &Recipe, contents: &FolderContents) -> Result<Fetched> {
        let tree = scratch.join("tree");
        let version = match code {
            Code::Release(release) => {
                return languages::registry_of(&release.name)?.install(self, scratch, release, recipe);
            }
            Code::Commit { url, commit, .. } => {
                self.mirror(url)?.git.export(commit, &tree)?;
                code.revision().unwrap_or(commit).into()
            }
            Code::Folder(root) => {
                ensure!(!contents.paths.is_empty(), "{} holds no files", root.display());
                folder::copy_files(root, &contents.paths, &tree)?;
                format!("folder {}", &contents.digest[..8])
            }
            Code::Files(files) => {
                for (path, text) in files {
                    folder::write(&tree, path, Some(text))?;
                }
                "the sample's code".into()
            }
            Code::Standard(module) => python::copy_standard_module(self, module, &tree)?,
        };
        Ok(Fetched { version, paths: Files::list(scratch), notes: Vec::new() })
    }
}

/// The repo's settings, with the gaps filled from the file in its code.
fn with_recipe_file(recipe: &Recipe, scratch: &Path) -> Result<Recipe> {
    let from_file = match folder::read(scratch, &format!("tree/{RECIPE_FILE}")) {
        Some(text) => toml::from_str(&text).with_context(|| format!("{RECIPE_FILE} is malformed"))?,
        None => Recipe::default(),
    };
    let recipe = recipe.clone().or(from_file);
    recipe.validate().map_err(anyhow::Error::msg).context(RECIPE_FILE)?;
    Ok(recipe)
}

fn is_fresh(entry: &Entry) -> bool {
    let built_at = entry.folder.with_extension("json").metadata().and_then(|about| about.modified());
    built_at.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < Duration::from_secs(3_600)))
}

impl FolderContents {
    fn of(root: &Path) -> Self {
        let paths = folder::sources(root);
        let mut digest = Sha256::new();
        for path in &paths {
            let file = root.join(path);
            let bytes = match std::fs::read_link(&file) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) => std::fs::read(&file).unwrap_or_default(),
            };
            digest.update(Sha256::digest(path));
            digest.update(Sha256::digest(bytes));
        }
        Self { paths, digest: hex::encode(digest.finalize()) }
    }
}
