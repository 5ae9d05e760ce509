//! Cost and yield per repo.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    figures::{Figures, Overview, RepoFigures, quantile},
    ids::{EventId, RepoId},
    money::Usd,
    report::{Audit, Filter, Report, Tally},
    stored::Repo,
};
use casebook_store::Db;
use chrono::TimeDelta;

use crate::{
    Error, Result, Service,
    audits::{audits, budgets},
    guard,
};

/// From so many runs and findings on, a report takes long enough to be kept.
pub(crate) const LARGE: i64 = 50_000;
/// A median needs every run, so the overview has one only up to so many.
const MEDIAN_UP_TO: i64 = 2_000;
const MOST_KEPT: usize = 32;
/// A kept report that is out of date is made anew at most this often.
const REST: TimeDelta = TimeDelta::seconds(60);

struct Kept {
    key: (Scope, Filter),
    report: Report,
    at: Time,
    last_event: EventId,
}

#[derive(Default)]
pub(crate) struct Shelf {
    kept: Mutex<Vec<Kept>>,
    /// Large reports are made one at a time, which bounds their memory.
    making: tokio::sync::Mutex<()>,
}

impl Shelf {
    fn kept(&self) -> MutexGuard<'_, Vec<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, key: &(Scope, Filter)) -> Option<(Report, Time, EventId)> {
        self.kept().iter().find(|it| it.key == *key).map(|it| (it.report.clone(), it.at, it.last_event))
    }
}

/// Checks the filter, and gives the part of `scope` whose rows bear on it.
pub(crate) async fn reach(db: &mut Db, actor: &Actor, scope: &Scope, filter: &Filter) -> Result<Scope> {
    if filter.from.zip(filter.to).is_some_and(|(from, to)| to < from) {
        return Err(Error::Invalid("the range of dates ends before it begins".into()));
    }
    let Some(name) = &filter.repo else { return Ok(scope.clone()) };
    let repo = guard::repo(db, actor, Ability::Read, name).await?;
    Ok(Scope::Repos(db.repos_around(repo.id).await?.into_iter().filter(|it| scope.covers(Some(*it))).collect()))
}

fn by_repo<T: Copy>(rows: &[(RepoId, T)]) -> HashMap<RepoId, Vec<T>> {
    let mut map: HashMap<_, Vec<_>> = HashMap::new();
    for (repo, row) in rows {
        map.entry(*repo).or_default().push(*row);
    }
    map
}

fn all<T>(rows: Vec<(RepoId, T)>) -> Vec<T> {
    rows.into_iter().map(|(_, row)| row).collect()
}

impl Service {
    /// The repos that the actor can read, by name.
    pub async fn repos(&self, actor: &Actor) -> Result<Vec<Repo>> {
        let scope = guard::scope(actor, Ability::Read)?;
        Ok(self.store.read().await?.repos(&scope).await?)
    }

    /// On a large install this may be an earlier report, with `as_of` set, while a new one is made.
    pub async fn report(&self, actor: &Actor, filter: &Filter) -> Result<Report> {
        let readable = guard::scope(actor, Ability::Read)?;
        let mut db = self.store.read().await?;
        let scope = reach(&mut db, actor, &readable, filter).await?;
        let is_within = |audit: &Audit| filter.parts().iter().all(|part| audit.filter.parts().contains(part));
        let audits = audits(&mut db, actor).await?.into_iter().map(|it| it.0).filter(is_within).collect();
        let mut budgets = budgets(&mut db, actor).await?;
        budgets.retain(|budget| filter.campaign.as_ref().is_none_or(|name| *name == budget.campaign));
        let runs: i64 = db.run_sums(&scope).await?.iter().map(|it| it.1.runs).sum();
        let findings: i64 = db.stage_figures(&scope).await?.iter().map(|it| it.1.findings).sum();
        let (key, last_event) = ((scope, filter.clone()), db.last_event().await?);
        drop(db);
        let report = if runs + findings < self.large {
            self.make_report(&key).await?.0
        } else {
            self.kept_report(key, last_event).await?
        };
        Ok(Report { audits, budgets, ..report })
    }

