//! People's corrections to grouping: merge, split, and move to another repo.

use casebook_api::{findings::Joined, history::Change};
use casebook_model::{
    access::{Ability, Actor},
    findings::{
        grouping::{Exemplar, Fingerprint, Match, SAME},
        review::Facts,
    },
    ids::{FindingId, GroupId},
    repo::Repo,
    version::{Unseen, Version},
};
use casebook_store::{Db, FindingState, Tx};

use super::{
    ReviewService,
    edit::{Edit, not_found},
};
use crate::{Done, Error, Result, guard, ingest::Neighbours};

async fn fingerprint(db: &mut Db, id: FindingId) -> Result<Fingerprint> {
    Ok(db.finding_text(id).await?.ok_or_else(|| not_found(id))?.fingerprint)
}

/// Lets later duplicates find this exemplar's cluster in its repo.
pub(crate) async fn publish(db: &mut Tx, state: &FindingState) -> Result<()> {
    let Some(cluster) = state.cluster else { return Ok(()) };
    let fingerprint = fingerprint(db, state.id).await?;
    let exemplar = Exemplar { finding: state.id, cluster, group: state.group, fingerprint };
    Neighbours::of(db, state.repo, &[&exemplar.fingerprint]).await?.add(db, exemplar);
    Ok(())
}

/// Puts every report of one group into another, and gives their number.
pub(crate) async fn join(edit: &mut Edit<'_>, emptied: GroupId, kept: GroupId, by: &str) -> Result<i64> {
    let members = edit.db.states_in_group(emptied).await?;
    for member in &members {
        edit.change(member, |it| (it.group, it.joined) = (kept, Joined::Merged { by: by.into() })).await?;
    }
    Ok(members.len() as i64)
}

impl ReviewService {
    /// Joins the group of `other` to the group of `id`.
    pub async fn merge(&self, actor: &Actor, id: FindingId, other: FindingId) -> Result<Done> {
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        let states = edit.take(Ability::Review, &[id, other], None).await?;
        let [ours, theirs] = &states[..] else { return Err(not_found(other)) };
        if ours.repo != theirs.repo {
            return Err(Error::in_field("other", format!("#{id} and #{other} are in different repos; move one first")));
        }
        if ours.group == theirs.group {
            return Err(Error::Conflict(format!("#{id} and #{other} are reports of the same finding already")));
        }
        let kept = edit.db.group(ours.group).await?;
        let emptied = edit.db.group(theirs.group).await?;
        if !kept.facts.can_join(&emptied.facts) {
            let message =
                format!("#{id} and #{other} have different verdicts or decisions; make them agree, then merge");
            return Err(Error::Conflict(message));
        }
        let findings = join(&mut edit, emptied.id, kept.id, &actor.name).await?;
        edit.db.assign_group(kept.id, kept.assignee.or(emptied.assignee)).await?;
        edit.notices.extend(passed_on((id, &kept.facts), (other, &emptied.facts)));
        edit.log(theirs, Change::Merged { findings, into: Some(id), action: None }, None).await?;
        edit.finish(format!("#{other} merged with #{id}")).await
    }

    /// Gives a finding a group of its own. It keeps only the verdict that was given on it.
    pub async fn split(&self, actor: &Actor, id: FindingId) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let members = edit.db.states_in_group(state.group).await?;
        let rest: Vec<_> = members.iter().filter(|member| member.id != id).collect();
        let Some(heir) = rest.first() else {
            return Err(Error::Conflict(format!("#{id} is the only report of its finding")));
        };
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
        let before = edit.db.group(state.group).await?.facts.stage();
        let mut after = Facts::default();
        rest.iter().for_each(|member| after.absorb(&member.facts));
        if after.stage() != before {
            edit.notices
                .push(format!("The answer was given on #{id}, so the finding that it left is {} now.", after.stage()));
        }
        edit.log(&state, Change::Split { from: Some(heir.id) }, None).await?;
        edit.finish(format!("#{id} is a finding of its own now")).await
    }

    /// Moves a finding, with its group, to another repo. Its run, and so its cost, stays.
    pub async fn move_to_repo(&self, actor: &Actor, id: FindingId, repo: &str) -> Result<Done> {
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        let repo = guard::repo(&mut edit.db, actor, Ability::Review, repo).await?;
        let state = edit.take(Ability::Review, &[id], Some(repo.id)).await?.pop().ok_or_else(|| not_found(id))?;
        if state.repo == repo.id {
            return Err(Error::Conflict(format!("#{id} is in `{}` already", repo.name)));
        }
        let rows = edit.db.finding_rows(&[id], &actor.scope(Ability::Read)).await?;
        if repo.sample || rows.iter().any(|row| row.sample) {
            return Err(Error::Invalid("nothing moves into or out of the sample".into()));
        }
        move_group(&mut edit, actor, state, repo, true).await?;
        // An undo repeats this in the history, for readers who may have no access to that repo.
        edit.finish(format!("#{id} moved to another repo")).await
    }
}

