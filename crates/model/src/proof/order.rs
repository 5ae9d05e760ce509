//! All that a worker is told in order to replay one finding.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{cross_test::DuplicateCandidate, fix::Fix, recipe::Recipe, suite::Suite};
use crate::{Time, findings::claim::Claim, ids::FindingId};

/// All that is needed to replay one finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReplayOrder {
    pub finding: FindingId,
    pub repo: String,
    pub revision: Option<String>,
    pub claim: Claim,
    pub fix_version: u32,
    pub fix: Fix,
    pub recipe: Recipe,
    #[serde(default)]
    pub context: RunContext,
    /// Other groups that may be the same bug.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<DuplicateCandidate>,
}

/// What else is known of where a finding was made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct RunContext {
    #[schema(value_type = Option<String>, format = DateTime)]
    pub ran_at: Option<Time>,
    /// Such as `3.13`.
    pub python: Option<String>,
    /// The tests and commands that its campaign kept.
    pub suite: Option<Suite>,
    /// The code itself, by path. Only the sample comes with it.
    pub files: BTreeMap<String, String>,
}

impl ReplayOrder {
    /// Whether a worker would know where to get the code.
    pub fn has_source(&self) -> bool {
        self.recipe.has_source()
            || !self.context.files.is_empty()
            || super::modules::standard_module(&self.claim).is_some()
    }
}
