//! What a worker and its server say to each other about a job that is leased.

use casebook_model::{
    jobs::Lease,
    proof::{
        Evidence,
        order::ReplayOrder,
        setup::{SetupOrder, SetupReport},
        sources::{Guess, SourceSearch},
    },
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LeasedReplay {
    pub lease: Lease,
    pub order: ReplayOrder,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayResult {
    /// The lease's.
    pub secret: String,
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SetupTask {
    Search(Box<SourceSearch>),
    Check(Box<SetupOrder>),
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LeasedSetup {
    pub lease: Lease,
    pub task: SetupTask,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SetupOutcome {
    Found(Vec<Guess>),
    Checked(SetupReport),
    /// It could not be done, and is tried again later.
    Failed(String),
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetupResult {
    /// The lease's.
    pub secret: String,
    pub outcome: SetupOutcome,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaseRequest {
    /// A name for the campaign's page.
    pub worker: String,
    /// Ask for a suite to run again, and not for a target to give to an agent.
    #[serde(default)]
    pub rerun: bool,
    /// Also take requests for checks.
    #[serde(default)]
    pub checks: bool,
    /// Without it, any.
    pub campaign: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The lease's.
    pub secret: String,
    /// The commit or version that the order's revision came to.
    pub revision: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceRequest {
    /// The lease's.
    pub secret: String,
    /// Null if the worker cannot tell.
    pub model: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProgressReport {
    /// The lease's.
    pub secret: String,
    pub progress: casebook_model::campaigns::work::Progress,
}
