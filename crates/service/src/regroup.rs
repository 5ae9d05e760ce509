//! People's corrections to grouping: merge, split, and move to another repo.

use casebook_model::{
    access::{Ability, Actor},
    grouping::{Exemplar, Fingerprint, SAME},
    history::Change,
    ids::{FindingId, GroupId},
    review::Facts,
    stored::{FindingState, Joined},
};
use casebook_store::Db;

use crate::{
    Done, Error, Result, Service,
    edit::{Edit, not_found},
    guard,
    ingest::Neighbours,
};

async fn fingerprint(db: &mut Db, id: FindingId) -> Result<Fingerprint> {
    Ok(db.finding_text(id).await?.ok_or_else(|| not_found(id))?.fingerprint)
}

/// Lets later duplicates find this exemplar's cluster in its repo.
async fn publish(db: &mut Db, state: &FindingState) -> Result<()> {
    let Some(cluster) = state.cluster else { return Ok(()) };
    let fingerprint = fingerprint(db, state.id).await?;
    let exemplar = Exemplar { finding: state.id, cluster, group: state.group, fingerprint };
    Neighbours::of(db, state.repo, &[&exemplar.fingerprint]).await?.add(db, exemplar);
    Ok(())
}

impl Service {
    /// Joins the group of `other` to the group of `id`.
    pub async fn merge(&self, actor: &Actor, id: FindingId, other: FindingId) -> Result<Done> {
        let mut edit = Edit::new(self, actor, Ability::Review).await?;
        let states = edit.take(Ability::Review, &[id, other], None).await?;
        let [ours, theirs] = &states[..] else { return Err(not_found(other)) };
        if ours.repo != theirs.repo {
            return Err(Error::Invalid(format!("#{id} and #{other} are in different repos; move one first")));
        }
        if ours.group == theirs.group {
            return Err(Error::Conflict(format!("#{id} and #{other} are in one group already")));
        }
        let (kept, emptied) = (edit.db.group(ours.group).await?, edit.db.group(theirs.group).await?);
        if !kept.facts.can_join(&emptied.facts) {
            let message =
                format!("#{id} and #{other} have different verdicts or decisions; make them agree, then merge");
            return Err(Error::Conflict(message));
        }
        let members = edit.db.states_in_group(emptied.id).await?;
        for member in &members {
            edit.change(member, |it| {
                it.group = kept.id;
                it.joined = Joined::Merged { by: actor.name.clone() };
            })
            .await?;
        }
        edit.db.assign_group(kept.id, kept.assignee.or(emptied.assignee)).await?;
        edit.log(theirs, Change::Merged { findings: members.len() as i64 }, None).await?;
        edit.finish(format!("#{other} merged with #{id}")).await
    }

    /// Gives a finding a group of its own. It keeps only the verdict that was given on it.
    pub async fn split(&self, actor: &Actor, id: FindingId) -> Result<Done> {
        let (mut edit, state) = Edit::of(self, actor, Ability::Review, id).await?;
        let members = edit.db.states_in_group(state.group).await?;
        let rest: Vec<_> = members.iter().filter(|member| member.id != id).collect();
        let Some(heir) = rest.first() else { return Err(Error::Conflict(format!("#{id} is alone in its group"))) };
        let group = edit.db.add_group(state.repo).await?;
        let alone = edit.change(&state, |it| {
            (it.group, it.cluster) = (group, Some(group));
            it.joined = Joined::Split { by: actor.name.clone() };
        });
        let alone = alone.await?;
        publish(&mut edit.db, &alone).await?;
        if rest.iter().all(|member| member.cluster.is_none()) {
            let heir = edit.change(heir, |it| it.cluster = Some(state.group)).await?;
            publish(&mut edit.db, &heir).await?;
        }
        let (before, mut after) = (edit.db.group(state.group).await?.facts.stage(), Facts::default());
        rest.iter().for_each(|member| after.absorb(&member.facts));
        if after.stage() != before {
            edit.notices
                .push(format!("The answer was given on #{id}, so the rest of the group is {} now.", after.stage()));
        }
        edit.log(&state, Change::Split, None).await?;
        edit.finish(format!("#{id} split from its group")).await
    }

    /// Moves a finding, with its group, to another repo. Its run, and so its cost, stays.
    pub async fn move_to_repo(&self, actor: &Actor, id: FindingId, repo: &str) -> Result<Done> {
        let mut edit = Edit::new(self, actor, Ability::Review).await?;
        let repo = guard::repo(&mut edit.db, actor, Ability::Review, repo).await?;
        let state = edit.take(Ability::Review, &[id], Some(repo.id)).await?.pop().ok_or_else(|| not_found(id))?;
        if state.repo == repo.id {
            return Err(Error::Conflict(format!("#{id} is in `{}` already", repo.name)));
        }
        let rows = edit.db.finding_rows(&[id], &actor.scope(Ability::Read)).await?;
        if repo.sample || rows.iter().any(|row| row.sample) {
            return Err(Error::Invalid("nothing moves into or out of the sample".into()));
        }
        let left = edit.db.group(state.group).await?;
        if left.facts.standing().decision.is_some() {
            // The decision goes along, and will speak for the other repo's maintainers.
            guard::require(actor, Ability::Decide, Some(repo.id))?;
        }
        let (group, joined) = destination(&mut edit.db, &FindingState { repo: repo.id, ..state.clone() }).await?;
        let users = edit.db.users().await?;
        let assignee = left
            .assignee
            .filter(|id| users.iter().any(|user| user.user() == Some(*id) && user.can(Ability::Review, repo.id)));
        let assignee = edit.db.group(group).await?.assignee.or(assignee);
        edit.db.assign_group(group, assignee).await?;
        for member in edit.db.states_in_group(state.group).await? {
            let moved = edit.change(&member, |it| {
                (it.repo, it.group) = (repo.id, group);
                it.joined = joined.clone().filter(|_| it.id == id).unwrap_or(it.joined.clone());
            });
            let moved = moved.await?;
            publish(&mut edit.db, &moved).await?;
        }
        edit.log(&FindingState { repo: repo.id, ..state }, Change::Moved, None).await?;
        edit.finish(format!("#{id} moved to another repo")).await
    }
}

/// The group for a finding in its new repo: that of the same bug if their answers agree, or a new one.
async fn destination(db: &mut Db, state: &FindingState) -> Result<(GroupId, Option<Joined>)> {
    let ours = db.group(state.group).await?;
    let fingerprint = fingerprint(db, state.id).await?;
    let twin =
        Neighbours::closest(db, state.repo, &fingerprint).await?.into_iter().find(|it| it.likeness.percent >= SAME);
    if let Some(twin) = twin.filter(|_| !matches!(state.joined, Joined::Split { .. }))
        && db.group(twin.group).await?.facts.can_join(&ours.facts)
    {
        return Ok((twin.group, Some(Joined::Matched { nearest: twin.nearest, likeness: twin.likeness })));
    }
    Ok((db.add_group(state.repo).await?, None))
}