    async fn make_report(&self, (scope, filter): &(Scope, Filter)) -> Result<(Report, EventId)> {
        let mut db = self.store.snapshot().await?;
        let (last_event, mut tally) = (db.last_event().await?, Tally::new(db.repos(scope).await?, filter.clone()));
        db.each_finding_record(scope, filter, |it| tally.add_finding(it)).await?;
        db.each_run_record(scope, |it| tally.add_run(&it)).await?;
        Ok((tally.finish(), last_event))
    }

    async fn kept_report(&self, key: (Scope, Filter), last_event: EventId) -> Result<Report> {
        let (kept, service, asked) = (self.shelf.find(&key), self.clone(), self.now());
        let renew = async move {
            let _turn = service.shelf.making.lock().await;
            if let Some((report, ..)) = service.shelf.find(&key).filter(|it| it.1 + REST > asked) {
                return Ok(report);
            }
            let (at, (report, last_event)) = (service.now(), service.make_report(&key).await?);
            let mut shelf = service.shelf.kept();
            shelf.retain(|it| it.key != key);
            shelf.insert(0, Kept { key, report: report.clone(), at, last_event });
            shelf.truncate(MOST_KEPT);
            Ok(report)
        };
        // As a task of its own it is finished, and kept, even if the reader has given up.
        let Some((report, at, seen)) = kept else {
            return tokio::spawn(renew).await.map_err(|error| Error::Internal(error.to_string()))?;
        };
        if seen != last_event && at + REST <= asked && self.shelf.making.try_lock().is_ok() {
            tokio::spawn(renew);
        }
        Ok(Report { as_of: (seen != last_event).then_some(at), ..report })
    }

    /// The main figures of one repo, or of all that the actor can read. They are always current.
    pub async fn overview(&self, actor: &Actor, repo: Option<&str>) -> Result<Overview> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let (runs, stages) = (db.run_sums(&scope).await?, db.stage_figures(&scope).await?);
        let judging = db.judge_costs(&scope).await?;
        let (mut runs_of, mut stages_of) = (by_repo(&runs), by_repo(&stages));
        let is_small = runs.iter().map(|it| it.1.runs).sum::<i64>() <= MEDIAN_UP_TO;
        let each_run = if is_small { db.run_figures(&scope).await? } else { Vec::new() };
        let median = |only: Option<RepoId>| {
            let runs = each_run.iter().filter(|it| only.is_none_or(|repo| repo == it.0));
            let mut costs: Vec<i64> = runs.filter_map(|it| it.1.agent_cost()).map(Usd::nanos).collect();
            costs.sort_unstable();
            quantile(&costs, 0.5).map(Usd::from_nanos)
        };
        let figures = |repo: Repo| {
            let (runs, stages) = (runs_of.remove(&repo.id).into_iter().flatten().sum(), stages_of.remove(&repo.id));
            let figures = Figures::of(runs, &stages.unwrap_or_default()).with_judging(judging.get(&repo.id).copied());
            RepoFigures {
                figures: Figures { median_run_cost_usd: median(Some(repo.id)), ..figures },
                name: repo.name,
                sample: repo.sample,
            }
        };
        let mut repos: Vec<RepoFigures> = db.repos(&scope).await?.into_iter().map(figures).collect();
        repos.sort_by_key(|repo| std::cmp::Reverse(repo.figures.cost_usd));
        Ok(Overview {
            totals: Figures {
                median_run_cost_usd: median(None),
                ..Figures::of(all(runs).into_iter().sum(), &all(stages)).with_judging(judging.into_values())
            },
            repos,
            budgets: budgets(&mut db, actor).await?,
        })
    }
}
