//! Building the code under test and its dependencies, once for all the findings that share them.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::PoisonError,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use casebook_model::{
    findings::claim::Claim,
    proof::{Recipe, modules},
};
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Builder, index::Installation, versions::Code};
use crate::{
    cache::Entry,
    folder::{self, Files},
};

pub const RECIPE_FILE: &str = "casebook.toml";
const FAILURE_REMEMBERED: Duration = Duration::from_secs(25);

/// A folder that no test may write to. The code is in its `tree`, and more Python packages are in its `deps`.
pub struct Environment {
    pub entry: Entry,
    /// Those that a patch may change.
    pub files: Files,
    pub version: String,
    pub recipe: Recipe,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Built {
    paths: Vec<String>,
    version: String,
    recipe: Recipe,
    notes: Vec<String>,
    log: String,
}

/// Whether the repo gives commands of its own for a finding's code.
pub fn has_commands(recipe: &Recipe) -> bool {
    recipe.test.is_some() || recipe.script.is_some() || recipe.property.is_some()
}

/// The folder of the tree in which a top-level module lies, with `/` at its end unless it is the tree itself.
pub fn home_of<'a>(paths: &'a [String], module: &str) -> Option<&'a str> {
    let endings = [format!("{module}/__init__.py"), format!("{module}.py")];
    let homes = paths.iter().filter_map(|path| endings.iter().find_map(|it| path.strip_suffix(it)));
    // Inside another package, a module of that name is part of that one.
    let is_root =
        |home: &&str| home.is_empty() || (home.ends_with('/') && !paths.contains(&format!("{home}__init__.py")));
    homes.filter(is_root).min_by_key(|home| home.len())
}

impl Environment {
    /// The folders of the tree from which Python imports.
    fn roots(&self, claim: &Claim) -> Vec<&str> {
        let paths = &self.files.paths;
        let home = claim.target_paths().first().and_then(|it| home_of(paths, modules::top(it)));
        let src = paths.iter().any(|it| it.starts_with("src/")).then_some("src/");
        let mut roots: Vec<&str> = home.into_iter().chain(src).chain([""]).collect();
        roots.dedup();
        roots
    }

    /// Python's path, given the places of the tree and of the whole environment.
    pub fn python_path(&self, claim: &Claim, tree: &str, place: &str) -> Vec<String> {
        let roots = self.roots(claim).into_iter().map(|root| format!("{tree}/{root}").trim_end_matches('/').to_owned());
        roots.chain([format!("{place}/deps")]).collect()
    }

    /// The top-level modules of the code under test.
    pub fn own_modules(&self, claim: &Claim) -> Vec<String> {
        let sources = self.files.paths.iter().filter(|it| it.ends_with(".py") || it.ends_with(".so"));
        let roots = self.roots(claim);
        let below = sources.flat_map(|path| roots.iter().filter_map(|root| path.strip_prefix(root)));
        let standard = claim.package().filter(|it| modules::is_standard(it) && self.version.starts_with("CPython "));
        let names: BTreeSet<&str> = below.filter_map(|path| path.split(['/', '.']).next()).collect();
        names.into_iter().map(str::to_owned).chain(standard).collect()
    }
}

