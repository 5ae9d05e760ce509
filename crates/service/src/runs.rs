//! Reading runs and properties.

use casebook_model::{
    access::{Ability, Actor},
    finding::FindingRow,
    ids::RunId,
    run::{PropertyResult, Spend},
    source::Source,
    stored::{PropertyRow, RunRow, SourceRow},
};
use casebook_store::{Db, StoredRun};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Error, PageRequest, Result, Service, guard};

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
    pub spend: Vec<Spend>,
    pub properties: Vec<PropertyResult>,
    /// The best 200. Search for `run:ID` to get all.
    pub findings: Vec<FindingRow>,
    pub sources: Vec<SourceRow>,
}

async fn readable(db: &mut Db, actor: &Actor, id: RunId) -> Result<StoredRun> {
    let scope = guard::scope(actor, Ability::Read)?;
    db.stored_run(id)
        .await?
        .filter(|it| scope.covers(Some(it.repo)))
        .ok_or_else(|| Error::NotFound(format!("run {id}")))
}

impl Service {
    pub async fn runs(&self, actor: &Actor, repo: Option<&str>, before: Option<RunId>) -> Result<RunPage> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let mut runs = db.runs(&scope, before, PAGE + 1).await?;
        let more = runs.len() > PAGE;
        runs.truncate(PAGE);
        Ok(RunPage { next: runs.last().map(|last| last.id).filter(|_| more), runs })
    }

    pub async fn run(&self, actor: &Actor, id: RunId) -> Result<RunDetail> {
        let request =
            PageRequest { query: format!("run:{}", id.0.max(0)), limit: FINDINGS_SHOWN, ..PageRequest::default() };
        let findings = self.findings(actor, &request).await?.rows;
        let mut db = self.store.read().await?;
        let StoredRun { row, run, .. } = readable(&mut db, actor, id).await?;
        let (properties, sources) = (db.run_results(id).await?, db.run_sources(id).await?);
        Ok(RunDetail { run: row, summary: run.summary, spend: run.spend, properties, findings, sources })
    }

    pub async fn run_source(&self, actor: &Actor, id: RunId, sha256: &str) -> Result<Source> {
        let mut db = self.store.read().await?;
        readable(&mut db, actor, id).await?;
        db.run_source(id, sha256).await?.ok_or_else(|| Error::NotFound(format!("that file of run {id}")))
    }

    pub async fn properties(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<PropertyRow>> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        Ok(db.properties(&scope).await?)
    }
}
