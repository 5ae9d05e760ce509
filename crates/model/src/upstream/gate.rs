//! May this go out, and if not, why? The outbox, the export and the sender all ask [`check`].
//! A question on the forge must pass [`check_question`], and a new version of an open pull request [`check_update`].

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    StoredSubmission, ThreadKind,
    policy::{Channel, Policy, TrailerRule},
    sending_state::{SendingState, Unaccepted},
    writing::{Description, MaintainerSummary},
};
use crate::{
    findings::{
        regression_test::{check_path, machinery},
        replay_summary::PatchOutcome,
        review::{AnswerCertainty, Decision, Fact, Facts, Fixed, Plan, SubmissionState, Verdict},
    },
    ids::FindingId,
    proof::{FixVersion, assess::Assessment},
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
        /// Sending it has failed, and is not tried again until someone asks.
        Failed "failed" "Sending failed",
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

#[derive(Debug, Clone)]
pub struct JoinedTest {
    pub patch: String,
    pub outline: Outline,
}

/// Why an acceptance of a fix that was closed upstream has no effect.
pub const SPENT: &str = "This version of the fix was closed upstream, and nothing is sent twice. Reopen it there, or edit the fix and ask again.";
/// A forge takes at most 65,536 characters in an issue.
const LONGEST_ASKED: usize = 40_000;

/// All that the gate looks at.
#[derive(Debug, Clone)]
pub struct GateFacts {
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
    /// Set where the test goes into one of the project's test files, and not into a new one.
    pub joined_test: Option<JoinedTest>,
    /// The new file that the test is to be is there already.
    pub is_test_path_taken: bool,
    /// A patch that adds the summary's entry to the project's changelog.
    pub changelog: Option<String>,
    pub pitch: Option<MaintainerSummary>,
    pub description: Option<Description>,
    /// Those of its group, but for the one that is asking.
    pub submissions: Vec<StoredSubmission>,
}

impl GateFacts {
    pub fn sending_state(&self) -> SendingState<'_> {
        SendingState {
            finding: self.finding,
            fix_version: self.fix.version,
            facts: &self.facts,
            submissions: &self.submissions,
        }
    }

    /// Why no acceptance covers what would go out.
    fn unaccepted(&self, policy: &Policy) -> Vec<Hold> {
        let sending_state = self.sending_state();
        let kind = HoldKind::NotAccepted;
        let mut holds = Holds::default();
        if let Err(why) = sending_state.acceptance() {
            return vec![Hold { kind, why: why.to_string() }];
        }
        self.check_assurance(policy, &mut holds);
        if self.patch.is_some() && !sending_state.is_issue_only(policy) {
            // A maintainer who saw no replay accepted the diff as it was written.
            let saw_replay = |it: &Fact<Decision>| matches!(it.value, Decision::Accepted { replay: Some(_), .. });
            let is_as_seen = self.outline.is_as_written || self.facts.decision.as_ref().is_some_and(saw_replay);
            holds.add(!is_as_seen, kind, "Once repaired, the patch is not what the maintainer saw. Ask again.");
            let why = "The regression test was derived after the maintainer accepted. Ask again.";
            holds.add(self.is_test_unseen, kind, why);
        }
        holds.0
    }

    fn check_assurance(&self, policy: &Policy, holds: &mut Holds) {
        let is_by_link =
            self.facts.decision.as_ref().is_some_and(|it| it.stamp.assurance() == Some(AnswerCertainty::Link));
        let why = "It was accepted through a link, and this repo's policy wants the word of a member or of the forge.";
        holds.add(is_by_link && !policy.accept_by_link, HoldKind::NotAccepted, why);
    }

    /// No maintainer has answered, or their yes does not cover the fix as it is now.
    pub fn awaits_answer(&self, policy: &Policy) -> bool {
        let sending_state = self.sending_state();
        let is_settled = matches!(
            sending_state.acceptance(),
            Err(Unaccepted::OtherDecision { .. } | Unaccepted::OtherFinding { .. })
        );
        !is_settled
            && !sending_state.has_gone(policy)
            && !sending_state.is_spent()
            && !self.unaccepted(policy).is_empty()
    }

    fn why_sent(&self) -> &'static str {
        let sending_state = self.sending_state();
        let imported = self.facts.submission.as_ref().map(|it| Some(it.value.state));
        match sending_state.standing_submissions().last().map(|it| it.progress.state()).or(imported) {
            _ if sending_state.is_spent() => SPENT,
            Some(None) => "It is on its way upstream.",
            Some(Some(SubmissionState::Closed)) => "It was closed upstream. Only a new acceptance sends another.",
            _ => "This bug has gone upstream already.",
        }
    }
}

