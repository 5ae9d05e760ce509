//! How a sandboxed agent reaches its model.
//!
//! `anthropic` and `openai` read how the user signs in. The agent is pointed at a `gateway`, which adds the key, and
//! whose `meter` counts what each reply used.

mod anthropic;
mod gateway;
mod meter;
mod openai;

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;
use serde_json::Value;

pub use self::meter::{Meter, Metered, PriceLookup};
use crate::sandbox::proxy::Gateway;

/// What an agent holds in the place of a key, since most do not start without one.
const PLACEHOLDER_KEY: &str = "casebook-adds-the-key";

/// One API, and how the user signs in to it.
pub struct ModelApi {
    /// That of its gateway in the sandbox.
    port: u16,
    /// What `/messages` or `/responses` is appended to.
    base: Url,
    /// The gateway adds these to each request. They hold the key.
    headers: HeaderMap,
    /// They point the agent at the gateway.
    pub variables: Vec<(String, String)>,
    /// The text of each, by its path in the agent's home folder.
    pub home_files: Vec<(&'static str, String)>,
}

impl ModelApi {
    /// Those that an agent made of these programs needs. Any other agent gets each that the worker has a variable for.
    pub fn for_programs(names: &[String]) -> Result<Vec<Self>> {
        let runs = |program: &str| names.iter().any(|name| name == program);
        let mut apis = Vec::new();
        if runs("claude") {
            apis.push(anthropic::of_claude_code()?);
        }
        if runs("codex") {
            apis.push(openai::of_codex()?);
        }
        if apis.is_empty() {
            apis.extend(anthropic::of_variables()?);
            apis.extend(openai::of_variables()?);
        }
        Ok(apis)
    }

    fn new(port: u16, base: &str) -> Result<Self> {
        let base = casebook_http::url(base).context("the URL of the model's API is wrong")?;
        Ok(Self { port, base, headers: HeaderMap::new(), variables: Vec::new(), home_files: Vec::new() })
    }

    fn add_header(&mut self, name: &str, secret: &str) -> Result<()> {
        let mut value =
            HeaderValue::from_str(secret.trim()).context("the model's key has a character that no key has")?;
        value.set_sensitive(true);
        self.headers.insert(HeaderName::try_from(name)?, value);
        Ok(())
    }

    fn add_bearer(&mut self, token: &str) -> Result<()> {
        self.add_header("authorization", &format!("Bearer {}", token.trim()))
    }

    fn set(&mut self, variable: &str, value: &str) {
        self.variables.push((variable.into(), value.into()));
    }

    pub fn gateway(&self, meter: Arc<Meter>) -> Result<Gateway> {
        Ok(Gateway { port: self.port, routes: gateway::routes(self.base.clone(), self.headers.clone(), meter)? })
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder that a variable names, or else the usual one in the user's home folder.
fn settings_folder(named_by: &str, usual: &str) -> PathBuf {
    variable(named_by).map_or_else(|| env::home_dir().unwrap_or_default().join(usual), PathBuf::from)
}

/// Where a Codex that runs in `tree` with no sandbox keeps its files.
pub fn users_codex_home(tree: &Path) -> PathBuf {
    tree.join(openai::codex_home())
}

/// Null if there is no such file.
fn json_file(path: &Path) -> Result<Value> {
    let Ok(bytes) = fs::read(path) else { return Ok(Value::Null) };
    serde_json::from_slice(&bytes).with_context(|| format!("cannot read {}", path.display()))
}
