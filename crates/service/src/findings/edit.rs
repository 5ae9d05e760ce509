//! One change to findings: its transaction, and its history events.

use std::collections::{BTreeMap, BTreeSet};

use casebook_api::{findings::FindingRow, history::Change};
use casebook_model::{
    Time,
    access::{Ability, Actor, Identity},
    findings::review::Stamp,
    ids::{ActionId, FindingId, GroupId, RepoId},
    jobs::JobKind,
};
use casebook_store::{Action, FindingState, NewEvent, Store, Subject, Tx};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Error, Result, clock::Clock, guard};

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
    pub db: Tx,
    pub notices: Vec<String>,
    actor: &'a Actor,
    now: Time,
    named: Vec<FindingId>,
    /// Those that a finding has been in, before or after a change.
    groups: BTreeSet<GroupId>,
    /// Each finding that changed, before and after.
    changes: BTreeMap<FindingId, (FindingState, FindingState)>,
}

pub(crate) fn not_found(id: FindingId) -> Error {
    Error::NotFound(format!("finding {id}"))
}

impl<'a> Edit<'a> {
    pub async fn new(store: &Store, clock: &Clock, actor: &'a Actor, ability: Ability) -> Result<Self> {
        guard::scope(actor, ability)?;
        Ok(Self::within(clock, actor, store.write().await?))
    }

    /// Goes on with a transaction whose caller has checked the actor's right.
    pub fn within(clock: &Clock, actor: &'a Actor, db: Tx) -> Self {
        Self {
            db,
            notices: Vec::new(),
            actor,
            now: clock.now(),
            named: Vec::new(),
            groups: BTreeSet::new(),
            changes: BTreeMap::new(),
        }
    }

    /// Begins an edit of one finding.
    pub async fn of(
        store: &Store,
        clock: &Clock,
        actor: &'a Actor,
        ability: Ability,
        id: FindingId,
    ) -> Result<(Self, FindingState)> {
        let mut edit = Self::new(store, clock, actor, ability).await?;
        let state = edit.take(ability, &[id], None).await?.pop().ok_or_else(|| not_found(id))?;
        Ok((edit, state))
    }

    /// Begins an edit of a finding on which the actor holds a job, and so needs no right to read.
    pub async fn of_job(store: &Store, clock: &Clock, actor: &'a Actor, id: FindingId) -> Result<(Self, FindingState)> {
        let mut edit = Self::new(store, clock, actor, Ability::Work).await?;
        let state = edit.lock(&[id], None).await?.pop().filter(|it| actor.can(Ability::Work, it.repo));
        Ok((edit, state.ok_or_else(|| not_found(id))?))
    }

    pub async fn lock(&mut self, ids: &[FindingId], also: Option<RepoId>) -> Result<Vec<FindingState>> {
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
            if after.repo != state.repo {
                // A replay that is under way tests the other repo's code, and its worker may have no role in this one.
                self.db.revoke_lease(JobKind::Replay, state.id.0, self.now).await?;
            }
            self.groups.extend([state.group, after.group]);
            self.changes.entry(state.id).or_insert_with(|| (state.clone(), after.clone())).1 = after.clone();
        }
        Ok(after)
    }

    /// Leaves the changes so far out of what is remembered next.
    pub fn begin_action(&mut self) {
        self.changes.clear();
    }

    /// Remembers the changes so far for undo: by their owner or, with none, by any reviewer.
    pub async fn remember(&mut self, owner: Option<Identity>, summary: &str) -> Result<Option<ActionId>> {
        if self.changes.is_empty() {
            return Ok(None);
        }
        let (before, after) = self.changes.values().cloned().unzip();
        let action = Action { summary: summary.into(), notices: self.notices.clone(), undone: false, before, after };
        Ok(Some(self.db.add_action(owner, &action).await?))
    }

    /// Commits, and remembers the change for undo.
    pub async fn finish(mut self, summary: String) -> Result<Done> {
        let action = self.remember(Some(self.actor.identity), &summary).await?;
        self.commit(summary, action).await
    }

    /// Commits what cannot be undone.
    pub async fn finish_for_good(self, summary: String) -> Result<Done> {
        self.commit(summary, None).await
    }

    async fn commit(mut self, summary: String, action: Option<ActionId>) -> Result<Done> {
        for group in self.groups {
            self.db.settle_group(group).await?;
        }
        let findings = self.db.finding_rows(&self.named, &self.actor.scope(Ability::Read)).await?;
        self.db.commit().await?;
        Ok(Done { summary, action, notices: self.notices, findings })
    }
}
