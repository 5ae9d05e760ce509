//! The accepted findings of one repo that have yet to go, in the order in which they were asked for.

use std::collections::{HashMap, VecDeque};

use casebook_model::{
    Time,
    findings::review::{Decision, Fact, Facts, Plan, Stamp},
    ids::{EventId, FindingId, RepoId, SubmissionId},
    upstream::{OurSubmission, Progress, StoredSubmission, gate::Hold, sending_state::SendingState},
};
use casebook_store::{Db, FindingState};

use super::{
    gate_input::{Destination, FixToSend},
    gate_rows::GateRows,
    outgoing_fix::Form,
};
use crate::Result;

/// How many are read at once. That bounds the memory which their replays take.
const AT_ONCE: usize = 1_024;

pub(super) struct Waiting {
    pub finding: FindingId,
    pub title: String,
    /// The maintainer's acceptance.
    pub asked: EventId,
    pub decision: Option<Fact<Decision>>,
    /// The project no longer has the bug.
    pub is_fixed: bool,
    pub progress: Progress,
    pub holds: Vec<Hold>,
}

/// Asks the gate about each in turn, and no further than the caller reads. One that may go counts against the limits
/// of those behind it.
pub(super) struct WaitingLine {
    pub to: Destination,
    now: Time,
    /// Each acceptance with its group's facts, the latest first.
    accepted: Vec<(Stamp, Facts)>,
    unsent: VecDeque<(EventId, FindingState)>,
    /// Of those in `unsent`.
    rows: GateRows,
    at_once: usize,
}

impl WaitingLine {
    pub async fn of(db: &mut Db, repo: RepoId, now: Time) -> Result<Self> {
        let asking = |facts: Facts| {
            let facts = facts.standing();
            let decision = facts.decision.as_ref()?;
            let stamp = decision.stamp.clone();
            matches!(decision.value, Decision::Accepted { plan: Plan::SendPr, .. }).then_some((stamp, facts))
        };
        let mut accepted: Vec<_> = db.accepted_groups(repo).await?.into_iter().filter_map(asking).collect();
        accepted.sort_by_cached_key(|(stamp, _)| std::cmp::Reverse(stamp.event));
        Ok(Self {
            to: Destination::of(db, repo, now).await?,
            now,
            accepted,
            unsent: VecDeque::new(),
            rows: GateRows::default(),
            at_once: AT_ONCE,
        })
    }

    /// For a caller that will read no more than these.
    pub fn reading_only(self, count: usize) -> Self {
        Self { at_once: count.clamp(64, AT_ONCE), ..self }
    }

    /// Takes the next few acceptances, and keeps those that have not gone.
    async fn sift(&mut self, db: &mut Db) -> Result<()> {
        let some = self.accepted.split_off(self.accepted.len().saturating_sub(self.at_once));
        let states = db.states(&Vec::from_iter(some.iter().map(|it| it.0.finding))).await?;
        let submissions = db.submissions_by_group(&Vec::from_iter(states.iter().map(|it| it.group))).await?;
        let mut states: HashMap<_, _> = states.into_iter().map(|it| (it.id, it)).collect();
        for (stamp, facts) in some.iter().rev() {
            let Some(state) = states.remove(&stamp.finding) else { continue };
            let submissions = submissions.get(&state.group).map_or(&[][..], Vec::as_slice);
            let sending_state = SendingState { finding: state.id, fix_version: state.fix_version, facts, submissions };
            self.unsent.extend((!sending_state.is_sent(&self.to.policy)).then_some((stamp.event, state)));
        }
        self.rows = GateRows::of(db, &Vec::from_iter(self.unsent.iter().map(|(_, state)| state.clone()))).await?;
        Ok(())
    }

    pub async fn next(&mut self, db: &mut Db) -> Result<Option<Waiting>> {
        while self.unsent.is_empty() && !self.accepted.is_empty() {
            self.sift(db).await?;
        }
        let Some((asked, state)) = self.unsent.pop_front() else { return Ok(None) };
        let it = FixToSend::from_rows(&mut self.rows, &state, &self.to, None, Form::Accepted)?;
        let kind = it.gate_input.sending_state().next_kind(&self.to.policy);
        let holds = it.may_send(&self.to).err().unwrap_or_default();
        let ours = OurSubmission { mark: it.mark(kind), fix_version: state.fix_version, ..OurSubmission::default() };
        let progress = Progress::new(kind, Some(ours), self.now);
        if holds.is_empty() {
            let progress = progress.clone();
            self.to.recent.push(StoredSubmission {
                id: SubmissionId(0),
                finding: state.id,
                repo: state.repo,
                progress,
            });
        }
        Ok(Some(Waiting {
            finding: state.id,
            title: it.claim.title,
            asked,
            is_fixed: it.gate_input.facts.fixed.is_some(),
            decision: it.gate_input.facts.decision,
            progress,
            holds,
        }))
    }

    /// The next that nothing holds. A repo with no forge has none.
    pub async fn next_to_send(&mut self, db: &mut Db) -> Result<Option<Waiting>> {
        while self.to.forge.kind.is_some()
            && let Some(it) = self.next(db).await?
        {
            if it.holds.is_empty() {
                return Ok(Some(it));
            }
        }
        Ok(None)
    }

    /// The repo as it will be once those ahead of `finding` have had their turn. If it is not in line, all are ahead.
    pub async fn ahead_of(mut self, db: &mut Db, finding: FindingId) -> Result<Destination> {
        if let Some(place) = self.accepted.iter().position(|it| it.0.finding == finding) {
            self.accepted.drain(..=place);
        }
        while self.next(db).await?.is_some() {}
        Ok(self.to)
    }
}
