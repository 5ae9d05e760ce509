//! May this go out, and if not, why? The outbox, the export and the sender all ask [`may_send`]. A question on the
//! forge must pass [`may_ask`], and a new version of an open pull request [`may_update`].
//!
//! To add a hold, add an `if` to the function in `rules.rs` that has its subject. A fact that [`GateInput`] lacks is
//! gathered in the service's `upstream/gate_input.rs`. Each hold has a test in `tests/it/gate.rs`.

mod hold;
mod input;
mod rules;

use self::hold::Holds;
pub use self::{
    hold::{Hold, HoldKind},
    input::{GateInput, JoinedTest, Load, Outline},
};
use super::{
    ThreadKind,
    policy::{Channel, Policy},
    sending_state::Unaccepted,
    submission_draft::Commit,
};
use crate::findings::review::{Plan, SubmissionState, Verdict};

/// Why an acceptance of a fix that was closed upstream has no effect.
pub const CLOSED_UPSTREAM: &str = "This version of the fix was closed upstream, and nothing is sent twice. Reopen it there, or edit the fix and ask the maintainer again.";
/// A forge takes at most 65,536 characters in an issue.
const LONGEST_ASKED: usize = 40_000;

/// What may go out now, or every reason why nothing may. `load` leaves out this fix itself.
pub fn may_send(input: &GateInput, policy: &Policy, load: Load) -> Result<ThreadKind, Vec<Hold>> {
    let sending = input.sending_state();
    if sending.is_sent(policy) {
        return Err(vec![Hold { kind: HoldKind::AlreadySent, why: why_sent(input).into() }]);
    }

    // An issue that goes first waits until its pull request could follow.
    let has_commit = !sending.is_issue_only(policy);
    let mut holds = Holds::default();
    rules::acceptance(input, policy, &mut holds);
    rules::finding(input, policy, &mut holds);
    if has_commit {
        rules::fix(input, policy, &mut holds);
    }
    rules::description(input, policy, has_commit, &mut holds);
    rules::pace(input, policy, load, &mut holds);
    holds.into_result(sending.next_kind(policy))
}

/// Whether a person may ask on the forge if this fix is wanted. It is all that goes out with no acceptance.
pub fn may_ask(input: &GateInput, policy: &Policy, load: Load) -> Result<(), Vec<Hold>> {
    let mut holds = Holds::default();
    if !policy.ask_on_forge {
        holds.add(HoldKind::Policy, "This repo's policy does not allow asking the maintainers on its forge.");
    }
    if policy.channel == Channel::Issues {
        holds.add(
            HoldKind::Policy,
            "This repo takes no pull requests, so its maintainers cannot be asked whether they want one.",
        );
    }
    if input.hides_maintainers {
        holds.add(
            HoldKind::Policy,
            "This repo belongs to an organisation, and its forge does not tell our account who may write to it. An answer there could not be verified, so use a private link.",
        );
    }
    hold_repeated_question(input, policy, &mut holds);

    let is_confirmed = input.facts.verdict.as_ref().is_some_and(|verdict| verdict.value == Verdict::Confirmed);
    if !is_confirmed {
        holds.add(HoldKind::Rejected, "The review team has not confirmed this finding.");
    }
    rules::finding(input, &Policy { keep_security_private: true, ..policy.clone() }, &mut holds);
    rules::fix(input, policy, &mut holds);

    if Commit::of(input).is_some_and(|commit| commit.diff().len() > LONGEST_ASKED) {
        holds.add(HoldKind::Policy, "The fix and its test are too long to show in an issue.");
    }
    let is_written = input.pitch.as_ref().is_some_and(|summary| summary.attested || !policy.human_description);
    if !is_written {
        holds.add(
            HoldKind::Description,
            "A person must write the summary for maintainers, and attest that no model wrote it.",
        );
    }
    rules::pace(input, policy, load, &mut holds);
    holds.into_result(())
}

fn hold_repeated_question(input: &GateInput, policy: &Policy, holds: &mut Holds) {
    let sending = input.sending_state();
    // Our own earlier question does not count: a later version is asked about in the same issue.
    let has_other_thread =
        sending.standing_submissions().any(|other| other.finding != input.finding || !other.progress.is_question());
    if has_other_thread || sending.is_sent(&Policy { issue_first: false, ..policy.clone() }) {
        holds.add(HoldKind::AlreadySent, why_sent(input));
    } else if !input.awaits_answer(policy) {
        holds.add(HoldKind::AlreadySent, "A maintainer has answered already.");
    }

    if sending.question().is_some_and(|question| question.progress.is_asking(input.fix.version)) {
        holds.add(HoldKind::AlreadySent, "The maintainers have been asked about this version, and have not answered.");
    }
}

/// Whether the current version may replace the one in the open pull request. A maintainer must have invited that: by
/// a remark on it since the last push, or by accepting this version. A conflict invites it too.
pub fn may_update(input: &GateInput, policy: &Policy) -> Result<(), Vec<Hold>> {
    let sending = input.sending_state();
    let nothing_to_update = || {
        let why = "There is no pull request to update: Casebook has none open with an earlier version of this fix.";
        vec![Hold { kind: HoldKind::AlreadySent, why: why.into() }]
    };
    let open = &sending.pull_request().ok_or_else(nothing_to_update)?.progress;
    let ours = open.ours.as_ref().ok_or_else(nothing_to_update)?;
    if ours.fix_version == input.fix.version {
        return Err(nothing_to_update());
    }

    let mut holds = Holds::default();
    let wants_pull_request =
        input.facts.decision.as_ref().is_some_and(|decision| {
            decision.stamp.finding == input.finding && decision.value.gist() == Ok(Plan::SendPr)
        });
    let accepted_earlier_version = wants_pull_request && sending.acceptance().is_err();
    if accepted_earlier_version {
        rules::acceptance_by_link(input, policy, &mut holds);
        if open.review.last_request() <= ours.answered_until && !open.review.has_conflicts() {
            let why = "No maintainer has asked for a change since the last push, or accepted this version.";
            holds.add(HoldKind::NotAccepted, why);
        }
    } else {
        rules::acceptance(input, policy, &mut holds);
    }

    if sending.is_issue_only(policy) {
        holds.add(HoldKind::Policy, "This repo takes issues only.");
    }
    rules::finding(input, policy, &mut holds);
    rules::fix(input, policy, &mut holds);
    rules::description(input, policy, true, &mut holds);
    holds.into_result(())
}

fn why_sent(input: &GateInput) -> &'static str {
    let sending = input.sending_state();
    if sending.is_spent() {
        return CLOSED_UPSTREAM;
    }
    let state = match sending.standing_submissions().last() {
        Some(submission) => match submission.progress.state() {
            None => return "This fix is on its way upstream.",
            known => known,
        },
        None => input.facts.submission.as_ref().map(|imported| imported.value.state),
    };
    match state {
        Some(SubmissionState::Closed) => {
            "The pull request or issue was closed upstream. Another is sent only if a maintainer accepts again."
        }
        _ => "This bug has gone upstream already.",
    }
}

impl GateInput {
    /// No maintainer has answered, or their yes does not cover the fix as it is now.
    pub fn awaits_answer(&self, policy: &Policy) -> bool {
        let sending = self.sending_state();
        let is_settled =
            matches!(sending.acceptance(), Err(Unaccepted::OtherDecision { .. } | Unaccepted::OtherFinding { .. }));
        if is_settled || sending.has_gone(policy) || sending.is_spent() {
            return false;
        }

        let mut holds = Holds::default();
        rules::acceptance(self, policy, &mut holds);
        !holds.is_empty()
    }
}
