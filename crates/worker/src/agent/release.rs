//! Copies of a package's release, for an agent's checkout. It is installed as for a replay: in the sandbox, and once.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use casebook_model::proof::{Recipe, code_source::CodeSource, order::RunContext, split_package};

use crate::{
    Replayer,
    environment::Origin,
    folder::{self, Files},
    languages::{self, python::installed_version},
};

pub struct ChosenPython {
    pub version: String,
    pub prefix: PathBuf,
}

impl Replayer {
    /// The Python that a replay of this code would use.
    pub(crate) fn python_for(&self, source: &CodeSource) -> Result<ChosenPython> {
        let origin = match source {
            CodeSource::Package(name) => Some(Origin::Package(name.clone())),
            CodeSource::Git(_) | CodeSource::Standard(_) => None,
        };
        let context = RunContext::default();
        let builder = self.builder(&context, origin.as_ref());
        let python = builder.python()?;
        Ok(ChosenPython { version: python.version.clone(), prefix: python.prefix.clone() })
    }

    /// Copies the package and its dependencies, and gives its version. Without a version, it takes the latest.
    pub(crate) fn copy_release(&self, package: &str, version: Option<&str>, to: &Path) -> Result<String> {
        let context = RunContext::default();
        let builder = self.builder(&context, Some(&Origin::Package(package.into())));
        let wanted = version.map_or(package.into(), |version| format!("{package}=={version}"));
        let code = builder.choose(&Origin::Package(wanted.clone()), None)?.code;
        let environment = builder.environment(&code, &Recipe::default())?;

        // The list has no links, and no `.git`, whose settings git would obey.
        let installed = &environment.files.scratch;
        folder::copy_files(&installed.join("tree"), &Files::list(installed), to)?;
        let name = split_package(package).map_err(anyhow::Error::msg)?.0;
        let version = installed_version(installed, name).or(code.revision().map(str::to_owned));
        version.with_context(|| format!("{wanted} did not say its version"))
    }

    /// Copies the docs and tests of a release, which its wheel leaves out.
    pub(crate) fn copy_extras(&self, package: &str, version: &str, to: &Path) -> Result<()> {
        let name = split_package(package).map_err(anyhow::Error::msg)?.0;
        let context = RunContext::default();
        let builder = self.builder(&context, None);
        let extras = languages::registry_of(name)?.docs_and_tests(&builder, name, version);
        let Some(extras) = extras.with_context(|| format!("the checker gets no docs of {name}"))? else {
            return Ok(());
        };
        folder::copy_files(&extras.files.scratch.join("tree"), &extras.files.paths, to)
    }
}
