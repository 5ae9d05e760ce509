//! The setup check: whether a repo's code can be fetched, installed, imported and tested.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MAX_LOG, Recipe, order::RunContext};
use crate::{Time, findings::claim::Claim, invalid::Invalid};

words! {
    /// In their order.
    Step {
        Fetch "fetch" "Fetch",
        Install "install" "Install",
        Import "import" "Import the target",
        Test "test" "Run one test",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SetupOrder {
    pub repo: String,
    pub revision: Option<String>,
    /// Of the repo's best finding. It is empty if there is none.
    pub claim: Claim,
    pub recipe: Recipe,
    pub context: RunContext,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StepResult {
    pub step: Step,
    pub passed: bool,
    pub detail: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetupReport {
    /// Up to the first that failed.
    pub steps: Vec<StepResult>,
    /// All that was printed, at most 8 MiB. It is stored apart, and read from `/repos/{repo}/setup-log`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SetupCheck {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub steps: Vec<StepResult>,
    /// The repo's replay settings have changed since.
    pub is_outdated: bool,
}

impl SetupReport {
    pub fn validate(&self) -> Result<(), Invalid> {
        let is_sound = (1..=Step::ALL.len()).contains(&self.steps.len())
            && self.steps.iter().all(|it| it.detail.len() <= 4_000)
            && self.log.len() <= MAX_LOG;
        if is_sound { Ok(()) } else { Err(Invalid::SetupCheck) }
    }
}
