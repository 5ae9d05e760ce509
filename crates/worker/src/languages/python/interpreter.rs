//! Choosing the interpreter, and installing the tools that our harness needs for it.

use std::{
    cell::OnceCell,
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::index::unusable_latest;
use crate::{
    cache::Entry,
    environment::Builder,
    folder,
    sandbox::toolchains::{ask, on_path},
};

const DESCRIBE: &str = "import json, os, sys; assert sys.version_info >= (3, 10); print(json.dumps({
    'executable': os.path.realpath(sys._base_executable), 'prefix': os.path.realpath(sys.base_prefix),
    'library': os.path.dirname(os.__file__), 'version': sys.version.split()[0]}))";

const TOOL_VERSIONS: &str = include_str!("../../../harness/constraints.txt");
/// pip comes with Python, so it fetches our tools. One of them is uv, which installs all else.
const PIP: &str = r#""$SCRATCH/venv/bin/python" -m pip install --disable-pip-version-check --no-input --no-cache-dir \
    --constraint "$SCRATCH/constraints.txt" "$@" >&2"#;
/// Hypothesis takes a second to compute its table of characters, and stores it.
const PRIME: &str = r#"HYPOTHESIS_STORAGE_DIRECTORY="$SCRATCH/hypothesis" "$SCRATCH/venv/bin/python" -c '
import hypothesis; hypothesis.strategies.text().validate(); hypothesis.strategies.characters(codec="ascii").validate()
print(hypothesis.__version__)'"#;
const GET_UV: &str = "uv is missing, and pip could not fetch it. Install it with `pipx install uv`, or as \
    https://docs.astral.sh/uv/ says, and put it on PATH";

#[derive(Deserialize)]
pub struct Interpreter {
    pub executable: String,
    pub prefix: PathBuf,
    library: PathBuf,
    pub version: String,
    #[serde(skip)]
    tools: OnceLock<Tools>,
}

/// A virtual environment with Hypothesis, pytest, uv, and the usual formatters and linters.
pub struct Tools {
    pub entry: Entry,
    /// Its versions, in words.
    pub runtime: String,
}

/// Which interpreter one job uses.
pub struct InterpreterChoice<'a> {
    /// The version that the finding's run used, such as `3.13`.
    of_run: Option<&'a str>,
    wants_newest: bool,
    found: OnceCell<Option<Arc<Interpreter>>>,
}

