//! May this go out, and if not, why? The outbox, the export and the sender all ask [`check`].

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    StoredSubmission, ThreadKind,
    policy::{Channel, Policy, TrailerRule},
    writing::Description,
};
use crate::{
    ids::{EventId, FindingId},
    replay::{FixVersion, PatchOutcome, assess::Assessment, check_path, machinery},
    review::{Decision, Fact, Facts, Fixed, Plan, SubmissionState, Verdict},
    text::counted,
};

words! {
    HoldKind {
        NotAccepted "not_accepted" "Not accepted",
        AlreadySent "already_sent" "Already sent",
        Rejected "rejected" "Rejected",
        Policy "policy" "Policy",
        Security "security" "Security",
        Evidence "evidence" "Evidence",
        Test "test" "Regression test",
        Description "description" "Description",
        Pace "pace" "Pace",
        /// Nothing else holds it, so it can be exported.
        NoForge "no_forge" "No forge",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    pub kind: HoldKind,
    pub why: String,
}

/// How many of a repo's findings are upstream, or on their way there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    pub open: u32,
    /// Sent in the last 24 hours.
    pub today: u32,
}

/// What a repaired patch does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline {
    /// Added and removed.
    pub changed_lines: usize,
    pub added: String,
    pub paths: Vec<String>,
    /// The repair put right no more than headers, line numbers and context.
    pub is_as_written: bool,
}

/// All that the gate looks at.
#[derive(Debug, Clone)]
pub struct Case {
    pub finding: FindingId,
    pub is_sample: bool,
    pub is_security: bool,
    pub score: u8,
    /// Those of its group that still stand.
    pub facts: Facts,
    /// The current version, with the derived regression test if it has no other.
    pub fix: FixVersion,
    /// That test was not there when the maintainer accepted.
    pub is_test_unseen: bool,
    /// What replay made of `patch`.
    pub assessment: Option<Assessment>,
    /// The patch in git's form: from the replay that the maintainer saw, or else from the latest.
    pub patch: Option<String>,
    pub outline: Outline,
    pub description: Option<Description>,
    /// Those of its group, but for the one that is asking.
    pub submissions: Vec<StoredSubmission>,
}

/// Why no acceptance covers a fix.
#[derive(Debug, thiserror::Error)]
pub enum Unaccepted {
    #[error("No maintainer has accepted it.")]
    NoDecision,
    #[error("The maintainer accepted the fix of #{finding}, not this one.")]
    OtherFinding { finding: FindingId },
    #[error("The maintainer accepted version {fix_version} of the fix, and it has been edited since.")]
    Edited { fix_version: u32 },
    #[error("The maintainer {}, so there is nothing to send.", decision.describe())]
    OtherDecision { decision: Decision },
}

impl Case {
    /// The event at which a maintainer asked for this very version to be sent.
    pub fn acceptance(&self) -> Result<EventId, Unaccepted> {
        let Some(Fact { stamp, value }) = &self.facts.decision else {
            return Err(Unaccepted::NoDecision);
        };
        match *value {
            Decision::Accepted { plan: Plan::SendPr, .. } if stamp.finding != self.finding => {
                Err(Unaccepted::OtherFinding { finding: stamp.finding })
            }
            Decision::Accepted { plan: Plan::SendPr, fix_version, .. } if fix_version != self.fix.version => {
                Err(Unaccepted::Edited { fix_version })
            }
            Decision::Accepted { plan: Plan::SendPr, .. } => Ok(stamp.event),
            other => Err(Unaccepted::OtherDecision { decision: other }),
        }
    }

    /// The submissions that still count. One that was closed is set aside by a later acceptance of another
    /// fix, and one that was merged by a regression.
    fn standing_submissions(&self) -> impl Iterator<Item = &StoredSubmission> {
        self.submissions.iter().filter(|StoredSubmission { finding, progress, .. }| {
            let Some((ended, _)) = progress.ended else { return true };
            let version = progress.ours.as_ref().map(|it| it.fix_version);
            let is_another_fix = (*finding, version) != (self.finding, Some(self.fix.version));
            let is_retried = progress.state() == Some(SubmissionState::Closed)
                && is_another_fix
                && self.acceptance().is_ok_and(|accepted| accepted > ended);
            !is_retried && self.facts.regression.as_ref().is_none_or(|it| it.stamp.event < ended)
        })
    }