#[derive(Default)]
struct Holds(Vec<Hold>);

impl Holds {
    fn add(&mut self, applies: bool, kind: HoldKind, why: impl Into<String>) {
        self.0.extend(applies.then(|| Hold { kind, why: why.into() }));
    }

    fn or<T>(self, value: T) -> Result<T, Vec<Hold>> {
        if self.0.is_empty() { Ok(value) } else { Err(self.0) }
    }
}

/// What may go out now, or every reason why nothing may. `load` leaves out this fix itself.
pub fn check(case: &GateFacts, policy: &Policy, load: Load) -> Result<ThreadKind, Vec<Hold>> {
    let sending_state = case.sending_state();
    if sending_state.is_sent(policy) {
        return Err(vec![Hold { kind: HoldKind::AlreadySent, why: case.why_sent().into() }]);
    }
    let mut holds = Holds(case.unaccepted(policy));
    check_finding(case, policy, &mut holds);
    // An issue that goes first waits until its pull request could follow.
    let has_commit = !sending_state.is_issue_only(policy);
    if has_commit {
        check_fix(case, policy, &mut holds);
    }
    check_words(case, policy, has_commit, &mut holds);
    check_pace(case, policy, load, &mut holds);
    holds.or(sending_state.next_kind(policy))
}

/// Whether a person may ask on the forge if this fix is wanted. It is all that goes out with no acceptance.
pub fn check_question(case: &GateFacts, policy: &Policy, load: Load) -> Result<(), Vec<Hold>> {
    use HoldKind as Kind;
    let sending_state = case.sending_state();
    let mut holds = Holds::default();
    holds.add(!policy.ask_on_forge, Kind::Policy, "This repo's policy does not allow asking on its forge.");
    holds.add(policy.channel == Channel::Issues, Kind::Policy, "This repo takes no pull requests to ask about.");
    // A later version is asked about in the same issue.
    let others =
        || sending_state.standing_submissions().filter(|it| it.finding != case.finding || !it.progress.is_question());
    let has_other =
        others().next().is_some() || sending_state.is_sent(&Policy { issue_first: false, ..policy.clone() });
    holds.add(has_other, Kind::AlreadySent, case.why_sent());
    holds.add(!has_other && !case.awaits_answer(policy), Kind::AlreadySent, "A maintainer has answered already.");
    let is_asked = sending_state.question().is_some_and(|it| it.progress.is_asking(case.fix.version));
    holds.add(
        is_asked,
        Kind::AlreadySent,
        "The maintainers have been asked about this version, and have not answered.",
    );
    let is_confirmed = case.facts.verdict.as_ref().is_some_and(|it| it.value == Verdict::Confirmed);
    holds.add(!is_confirmed, Kind::Rejected, "The review team has not confirmed it.");
    check_finding(case, &Policy { keep_security_private: true, ..policy.clone() }, &mut holds);
    check_fix(case, policy, &mut holds);
    let is_long = super::submission_draft::Commit::of(case).is_some_and(|it| it.diff().len() > LONGEST_ASKED);
    holds.add(is_long, Kind::Policy, "The fix and its test are too long to show in an issue.");
    let is_written = case.pitch.as_ref().is_some_and(|it| it.attested || !policy.human_description);
    holds.add(!is_written, Kind::Description, "A person must write its summary, and attest to that.");
    check_pace(case, policy, load, &mut holds);
    holds.or(())
}

