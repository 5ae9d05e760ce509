//! Removing the sample's repos.

use casebook_api::{history::Change, repos::removal::Consequences};
use casebook_model::{
    access::{Ability, Actor, Scope},
    repo::Repo,
    version::Version,
};
use casebook_store::{Contents, Db, Subject, Tx};

use super::{Losses, RepoService, confirmed, consequences, property_statuses, remove};
use crate::{Result, guard};

pub(super) struct Plan {
    going: Contents,
    pub consequences: Consequences,
}

async fn sample_repos(db: &mut Db) -> Result<Vec<Repo>> {
    Ok(db.repos(&Scope::All).await?.into_iter().filter(|repo| repo.sample).collect())
}

impl Plan {
    pub async fn of(db: &mut Db, actor: &Actor) -> Result<Self> {
        guard::require(actor, Ability::Manage, None)?;
        let mut going = Contents::default();
        let mut losses = Losses::default();
        for repo in sample_repos(db).await? {
            let contents = db.contents(repo.id).await?;
            going.runs.extend(contents.runs);
            going.findings.extend(contents.findings);
            losses.property_statuses.extend(property_statuses(db, repo.id).await?);
        }
        let consequences = consequences(db, &going, Vec::new(), losses).await?;
        Ok(Self { going, consequences })
    }
}

impl RepoService {
    pub(super) async fn remove_sample(&self, mut db: Tx, actor: &Actor, version: &Version) -> Result<Consequences> {
        let repos = sample_repos(&mut db).await?;
        db.lock_repos(&Vec::from_iter(repos.iter().map(|it| it.id))).await?;
        let plan = Plan::of(&mut db, actor).await?;
        let it = confirmed(plan.consequences, version)?;
        remove(&mut db, &plan.going).await?;
        for repo in &repos {
            db.remove_repo(repo).await?;
        }
        if !repos.is_empty() {
            self.history.record(&mut db, &actor.name, Subject::Team(None), Change::SampleRemoved);
        }
        db.commit().await?;
        Ok(it)
    }
}
