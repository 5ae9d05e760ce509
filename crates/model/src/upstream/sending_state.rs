//! How far a fix has come: what was asked for, what has gone, and what would go next.

use super::{
    StoredSubmission, ThreadKind,
    policy::{Channel, Policy},
};
use crate::{
    findings::review::{Decision, Fact, Facts, Plan, SubmissionState},
    ids::{EventId, FindingId},
};

/// The part of a [`super::gate::GateInput`] that needs neither the report nor its replay, and so is cheap to read.
#[derive(Debug, Clone, Copy)]
pub struct SendingState<'a> {
    pub finding: FindingId,
    pub fix_version: u32,
    /// Those of its group that still stand.
    pub facts: &'a Facts,
    /// Those of its group.
    pub submissions: &'a [StoredSubmission],
}

/// Why no acceptance covers a fix.
#[derive(Debug, thiserror::Error)]
pub enum Unaccepted {
    #[error("No maintainer has accepted this finding.")]
    NoDecision,
    #[error("The maintainer accepted the fix of #{finding}, not this one.")]
    OtherFinding { finding: FindingId },
    #[error(
        "The maintainer accepted version {fix_version} of the fix, and it has been edited since, to version {now}. Ask the maintainer again."
    )]
    Edited { fix_version: u32, now: u32 },
    #[error("The maintainer {}, so there is nothing to send.", decision.describe())]
    OtherDecision { decision: Decision },
}

impl<'a> SendingState<'a> {
    /// The event at which a maintainer asked for this very version to be sent.
    pub fn acceptance(self) -> Result<EventId, Unaccepted> {
        let Some(Fact { stamp, value }) = &self.facts.decision else {
            return Err(Unaccepted::NoDecision);
        };
        match *value {
            Decision::Accepted { plan: Plan::SendPr, .. } if stamp.finding != self.finding => {
                Err(Unaccepted::OtherFinding { finding: stamp.finding })
            }
            Decision::Accepted { plan: Plan::SendPr, fix_version, .. } if fix_version != self.fix_version => {
                Err(Unaccepted::Edited { fix_version, now: self.fix_version })
            }
            Decision::Accepted { plan: Plan::SendPr, .. } => Ok(stamp.event),
            other => Err(Unaccepted::OtherDecision { decision: other }),
        }
    }

    /// The submissions that still count. One that was closed is set aside by a later acceptance of another
    /// fix, and one that was merged by a regression. A question may be closed once it has had its answer.
    pub fn standing_submissions(self) -> impl Iterator<Item = &'a StoredSubmission> {
        self.submissions.iter().filter(move |StoredSubmission { finding, progress, .. }| {
            let Some((ended, _)) = progress.ended else { return true };
            let version = progress.ours.as_ref().map(|it| it.fix_version);
            let is_another_fix = (*finding, version) != (self.finding, Some(self.fix_version));
            let is_refusal = progress.filed.as_ref().is_some_and(|it| it.reason.is_some());
            let is_retried = progress.state() == Some(SubmissionState::Closed)
                && self.acceptance().is_ok_and(|accepted| match progress.is_question() {
                    true => accepted > ended || !is_refusal,
                    false => accepted > ended && is_another_fix,
                });
            !is_retried && self.facts.regression.as_ref().is_none_or(|it| it.stamp.event < ended)
        })
    }

    /// The open issue that a pull request would answer.
    pub fn issue(self) -> Option<&'a StoredSubmission> {
        let is_open = |it: &&StoredSubmission| it.progress.state() == Some(SubmissionState::Open);
        self.standing_submissions().filter(is_open).find(|it| it.progress.kind == ThreadKind::Issue)
    }

    /// The issue in which Casebook asks about this finding, while that is open or on its way.
    pub fn question(self) -> Option<&'a StoredSubmission> {
        self.standing_submissions()
            .find(|it| it.finding == self.finding && it.progress.is_question() && it.progress.is_live())
    }

    /// The pull request that Casebook opened for this finding, while it is open.
    pub fn pull_request(self) -> Option<&'a StoredSubmission> {
        let is_open = |it: &&StoredSubmission| it.progress.state() == Some(SubmissionState::Open);
        let ours = |it: &&StoredSubmission| it.finding == self.finding && it.progress.fix_version().is_some();
        self.standing_submissions().filter(is_open).find(ours)
    }

    /// This very version has gone upstream and was closed there, so no acceptance sends it again.
    pub fn is_spent(self) -> bool {
        self.standing_submissions().any(|StoredSubmission { finding, progress, .. }| {
            let version =
                if progress.is_question() { None } else { progress.ours.as_ref().map(|ours| ours.fix_version) };
            (*finding, version, progress.state())
                == (self.finding, Some(self.fix_version), Some(SubmissionState::Closed))
        })
    }

    /// No pull request follows where the policy says so, or said so when the maintainer answered.
    pub fn is_issue_only(self, policy: &Policy) -> bool {
        let asked = |it: &Fact<Decision>| matches!(it.value, Decision::Accepted { issue_only: true, .. });
        policy.channel == Channel::Issues || self.facts.decision.as_ref().is_some_and(asked)
    }

    /// It is open or merged upstream, and no pull request could follow, so a decision here would change nothing.
    pub fn has_gone(self, policy: &Policy) -> bool {
        let issue = match policy.channel {
            Channel::Issues => None,
            _ => self.issue().and_then(|issue| issue.progress.url()),
        };
        let submission = self.facts.submission.as_ref().map(|it| &it.value);
        submission
            .is_some_and(|it| it.state != SubmissionState::Closed && (issue.is_none() || it.url.as_deref() != issue))
    }

    /// What would go out next.
    pub fn next_kind(self, policy: &Policy) -> ThreadKind {
        let is_issue = self.is_issue_only(policy) || (policy.issue_first && self.issue().is_none());
        if is_issue { ThreadKind::Issue } else { ThreadKind::PullRequest }
    }

    /// Nothing more is to go out.
    pub fn is_sent(self, policy: &Policy) -> bool {
        let kind = self.next_kind(policy);
        let leads_to_pr = |it: &StoredSubmission| {
            (kind, it.progress.kind, it.progress.state())
                == (ThreadKind::PullRequest, ThreadKind::Issue, Some(SubmissionState::Open))
        };
        let imported = self.facts.submission.as_ref().filter(|it| it.stamp.identity.is_none());
        let is_imported = imported.is_some_and(|it| {
            it.value.state != SubmissionState::Closed || !self.acceptance().is_ok_and(|event| event > it.stamp.event)
        });
        is_imported || self.standing_submissions().any(|it| !leads_to_pr(it))
    }
}
