//! Giving back the space that the files of old passing runs take. Their results, and so every sum, stay.

use casebook_api::{history::Change, ingest::Pruning};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{RepoId, RunId},
};
use casebook_store::{Db, Subject};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::IngestService;
use crate::{Result, guard};

/// So many runs go in one transaction, which keeps other writers from waiting long.
const AT_ONCE: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PruneRequest {
    /// Only runs that are older than this. The default is 30.
    pub days: u16,
    /// The default is all repos.
    pub repo: Option<String>,
}

impl Default for PruneRequest {
    fn default() -> Self {
        Self { days: 30, repo: None }
    }
}

impl IngestService {
    /// Giving space back holds up the whole database for a while, so a repo's own admin may not prune.
    async fn runs_to_prune(
        &self,
        db: &mut Db,
        actor: &Actor,
        request: &PruneRequest,
    ) -> Result<(Option<RepoId>, Vec<RunId>)> {
        let repo = guard::managed(db, actor, request.repo.as_deref()).await?;
        guard::require(actor, Ability::Manage, None)?;
        let scope = repo.map_or(Scope::All, |repo| Scope::Repos(vec![repo]));
        Ok((repo, db.prunable_runs(&scope, self.clock.now() - TimeDelta::days(request.days.into())).await?))
    }

    /// What [`Self::prune`] would drop. It changes nothing.
    pub async fn plan_pruning(&self, actor: &Actor, request: &PruneRequest) -> Result<Pruning> {
        let mut db = self.store.snapshot().await?;
        let (_, runs) = self.runs_to_prune(&mut db, actor, request).await?;
        Ok(db.files_of(&runs).await?)
    }

    pub async fn prune(&self, actor: &Actor, request: &PruneRequest) -> Result<Pruning> {
        let mut db = self.store.snapshot().await?;
        let (repo, runs) = self.runs_to_prune(&mut db, actor, request).await?;
        let pruning = db.files_of(&runs).await?;
        drop(db);
        if runs.is_empty() {
            return Ok(pruning);
        }

        for some in runs.chunks(AT_ONCE) {
            let mut db = self.store.write().await?;
            db.prune_runs(some, self.clock.now()).await?;
            db.commit().await?;
        }
        let mut db = self.store.write().await?;
        self.history.record(&mut db, &actor.name, Subject::Team(repo), Change::Pruned { runs: pruning.runs });
        db.commit().await?;
        self.store.give_space_back().await?;
        Ok(pruning)
    }
}
