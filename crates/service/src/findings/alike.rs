//! Telling whether a failure is known, without storing it.

use casebook_api::findings::FindingRow;
use casebook_model::{
    access::{Ability, Actor, Scope},
    findings::{
        claim::Claim,
        grouping::{Fingerprint, Likeness, NEAR, SAME},
    },
    ingest::run::Finding,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::FindingService;
use crate::{Result, guard, ingest::Neighbours};

const LISTED: usize = 5;

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Alike {
    pub finding: FindingRow,
    pub likeness: Likeness,
    /// They are so alike that an import would put them in one group.
    pub is_same: bool,
}

impl FindingService {
    /// The closest first.
    pub async fn alike(&self, actor: &Actor, repo: &str, claim: Claim) -> Result<Vec<Alike>> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Read, repo).await?;
        let mut asked = Finding { claim, ..Finding::default() };
        asked.validate()?;

        let mut matches = Neighbours::closest(&mut db, repo.id, &Fingerprint::of(&asked.claim, None)).await?;
        matches.retain(|it| it.likeness.percent >= NEAR);
        matches.truncate(LISTED);
        let ids = Vec::from_iter(matches.iter().map(|it| it.nearest));
        let rows = db.finding_rows(&ids, &Scope::Repos(vec![repo.id])).await?;
        let alike = |finding: FindingRow| {
            let likeness = matches.iter().find(|it| it.nearest == finding.id)?.likeness.clone();
            Some(Alike { finding, is_same: likeness.percent >= SAME, likeness })
        };
        Ok(rows.into_iter().filter_map(alike).collect())
    }
}
