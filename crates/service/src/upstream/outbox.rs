//! What waits to go out and why, and what has gone.

use std::{cmp::Reverse, collections::HashMap};

use casebook_api::upstream::{Acceptance, OutboxState, Outgoing};
use casebook_model::{
    Time,
    access::{Actor, Scope},
    findings::review::SubmissionState,
    ids::{EventId, FindingId, RepoId, SubmissionId},
    jobs::JobKind,
    upstream::{
        Progress, StoredSubmission,
        gate::{Hold, HoldKind},
    },
};
use casebook_store::Db;

use super::{UpstreamService, gate_input::Destination, waiting::WaitingLine};
use crate::{Error, Result, guard};

#[derive(Debug)]
pub struct OutboxPage {
    /// By state. What is held comes first, in the order in which it would leave.
    pub lines: Vec<Outgoing>,
    /// Pass as `after` for more.
    pub next: Option<String>,
}

/// A line's place among the pages: what waits, by repo; then what is open or on its way; then what has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Waiting(RepoId, EventId),
    Live(Reverse<SubmissionId>),
    Ended(Reverse<SubmissionId>),
}

impl Place {
    fn cursor(self) -> String {
        match self {
            Self::Waiting(repo, asked) => format!("0_{repo}_{asked}"),
            Self::Live(Reverse(id)) => format!("1_{id}"),
            Self::Ended(Reverse(id)) => format!("2_{id}"),
        }
    }

    fn of_cursor(cursor: &str) -> Result<Self> {
        match cursor.split('_').map(|part| part.parse().ok()).collect::<Option<Vec<i64>>>().as_deref() {
            Some(&[0, repo, asked]) => Ok(Self::Waiting(RepoId(repo), EventId(asked))),
            Some(&[1, id]) => Ok(Self::Live(Reverse(SubmissionId(id)))),
            Some(&[2, id]) => Ok(Self::Ended(Reverse(SubmissionId(id)))),
            _ => Err(Error::Invalid(
                "`after` is not a position in the outbox; take its value from the previous page".into(),
            )),
        }
    }
}

pub(super) fn or_no_forge(holds: Vec<Hold>, to: &Destination) -> Vec<Hold> {
    let why = if to.repo.sample {
        "This finding is part of the sample, so no pull request is opened. Download its patch to see what would be sent."
    } else {
        "No forge is set up. Export the patch and send it yourself, or set up a forge, such as GitHub, in the repo's settings."
    };
    if holds.is_empty() && to.forge.kind.is_none() {
        vec![Hold { kind: HoldKind::NoForge, why: why.into() }]
    } else {
        holds
    }
}

fn line(finding: FindingId, repo: &str, title: &str, progress: &Progress, holds: Vec<Hold>) -> Outgoing {
    let filed = progress.filed.as_ref();
    Outgoing {
        finding,
        repo: repo.into(),
        title: title.into(),
        kind: progress.kind,
        state: match progress.state() {
            None if holds.is_empty() => OutboxState::Sending,
            None => OutboxState::Held,
            Some(SubmissionState::Open) => OutboxState::Open,
            Some(SubmissionState::Merged) => OutboxState::Merged,
            Some(SubmissionState::Closed) => OutboxState::Closed,
        },
        holds,
        url: progress.url().map(Into::into),
        filed_at: filed.and_then(|it| it.filed_at),
        answer: filed.and_then(|it| it.answer.clone()),
        reason: filed.and_then(|it| it.reason),
        trouble: None,
        fix_version: progress.fix_version(),
        acceptance: None,
        is_question: progress.is_question(),
        is_linked: progress.ours.is_none(),
        review: progress.review.clone(),
        follow_ups: progress.follow_ups.clone(),
    }
}

fn failure(progress: &Progress, why: &str) -> Hold {
    let doubt = if progress.is_untried() {
        ""
    } else {
        " The pull request or issue may have been opened all the same, so it still counts towards this repo's limits."
    };
    Hold { kind: HoldKind::Failed, why: format!("Sending failed: {}.{doubt}", why.trim_end_matches('.')) }
}

pub(super) async fn lines_of(db: &mut Db, submissions: &[StoredSubmission], scope: &Scope) -> Result<Vec<Outgoing>> {
    Ok(placed_lines(db, submissions, scope).await?.into_iter().map(|it| it.1).collect())
}

