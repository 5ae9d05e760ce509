//! A throwaway copy of an environment, in which the repo's own commands run.
//!
//! Files are written before any report's code has run in it, and results come back through pipes.

use std::path::Path;

use anyhow::{Context, Result};
use casebook_formats::patch::FileChange;
use casebook_model::findings::claim::Claim;

use crate::{
    environment::{Builder, Environment},
    folder,
    languages::python,
    process::{Finished, Limits},
    sandbox::Task,
};

pub struct WorkingCopy<'a> {
    builder: &'a Builder<'a>,
    environment: &'a Environment,
    scratch: tempfile::TempDir,
}

/// One run of a command in a working copy.
pub struct Execution<'a> {
    pub script: &'a str,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub claim: &'a Claim,
    pub seed: i64,
    pub with_tools: bool,
    pub limits: Limits,
}

impl<'a> WorkingCopy<'a> {
    pub fn new(builder: &'a Builder<'a>, environment: &'a Environment) -> Result<Self> {
        let scratch = builder.replayer.cache.scratch()?;
        folder::copy_all(&environment.files.scratch, scratch.path())?;
        Ok(Self { builder, environment, scratch })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// Where a command sees it.
    pub fn inside(&self) -> String {
        self.builder.replayer.sandbox.inside(self.path())
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        folder::write(self.path(), &format!("tree/{path}"), Some(text))
    }

    pub fn apply<'c>(&self, changes: impl IntoIterator<Item = &'c FileChange>) -> Result<()> {
        for change in changes {
            folder::write(self.path(), &format!("tree/{}", change.path), change.after.as_deref())?;
        }
        Ok(())
    }

    pub fn run(&self, execution: Execution<'_>) -> Result<Finished> {
        let Execution { script, arguments, variables, claim, seed, with_tools, limits } = execution;
        let variables = [self.usual_variables(claim, seed), variables].concat();
        let task = Task { arguments, variables, limits, ..self.builder.task(self.path(), script, with_tools)? };
        self.builder.replayer.sandbox.run(task).context("cannot run the repo's command")
    }

    /// A command may start any tool, so it gets the settings of all that we know.
    fn usual_variables(&self, claim: &Claim, seed: i64) -> Vec<(&'static str, String)> {
        let inside = self.inside();
        let mut python_path = python::import_path(self.environment, claim, &format!("{inside}/tree"), &inside);
        python_path.push(format!("{inside}/harness"));
        vec![
            ("CASEBOOK_SEED", seed.to_string()),
            ("CASEBOOK_PROPERTY", claim.property.clone().unwrap_or_default()),
            ("PROPTEST_RNG_SEED", seed.to_string()),
            ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1".into()),
            ("PYTHONHASHSEED", seed.to_string()),
            ("PYTHONPATH", python_path.join(":")),
            ("PYTHONUNBUFFERED", "1".into()),
            ("OPENBLAS_NUM_THREADS", "1".into()),
            ("CARGO_NET_OFFLINE", "true".into()),
        ]
    }
}