    /// The open issue that a pull request would answer.
    pub fn issue(&self) -> Option<&StoredSubmission> {
        let is_open = |it: &&StoredSubmission| it.progress.state() == Some(SubmissionState::Open);
        self.standing_submissions().filter(is_open).find(|it| it.progress.kind == ThreadKind::Issue)
    }

    /// No pull request follows where the policy says so, or said so when the maintainer answered.
    pub fn is_issue_only(&self, policy: &Policy) -> bool {
        let asked = |it: &Fact<Decision>| matches!(it.value, Decision::Accepted { issue_only: true, .. });
        policy.channel == Channel::Issues || self.facts.decision.as_ref().is_some_and(asked)
    }

    /// It is open or merged upstream, and no pull request could follow, so a decision here would change nothing.
    pub fn has_gone(&self, policy: &Policy) -> bool {
        let issue = self.issue().filter(|_| policy.channel != Channel::Issues).and_then(|it| it.progress.url());
        let submission = self.facts.submission.as_ref().map(|it| &it.value);
        submission
            .is_some_and(|it| it.state != SubmissionState::Closed && (issue.is_none() || it.url.as_deref() != issue))
    }

    /// What would go out next.
    pub fn next_kind(&self, policy: &Policy) -> ThreadKind {
        let is_issue = self.is_issue_only(policy) || (policy.issue_first && self.issue().is_none());
        if is_issue { ThreadKind::Issue } else { ThreadKind::PullRequest }
    }