/// Both repos are locked. If `asks`, an actor who has not been told that it joins a twin there is told first.
pub(crate) async fn move_group(
    edit: &mut Edit<'_>,
    actor: &Actor,
    state: FindingState,
    repo: Repo,
    asks: bool,
) -> Result<()> {
    let from = edit.db.finding_rows(&[state.id], &actor.scope(Ability::Read)).await?.pop().map(|row| row.repo);
    let id = state.id;
    let left = edit.db.group(state.group).await?;
    if left.facts.standing().decision.is_some() {
        // The decision goes along, and will speak for the other repo's maintainers.
        guard::require(actor, Ability::Decide, Some(repo.id))?;
    }
    let twin = twin(&mut edit.db, &FindingState { repo: repo.id, ..state.clone() }).await?;
    let group = match &twin {
        Some(twin) => {
            let answer = passed_on((twin.nearest, &edit.db.group(twin.group).await?.facts), (id, &left.facts));
            let message = format!("In {}, #{id} is merged with #{}, which is the same bug.", repo.name, twin.nearest);
            let message = [message].into_iter().chain(answer).collect::<Vec<_>>().join(" ");
            if asks {
                guard::seen(actor, Unseen::new(Version::of("move", &message), &message))?;
                edit.notices.push(message);
            }
            twin.group
        }
        None => edit.db.add_group(repo.id).await?,
    };
    let into = twin.as_ref().map(|it| it.nearest);
    let joined = twin.map(|it| Joined::Matched { nearest: it.nearest, likeness: it.likeness });
    let users = edit.db.users().await?;
    let assignee = left
        .assignee
        .filter(|id| users.iter().any(|user| user.user() == Some(*id) && user.can(Ability::Review, repo.id)));
    let assignee = edit.db.group(group).await?.assignee.or(assignee);
    edit.db.assign_group(group, assignee).await?;
    let members = edit.db.states_in_group(state.group).await?;
    for member in &members {
        let moved = edit.change(member, |it| {
            it.repo = repo.id;
            it.group = group;
            if it.id == id
                && let Some(joined) = &joined
            {
                it.joined = joined.clone();
            }
        });
        let moved = moved.await?;
        publish(&mut edit.db, &moved).await?;
    }
    // The next to move may join it, or its twin.
    edit.db.settle_group(group).await?;
    let change = Change::Moved { findings: Some(members.len() as i64), from, to: Some(repo.name), into };
    edit.log(&FindingState { repo: repo.id, ..state }, change, None).await.map(drop)
}

/// The same bug in the repo that a finding moves to, if their answers agree.
pub(crate) async fn twin(db: &mut Db, state: &FindingState) -> Result<Option<Match>> {
    let ours = db.group(state.group).await?;
    let fingerprint = fingerprint(db, state.id).await?;
    let twin =
        Neighbours::closest(db, state.repo, &fingerprint).await?.into_iter().find(|it| it.likeness.percent >= SAME);
    let twin = if matches!(state.joined, Joined::Split { .. }) { None } else { twin };
    match twin {
        Some(twin) if db.group(twin.group).await?.facts.can_join(&ours.facts) => Ok(Some(twin)),
        _ => Ok(None),
    }
}

/// Says which of two groups takes on the other's answer when they are joined.
fn passed_on(first: (FindingId, &Facts), second: (FindingId, &Facts)) -> Option<String> {
    let mut joined = first.1.clone();
    joined.absorb(second.1);
    let stage = joined.stage();
    let ((taker, _), (giver, _)) = if first.1.stage() == stage { (second, first) } else { (first, second) };
    (first.1.stage() != second.1.stage())
        .then(|| format!("The answer on #{giver} covers #{taker} too, so both are at the stage “{}”.", stage.label()))
}
