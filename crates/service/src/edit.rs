//! One change to findings: its transaction, its history events, and its undo.

use std::collections::{BTreeMap, BTreeSet};

use casebook_model::{
    Time,
    access::{Ability, Actor},
    finding::FindingRow,
    history::Change,
    ids::{ActionId, FindingId, GroupId, RepoId},
    review::Stamp,
    stored::FindingState,
};
use casebook_store::{Action, Db, NewEvent, Subject};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Error, Result, Service, guard};

const MAX_NOTE: usize = 20_000;

/// What a request did.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Done {
    pub summary: String,
    /// Pass to `/api/v1/actions/{id}/undo`. Null if there is nothing to undo.
    pub action: Option<ActionId>,
    /// What else the caller should know, such as a verdict that was there before.
    pub notices: Vec<String>,
    /// The findings that the request named, as they are now.
    pub findings: Vec<FindingRow>,
}

pub(crate) struct Edit<'a> {
    pub db: Db,
    pub notices: Vec<String>,
    actor: &'a Actor,
    now: Time,
    named: Vec<FindingId>,
    /// Each finding that changed, before and after.
    changes: BTreeMap<FindingId, (FindingState, FindingState)>,
}

pub(crate) fn not_found(id: FindingId) -> Error {
    Error::NotFound(format!("finding {id}"))
}

impl<'a> Edit<'a> {
    pub async fn new(service: &Service, actor: &'a Actor, ability: Ability) -> Result<Self> {
        guard::scope(actor, ability)?;
        let db = service.store.write().await?;
        Ok(Self { db, notices: Vec::new(), actor, now: service.now(), named: Vec::new(), changes: BTreeMap::new() })
    }

    /// Begins an edit of one finding.
    pub async fn of(
        service: &Service,
        actor: &'a Actor,
        ability: Ability,
        id: FindingId,
    ) -> Result<(Self, FindingState)> {
        let mut edit = Self::new(service, actor, ability).await?;
        let state = edit.take(ability, &[id], None).await?.pop().ok_or_else(|| not_found(id))?;
        Ok((edit, state))
    }

    /// Begins an edit of a finding on which the actor holds a job, and so needs no right to read.
    pub async fn of_job(service: &Service, actor: &'a Actor, id: FindingId) -> Result<(Self, FindingState)> {
        let mut edit = Self::new(service, actor, Ability::Upload).await?;
        let state = edit.lock(&[id], None).await?.pop().filter(|it| actor.can(Ability::Upload, it.repo));
        Ok((edit, state.ok_or_else(|| not_found(id))?))
    }

    async fn lock(&mut self, ids: &[FindingId], also: Option<RepoId>) -> Result<Vec<FindingState>> {
        let repos = |states: &[FindingState]| states.iter().map(|state| state.repo).chain(also).collect::<Vec<_>>();
        let locked = repos(&self.db.states(ids).await?);
        self.db.lock_repos(&locked).await?;
        let states = self.db.states(ids).await?;
        if repos(&states) != locked {
            return Err(Error::Conflict("a finding was moved just now; try again".into()));
        }
        self.named = ids.to_vec();
        Ok(states)
    }

    /// Checks the actor's right to the findings, locks their repos and `also`, and gives their states in order.
    pub async fn take(
        &mut self,
        ability: Ability,
        ids: &[FindingId],
        also: Option<RepoId>,
    ) -> Result<Vec<FindingState>> {
        let states = self.lock(ids, also).await?;
        let by_id: BTreeMap<_, _> = states.into_iter().map(|state| (state.id, state)).collect();
        let check = |id: &FindingId| {
            let state = by_id
                .get(id)
                .filter(|state| self.actor.can(Ability::Read, state.repo))
                .ok_or_else(|| not_found(*id))?;
            guard::require(self.actor, ability, Some(state.repo)).map(|()| state.clone())
        };
        ids.iter().map(check).collect()
    }

    /// Adds to the finding's history, and gives the stamp for a fact that this event records.
    pub async fn log(&mut self, state: &FindingState, change: Change, note: Option<&str>) -> Result<Stamp> {
        let note = note.map(str::trim).filter(|note| !note.is_empty());
        if note.is_some_and(|note| note.chars().count() > MAX_NOTE) {
            return Err(Error::in_field("note", "a note or comment holds at most 20,000 characters"));
        }
        let subject = Subject::Finding(state.repo, state.id);
        let event = self
            .db
            .add_numbered_event(NewEvent { at: self.now, by: &self.actor.name, subject, change: &change, note })
            .await?;
        Ok(Stamp {
            event,
            finding: state.id,
            by: self.actor.name.clone(),
            identity: Some(self.actor.identity),
            at: self.now,
        })
    }

