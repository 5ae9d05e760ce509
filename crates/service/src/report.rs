//! Cost and yield per repo.

use std::collections::HashMap;

use casebook_model::{
    access::{Ability, Actor, Scope},
    figures::{Figures, Overview, RepoFigures},
    ids::RepoId,
    report::{Audit, Filter, Records, Report},
    stored::Repo,
};

use casebook_store::Db;

use crate::{
    Error, Result, Service,
    audits::{audits, budgets},
    guard,
};

/// All within the scope, once the filter is known to make sense.
pub(crate) async fn records(db: &mut Db, actor: &Actor, scope: &Scope, filter: &Filter) -> Result<Records> {
    guard::readable(db, actor, filter.repo.as_deref()).await?;
    if filter.from.zip(filter.to).is_some_and(|(from, to)| to < from) {
        return Err(Error::Invalid("the range of dates ends before it begins".into()));
    }
    Ok(db.records(scope).await?)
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

    pub async fn report(&self, actor: &Actor, filter: &Filter) -> Result<Report> {
        let scope = guard::scope(actor, Ability::Read)?;
        let mut db = self.store.read().await?;
        let mut report = records(&mut db, actor, &scope, filter).await?.report(filter);
        let is_within = |audit: &Audit| filter.parts().iter().all(|part| audit.filter.parts().contains(part));
        report.audits = audits(&mut db, actor).await?.into_iter().map(|it| it.0).filter(is_within).collect();
        report.budgets = budgets(&mut db, actor).await?;
        report.budgets.retain(|budget| filter.campaign.as_ref().is_none_or(|name| *name == budget.campaign));
        Ok(report)
    }

    /// The main figures of one repo, or of all that the actor can read.
    pub async fn overview(&self, actor: &Actor, repo: Option<&str>) -> Result<Overview> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let (runs, stages) = (db.run_figures(&scope).await?, db.stage_figures(&scope).await?);
        let (mut runs_of, mut stages_of) = (by_repo(&runs), by_repo(&stages));
        let figures = |repo: Repo| RepoFigures {
            figures: Figures::of(
                &runs_of.remove(&repo.id).unwrap_or_default(),
                &stages_of.remove(&repo.id).unwrap_or_default(),
            ),
            name: repo.name,
            sample: repo.sample,
        };
        let mut repos: Vec<RepoFigures> = db.repos(&scope).await?.into_iter().map(figures).collect();
        repos.sort_by_key(|repo| std::cmp::Reverse(repo.figures.cost_usd));
        Ok(Overview { totals: Figures::of(&all(runs), &all(stages)), repos, budgets: budgets(&mut db, actor).await? })
    }
}
