//! A throwaway copy of an environment, in which the repo's own commands run.
//!
//! Files are written before any report's code has run in it, and results come back through pipes.

use std::path::Path;

use anyhow::{Context, Result};
use casebook_formats::patch::FileChange;
use casebook_model::findings::claim::Claim;

use super::{Builder, environment::Environment};
use crate::{
    folder,
    process::{Finished, Limits},
    sandbox::Task,
};

pub struct Bench<'a> {
    builder: &'a Builder<'a>,
    environment: &'a Environment,
    scratch: tempfile::TempDir,
}

/// One execution on a bench.
pub struct Execution<'a> {
    pub script: &'a str,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub claim: &'a Claim,
    pub seed: i64,
    pub with_tools: bool,
    pub limits: Limits,
}

impl<'a> Bench<'a> {
    pub fn new(builder: &'a Builder<'a>, environment: &'a Environment) -> Result<Self> {
        let scratch = builder.replayer.cache.scratch()?;
        folder::copy_all(&environment.files.scratch, scratch.path())?;
        Ok(Self { builder, environment, scratch })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    pub fn inside(&self) -> String {
        self.builder.replayer.sandbox.inside(self.path())
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        folder::write(self.path(), &format!("tree/{path}"), Some(text))
    }

    pub fn change(&self, changes: &[FileChange]) -> Result<()> {
        changes.iter().try_for_each(|it| folder::write(self.path(), &format!("tree/{}", it.path), it.after.as_deref()))
    }

    pub fn run(&self, it: Execution<'_>) -> Result<Finished> {
        let (inside, seed) = (self.inside(), it.seed.to_string());
        let mut path = self.environment.python_path(it.claim, &format!("{inside}/tree"), &inside);
        path.push(format!("{inside}/harness"));
        let usual = vec![
            ("CASEBOOK_SEED", seed.clone()),
            ("CASEBOOK_PROPERTY", it.claim.property.clone().unwrap_or_default()),
            ("PROPTEST_RNG_SEED", seed.clone()),
            ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1".into()),
            ("PYTHONHASHSEED", seed),
            ("PYTHONPATH", path.join(":")),
            ("PYTHONUNBUFFERED", "1".into()),
            ("OPENBLAS_NUM_THREADS", "1".into()),
            ("CARGO_NET_OFFLINE", "true".into()),
        ];
        let task = self.builder.task(self.path(), it.script, it.with_tools)?;
        let task =
            Task { arguments: it.arguments, variables: [usual, it.variables].concat(), limits: it.limits, ..task };
        self.builder.replayer.sandbox.run(task).context("cannot run the repo's command")
    }
}
