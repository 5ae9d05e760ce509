//! Taking back what a person did to findings.

use std::collections::BTreeSet;

use casebook_api::history::Change;
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{ActionId, FindingId},
};
use casebook_store::{Action, FindingState};

use super::{ReviewService, edit::Edit};
use crate::{Done, Error, Result, guard};

impl ReviewService {
    /// Takes back one of the actor's own actions, or a merge that replay made, unless its findings have changed since.
    pub async fn undo(&self, actor: &Actor, id: ActionId) -> Result<Done> {
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        let action =
            edit.db.action(actor.identity, id).await?.ok_or_else(|| Error::NotFound(format!("action {id}")))?;
        let pairs = || action.before.iter().zip(&action.after);
        let is_decision = pairs().any(|(before, after)| before.facts.decision != after.facts.decision);
        let ability = if is_decision { Ability::Decide } else { Ability::Review };
        let moves = pairs().filter(|(before, after)| before.repo != after.repo);
        let repos = Vec::from_iter(BTreeSet::from_iter(moves.flat_map(|(before, after)| [before.repo, after.repo])));
        repos.iter().try_for_each(|repo| guard::require(actor, ability, Some(*repo)))?;
        edit.db.lock_repos(&repos).await?;
        if edit.db.repos(&Scope::Repos(repos.clone())).await?.len() < repos.len() {
            return Err(Error::Conflict(
                "a repo has been merged or deleted since, so this can no longer be undone".into(),
            ));
        }
        let ids: Vec<FindingId> = action.after.iter().map(|state| state.id).collect();
        let current = edit.take(ability, &ids, None).await?;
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
                    "the finding that #{} left has another answer now, so it cannot go back",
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
        let unjudged = pairs().filter(|(before, after)| before.facts.verdict != after.facts.verdict);
        edit.db.reopen_audits(&Vec::from_iter(unjudged.map(|it| it.0.id))).await?;
        edit.finish_for_good(format!("Undone: {}", action.summary)).await
    }

    /// The summary and notices of one of the actor's own actions, and whether it was undone.
    pub async fn action_summary(&self, actor: &Actor, id: ActionId) -> Result<Option<(String, bool)>> {
        let action = self.store.read().await?.action(actor.identity, id).await?;
        let is_seen = |it: &Action| it.after.iter().all(|state| actor.can(Ability::Read, state.repo));
        Ok(action.filter(is_seen).map(|it| match it.undone {
            true => (it.summary, true),
            false => ([vec![it.summary], it.notices].concat().join(". ").replace("..", "."), false),
        }))
    }
}
