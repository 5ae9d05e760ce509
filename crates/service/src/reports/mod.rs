//! Cost and yield per repo.

pub(crate) mod audits;
pub mod export;

use casebook_api::reports::Overview;
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::RepoId,
    money::Usd,
    reports::{Audit, Filter, Report, RunRecord, figures::Figures},
    sums::quantile,
};
use casebook_store::{Db, Store};

use self::audits::{audits, is_current};
use crate::{Error, Result, Service, campaigns::Budgets, clock::Clock, guard, history::HistoryService};

/// A median needs every run, so the overview has one only up to so many.
const MEDIAN_UP_TO: i64 = 2_000;

/// Checks the filter, spells its repo as that is named now, and gives the part of `scope` whose rows bear on it.
pub(crate) async fn reach(db: &mut Db, actor: &Actor, scope: &Scope, filter: &mut Filter) -> Result<Scope> {
    if filter.from.zip(filter.to).is_some_and(|(from, to)| to < from) {
        return Err(Error::Invalid("the range of dates ends before it begins".into()));
    }
    let Some(name) = &filter.repo else { return Ok(scope.clone()) };
    let repo = guard::repo(db, actor, Ability::Read, name).await?;
    filter.repo = Some(repo.name);
    Ok(Scope::Repos(db.repos_around(repo.id).await?.into_iter().filter(|it| scope.covers(Some(*it))).collect()))
}

fn all<T>(rows: Vec<(RepoId, T)>) -> Vec<T> {
    rows.into_iter().map(|(_, row)| row).collect()
}

/// Reports on cost and yield, and audits.
#[derive(Clone)]
pub struct ReportService {
    store: Store,
    clock: Clock,
    history: HistoryService,
}

impl Service {
    pub fn reports(&self) -> ReportService {
        ReportService { store: self.store.clone(), clock: self.clock.clone(), history: self.history() }
    }
}

impl ReportService {
    pub async fn report(&self, actor: &Actor, filter: &Filter) -> Result<Report> {
        let readable = guard::scope(actor, Ability::Read)?;
        let mut db = self.store.snapshot().await?;
        let mut filter = filter.clone();
        let scope = reach(&mut db, actor, &readable, &mut filter).await?;
        let is_within = |audit: &Audit| filter.parts().iter().all(|part| audit.filter.parts().contains(part));
        let mut audits: Vec<Audit> =
            audits(&mut db, actor).await?.into_iter().map(|it| it.0).filter(is_within).collect();
        let mut budgets = Budgets::load(&mut db, self.clock.now()).await?.listed(actor);
        budgets.retain(|budget| filter.campaign.as_ref().is_none_or(|name| *name == budget.campaign));

        let repos = filter.repos_among(db.repos(&scope).await?);
        let rollups = db.rollups(&Vec::from_iter(repos.iter().map(|repo| repo.id)), &scope, &filter).await?;
        drop(db);
        let report = Report::of(filter, repos.into_iter().zip(rollups).collect());
        audits.iter_mut().for_each(|audit| audit.is_current = is_current(audit, &report));
        Ok(Report { audits, budgets, ..report })
    }

    /// Stores the sums that changes have made untrue. Reports are right without it, but slower.
    pub async fn store_rollups(&self) -> Result<()> {
        Ok(self.store.fill_report_blocks().await?)
    }

    /// The main figures of one repo, or of all that the actor can read.
    pub async fn overview(&self, actor: &Actor, repo: Option<&str>) -> Result<Overview> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let runs = db.run_sums(&scope).await?;
        let stages = db.stage_figures(&scope).await?;
        let judging = db.judge_costs(&scope).await?;
        let mut costs: Vec<i64> = Vec::new();
        if runs.iter().map(|it| it.1.runs).sum::<i64>() <= MEDIAN_UP_TO {
            costs.extend(db.run_records(&scope).await?.iter().filter_map(RunRecord::agent_cost).map(Usd::nanos));
        }
        Ok(Overview {
            totals: Figures {
                median_run_cost_usd: quantile(&mut costs, 0.5).map(Usd::from_nanos),
                ..Figures::of(all(runs).into_iter().sum(), &all(stages)).with_judging(judging.into_values())
            },
            budgets: Budgets::load(&mut db, self.clock.now()).await?.listed(actor),
        })
    }
}
