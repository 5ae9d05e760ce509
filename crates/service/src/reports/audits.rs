//! Audits. An audit sums over repos, so it is shown only to those who can read all of its repos.

use casebook_api::history::Change;
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{AuditId, FindingId, RepoId},
    money::Usd,
    reports::{Audit, Filter, Report, draw},
    sums::sum_usd,
};
use casebook_store::{Db, Subject};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ReportService, reach};
use crate::{Error, Result, guard};

const MAX_SAMPLE: usize = 1_000;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditRequest {
    #[serde(default)]
    pub filter: Filter,
    /// 1 to 1,000. If there are fewer findings, all are taken.
    pub size: usize,
    /// Without it, one is chosen at random.
    pub seed: Option<u32>,
}

pub(crate) async fn audits(db: &mut Db, actor: &Actor) -> Result<Vec<(Audit, Vec<RepoId>)>> {
    let mut audits = db.audits().await?;
    audits.retain(|(_, repos)| repos.iter().all(|repo| actor.can(Ability::Read, *repo)));
    Ok(audits)
}

/// The sample campaign says nothing of a real one, so an audit draws from it only if there is nothing else.
fn takes_sample(filter: &Filter, mut repos_are_samples: impl Iterator<Item = bool>) -> bool {
    filter.campaign.as_deref() == Some(crate::ingest::sample::CAMPAIGN) || repos_are_samples.all(|is_sample| is_sample)
}

/// Whether the audit was drawn from the very findings that the report has within the audit's filter.
pub(crate) fn is_current(audit: &Audit, report: &Report) -> bool {
    let is_alike_but_for_repo = Filter { repo: report.filter.repo.clone(), ..audit.filter.clone() } == report.filter;
    let mut repos = Vec::from_iter(&report.repos);
    repos.retain(|repo| audit.filter.repo.as_ref().is_none_or(|name| *name == repo.name));
    if !takes_sample(&audit.filter, repos.iter().map(|repo| repo.sample)) {
        repos.retain(|repo| !repo.sample);
    }
    let newest = repos.iter().filter_map(|repo| repo.results.newest_finding).max();
    is_alike_but_for_repo
        && repos.iter().map(|repo| repo.figures.findings).sum::<i64>() == audit.population
        && audit.newest_finding.is_none_or(|id| Some(id) == newest)
}

/// An event that one repo's team may see, or else only those who can read everything.
pub(crate) fn about(repos: &[RepoId]) -> Subject {
    match repos {
        [only] => Subject::Team(Some(*only)),
        _ => Subject::Team(None),
    }
}

/// The repo's findings within the filter, and the cost of each of its runs within it.
async fn findings_and_costs(
    db: &mut Db,
    repo: RepoId,
    scope: &Scope,
    filter: &Filter,
) -> Result<(Vec<FindingId>, Vec<Option<Usd>>)> {
    let mut findings = Vec::new();
    db.each_group_record(repo, scope, |group| {
        findings.extend(group.members.iter().filter(|member| filter.admits(&member.tags)).map(|member| member.id));
    })
    .await?;
    let mut costs = Vec::new();
    db.each_run_record(repo, |run| {
        if filter.admits(&run.tags) {
            costs.push(run.figures.cost_usd);
        }
    })
    .await?;
    Ok((findings, costs))
}

impl ReportService {
    /// Draws a random sample from the findings within a filter that the actor can review.
    pub async fn start_audit(
        &self,
        actor: &Actor,
        AuditRequest { mut filter, size, seed }: AuditRequest,
    ) -> Result<Audit> {
        let scope = guard::scope(actor, Ability::Review)?;
        if !(1..=MAX_SAMPLE).contains(&size) {
            return Err(Error::in_field("size", "an audit has 1 to 1,000 findings"));
        }
        let mut db = self.store.snapshot().await?;
        let scope = reach(&mut db, actor, &scope, &mut filter).await?;
        let named = filter.repos_among(db.repos(&scope).await?);
        let is_of_sample = takes_sample(&filter, named.iter().map(|repo| repo.sample));
        let mut population = Vec::new();
        let mut repos = Vec::new();
        let mut cost_usd = None;
        for repo in named.iter().filter(|repo| is_of_sample || !repo.sample) {
            let (findings, costs) = findings_and_costs(&mut db, repo.id, &scope, &filter).await?;
            if !findings.is_empty() || !costs.is_empty() {
                repos.push(repo.id);
            }
            population.extend(findings);
            cost_usd = sum_usd([cost_usd, sum_usd(costs)]);
        }
        repos.sort_unstable();
        drop(db);
        population.sort_unstable();
        if population.is_empty() {
            return Err(Error::Invalid(format!("there is no finding that you can review in {}", filter.describe())));
        }
        let seed = seed.map_or_else(getrandom::u32, Ok).map_err(|error| Error::Internal(error.to_string()))?;
        let newest_finding = population.last().copied();
        let count = population.len() as i64;
        let sample = draw(population, size, seed);
        let audit = Audit {
            id: AuditId(0),
            seed,
            by: actor.name.clone(),
            at: self.clock.now(),
            population: count,
            newest_finding,
            is_current: true,
            cost_usd,
            size: sample.len() as i64,
            reviewed: 0,
            valid: 0,
            estimate: None,
            filter,
        };
        let mut db = self.store.write().await?;
        let id = db.add_audit(&audit, &repos, &sample).await?;
        self.history.record(
            &mut db,
            &actor.name,
            about(&repos),
            Change::AuditStarted { audit: id, size: audit.size, seed },
        );
        let stored = audits(&mut db, actor).await?.into_iter().find(|it| it.0.id == id);
        db.commit().await?;
        Ok(stored.map_or(audit, |it| Audit { is_current: true, ..it.0 }))
    }

    /// Gives up an audit, which shows its findings' scores again. Their verdicts stay.
    pub async fn discard_audit(&self, actor: &Actor, id: AuditId) -> Result<()> {
        guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        let (audit, repos) = audits(&mut db, actor)
            .await?
            .into_iter()
            .find(|it| it.0.id == id)
            .ok_or_else(|| Error::NotFound(format!("audit {id}")))?;
        repos.iter().try_for_each(|repo| guard::require(actor, Ability::Review, Some(*repo)))?;
        db.remove_audit(id).await?;
        self.history.record(
            &mut db,
            &actor.name,
            about(&repos),
            Change::AuditDiscarded { audit: id, valid: audit.valid, reviewed: audit.reviewed },
        );
        Ok(db.commit().await?)
    }
}
