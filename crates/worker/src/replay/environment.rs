//! Building the code under test and its dependencies, once for all the findings that share them.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use casebook_git::{Git, LATEST};
use casebook_model::{
    replay::{Recipe, ReplayOrder, check_git_url, split_package},
    text::clipped,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Origin, Replayer};
use crate::{
    folder::{self, Files},
    process::Limits,
    sandbox::Task,
};

const RECIPE_FILE: &str = "casebook.toml";
const BUILDING: Limits = Limits { time: Duration::from_secs(1_800), memory_mib: 8_192 };
pub const PIP: &str = "python -m pip install --quiet --disable-pip-version-check --no-input --no-cache-dir";

/// A scratch folder to copy for each use. The code is in its `tree`, and Python dependencies in its `deps`.
pub struct Environment {
    pub files: Files,
    pub version: String,
    pub recipe: Recipe,
    /// Our own harness runs the tests, not the repo's commands.
    pub is_python: bool,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Built {
    paths: Vec<String>,
    version: String,
    recipe: Recipe,
    notes: Vec<String>,
}

fn is_python(recipe: &Recipe) -> bool {
    recipe.test.is_none() && recipe.script.is_none() && recipe.property.is_none()
}

impl Replayer {
    pub(super) fn environment(&self, origin: &Origin, recipe: &Recipe) -> Result<Environment> {
        let key = |identity: &str| {
            (identity.to_owned(), recipe, self.python.as_ref().map(|it| &it.executable), self.sandbox.isolates())
        };
        let (scratch, built) = match origin {
            Origin::Package(package) => {
                let (name, _, pinned) = split_package(package).map_err(anyhow::Error::msg)?;
                // The latest release is looked up once a day.
                let day = if pinned.is_some() { String::new() } else { chrono::Utc::now().date_naive().to_string() };
                self.built(&key(&format!("{package} {day}")), |scratch| {
                    let installing =
                        self.install(scratch, &format!("{PIP} --target \"$SCRATCH/tree\" -- \"$@\""), &[package]);
                    installing.with_context(|| format!("cannot install {package}"))?;
                    self.finish(scratch, installed_version(scratch, name).unwrap_or(package.clone()), recipe, false)
                })?
            }
            Origin::Git { url, revision } => {
                check_git_url(url).map_err(anyhow::Error::msg)?;
                let mirror = self.cache.entry(&("mirror", url))?;
                let git = Git::mirror(&mirror.folder, url)?;
                let commit = git.commit(revision.as_deref().unwrap_or(LATEST))?;
                drop(mirror);
                self.built(&key(&commit), |scratch| {
                    git.export(&commit, &scratch.join("tree"))?;
                    self.finish(scratch, commit.chars().take(10).collect(), recipe, true)
                })?
            }
            Origin::Folder(root) => {
                let paths = folder::sources(root);
                ensure!(!paths.is_empty(), "{} holds no files", root.display());
                let digest = digest(root, &paths);
                self.built(&key(&digest), |scratch| {
                    folder::copy_files(root, &paths, &scratch.join("tree"))?;
                    self.finish(scratch, format!("folder {}", &digest[..8]), recipe, true)
                })?
            }
            Origin::Standard(module) => self.built(&key(&format!("standard {module}")), |scratch| {
                let python = self.python()?;
                folder::copy_files(&python.library, &python.files_of(module), &scratch.join("tree"))?;
                self.finish(scratch, format!("CPython {}", python.version), recipe, false)
            })?,
        };
        let Built { paths, version, recipe, notes } = built;
        Ok(Environment { files: Files { scratch, paths }, version, is_python: is_python(&recipe), recipe, notes })
    }

    /// One that is built with a fault is tried again each hour, since the fault may have been the network's.
    fn built(&self, key: &impl Serialize, build: impl Fn(&Path) -> Result<Built>) -> Result<(PathBuf, Built)> {
        match self.cache.built(key, &build)? {
            whole if whole.1.notes.is_empty() => Ok(whole),
            _ => self.cache.built(&(key, chrono::Utc::now().timestamp() / 3_600), build),
        }
    }

