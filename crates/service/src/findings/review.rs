//! Verdicts, decisions, ratings, comments and assignment.

use casebook_model::access::Identity;
use std::collections::BTreeSet;

use casebook_api::{findings::Joined, history::Change, repos::settings::Section, upstream::hook::NewsKind, versions};
use casebook_model::{
    access::{Ability, Actor},
    findings::{
        review::{Decision, DecisionKind, Fact, Facts, Plan, Reason, Stamp, Verdict, VerdictKind},
        score::{Dimension, MAX_RATING, Rater, Rating},
    },
    ids::{EventId, FindingId, ReplayId},
    jobs::JobKind,
    text::counted,
    upstream::{
        gate::CLOSED_UPSTREAM,
        policy::{Channel, Policy},
    },
    version::{Unseen, Version},
};
use casebook_store::{Db, FindingState, NewJob};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ReviewService, edit::Edit};
use crate::{
    Done, Error, Result, guard,
    upstream::{Standing, has_forge},
};

const MAX_BULK: usize = 500;

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VerdictRequest {
    pub verdict: VerdictKind,
    /// Required for a rejection.
    pub reason: Option<Reason>,
    /// Markdown.
    pub note: Option<String>,
    /// The events of other people's verdicts that you have seen and mean to overrule.
    #[serde(default)]
    pub replaces: Vec<EventId>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionRequest {
    pub decision: DecisionKind,
    /// The version of the fix that you saw. If there is a later one, the answer is 409. The default is the current one.
    pub fix_version: Option<u32>,
    /// With `fix_version`: the replay whose repaired patch you saw, if you saw one.
    pub replay: Option<ReplayId>,
    /// For an acceptance. The default is `send_pr`.
    pub plan: Option<Plan>,
    /// Required for declining.
    pub reason: Option<Reason>,
    /// Markdown.
    pub note: Option<String>,
    /// The event of another maintainer's decision that you have seen and mean to overrule.
    #[serde(default)]
    pub replaces: Vec<EventId>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RatingRequest {
    pub dimension: Dimension,
    /// 0 to 5. Null removes the reviewer's rating.
    #[schema(maximum = 5)]
    pub value: Option<u8>,
    /// Required with a value.
    pub reason: Option<String>,
}

/// Refuses to replace a person's answer unseen. Otherwise gives what to tell of an unseen one.
///
/// An actor who does not say what they saw is taken to know their own answers, and those in `replaces`.
fn check_earlier<T: Copy>(
    actor: &Actor,
    (id, answer): (FindingId, String),
    earlier: Option<&Fact<T>>,
    replaces: &[EventId],
    describe: fn(T) -> String,
) -> Result<Option<String>> {
    let is_known = |stamp: &Stamp| match &actor.seen {
        _ if replaces.contains(&stamp.event) => true,
        Some(seen) => seen.contains(&versions::answer(stamp.event)),
        None => stamp.identity == Some(actor.identity),
    };
    let Some(Fact { stamp, value }) = earlier.filter(|it| !is_known(&it.stamp)) else { return Ok(None) };
    let theirs = describe(*value);
    if stamp.identity.is_none() {
        return Ok(Some(format!("#{id} had been imported as {theirs}.")));
    }
    let message = format!("#{id} was already {theirs} by {} at {}", stamp.by, stamp.at.format("%Y-%m-%d %H:%M UTC"));
    if theirs == answer {
        return Ok(Some(format!("{message}.")));
    }
    let unseen = Unseen::new(versions::answer(stamp.event), message).between(theirs, answer);
    Err(Unseen { event: Some(stamp.event), ..unseen }.into())
}

/// A rejection holds back what a maintainer has asked for, so it is announced first. Gives what to tell afterwards.
fn check_acceptance(actor: &Actor, id: FindingId, standing: &Facts) -> Result<Option<String>> {
    let accepted = if standing.is_accepted() { standing.decision.as_ref() } else { None };
    let Some(Fact { stamp, value }) = accepted else {
        return Ok(None);
    };
    let message = format!(
        "#{id} was {} by {}. That decision stands, but nothing is sent for a finding that the team rejects",
        value.describe(),
        stamp.by
    );
    guard::seen(actor, Unseen::new(Version::of("rejection", &stamp.event), &message))?;
    Ok(Some(format!("{message}.")))
}

/// A verdict covers the whole group, so its giver must have seen the reports that someone else has merged into it.
/// Duplicates that an import brings need no asking: they would inherit the verdict anyway.
async fn check_merges(db: &mut Db, actor: &Actor, state: &FindingState) -> Result<()> {
    let size = db.group_size(state.group).await?;
    let version = versions::reports(state.id, size);
    if size == 1 || actor.has_seen(&version) {
        return Ok(());
    }
    let merger = db.states_in_group(state.group).await?.into_iter().rev().find_map(|member| match member.joined {
        Joined::Merged { by } if by != actor.name => Some(by),
        _ => None,
    });
    let Some(by) = merger else { return Ok(()) };
    let message = format!(
        "#{} has changed since you loaded it: after a merge by {by}, your verdict would cover {}",
        state.id,
        counted(size, "report")
    );
    Err(Unseen::new(version, message).into())
}

/// Records a verdict on one finding, which covers its group.
pub(crate) async fn judge(
    edit: &mut Edit<'_>,
    actor: &Actor,
    state: &FindingState,
    verdict: Verdict,
    request: &VerdictRequest,
) -> Result<()> {
    let standing = edit.db.group(state.group).await?.facts.standing();
    let notice = check_earlier(
        actor,
        (state.id, verdict.describe()),
        standing.verdict.as_ref(),
        &request.replaces,
        Verdict::describe,
    )?;
    check_merges(&mut edit.db, actor, state).await?;
    if matches!(verdict, Verdict::Rejected(_)) {
        edit.notices.extend(check_acceptance(actor, state.id, &standing)?);
    }
    edit.notices.extend(notice);
    let stamp = edit.log(state, Change::Verdict { value: verdict, imported: false }, request.note.as_deref()).await?;
    if !matches!(verdict, Verdict::Rejected(_)) && has_forge(&mut edit.db, state.repo).await? {
        edit.db.queue_job(NewJob::about(JobKind::Search, state.repo, state.id), stamp.at).await?;
    }

    // Other members keep a verdict of their own only if it agrees, or dates from before a regression.
    let since = standing.regression.map(|it| it.stamp.event);
    let mut members = edit.db.states_with_facts(state.group).await?;
    members.retain(|member| {
        let own = member.facts.verdict.as_ref();
        member.id != state.id && own.is_some_and(|own| own.value != verdict && Some(own.stamp.event) > since)
    });
    for member in members.iter().chain([state]) {
        let stamp = Stamp { finding: state.id, ..stamp.clone() };
        edit.change(member, |it| it.facts.verdict = Some(Fact { stamp, value: verdict })).await?;
    }
    Ok(())
}

impl ReviewService {
    pub async fn give_verdict(&self, actor: &Actor, id: FindingId, request: &VerdictRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let verdict = Verdict::new(request.verdict, request.reason)?;
        judge(&mut edit, actor, &state, verdict, request).await?;
        edit.finish(format!("#{id} {}", verdict.describe())).await
    }

    /// One verdict on many groups, undone as one. Groups that someone else has answered are left, and named.
    pub async fn give_verdicts(&self, actor: &Actor, ids: &[FindingId], request: &VerdictRequest) -> Result<Done> {
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        if !(1..=MAX_BULK).contains(&ids.len()) {
            return Err(Error::Invalid(format!("select 1 to {MAX_BULK} findings")));
        }
        let mut states = edit.take(Ability::Review, ids, None).await?;
        let verdict = Verdict::new(request.verdict, request.reason)?;
        let mut groups = BTreeSet::new();
        states.retain(|state| groups.insert(state.group));
        let mut given = 0;
        let mut overruled = Vec::new();
        for state in &states {
            let earlier = edit.db.group(state.group).await?.facts.standing().verdict;
            match judge(&mut edit, actor, state, verdict, request).await {
                Ok(()) => given += 1,
                Err(Error::Unseen(unseen)) => {
                    edit.notices.push(format!("{unseen}, so it was left as it is."));
                    continue;
                }
                Err(error) => return Err(error),
            }
            if let Some(Fact { stamp, value }) = earlier
                && value != verdict
                && stamp.identity.is_some_and(|identity| identity != actor.identity)
            {
                overruled.push(format!("#{} was {} by {}", state.id, value.describe(), stamp.by));
            }
        }
        if given == 0 {
            return Err(Error::Conflict(edit.notices.join(" ")));
        }
        if !overruled.is_empty() {
            let count = counted(overruled.len() as i64, "verdict");
            edit.notices.insert(0, format!("This replaced {count} of your colleagues: {}.", overruled.join("; ")));
        }
        let mut summary = format!("{} {}", counted(given, "finding"), verdict.describe());
        if let left @ 1.. = states.len() as i64 - given {
            summary +=
                &format!("; {left} left, because someone else had changed {}", if left == 1 { "it" } else { "them" });
        }
        edit.finish(summary).await
    }

    /// Takes the verdict off a finding's group, whoever gave it.
    pub async fn reopen(&self, actor: &Actor, id: FindingId) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let standing = edit.db.group(state.group).await?.facts.standing();
        let Some(Fact { stamp, value }) = standing.verdict else {
            return Err(Error::Conflict(format!("#{id} has no verdict")));
        };
        if standing.decision.is_some() || standing.submission.is_some() {
            return Err(Error::Conflict(format!(
                "#{id} has reached its maintainers, so it cannot be unreviewed again"
            )));
        }
        let theirs = format!("{} by {}", value.describe(), stamp.by);
        guard::seen(actor, Unseen::change(versions::answer(stamp.event), "the verdict").between(theirs, "unreviewed"))?;
        edit.log(&state, Change::Reopened, None).await?;
        // A verdict from before a regression no longer stands, and stays as the record of that time.
        let since = standing.regression.map(|it| it.stamp.event);
        for member in edit.db.states_with_facts(state.group).await? {
            edit.change(&member, |it| drop(it.facts.verdict.take_if(|own| Some(own.stamp.event) > since))).await?;
        }
        edit.finish(format!("#{id} waits for a verdict again")).await
    }

    pub async fn decide(&self, actor: &Actor, id: FindingId, request: &DecisionRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Decide, id).await?;
        let value = self.record_decision(&mut edit, actor, &state, request).await?;
        let done = edit.finish(format!("#{id} {}", value.describe())).await?;
        self.supervisor.wake();
        Ok(done)
    }

    pub(crate) async fn record_decision(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        state: &FindingState,
        request: &DecisionRequest,
    ) -> Result<Decision> {
        let id = state.id;
        let replay = edit.db.current_replay(state).await?;
        let replay = replay.filter(|it| it.evidence.clean_patch().is_some());
        let current = (state.fix_version, replay.map(|it| it.id));
        let seen = request.fix_version.map_or(current, |version| (version, request.replay));
        let issue_only = edit.db.setting::<Policy>(state.repo, Section::Policy).await?.channel == Channel::Issues;
        let value = Decision::new(request.decision, request.plan, request.reason, seen, issue_only)?;
        if value.gist() == Ok(Plan::SendPr) && seen != current && seen != (current.0, None) {
            return Err(Error::Conflict("the fix has changed since you saw it; look at it again, then answer".into()));
        }
        let standing = Standing::of(&mut edit.db, state).await?;
        let sending_state = standing.sending_state(state);
        edit.notices
            .extend((value.gist() == Ok(Plan::SendPr) && sending_state.is_spent()).then(|| CLOSED_UPSTREAM.into()));
        let earlier = sending_state.facts.decision.as_ref().filter(|it| !it.is_outdated(id, state.fix_version));
        edit.notices.extend(check_earlier(
            actor,
            (id, value.describe()),
            earlier,
            &request.replaces,
            Decision::describe,
        )?);
        self.put_decision(edit, actor, state, value, request.note.as_deref()).await.map(|_| value)
    }

    pub(crate) async fn put_decision(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        state: &FindingState,
        value: Decision,
        note: Option<&str>,
    ) -> Result<Stamp> {
        let id = state.id;
        let stamp = edit.log(state, Change::Decision { value }, note).await?;
        let has_note = note.is_some_and(|note| !note.trim().is_empty());
        let is_news = match actor.identity {
            // A plain yes needs nobody: the fix goes out, or shows among those that are held.
            Identity::Offer(_) | Identity::Forge => has_note || value.gist() != Ok(Plan::SendPr),
            _ => has_note,
        };
        if is_news {
            edit.db.open_message(stamp.event, actor.offer()).await?;
        }
        // A group has one decision: an earlier one must not come back to life through a split.
        for member in edit.db.states_with_facts(state.group).await?.iter().filter(|member| member.id != id) {
            edit.change(member, |it| it.facts.decision = None).await?;
        }
        edit.change(state, |it| it.facts.decision = Some(Fact { stamp: stamp.clone(), value })).await?;
        let text = format!("#{id} was {} by {}", value.describe(), actor.name);
        self.hooks.announce(&mut edit.db, NewsKind::Decision, (state.repo, Some(id)), text, None).await?;
        Ok(stamp)
    }

    /// Overrides one dimension of the score, or removes the override.
    pub async fn rate(&self, actor: &Actor, id: FindingId, request: &RatingRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let RatingRequest { dimension, value, .. } = *request;
        let reason = request.reason.as_deref().unwrap_or_default().trim();
        if value.is_some_and(|value| value > MAX_RATING) {
            return Err(Error::in_field("value", format!("a rating is a whole number from 0 to {MAX_RATING}")));
        }
        if value.is_some() && !(1..=500).contains(&reason.chars().count()) {
            return Err(Error::in_field("reason", "an override needs a reason, of at most 500 characters"));
        }
        if let Some(it) = state.ratings.effective(dimension).filter(|it| it.source == Rater::Reviewer) {
            let theirs = format!("{}, by {}: {}", it.value, it.by.as_deref().unwrap_or("a reviewer"), it.reason);
            let yours = value.map_or("no override".into(), |value| format!("{value}: {reason}"));
            let unseen =
                Unseen::change(versions::rating(id, dimension, it.value), &format!("the {dimension} of #{id}"));
            guard::seen(actor, unseen.between(theirs, yours))?;
        }
        let change = Change::Rated { dimension, value };
        let summary = format!("#{id}: {}", change.describe());
        edit.log(&state, change, Some(reason)).await?;
        let by = Some(actor.name.clone());
        edit.change(&state, |it| match value {
            Some(value) => {
                it.ratings.set(Rating { dimension, source: Rater::Reviewer, value, reason: reason.into(), by })
            }
            None => it.ratings.clear(dimension, Rater::Reviewer),
        })
        .await?;
        edit.finish(summary).await
    }

    pub async fn comment(&self, actor: &Actor, id: FindingId, body: &str) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        if body.trim().is_empty() {
            return Err(Error::in_field("note", "the comment is empty"));
        }
        edit.log(&state, Change::Commented, Some(body)).await?;
        edit.finish(format!("Commented on #{id}")).await
    }

    /// Assigns the finding's group to a member who can review it, or to nobody.
    pub async fn assign(&self, actor: &Actor, id: FindingId, member: Option<&str>) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let users = edit.db.users().await?;
        let find = |name: &str| {
            let fits = |user: &&Actor| {
                user.name.to_lowercase() == name.to_lowercase() && user.can(Ability::Review, state.repo)
            };
            users
                .iter()
                .find(fits)
                .ok_or_else(|| Error::Invalid(format!("no member called `{name}` can review this repo")))
        };
        let assignee = member.map(find).transpose()?;
        let old = edit.db.group(state.group).await?.assignee;
        let new = assignee.and_then(Actor::user);
        if let Some(theirs) = users.iter().find(|user| old.is_some() && user.user() == old && old != new) {
            let unseen = Unseen::change(versions::assignee(id, &theirs.name), &format!("the assignee of #{id}"));
            guard::seen(actor, unseen.between(&theirs.name, assignee.map_or("nobody", |user| &user.name)))?;
        }
        edit.db.assign_group(state.group, new).await?;
        let change = Change::Assigned { to: assignee.map(|user| user.name.clone()) };
        let summary = format!("#{id}: {}", change.describe());
        edit.log(&state, change, None).await?;
        edit.finish(summary).await
    }
}
