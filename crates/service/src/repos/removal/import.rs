//! Undoing an import.

use std::collections::BTreeSet;

use casebook_api::{
    history::Change,
    repos::removal::{Consequences, ImportRow},
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{EventId, GroupId, ImportId, RepoId},
    repo::Repo,
    text::counted,
    version::Version,
};
use casebook_store::{Contents, Db, FindingState, Subject, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Losses, additions::Additions, confirmed, consequences, property_statuses, remove, spared};
use crate::{Error, Result, guard, ingest::settle_again, reports::audits::about, repos::RepoService};

const PAGE: usize = 20;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ImportPage {
    /// The latest first.
    pub imports: Vec<ImportRow>,
    /// Pass as `before` for older ones.
    pub next: Option<ImportId>,
}

pub(super) struct Plan {
    going: Contents,
    /// Every repo that it changes.
    repos: Vec<RepoId>,
    /// Those that it made, and that hold nothing else.
    emptied: Vec<Repo>,
    /// The failures that it closed, and that nothing has closed since.
    closed: Vec<FindingState>,
    additions: Additions,
    pub consequences: Consequences,
}

impl Plan {
    pub async fn of(db: &mut Db, actor: &Actor, id: ImportId) -> Result<Self> {
        let scope = guard::scope(actor, Ability::Manage)?;
        let parts = db.import_parts(id).await?;
        if parts.is_empty() || !parts.iter().all(|it| scope.covers(Some(it.0))) {
            return Err(Error::NotFound(format!("import {id}")));
        }
        let added = || parts.iter().map(|it| &it.1);
        let brought = Contents {
            runs: added().flat_map(|it| it.runs.clone()).collect(),
            findings: added().flat_map(|it| it.findings.clone()).collect(),
        };
        let going = db.still_stored(&brought).await?;
        let closings: Vec<(GroupId, EventId)> = added().flat_map(|it| it.closed.clone()).collect();
        let mut closed = Vec::new();
        for (group, event) in closings {
            let is_closed_so =
                |it: &FindingState| it.facts.fixed.as_ref().is_some_and(|fact| fact.stamp.event == event);
            closed.extend(db.states_with_facts(group).await?.into_iter().filter(is_closed_so));
        }
        let additions = Additions::of(db, &parts, &going).await?;
        let changed = Vec::from_iter(closed.iter().chain(&additions.findings).map(|it| it.repo));
        let touched = db.repos_touched(&going).await?.into_iter().chain(changed);
        let repos = Vec::from_iter(BTreeSet::from_iter(touched.chain(parts.iter().map(|it| it.0))));
        repos.iter().try_for_each(|repo| guard::require(actor, Ability::Manage, Some(*repo)))?;

        let mut emptied = Vec::new();
        for repo in db.repos(&Scope::Repos(parts.iter().filter(|it| it.1.is_new_repo).map(|it| it.0).collect())).await?
        {
            let Contents { runs, findings } = db.contents(repo.id).await?;
            let is_all_ours = runs.iter().all(|it| going.runs.binary_search(it).is_ok())
                && findings.iter().all(|it| going.findings.binary_search(it).is_ok());
            let has_peoples_work =
                !db.holdings(repo.id).await?.is_empty() || !property_statuses(db, repo.id).await?.is_empty();
            if is_all_ours && !has_peoples_work && !db.has_other_imports(repo.id, id).await? {
                emptied.push(repo);
            }
        }
        let completed: i64 =
            parts.iter().filter(|it| emptied.iter().all(|repo| repo.id != it.0)).map(|it| it.1.completed).sum();
        let names = emptied.iter().map(|it| it.name.clone()).reduce(|a, b| format!("{a}, {b}"));
        let notes = [
            names.map(|names| {
                format!("It made {}, left empty and so deleted: {names}.", counted(emptied.len() as i64, "repo"))
            }),
            (!closed.is_empty())
                .then(|| format!("Open again: {} that it closed.", counted(closed.len() as i64, "failure"))),
            additions.describe(),
            (completed > 0).then(|| {
                format!(
                    "This cannot be taken back from earlier runs and findings, and stays: {}.",
                    counted(completed, "change")
                )
            }),
            spared(db, &going).await?,
        ];
        let consequences = consequences(
            db,
            &going,
            notes.into_iter().flatten().collect(),
            Losses { cost: additions.cost, ..Losses::default() },
        )
        .await?;
        Ok(Self { going, repos, emptied, closed, additions, consequences })
    }
}

impl RepoService {
    /// Those that changed something, within the repos that the actor manages.
    pub async fn imports(&self, actor: &Actor, before: Option<ImportId>) -> Result<ImportPage> {
        let scope = guard::scope(actor, Ability::Manage)?;
        let mut imports = self.store.read().await?.imports(&scope, before, PAGE + 1).await?;
        let has_more = imports.len() > PAGE;
        imports.truncate(PAGE);
        let next = if has_more { imports.last().map(|last| last.id) } else { None };
        Ok(ImportPage { next, imports })
    }

    pub(super) async fn undo_import(
        &self,
        mut db: Tx,
        actor: &Actor,
        id: ImportId,
        version: &Version,
    ) -> Result<Consequences> {
        let repos = Plan::of(&mut db, actor, id).await?.repos;
        db.lock_repos(&repos).await?;
        let Plan { going, mut repos, emptied, closed, additions, consequences } = Plan::of(&mut db, actor, id).await?;
        let it = confirmed(consequences, version)?;
        for mut state in closed {
            state.facts.fixed = None;
            db.put_state(&state).await?;
            db.settle_group(state.group).await?;
            self.history.record(
                &mut db,
                &actor.name,
                Subject::Finding(state.repo, state.id),
                Change::Undone { what: format!("import {id}, which closed it") },
            );
        }
        // A fork counts its parent's requests again once the parent is gone.
        let changed_runs = Vec::from_iter(going.runs.iter().copied().chain(additions.runs()));
        let links = BTreeSet::from_iter(db.transcripts_of(&changed_runs).await?.iter().flat_map(|it| it.links()));
        additions.take_back(&mut db).await?;
        for state in &additions.findings {
            let change = Change::Undone { what: format!("what import {id} added") };
            self.history.record(&mut db, &actor.name, Subject::Finding(state.repo, state.id), change);
        }
        remove(&mut db, &going).await?;
        db.remove_bare_properties(&repos).await?;
        for repo in &repos {
            settle_again(&mut db, *repo, links.clone()).await?;
        }
        db.remove_import(id).await?;
        for repo in &emptied {
            db.remove_repo(repo).await?;
            repos.retain(|it| *it != repo.id);
        }
        self.history.record(
            &mut db,
            &actor.name,
            about(&repos),
            Change::ImportUndone { import: id, runs: it.runs, findings: it.findings },
        );
        db.commit().await?;
        Ok(it)
    }
}