async fn placed_lines(db: &mut Db, submissions: &[StoredSubmission], scope: &Scope) -> Result<Vec<(Place, Outgoing)>> {
    let ids: Vec<FindingId> = submissions.iter().map(|it| it.finding).collect();
    let rows: HashMap<_, _> = db.finding_rows(&ids, scope).await?.into_iter().map(|row| (row.id, row)).collect();
    let subjects: Vec<i64> = submissions.iter().map(|it| it.id.0).collect();
    let troubles = db.troubles(&[JobKind::Send, JobKind::Follow], &subjects).await?;
    let failed = db.given_up(JobKind::Send, &Vec::from_iter(troubles.keys().copied())).await?;
    let decisions = rows.values().filter_map(|row| Some(row.facts.decision.as_ref()?.stamp.event));
    let notes = db.event_notes(&Vec::from_iter(decisions)).await?;
    let outgoing = |it: &StoredSubmission| {
        let row = rows.get(&it.finding)?;
        let trouble = troubles.get(&it.id.0).cloned();
        let place = if it.progress.is_live() { Place::Live } else { Place::Ended }(Reverse(it.id));
        let holds = match &trouble {
            Some(why) if failed.contains(&it.id.0) => vec![failure(&it.progress, why)],
            _ => Vec::new(),
        };
        let decision = if it.progress.ours.is_some() { row.facts.decision.as_ref() } else { None };
        let acceptance = decision.and_then(|it| Acceptance::of(it, notes.get(&it.stamp.event).cloned()));
        Some((place, Outgoing { trouble, acceptance, ..line(it.finding, &row.repo, &row.title, &it.progress, holds) }))
    };
    Ok(submissions.iter().filter_map(outgoing).collect())
}

/// Up to `room` of the lines that wait.
async fn waiting(
    db: &mut Db,
    scope: &Scope,
    after: Option<Place>,
    room: usize,
    now: Time,
) -> Result<Vec<(Place, Outgoing)>> {
    let mut lines = Vec::new();
    for repo in db.repos_with_accepted(scope).await? {
        if lines.len() == room || after >= Some(Place::Waiting(repo, EventId(i64::MAX))) {
            continue;
        }
        let mut queue = WaitingLine::of(db, repo, now).await?.reading_only(room);
        while lines.len() < room
            && let Some(it) = queue.next(db).await?
        {
            let place = Place::Waiting(repo, it.asked);
            let holds = or_no_forge(it.holds, &queue.to);
            if after < Some(place) {
                let acceptance = it.decision.and_then(|it| Acceptance::of(&it, None));
                let line = line(it.finding, &queue.to.repo.name, &it.title, &it.progress, holds);
                lines.push((place, Outgoing { acceptance, fix_version: None, ..line }));
            }
        }
    }

    let asked = |place: &Place| if let Place::Waiting(_, event) = *place { Some(event) } else { None };
    let mut notes = db.event_notes(&Vec::from_iter(lines.iter().filter_map(|(place, _)| asked(place)))).await?;
    for (place, line) in &mut lines {
        if let Some((event, acceptance)) = asked(place).zip(line.acceptance.as_mut()) {
            acceptance.note = notes.remove(&event);
        }
    }
    Ok(lines)
}

/// Up to `room` of the lines that have a submission.
async fn submitted(db: &mut Db, scope: &Scope, after: Option<Place>, room: usize) -> Result<Vec<(Place, Outgoing)>> {
    let parts = match after {
        Some(Place::Ended(Reverse(id))) => vec![(false, Some(id))],
        Some(Place::Live(Reverse(id))) => vec![(true, Some(id)), (false, None)],
        _ => vec![(true, None), (false, None)],
    };
    let mut submissions = Vec::new();
    for (is_live, before) in parts {
        submissions.extend(db.submissions(scope, is_live, before, room - submissions.len()).await?);
    }
    placed_lines(db, &submissions, scope).await
}

/// Those that the outbox shows as held.
pub(crate) async fn held_findings(db: &mut Db, scope: &Scope, now: Time) -> Result<Vec<FindingId>> {
    let mut lines = waiting(db, scope, None, usize::MAX, now).await?;
    let live = db.submissions(scope, true, None, usize::MAX).await?;
    lines.extend(placed_lines(db, &live, scope).await?);
    Ok(lines.into_iter().filter(|it| it.1.state == OutboxState::Held).map(|it| it.1.finding).collect())
}

impl UpstreamService {
    /// All of it, however long.
    pub async fn outbox(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<Outgoing>> {
        Ok(self.outbox_page(actor, repo, None, usize::MAX).await?.lines)
    }

    pub async fn outbox_page(
        &self,
        actor: &Actor,
        repo: Option<&str>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<OutboxPage> {
        let mut db = self.store.snapshot().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let after = after.map(Place::of_cursor).transpose()?;
        let room = limit.saturating_add(1);
        let mut lines = waiting(&mut db, &scope, after, room, self.clock.now()).await?;
        lines.extend(submitted(&mut db, &scope, after, room - lines.len()).await?);
        let has_more = lines.len() > limit;
        lines.truncate(limit);
        let next = if has_more { lines.last().map(|last| last.0.cursor()) } else { None };
        // Of what is being sent, that which has begun comes first.
        lines.sort_by_key(|(place, it)| (it.state, matches!(place, Place::Waiting(..))));
        Ok(OutboxPage { lines: lines.into_iter().map(|it| it.1).collect(), next })
    }
}
