//! Reading runs.

use casebook_api::{
    campaigns::Assignment,
    findings::FindingRow,
    ingest::{RunRow, SourceRow},
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    findings::property::{Assurance, PropertyResult},
    ids::{PropertyId, RunId},
    ingest::source::Source,
    reports::Filter,
    spend::{Spend, price::Cost},
};
use casebook_store::{Among, Db, StoredRun};
use serde::Serialize;
use utoipa::ToSchema;

use super::{IngestService, models_to_price};
use crate::{Error, PageRequest, Result, guard};

const PAGE: usize = 100;
const FINDINGS_SHOWN: usize = 200;

#[derive(Debug, Serialize, ToSchema)]
pub struct RunPage {
    /// The latest stored first.
    pub runs: Vec<RunRow>,
    /// Pass as `before` for older runs.
    pub next: Option<RunId>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct RunDetail {
    pub run: RunRow,
    pub summary: Option<String>,
    pub spend: Vec<CostedSpend>,
    pub properties: Vec<WeighedResult>,
    /// The best 200. Search for `run:ID` to get all.
    pub findings: Vec<FindingRow>,
    pub sources: Vec<SourceRow>,
    /// How a campaign's worker ran it, and whether in the sandbox. Null for a run that was imported or uploaded.
    pub assignment: Option<Assignment>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CostedSpend {
    pub used: Spend,
    pub cost: Cost,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct WeighedResult {
    pub property: PropertyId,
    pub result: PropertyResult,
    pub assurance: Assurance,
}

async fn readable(db: &mut Db, actor: &Actor, id: RunId) -> Result<StoredRun> {
    let scope = guard::scope(actor, Ability::Read)?;
    db.stored_run(id)
        .await?
        .filter(|it| scope.covers(Some(it.repo)))
        .ok_or_else(|| Error::NotFound(format!("run {id}")))
}

impl IngestService {
    pub async fn runs(&self, actor: &Actor, filter: &Filter, before: Option<RunId>) -> Result<RunPage> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, filter.repo.as_deref()).await?;
        let mut runs = db.runs(&scope, filter, before, PAGE + 1).await?;
        let more = runs.len() > PAGE;
        runs.truncate(PAGE);
        let next = if more { runs.last().map(|last| last.id) } else { None };
        Ok(RunPage { next, runs })
    }

    pub async fn run(&self, actor: &Actor, id: RunId) -> Result<RunDetail> {
        let request =
            PageRequest { query: format!("run:{}", id.0.max(0)), limit: FINDINGS_SHOWN, ..PageRequest::default() };
        let findings = self.findings.list(actor, &request).await?.rows;
        let mut db = self.store.read().await?;
        let StoredRun { row, run, repo, .. } = readable(&mut db, actor, id).await?;
        let results = db.run_results(id).await?;
        let sources = db.run_sources(id).await?;
        let tested = db.properties_of_run(id).await?;
        let inventory = db.properties(&Scope::Repos(vec![repo]), Among::These(&tested)).await?;
        let weighed = |result: PropertyResult| {
            let property = &inventory[inventory.binary_search_by(|it| it.name.cmp(&result.name)).ok()?];
            let assurance = Assurance::of(Some(&result), property.tautological, property.calibration.as_ref());
            Some(WeighedResult { property: property.id, result, assurance })
        };
        let properties = results.into_iter().filter_map(weighed).collect();
        let prices = db.prices_for(&models_to_price(&run)).await?;
        let spend = run
            .spend
            .iter()
            .map(|used| CostedSpend { cost: prices.cost(used, run.model.as_deref()), used: used.clone() })
            .collect();
        let assignment = db.assignment_of_run(id, self.clock.now()).await?;
        Ok(RunDetail { run: row, summary: run.summary, spend, properties, findings, sources, assignment })
    }

    pub async fn run_source(&self, actor: &Actor, id: RunId, sha256: &str) -> Result<Source> {
        let mut db = self.store.read().await?;
        readable(&mut db, actor, id).await?;
        db.run_source(id, sha256).await?.ok_or_else(|| Error::NotFound(format!("that file of run {id}")))
    }
}
