//! The property tests that an agent wrote, kept so that they can be run again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{findings::regression_test::check_path, invalid::Invalid};

pub const MAX_SUITE: usize = 2 << 20;

/// A target's property tests, kept so that they can run again with no agent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Suite {
    /// Their text, by their paths in the repo.
    pub files: BTreeMap<String, String>,
    /// Runs them and prints their results. Without it, pytest or cargo does.
    pub command: Option<String>,
    /// Fetches what they need. It alone has the network.
    pub prepare: Option<String>,
    /// The files or folders under test. If empty, any change to the repo counts.
    pub covers: Vec<String>,
}

impl Suite {
    pub fn validate(&self) -> Result<(), Invalid> {
        self.files.keys().chain(&self.covers).try_for_each(|path| check_path(path))?;
        let texts = self.files.values().chain(&self.command).chain(&self.prepare);
        if self.files.is_empty() && self.command.is_none() {
            Err(Invalid::EmptySuite)
        } else if texts.map(String::len).sum::<usize>() > MAX_SUITE || self.files.len() + self.covers.len() > 500 {
            Err(Invalid::LargeSuite)
        } else {
            Ok(())
        }
    }
}

/// A suite that was written outside a campaign's worker.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteUpload {
    pub repo: String,
    /// What it tests. It replaces the suite of the campaign's target of this name.
    pub target: String,
    /// The default is `Default`.
    pub campaign: Option<String>,
    /// Where it last ran.
    pub revision: Option<String>,
    /// The git URL of the repo's code, where that is not known yet. Only an admin can give it. A new repo is then made.
    pub source: Option<String>,
    pub suite: Suite,
}
