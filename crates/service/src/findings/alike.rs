//! Telling whether a failure is known, without storing it.

use std::cmp::Reverse;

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
    /// They are so alike that they count as one bug.
    pub is_same: bool,
}

/// A test runner's failure has no prose to compare, but it has its title, its property and its input.
fn likeness_by_name(asked: &Claim, known: &FindingRow) -> Likeness {
    let (percent, reason) = if asked.title == known.title {
        (100, "same title")
    } else if asked.failing_input.is_some() && asked.failing_input == known.failing_input {
        (SAME, "same failing input, for the same property or target")
    } else {
        (NEAR, "found by the same property, or by the tests of the same target")
    };
    Likeness { percent, reasons: vec![reason.into()] }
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
        let by_text = matches.into_iter().map(|it| (it.nearest, it.likeness));
        let scope = Scope::Repos(vec![repo.id]);
        let named = db.findings_named_like(repo.id, &asked.claim, LISTED).await?;
        let named = db.finding_rows(&named, &scope).await?;
        let by_name = named.iter().map(|row| (row.id, likeness_by_name(&asked.claim, row)));

        let mut likenesses = Vec::from_iter(by_text.chain(by_name));
        likenesses.sort_by_key(|(_, likeness)| Reverse(likeness.percent));
        let mut alike: Vec<Alike> = Vec::new();
        for (id, likeness) in likenesses {
            let Some(finding) = db.finding_rows(&[id], &scope).await?.pop() else { continue };
            if alike.len() < LISTED && alike.iter().all(|it| it.finding.group != finding.group) {
                alike.push(Alike { finding, is_same: likeness.percent >= SAME, likeness });
            }
        }
        Ok(alike)
    }
}
