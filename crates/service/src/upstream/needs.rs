//! The accepted fixes that get no further until one of us does something.

use casebook_api::{
    inbox::{InboxItem, MOST_HELD},
    upstream::Outgoing,
};
use casebook_model::{
    Time,
    access::Scope,
    upstream::{
        StoredSubmission,
        gate::{Hold, HoldKind},
        offer::Offer,
        policy::Channel,
    },
};
use casebook_store::Db;

use super::{
    outbox::{lines_of, or_no_forge},
    waiting::{Waiting, WaitingLine},
};
use crate::Result;

#[derive(Default)]
pub(crate) struct Needs {
    /// Sending it, or a follow-up, was tried and has failed.
    pub failed: Vec<InboxItem>,
    pub held: Vec<InboxItem>,
}

/// Whether the maintainer has been asked again since they accepted, so that it is their turn.
fn is_asked_again(fix: &Waiting, links: &[Offer], live: &[StoredSubmission]) -> bool {
    let accepted_at = fix.decision.as_ref().map(|decision| decision.stamp.at);
    let version = fix.progress.ours.as_ref().map_or(0, |ours| ours.fix_version);
    links.iter().any(|link| link.findings.contains(&fix.finding) && Some(link.created_at) > accepted_at)
        || live.iter().any(|it| {
            it.finding == fix.finding
                && it.progress.ours.as_ref().is_some_and(|ours| ours.questions.len() > 1)
                && it.progress.is_asking(version)
        })
}

/// The first hold that we could lift. Time lifts that of pace, and a finding that is rejected or fixed needs nothing.
fn our_hold(holds: &[Hold], is_their_turn: bool) -> Option<&Hold> {
    if holds.iter().any(|hold| matches!(hold.kind, HoldKind::Rejected | HoldKind::AlreadySent)) {
        return None;
    }
    holds.iter().find(|hold| match hold.kind {
        HoldKind::Pace => false,
        HoldKind::NotAccepted => !is_their_turn,
        _ => true,
    })
}

/// What an open pull request of ours needs. `current` is the version that the fix is at.
fn need_of_open(line: &Outgoing, current: u32) -> Option<String> {
    let sent = line.url.as_ref().and(line.fix_version)?;
    if !line.follow_ups.is_empty() {
        return None;
    }
    if sent != current {
        return Some(format!("The fix has changed since it was sent. Check version {current}, and then push it."));
    }
    if line.review.has_conflicts() {
        return Some("The pull request has conflicts, and needs a rebase.".into());
    }
    let check = line.review.readiness.as_ref()?.failing().next()?;
    Some(format!("The check “{}” of the pull request does not pass.", check.name))
}

impl Needs {
    /// `live` are the submissions that are open or on their way, and `links` the private links that still work.
    pub async fn of(db: &mut Db, scope: &Scope, live: &[StoredSubmission], links: &[Offer], now: Time) -> Result<Self> {
        let mut needs = Self::default();
        let states = db.states(&Vec::from_iter(live.iter().map(|it| it.finding))).await?;
        for line in lines_of(db, live, scope).await? {
            let item = |detail: String| InboxItem::about(line.finding, &line.repo, &line.title, Some(detail));
            let failed_send = line.holds.first().map(|hold| hold.why.clone());
            let failed_follow_up = line.follow_ups.iter().find(|it| it.failure.is_some()).map(|it| it.describe());
            needs.failed.extend(failed_send.or(failed_follow_up).map(item));
            let state = states.iter().find(|state| state.id == line.finding);
            needs.held.extend(state.and_then(|state| need_of_open(&line, state.fix_version)).map(item));
        }

        for repo in db.repos_with_accepted(scope).await? {
            let mut queue = WaitingLine::of(db, repo, now).await?.reading_only(MOST_HELD);
            if queue.to.policy.channel == Channel::Nothing || queue.to.stop.is_some() {
                continue;
            }
            while let Some(fix) = queue.next(db).await? {
                let holds = or_no_forge(fix.holds.clone(), &queue.to);
                if !fix.is_fixed
                    && let Some(hold) = our_hold(&holds, is_asked_again(&fix, links, live))
                {
                    needs.held.push(InboxItem::about(
                        fix.finding,
                        &queue.to.repo.name,
                        &fix.title,
                        Some(hold.why.clone()),
                    ));
                }
                if needs.held.len() >= MOST_HELD {
                    needs.held.truncate(MOST_HELD);
                    return Ok(needs);
                }
            }
        }
        Ok(needs)
    }
}