    pub async fn change(
        &mut self,
        state: &FindingState,
        apply: impl FnOnce(&mut FindingState),
    ) -> Result<FindingState> {
        let mut after = state.clone();
        apply(&mut after);
        if after != *state {
            self.db.put_state(&after).await?;
            self.changes.entry(state.id).or_insert_with(|| (state.clone(), after.clone())).1 = after.clone();
        }
        Ok(after)
    }

    /// Commits, and remembers the change for undo.
    pub async fn finish(self, summary: String) -> Result<Done> {
        self.commit(summary, true).await
    }

    /// Commits what cannot be undone.
    pub async fn finish_for_good(self, summary: String) -> Result<Done> {
        self.commit(summary, false).await
    }

    async fn commit(mut self, summary: String, undoable: bool) -> Result<Done> {
        let (before, after): (Vec<_>, Vec<_>) = self.changes.into_values().unzip();
        for group in before.iter().chain(&after).map(|state| state.group).collect::<BTreeSet<GroupId>>() {
            self.db.settle_group(group).await?;
        }
        let mut action = None;
        if undoable && !before.is_empty() {
            let record =
                Action { summary: summary.clone(), notices: self.notices.clone(), undone: false, before, after };
            action = Some(self.db.add_action(self.actor.identity, &record).await?);
        }
        let findings = self.db.finding_rows(&self.named, &self.actor.scope(Ability::Read)).await?;
        self.db.commit().await?;
        Ok(Done { summary, action, notices: self.notices, findings })
    }
}

impl Service {
    /// Takes back one of the actor's own actions, unless its findings have changed since.
    pub async fn undo(&self, actor: &Actor, id: ActionId) -> Result<Done> {
        let mut edit = Edit::new(self, actor, Ability::Review).await?;
        let action =
            edit.db.action(actor.identity, id).await?.ok_or_else(|| Error::NotFound(format!("action {id}")))?;
        let pairs = || action.before.iter().zip(&action.after);
        let is_decision = pairs().any(|(before, after)| before.facts.decision != after.facts.decision);
        let ability = if is_decision { Ability::Decide } else { Ability::Review };
        let moved_from = pairs().find(|(before, after)| before.repo != after.repo).map(|(before, _)| before.repo);
        if moved_from.is_some() {
            guard::require(actor, ability, moved_from)?;
        }
        let ids: Vec<FindingId> = action.after.iter().map(|state| state.id).collect();
        let current = edit.take(ability, &ids, moved_from).await?;
        if !edit.db.mark_undone(id).await? {
            return Err(Error::Conflict("this was undone already".into()));
        }
        let differ =
            |(now, then): &(&FindingState, &FindingState)| now.with_evidence_of(now) != then.with_evidence_of(now);
        if let Some((state, _)) = current.iter().zip(&action.after).find(differ) {
            return Err(Error::Conflict(format!("#{} has changed since, so this can no longer be undone", state.id)));
        }
        for (before, _) in pairs().filter(|(before, after)| before.group != after.group) {
            if edit.db.group(before.group).await?.facts.contradicts(&before.facts) {
                return Err(Error::Conflict(format!(
                    "the group that #{} left has another answer now, so it cannot go back",
                    before.id
                )));
            }
        }
        let mut told = BTreeSet::new();
        for (state, before) in current.iter().zip(&action.before) {
            edit.change(state, |state| *state = before.with_evidence_of(state)).await?;
            if told.insert(before.group) {
                edit.log(before, Change::Undone { what: action.summary.clone() }, None).await?;
            }
        }
        edit.finish_for_good(format!("Undone: {}", action.summary)).await
    }

    /// The summary and notices of one of the actor's own actions, and whether it was undone.
    pub async fn action_summary(&self, actor: &Actor, id: ActionId) -> Result<Option<(String, bool)>> {
        Ok(self.store.read().await?.action(actor.identity, id).await?.map(|it| match it.undone {
            true => (it.summary, true),
            false => ([vec![it.summary], it.notices].concat().join(". ").replace("..", "."), false),
        }))
    }
}