    fn is_sent(&self, kind: ThreadKind) -> bool {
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

    /// A maintainer who saw no replay accepted the diff as it was written.
    fn is_patch_as_accepted(&self) -> bool {
        let saw_replay = |it: &Fact<Decision>| matches!(it.value, Decision::Accepted { replay: Some(_), .. });
        self.outline.is_as_written || self.acceptance().is_err() || self.facts.decision.as_ref().is_some_and(saw_replay)
    }
}

#[derive(Default)]
struct Holds(Vec<Hold>);

impl Holds {
    fn add(&mut self, applies: bool, kind: HoldKind, why: impl Into<String>) {
        self.0.extend(applies.then(|| Hold { kind, why: why.into() }));
    }
}

/// What may go out now, or every reason why nothing may. `load` leaves out this fix itself.
pub fn check(case: &Case, policy: &Policy, load: Load) -> Result<ThreadKind, Vec<Hold>> {
    use HoldKind as Kind;
    let (kind, mut holds) = (case.next_kind(policy), Holds::default());
    if case.is_sent(kind) {
        holds.add(true, Kind::AlreadySent, "This bug has gone upstream already.");
        return Err(holds.0);
    }
    if let Err(why) = case.acceptance() {
        holds.add(true, Kind::NotAccepted, why.to_string());
    }
    let is_rejected = case.facts.verdict.as_ref().is_some_and(|it| matches!(it.value, Verdict::Rejected(_)));
    holds.add(is_rejected, Kind::Rejected, "The review team has rejected it.");
    holds.add(case.is_sample, Kind::Policy, "Nothing is sent from the sample.");
    holds.add(policy.channel == Channel::Nothing, Kind::Policy, "This repo's policy is to send nothing.");
    let why = "It counts as a security problem. Report it privately, or say in its summary that it is none.";
    holds.add(case.is_security && policy.keep_security_private, Kind::Security, why);
    let why = format!("Its score is {}, and the policy asks for {}.", case.score, policy.min_score);
    holds.add(case.score < policy.min_score, Kind::Policy, why);
    let is_fixed = case.assessment.as_ref().is_some_and(|it| it.fixed_in_latest == Some(true));
    match case.facts.fixed.as_ref().map(|it| &it.value) {
        Some(Fixed { revision, by_replay }) => {
            let finder = if *by_replay { "Replay" } else { "A re-run" };
            holds.add(true, Kind::Evidence, format!("{finder} found it fixed in {revision}."));
        }
        None => holds.add(is_fixed, Kind::Evidence, "Replay found it fixed in the latest version."),
    }
    // An issue that goes first waits until its pull request could follow.
    let has_commit = !case.is_issue_only(policy);
    if has_commit {
        check_fix(case, policy, &mut holds);
    }
    check_words(case.description.as_ref(), policy, has_commit, &mut holds);
    // A pull request takes the place of its own issue.
    let needs_place = case.issue().is_none_or(|issue| issue.progress.ours.is_none());
    let why = format!("{} open or on the way, and the policy allows {}.", load.open, policy.max_open);
    holds.add(needs_place && load.open >= policy.max_open, Kind::Pace, why + " It waits for one to close.");
    let why = format!("{} sent in 24 hours, and the policy allows {}.", load.today, policy.max_per_day);
    holds.add(load.today >= policy.max_per_day, Kind::Pace, why);
    if holds.0.is_empty() { Ok(kind) } else { Err(holds.0) }
}

fn check_fix(case: &Case, policy: &Policy, holds: &mut Holds) {
    use HoldKind as Kind;
    let test = case.fix.fix.test.as_ref();
    holds.add(test.is_none() && policy.regression_test, Kind::Test, "It has no regression test. Pin one.");
    if let Some(name) = test.and_then(|it| machinery(&it.code)).or(machinery(&case.outline.added)) {
        holds.add(true, Kind::Test, format!("It would bring {name} into the project. Pin a plain test."));
    }
    if case.fix.fix.patch.is_none() {
        return holds.add(true, Kind::Evidence, "It has no patch.");
    }
    let Some(replay) = &case.assessment else {
        return holds.add(true, Kind::Evidence, "This version of the fix has not been replayed.");
    };
    if case.patch.is_none() || replay.patch != PatchOutcome::Fixes {
        return holds.add(
            true,
            Kind::Evidence,
            format!("Replay has not shown that the patch works. {}", replay.patch_why),
        );
    }
    let why = format!("The patch does not work on the latest version. {}", replay.patch_why);
    holds.add(replay.patch_on_latest.is_some_and(|it| it != PatchOutcome::Fixes), Kind::Evidence, why);
    holds.add(replay.breaks_tests == Some(true), Kind::Evidence, "The patch breaks the repo's own tests.");
    let why = "The regression test must fail before the patch and pass after it, and does not.";
    holds.add(test.is_some() && !replay.regression_test_holds, Kind::Test, why);
    let why = "Once repaired, the patch is not what the maintainer saw. It needs accepting again.";
    holds.add(!case.is_patch_as_accepted(), Kind::NotAccepted, why);
    let why = "The regression test was derived after the maintainer accepted. It needs accepting again.";
    holds.add(case.is_test_unseen, Kind::NotAccepted, why);
    let lines = counted(case.outline.changed_lines as i64, "line");
    let why = format!("The fix changes {lines}, and the policy allows {}.", policy.max_diff_lines);
    holds.add(case.outline.changed_lines > policy.max_diff_lines as usize, Kind::Policy, why);
    let paths = case.outline.paths.iter().map(String::as_str);
    if let Some(why) = paths.chain(test.map(|it| it.path.as_str())).find_map(|path| check_path(path).err()) {
        holds.add(true, Kind::Policy, format!("Casebook changes no such file: {why}."));
    }
}

fn check_words(description: Option<&Description>, policy: &Policy, has_commit: bool, holds: &mut Holds) {
    let kind = HoldKind::Description;
    let is_attested = description.is_some_and(|it| it.attested);
    holds.add(policy.human_description && !is_attested, kind, "A person must write its description.");
    let is_signed = description.is_some_and(|it| it.signed_off_by.is_some());
    holds.add(has_commit && policy.sign_off && !is_signed, kind, "A person must sign it off.");
    let has_trailer = description.is_some_and(|it| it.body.to_lowercase().contains("assisted-by:"));
    let why = "Its description holds an `Assisted-by` trailer, which the policy forbids.";
    holds.add(has_trailer && policy.assisted_by == TrailerRule::Forbidden, kind, why);
}
