//! The Python that a setup check runs.

use anyhow::{Context, Result};
use casebook_model::proof::modules;

use super::import_paths::own_modules;
use crate::{
    environment::{Environment, Subject},
    languages::{FindingTests, SmokeTest},
};

/// Passes if Hypothesis and pytest work beside the code's own dependencies.
const PROPERTY: &str = "from hypothesis import given, strategies as st

@given(st.text())
def test_setup(text):
    assert text == text
";
const NOT_THE_LIBRARY: [&str; 6] = ["setup", "conftest", "docs", "src", "examples", "scripts"];

pub fn for_project(tests: &FindingTests<'_>, environment: &Environment) -> Result<SmokeTest> {
    let module = module_to_import(tests.subject, environment)
        .context("the code holds no Python module; for another language, set the repo's commands")?;
    let import = format!("import {module}");
    Ok(SmokeTest { property: format!("{import}\n{PROPERTY}"), import, runtime: tests.builder.tools()?.runtime.clone() })
}

/// The module that the best finding imports its target from, or else the project's own.
fn module_to_import(subject: Subject<'_>, environment: &Environment) -> Option<String> {
    if let Some(package) = subject.claim.package() {
        let imports = modules::imports(subject.claim);
        let mut imported = imports.iter().map(|path| modules::top(path));
        if let Some(module) = imported.find(|module| module.to_lowercase() == package) {
            return Some(module.to_owned());
        }
    }

    let own = own_modules(environment, subject.claim);
    let named_as_repo = own.iter().find(|module| modules::normalised(module) == modules::normalised(subject.repo));
    named_as_repo.or_else(|| own.iter().find(|module| may_be_the_library(module))).cloned()
}

fn may_be_the_library(module: &str) -> bool {
    module.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !module.starts_with('_')
        && !module.starts_with("test")
        && !NOT_THE_LIBRARY.contains(&module)
}