impl<'a> InterpreterChoice<'a> {
    pub fn new(of_run: Option<&'a str>) -> Self {
        Self { of_run, wants_newest: false, found: OnceCell::new() }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Search {
    version: Option<String>,
    wants_newest: bool,
}

/// Those that a worker has found, since looking starts several programs.
#[derive(Default)]
pub struct Interpreters(Mutex<HashMap<Search, Arc<Interpreter>>>);

impl Interpreters {
    /// `program` is the last resort.
    fn find(&self, search: Search, program: &str) -> Option<Arc<Interpreter>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(interpreter) = known.get(&search) {
            return Some(interpreter.clone());
        }
        let mut found = search.version.as_deref().and_then(Interpreter::of_version);
        if found.is_none() && search.wants_newest {
            found = Interpreter::newest();
        }
        let interpreter = Arc::new(found.or_else(|| Interpreter::at(program))?);
        known.insert(search, interpreter.clone());
        Some(interpreter)
    }
}

/// Where pyenv and uv keep a version, the highest first.
fn managed(version: &str) -> Vec<PathBuf> {
    let home =
        |variable: &str, usual: &str| env::var_os(variable).map(PathBuf::from).or(Some(env::home_dir()?.join(usual)));
    let places = [
        home("PYENV_ROOT", ".pyenv").map(|root| root.join("versions")),
        home("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ];
    let patch_of = |folder: &Path| {
        let name = folder.file_name()?.to_str()?.trim_start_matches("cpython-");
        name.strip_prefix(version)?.strip_prefix('.')?.split('-').next()?.parse::<u32>().ok()
    };
    let folders = places.into_iter().flatten().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let mut found: Vec<(u32, PathBuf)> =
        folders.filter_map(|folder| Some((patch_of(&folder)?, folder.join("bin/python3")))).collect();
    found.sort();
    found.into_iter().rev().map(|(_, program)| program).collect()
}

impl Interpreter {
    /// Looks through shims and virtual environments to the real installation.
    fn at(program: &str) -> Option<Self> {
        serde_json::from_str(&ask(program, &["-I", "-c", DESCRIBE])?).ok()
    }

    fn of_version(version: &str) -> Option<Self> {
        let programs = managed(version).into_iter().chain(on_path(&format!("python{version}")));
        programs.filter_map(|program| Self::at(program.to_str()?)).find(|found| found.is(version))
    }

    fn newest() -> Option<Self> {
        (10..30).rev().find_map(|minor| Self::of_version(&format!("3.{minor}")))
    }

    fn is(&self, version: &str) -> bool {
        self.version.starts_with(&format!("{version}."))
    }
}

/// Copies the source files of a module of the standard library, and gives its version.
pub fn copy_standard_module(builder: &Builder<'_>, module: &str, tree: &Path) -> Result<String> {
    let python = builder.python()?;
    let in_package = folder::written(&python.library.join(module));
    let mut files: Vec<String> = in_package.iter().map(|path| format!("{module}/{path}")).collect();
    let single_file = format!("{module}.py");
    if python.library.join(&single_file).is_file() {
        files.push(single_file);
    }
    folder::copy_files(&python.library, &files, tree)?;
    Ok(format!("CPython {}", python.version))
}

impl Builder<'_> {
    /// Where nothing says which Python to use, and the package has left `python3` behind, takes the newest installed.
    pub fn fit_python_to(&mut self, package: &str) {
        let has_python_of_run =
            || self.interpreter.of_run.is_some_and(|version| self.python().is_ok_and(|python| python.is(version)));
        if self.replayer.settings.python.is_some() || has_python_of_run() || self.interpreter.wants_newest {
            return;
        }
        if let Ok(Some(_)) = unusable_latest(self, package) {
            self.interpreter.wants_newest = true;
            self.interpreter.found = OnceCell::new();
        }
    }

    /// The one that the user named, or else the one that the run used, or else `python3`.
    pub fn python(&self) -> Result<&Interpreter> {
        let named = self.replayer.settings.python.as_deref();
        let program = named.unwrap_or("python3");
        let is_version = |text: &&str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
        let version = if named.is_some() { None } else { self.interpreter.of_run.filter(is_version) };

        let found = self.interpreter.found.get_or_init(|| {
            let search = Search { version: version.map(str::to_owned), wants_newest: self.interpreter.wants_newest };
            self.replayer.interpreters.find(search, program)
        });
        found
            .as_deref()
            .with_context(|| format!("`{program}` is not Python 3.10 or later; install one, or name one with --python"))
    }

    /// The version that the run used, if this job had to take another.
    pub(super) fn missing_python_of_run(&self) -> Option<&str> {
        let version = self.interpreter.of_run?;
        let is_named_by_user = self.replayer.settings.python.is_some();
        (!is_named_by_user && !self.python().ok()?.is(version)).then_some(version)
    }

    pub fn tools(&self) -> Result<&Tools> {
        let python = self.python()?;
        if let Some(tools) = python.tools.get() {
            return Ok(tools);
        }
        let key = ("tools", TOOL_VERSIONS, &python.executable, &python.version);
        let (entry, runtime) = self.replayer.cache.built(&key, |scratch| self.install_tools(python, scratch))?;
        Ok(python.tools.get_or_init(|| Tools { entry, runtime }))
    }

    /// Gives their versions, in words.
    fn install_tools(&self, python: &Interpreter, scratch: &Path) -> Result<String> {
        let run =
            |script: &str, arguments: &[&str]| self.online("Our tools", self.task(scratch, script, false)?, arguments);
        folder::write(scratch, "constraints.txt", Some(TOOL_VERSIONS))?;
        run(r#""$1" -m venv "$SCRATCH/venv" >&2"#, &[&python.executable])
            .context("cannot make a virtual environment")?;

        run(PIP, &["hypothesis", "pytest", "packaging"]).context("cannot install Hypothesis and pytest")?;
        if let Err(error) = run(PIP, &["--only-binary=:all:", "uv"]) {
            let users_uv = on_path("uv").ok_or(error).context(GET_UV)?;
            fs::copy(users_uv, scratch.join("venv/bin/uv"))?;
        }
        // Without one of these, a change is less tidy, and the challenge of its style cannot run.
        for tool in ["ruff", "black", "flake8", "isort", "pylint"] {
            let _ = run(PIP, &["--only-binary=:all:", tool]);
        }

        let hypothesis = run(PRIME, &[])?;
        Ok(format!("Python {}, Hypothesis {}", python.version, hypothesis.trim()))
    }
}