    /// An environment in which the finding's own tests can run.
    pub(super) fn environment_for(&self, origin: &Origin, order: &ReplayOrder) -> Result<Environment> {
        let environment = self.environment(origin, &order.recipe)?;
        let language = order.claim.language.as_deref().unwrap_or("python").to_lowercase();
        if environment.is_python && !language.starts_with("py") {
            bail!(
                "{language} needs the repo's commands; set `test` and `test_file` in its settings or in its {RECIPE_FILE}"
            );
        }
        Ok(environment)
    }

    /// Installs what the code in the tree needs.
    fn finish(&self, scratch: &Path, version: String, recipe: &Recipe, is_checkout: bool) -> Result<Built> {
        // Listed before any build, so that a patch cannot land in what that generates.
        let paths = Files::list(scratch);
        let own = folder::read(scratch, &format!("tree/{RECIPE_FILE}")).map(|text| toml::from_str::<Recipe>(&text));
        let own = own.transpose().with_context(|| format!("{RECIPE_FILE} is malformed"))?;
        let recipe = recipe.clone().or(own.unwrap_or_default());
        recipe.validate().map_err(anyhow::Error::msg).context(RECIPE_FILE)?;

        let mut notes = Vec::new();
        let into_deps = format!("{PIP} --upgrade --target \"$SCRATCH/deps\" -- \"$@\"");
        let is_project = paths.iter().any(|path| path == "pyproject.toml" || path == "setup.py");
        if is_checkout
            && is_project
            && is_python(&recipe)
            && let Err(error) = self.install(scratch, &into_deps, &["."])
        {
            notes.push(format!("The project did not install, so its dependencies may be missing: {error:#}"));
        }
        if !recipe.requirements.is_empty() {
            let names: Vec<&str> = recipe.requirements.iter().map(String::as_str).collect();
            self.install(scratch, &into_deps, &names).context("cannot install the requirements")?;
        }
        if let Some(command) = &recipe.prepare {
            let tools = is_python(&recipe).then(|| self.tools()).transpose()?.map(|it| it.0.as_path());
            self.build(scratch, tools, command, &[]).context("the `prepare` command failed")?;
        }
        Ok(Built { paths, version, recipe, notes })
    }

    fn install(&self, scratch: &Path, script: &str, arguments: &[&str]) -> Result<()> {
        self.build(scratch, Some(&self.tools()?.0), script, arguments).map(drop)
    }

    /// Runs a step that has the network, and gives what it printed.
    pub(super) fn build(
        &self,
        scratch: &Path,
        tools: Option<&Path>,
        script: &str,
        arguments: &[&str],
    ) -> Result<String> {
        let arguments = arguments.iter().map(|it| (*it).to_owned()).collect();
        let done = self.sandbox.run(Task { tools, arguments, online: true, ..Task::new(scratch, script, BUILDING) })?;
        if done.exit_code == Some(0) {
            return Ok(done.stdout);
        }
        let said = if done.stderr.trim().is_empty() { &done.stdout } else { &done.stderr };
        let lines: Vec<&str> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let last: Vec<String> = lines[lines.len().saturating_sub(3)..].iter().map(|line| clipped(line, 200)).collect();
        bail!("{}", done.stopped.unwrap_or(without_passwords(&last.join(" "))))
    }
}

/// An installer may print the URL of a private registry.
pub fn without_passwords(text: &str) -> String {
    static PASSWORD: casebook_model::text::Pattern = casebook_model::pattern!(r"://[^/\s]*@");
    PASSWORD.replace_all(text, "://").into_owned()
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

/// `NAME VERSION`, from the name of the package's metadata folder.
pub fn installed_version(scratch: &Path, name: &str) -> Option<String> {
    let folded = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
    Files::list(scratch).iter().find_map(|path| {
        let (found, version) = path.strip_suffix(".dist-info/METADATA")?.rsplit_once('-')?;
        (folded(found) == folded(name)).then(|| format!("{} {version}", name.to_lowercase()))
    })
}
