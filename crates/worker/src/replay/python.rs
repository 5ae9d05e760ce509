//! The interpreter, and the tools that our harness needs.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Builder;
use crate::{
    cache::Entry,
    folder,
    sandbox::toolchains::{ask, on_path},
};

const DESCRIBE: &str = "import json, os, sys; assert sys.version_info >= (3, 10); print(json.dumps({
    'executable': os.path.realpath(sys._base_executable), 'prefix': os.path.realpath(sys.base_prefix),
    'library': os.path.dirname(os.__file__), 'version': sys.version.split()[0]}))";

const PIP: &str =
    r#""$SCRATCH/venv/bin/python" -m pip install --disable-pip-version-check --no-input --no-cache-dir "$@" >&2"#;
/// Hypothesis takes a second to compute its table of characters, and stores it.
const PRIME: &str = r#"HYPOTHESIS_STORAGE_DIRECTORY="$SCRATCH/hypothesis" "$SCRATCH/venv/bin/python" -c '
import hypothesis; hypothesis.strategies.text().validate(); hypothesis.strategies.characters(codec="ascii").validate()
print(hypothesis.__version__)'"#;
const GET_UV: &str = "uv is missing, and pip could not fetch it. Install it with `pipx install uv`, or as \
    https://docs.astral.sh/uv/ says, and put it on PATH";

#[derive(Deserialize)]
pub struct Python {
    pub executable: String,
    pub prefix: PathBuf,
    pub library: PathBuf,
    pub version: String,
    #[serde(skip)]
    tools: OnceLock<Tools>,
}

/// A virtual environment with Hypothesis, pytest, uv, ruff and black.
pub struct Tools {
    pub entry: Entry,
    /// Its versions, in words.
    pub runtime: String,
}

/// The version that was wanted, and whether the newest was.
type Wanted = (Option<String>, bool);

/// Those that have been looked for.
#[derive(Default)]
pub struct Pythons(Mutex<HashMap<Wanted, Option<Arc<Python>>>>);

/// Where pyenv and uv keep a version, the highest first.
fn managed(version: &str) -> Vec<PathBuf> {
    let home =
        |variable: &str, usual: &str| env::var_os(variable).map(PathBuf::from).or(Some(env::home_dir()?.join(usual)));
    let places = [
        home("PYENV_ROOT", ".pyenv").map(|it| it.join("versions")),
        home("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ];
    let patch_of = |folder: &Path| {
        let name = folder.file_name()?.to_str()?.trim_start_matches("cpython-");
        name.strip_prefix(version)?.strip_prefix('.')?.split('-').next()?.parse::<u32>().ok()
    };
    let folders = places.into_iter().flatten().flat_map(fs::read_dir).flatten().flatten().map(|it| it.path());
    let mut found: Vec<(u32, PathBuf)> =
        folders.filter_map(|it| Some((patch_of(&it)?, it.join("bin/python3")))).collect();
    found.sort();
    found.into_iter().rev().map(|it| it.1).collect()
}

impl Python {
    /// Looks through shims and virtual environments to the real installation.
    fn at(program: &str) -> Option<Self> {
        serde_json::from_str(&ask(program, &["-I", "-c", DESCRIBE])?).ok()
    }

    fn of_version(version: &str) -> Option<Self> {
        let programs = managed(version).into_iter().chain(on_path(&format!("python{version}")));
        programs.filter_map(|it| Self::at(it.to_str()?)).find(|it| it.is(version))
    }

    fn newest() -> Option<Self> {
        (10..30).rev().find_map(|minor| Self::of_version(&format!("3.{minor}")))
    }

    pub fn is(&self, version: &str) -> bool {
        self.version.starts_with(&format!("{version}."))
    }

    /// The source files of a module of the standard library, below [`Self::library`].
    pub fn files_of(&self, module: &str) -> Vec<String> {
        let package = folder::written(&self.library.join(module)).into_iter().map(|path| format!("{module}/{path}"));
        package.chain(Some(format!("{module}.py")).filter(|file| self.library.join(file).is_file())).collect()
    }
}

impl Builder<'_> {
    /// Where nothing says which Python to use, and the package has left `python3` behind, takes the newest installed.
    pub fn fit_python_to(&mut self, package: &str) {
        let is_chosen = self.replayer.settings.python.is_some()
            || self.wanted_python.is_some_and(|it| self.python().is_ok_and(|python| python.is(it)));
        if !is_chosen && !self.wants_newest && self.out_of_reach(package).is_ok_and(|it| it.is_some()) {
            (self.wants_newest, self.python) = (true, Default::default());
        }
    }

    /// The one that the user named, or else the one that the run used, or else `python3`.
    pub fn python(&self) -> Result<&Python> {
        let named = self.replayer.settings.python.as_deref();
        let program = named.unwrap_or("python3");
        let wanted =
            self.wanted_python.filter(|it| named.is_none() && it.chars().all(|c| c.is_ascii_digit() || c == '.'));
        let newest = || self.wants_newest.then(Python::newest).flatten();
        let find = || wanted.and_then(Python::of_version).or_else(newest).or_else(|| Python::at(program)).map(Arc::new);
        let known = || {
            let mut all = self.replayer.pythons.0.lock().unwrap_or_else(PoisonError::into_inner);
            let python = all.entry((wanted.map(str::to_owned), self.wants_newest)).or_default();
            *python = python.take().or_else(find);
            python.clone()
        };
        let python = self.python.get_or_init(known).as_deref();
        python
            .with_context(|| format!("`{program}` is not Python 3.10 or later; install one, or name one with --python"))
    }

    pub fn tools(&self) -> Result<&Tools> {
        let python = self.python()?;
        if let Some(tools) = python.tools.get() {
            return Ok(tools);
        }
        let key = ("tools with uv, ruff and black", &python.executable, &python.version);
        let (entry, runtime) = self.replayer.cache.built(&key, |scratch| self.install_tools(python, scratch))?;
        Ok(python.tools.get_or_init(|| Tools { entry, runtime }))
    }

    fn install_tools(&self, python: &Python, scratch: &Path) -> Result<String> {
        let run =
            |script: &str, arguments: &[&str]| self.online("Our tools", self.task(scratch, script, false)?, arguments);
        run(r#""$1" -m venv "$SCRATCH/venv" >&2"#, &[&python.executable])
            .context("cannot make a virtual environment")?;
        run(PIP, &["hypothesis", "pytest"]).context("cannot install Hypothesis and pytest")?;
        if let Err(error) = run(PIP, &["--only-binary=:all:", "uv"]) {
            let own = on_path("uv").ok_or(error).context(GET_UV)?;
            fs::copy(own, scratch.join("venv/bin/uv"))?;
        }
        // Without these, a fix and its test are merely less tidy.
        for formatter in ["ruff", "black"] {
            let _ = run(PIP, &["--only-binary=:all:", formatter]);
        }
        Ok(format!("Python {}, Hypothesis {}", python.version, run(PRIME, &[])?.trim()))
    }
}