impl Builder<'_> {
    pub fn environment(&self, code: &Code, recipe: &Recipe) -> Result<Environment> {
        let recipe = Recipe { git: None, package: None, ..recipe.clone() };
        let listed = if let Code::Folder(root) = code { folder::sources(root) } else { Vec::new() };
        let digest = if let Code::Folder(root) = code { digest(root, &listed) } else { String::new() };
        let python = self.python().ok().map(|it| &it.executable);
        let index = self.replayer.sandbox.index_settings();
        let key = serde_json::to_string(&(code, &digest, &recipe, python, self.replayer.sandbox.isolates(), index))?;

        let failures = || self.replayer.failed_builds.lock().unwrap_or_else(PoisonError::into_inner);
        failures().retain(|_, (until, _)| *until > Instant::now());
        let build = |scratch: &Path| {
            if let Some((_, why)) = failures().get(&key) {
                return Err(anyhow!(why.clone()));
            }
            let began = Instant::now();
            let (built, log) = self.logged(|| self.build(scratch, code, &recipe, (&listed, &digest)));
            let until = Instant::now() + FAILURE_REMEMBERED.max(began.elapsed() * 10);
            built
                .inspect_err(|error| _ = failures().insert(key.clone(), (until, format!("{error:#}"))))
                .map(|it| Built { log, ..it })
        };
        let (outcome, new_log) = self.logged(|| match self.replayer.cache.built(&key, build)? {
            whole if whole.1.notes.is_empty() => Ok(whole),
            // The fault may have been the network's, so it is tried again each day.
            noted if is_fresh(&noted.0) => Ok(noted),
            _ => self.replayer.cache.built(&(&key, chrono::Utc::now().date_naive()), build),
        });
        let (entry, Built { paths, version, recipe, notes, log }) = outcome?;
        if new_log.is_empty() {
            self.append(&log);
        }
        Ok(Environment { files: Files { scratch: entry.folder.clone(), paths }, entry, version, recipe, notes })
    }

    /// `listed` are a folder's files, with their digest.
    fn build(
        &self,
        scratch: &Path,
        code: &Code,
        recipe: &Recipe,
        (listed, digest): (&[String], &str),
    ) -> Result<Built> {
        let (tree, mut notes) = (scratch.join("tree"), Vec::new());
        let (version, day) = match code {
            Code::Release { name, extras, version, day } => {
                let what = [vec![format!("{name}{extras}=={version}")], recipe.requirements.clone()].concat();
                let installed =
                    self.install(scratch, Installation { into: "tree", what: &what, day: *day, variables: &[] });
                notes.extend(installed.with_context(|| format!("cannot install {}", what.join(" ")))?);
                (format!("{} {version}", name.to_lowercase()), *day)
            }
            Code::Commit { url, commit, day } => {
                self.mirror(url)?.1.export(commit, &tree)?;
                (code.revision().unwrap_or(commit).into(), *day)
            }
            Code::Folder(root) => {
                ensure!(!listed.is_empty(), "{} holds no files", root.display());
                folder::copy_files(root, listed, &tree)?;
                (format!("folder {}", &digest[..8]), None)
            }
            Code::Files(files) => {
                files.iter().try_for_each(|(path, text)| folder::write(&tree, path, Some(text)))?;
                ("the sample's code".into(), None)
            }
            Code::Standard(module) => {
                let python = self.python()?;
                folder::copy_files(&python.library, &python.files_of(module), &tree)?;
                (format!("CPython {}", python.version), None)
            }
        };
        // Listed before any build, so that a patch cannot land in what that generates.
        let mut paths = Files::list(scratch);
        if let Code::Release { name, .. } = code {
            keep_own(&mut paths, scratch, name);
        }
        let own = folder::read(scratch, &format!("tree/{RECIPE_FILE}")).map(|text| toml::from_str::<Recipe>(&text));
        let own = own.transpose().with_context(|| format!("{RECIPE_FILE} is malformed"))?;
        let recipe = recipe.clone().or(own.unwrap_or_default());
        recipe.validate().map_err(anyhow::Error::msg).context(RECIPE_FILE)?;
        if !matches!(code, Code::Release { .. }) {
            notes.extend(self.install_needs(scratch, code, &recipe, &paths, day)?);
        }
        if let Some(command) = &recipe.prepare {
            self.prepare(scratch, command, !has_commands(&recipe)).context("the `prepare` command failed")?;
        }
        Ok(Built { paths, version, recipe, notes, log: String::new() })
    }

    /// The project in the tree, if it is one, and the requirements. Gives notes on what fell short.
    fn install_needs(
        &self,
        scratch: &Path,
        code: &Code,
        recipe: &Recipe,
        paths: &[String],
        day: Option<NaiveDate>,
    ) -> Result<Vec<String>> {
        let is_project = paths.iter().any(|path| path == "pyproject.toml" || path == "setup.py");
        let mut notes = Vec::new();
        if is_project && !has_commands(recipe) {
            notes = self.install_project(scratch, code, paths, day);
        }
        if !recipe.requirements.is_empty() {
            let installation = Installation { into: "deps", what: &recipe.requirements, day, variables: &[] };
            notes.extend(self.install(scratch, installation).context("cannot install the requirements")?);
        }
        Ok(notes)
    }
}

fn is_fresh(entry: &Entry) -> bool {
    let built_at = entry.folder.with_extension("json").metadata().and_then(|it| it.modified());
    built_at.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < Duration::from_secs(3_600)))
}

fn digest(root: &Path, paths: &[String]) -> String {
    let mut digest = Sha256::new();
    for path in paths {
        let file = root.join(path);
        let bytes = std::fs::read_link(&file)
            .map(|to| to.into_os_string().into_encoded_bytes())
            .or_else(|_| std::fs::read(&file));
        digest.update(Sha256::digest(path));
        digest.update(Sha256::digest(bytes.unwrap_or_default()));
    }
    hex::encode(digest.finalize())
}

/// The metadata folder of an installed distribution, and its version.
fn metadata<'a>(paths: &'a [String], name: &str) -> Option<(&'a str, &'a str)> {
    paths.iter().find_map(|path| {
        let folder = path.strip_suffix("/METADATA")?;
        let (found, version) = folder.strip_suffix(".dist-info")?.rsplit_once('-')?;
        (modules::normalised(found) == modules::normalised(name)).then_some((folder, version))
    })
}

/// The paths in a distribution's `RECORD`.
pub fn recorded(record: &str) -> BTreeSet<&str> {
    record.lines().filter_map(|line| line.rsplitn(3, ',').nth(2)).map(|it| it.trim_matches('"')).collect()
}

/// Leaves out the dependencies' files, since a patch to those fixes another project. One with no code keeps them.
fn keep_own(paths: &mut Vec<String>, scratch: &Path, name: &str) {
    let record = metadata(paths, name).and_then(|it| folder::read(scratch, &format!("tree/{}/RECORD", it.0)));
    let own = recorded(record.as_deref().unwrap_or_default());
    if own.iter().any(|it| it.ends_with(".py") || it.ends_with(".so")) {
        paths.retain(|it| own.contains(it.as_str()));
    }
}

/// From the name of the package's metadata folder.
pub fn installed_version(scratch: &Path, name: &str) -> Option<String> {
    metadata(&Files::list(scratch), name).map(|(_, version)| version.to_owned())
}
