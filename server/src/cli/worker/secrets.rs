//! Keeping a worker's secrets from its agents and another worker's, which run as the same user.

use std::{collections::HashMap, io::Write, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use casebook_worker::agent::is_secret_variable;

const HANDED_OVER: &str = "CASEBOOK_SECRETS_ON_STDIN";

/// Gives the secret variables. A child can read the environment that its parent was started with, so
/// this first starts the program again without them, and hands them over through a pipe.
pub fn withdrawn() -> Result<HashMap<String, String>> {
    casebook_worker::hide_memory();
    if std::env::var_os(HANDED_OVER).is_some() {
        return serde_json::from_reader(std::io::stdin()).context("cannot read the worker's secrets");
    }
    let texts = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let secrets: HashMap<String, String> = texts.filter(|(name, _)| is_secret_variable(name)).collect();
    let (reader, mut writer) = std::io::pipe()?;
    writer.write_all(&serde_json::to_vec(&secrets)?)?;
    drop(writer);
    let mut again = Command::new(std::env::current_exe()?);
    for name in secrets.keys() {
        again.env_remove(name);
    }
    Err(again.args(std::env::args_os().skip(1)).env(HANDED_OVER, "1").stdin(reader).exec())
        .context("cannot start the worker")
}
