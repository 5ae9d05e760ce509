//! A worker's calls.

use casebook_api::jobs::{
    LeaseRequest, LeasedReplay, LeasedSetup, Pin, PriceRequest, ProgressReport, ReplayResult, SetupResult,
};
use casebook_model::{
    campaigns::work::{WorkOrder, WorkResult},
    ids::AssignmentId,
    ingest::run::Receipt,
    jobs::Lease,
    proof::assess::Assessment,
    spend::price::Price,
};
use serde_json::json;

use crate::{Client, Result};

impl Client {
    pub async fn renew_lease(&self, lease: &Lease) -> Result<()> {
        self.post(&["jobs", &lease.job.to_string(), "renew"])
            .json(&json!({ "secret": lease.secret }))
            .send()
            .await
            .map(drop)
    }

    pub async fn lease_replay(&self) -> Result<Option<LeasedReplay>> {
        self.post(&["replay-leases"]).read().await
    }

    pub async fn finish_replay(&self, lease: &Lease, result: &ReplayResult) -> Result<Assessment> {
        self.post(&["jobs", &lease.job.to_string(), "evidence"]).json(result).read().await
    }

    pub async fn lease_setup(&self) -> Result<Option<LeasedSetup>> {
        self.post(&["setup-leases"]).read().await
    }

    pub async fn finish_setup(&self, lease: &Lease, result: &SetupResult) -> Result<()> {
        self.post(&["jobs", &lease.job.to_string(), "setup-outcome"]).json(result).send().await.map(drop)
    }

    pub async fn lease_target(&self, request: &LeaseRequest) -> Result<Option<WorkOrder>> {
        self.post(&["assignments"]).json(request).read().await
    }

    pub async fn pin_revision(&self, id: AssignmentId, pin: &Pin) -> Result<String> {
        self.post(&["assignments", &id.to_string(), "pin"]).json(pin).read().await
    }

    /// The model's price, or the assumed one if it has none.
    pub async fn price_for(&self, assignment: AssignmentId, secret: &str, model: Option<&str>) -> Result<Price> {
        let request = PriceRequest { secret: secret.into(), model: model.map(Into::into) };
        self.post(&["assignments", &assignment.to_string(), "price"]).json(&request).read().await
    }

    pub async fn report_progress(&self, id: AssignmentId, report: &ProgressReport) -> Result<()> {
        self.put(&["assignments", &id.to_string(), "progress"]).json(report).send().await.map(drop)
    }

    pub async fn hand_in(&self, id: AssignmentId, work: &WorkResult) -> Result<Receipt> {
        self.post(&["assignments", &id.to_string(), "results"]).json(work).read().await
    }
}
