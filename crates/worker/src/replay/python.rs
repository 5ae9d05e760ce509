//! The interpreter, and the tools that our harness needs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Replayer;
use crate::{folder, sandbox::ask};

const DESCRIBE: &str = "import json, os, platform, sys, sysconfig; print(json.dumps({
    'executable': os.path.realpath(sys._base_executable), 'prefix': os.path.realpath(sys.base_prefix),
    'library': sysconfig.get_path('stdlib'), 'version': platform.python_version(), 'modules': list(sys.stdlib_module_names)}))";

const INSTALL_TOOLS: &str = r#""$1" -m venv "$SCRATCH/venv" >&2 && python="$SCRATCH/venv/bin/python" &&
"$python" -m pip install --quiet --disable-pip-version-check --no-input --no-cache-dir hypothesis pytest >&2 &&
"$python" -c 'import hypothesis; print(hypothesis.__version__)'"#;

#[derive(Deserialize)]
pub struct Python {
    pub executable: String,
    pub prefix: PathBuf,
    pub library: PathBuf,
    pub version: String,
    modules: Vec<String>,
}

impl Python {
    /// Looks through shims and virtual environments to the real installation.
    pub fn find(program: &str) -> Option<Self> {
        serde_json::from_str(&ask(program, &["-I", "-c", DESCRIBE])?).ok()
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.modules.iter().any(|it| it == name) && !self.files_of(name).is_empty()
    }

    /// The source files of a module of the standard library, below [`Self::library`].
    pub fn files_of(&self, module: &str) -> Vec<String> {
        let package = folder::sources(&self.library.join(module)).into_iter().map(|path| format!("{module}/{path}"));
        package.chain(Some(format!("{module}.py")).filter(|file| self.library.join(file).is_file())).collect()
    }
}

impl Replayer {
    pub(super) fn python(&self) -> Result<&Python> {
        let program = &self.settings.python;
        self.python.as_ref().with_context(|| format!("`{program}` is not Python 3.10 or later; name one with --python"))
    }

    /// A virtual environment with Hypothesis and pytest, and its versions in words.
    pub(super) fn tools(&self) -> Result<&(PathBuf, String)> {
        if let Some(tools) = self.tools.get() {
            return Ok(tools);
        }
        let python = self.python()?;
        let tools = self.cache.built(&("tools", &python.executable, &python.version), |scratch| {
            let installed = self.build(scratch, None, INSTALL_TOOLS, &[&python.executable]);
            let hypothesis = installed.context("cannot install Hypothesis and pytest")?;
            Ok(format!("Python {}, Hypothesis {}", python.version, hypothesis.trim()))
        })?;
        Ok(self.tools.get_or_init(|| tools))
    }
}