/// Whether the current version may replace the one in the open pull request. A maintainer must have invited that: by
/// a remark on it since the last push, or by accepting this version.
pub fn check_update(case: &GateFacts, policy: &Policy) -> Result<(), Vec<Hold>> {
    use HoldKind as Kind;
    let sending_state = case.sending_state();
    let mut holds = Holds::default();
    let open = sending_state.pull_request().and_then(|it| Some((it.progress.ours.as_ref()?, &it.progress.review)));
    let Some((ours, review)) = open.filter(|it| it.0.fix_version != case.fix.version) else {
        let why = "No open pull request of ours holds an earlier version of this fix.".into();
        return Err(vec![Hold { kind: Kind::AlreadySent, why }]);
    };
    let is_wanted = |it: &Fact<Decision>| it.stamp.finding == case.finding && it.value.gist() == Ok(Plan::SendPr);
    if sending_state.acceptance().is_ok() || !case.facts.decision.as_ref().is_some_and(is_wanted) {
        holds.0.extend(case.unaccepted(policy));
    } else {
        case.check_assurance(policy, &mut holds);
        let why = "No maintainer has asked for a change since the last push, or accepted this version.";
        holds.add(review.last_request() <= ours.answered_until, Kind::NotAccepted, why);
    }
    holds.add(sending_state.is_issue_only(policy), Kind::Policy, "This repo takes issues only.");
    check_finding(case, policy, &mut holds);
    check_fix(case, policy, &mut holds);
    check_words(case, policy, true, &mut holds);
    holds.or(())
}

fn check_finding(case: &GateFacts, policy: &Policy, holds: &mut Holds) {
    use HoldKind as Kind;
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
}

fn check_pace(case: &GateFacts, policy: &Policy, load: Load, holds: &mut Holds) {
    // A pull request takes the place of its own issue.
    let needs_place = case.sending_state().issue().is_none_or(|issue| issue.progress.ours.is_none());
    let why = format!("{} open or on the way, and the policy allows {}.", load.open, policy.max_open);
    holds.add(needs_place && load.open >= policy.max_open, HoldKind::Pace, why + " It waits for one to close.");
    let why = format!("{} sent in 24 hours, and the policy allows {}.", load.today, policy.max_per_day);
    holds.add(load.today >= policy.max_per_day, HoldKind::Pace, why);
}

fn check_fix(case: &GateFacts, policy: &Policy, holds: &mut Holds) {
    use HoldKind as Kind;
    let test = case.fix.fix.test.as_ref();
    holds.add(test.is_none() && policy.regression_test, Kind::Test, "It has no regression test. Pin one.");
    let outlines = || [&case.outline].into_iter().chain(case.joined_test.as_ref().map(|it| &it.outline));
    if let Some(name) =
        test.map(|it| &it.code).into_iter().chain(outlines().map(|it| &it.added)).find_map(|it| machinery(it))
    {
        holds.add(true, Kind::Test, format!("It would bring {name} into the project. Pin a plain test."));
    }
    if let Some(test) = test.filter(|_| case.is_test_path_taken) {
        holds.add(true, Kind::Test, format!("`{}` exists in the project. Give the test another file.", test.path));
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
    let lines = counted(case.outline.changed_lines as i64, "line");
    let why = format!("The fix changes {lines}, and the policy allows {}.", policy.max_diff_lines);
    holds.add(case.outline.changed_lines > policy.max_diff_lines as usize, Kind::Policy, why);
    let paths = outlines().flat_map(|it| &it.paths).map(String::as_str);
    if let Some(why) = paths.chain(test.map(|it| it.path.as_str())).find_map(|path| check_path(path).err()) {
        holds.add(true, Kind::Policy, format!("Casebook changes no such file: {why}."));
    }
}

fn check_words(case: &GateFacts, policy: &Policy, has_commit: bool, holds: &mut Holds) {
    let kind = HoldKind::Description;
    let description = case.description.as_ref();
    let is_attested = description.map(|it| it.attested).or(case.pitch.as_ref().map(|it| it.attested)) == Some(true);
    holds.add(policy.human_description && !is_attested, kind, "A person must write its description.");
    let is_signed = description.is_some_and(|it| it.signed_off_by.is_some());
    holds.add(has_commit && policy.sign_off && !is_signed, kind, "A person must sign it off.");
    let text = description.map(|it| &it.body).or(case.pitch.as_ref().map(|it| &it.summary));
    let has_trailer = text.is_some_and(|it| it.to_lowercase().contains("assisted-by:"));
    let why = "Its description holds an `Assisted-by` trailer, which the policy forbids.";
    holds.add(has_trailer && policy.assisted_by == TrailerRule::Forbidden, kind, why);
}
