//! The flags that give a sandboxed agent more than it gets by default.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use casebook_worker::agent::{Allowance, is_secret_variable};

#[derive(clap::Args)]
pub struct AllowanceFlags {
    /// Let the agent read this folder or file too; repeat it for more
    #[arg(long, value_name = "DIR")]
    allow_path: Vec<PathBuf>,
    /// Also give the agent this variable from the worker's environment; repeat it for more
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pass_env: Vec<String>,
}

impl AllowanceFlags {
    pub fn is_given(&self) -> bool {
        !self.allow_path.is_empty() || !self.pass_env.is_empty()
    }

    /// `hidden` stay unreadable even where they lie in an allowed folder.
    pub fn resolve(&self, hidden: Vec<PathBuf>) -> Result<Allowance> {
        let mut allowance = Allowance { hidden, ..Allowance::default() };
        for path in &self.allow_path {
            allowance.paths.extend(names_of(path).with_context(|| format!("--allow-path {}", path.display()))?);
        }
        for name in &self.pass_env {
            allowance.variables.push((name.clone(), value_of(name)?));
        }
        Ok(allowance)
    }
}

/// The agent may know a path by its real name, or by the one that was given, which can lead through a link.
fn names_of(path: &Path) -> Result<Vec<PathBuf>> {
    let real = path.canonicalize()?;
    ensure!(real.parent().is_some(), "that is the whole machine; name a folder in it, or give --no-sandbox");

    let given = std::path::absolute(path)?;
    let is_plain = given.iter().all(|part| part != "..");
    Ok(if is_plain { vec![real, given] } else { vec![real] })
}

fn value_of(name: &str) -> Result<String> {
    ensure!(!name.contains('='), "--pass-env takes a variable's name alone; set its value in the worker's environment");
    ensure!(
        !is_secret_variable(name),
        "--pass-env {name}: that variable gives access to Casebook, so no agent is given it"
    );
    std::env::var(name).with_context(|| format!("--pass-env {name}"))
}
