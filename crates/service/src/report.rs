//! Cost and yield per repo.

use std::collections::HashMap;

use casebook_model::{
    access::{Ability, Actor},
    figures::{Figures, RepoFigures, Report, Totals},
    ids::RepoId,
    stored::Repo,
};

use crate::{Result, Service, guard};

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

    /// The figures of one repo, or of all that the actor can read.
    pub async fn report(&self, actor: &Actor, repo: Option<&str>) -> Result<Report> {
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
        Ok(Report {
            totals: Totals { repos: repos.len() as i64, figures: Figures::of(&all(runs), &all(stages)) },
            repos,
        })
    }
}
