//! All that the gate looks at. The service gathers it in `upstream/gate_input.rs`.

use crate::{
    findings::{
        challenge::{Challenge, ChallengeResult},
        review::Facts,
    },
    ids::FindingId,
    proof::{FixVersion, assess::Assessment},
    upstream::{
        StoredSubmission,
        offer::Stop,
        policy::Policy,
        sending_state::SendingState,
        waiver::Waiver,
        writing::{Description, MaintainerSummary},
    },
};

#[derive(Debug, Clone)]
pub struct GateInput {
    pub finding: FindingId,
    pub stop: Option<Stop>,
    /// The forge does not tell us who may write to the repo.
    pub hides_maintainers: bool,
    pub is_security: bool,
    pub score: u8,
    /// Those of its group that still stand.
    pub facts: Facts,
    /// The current version, with the derived regression test if it has no other.
    pub fix: FixVersion,
    /// That test was not there when the maintainer accepted.
    pub is_test_unseen: bool,
    /// The maintainer accepted another form of the change, and only this later one is ready.
    pub is_finished_since: bool,
    /// What replay made of `patch`.
    pub assessment: Option<Assessment>,
    /// Those that stand for that replay.
    pub waivers: Vec<Waiver>,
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

impl GateInput {
    pub fn sending_state(&self) -> SendingState<'_> {
        SendingState {
            finding: self.finding,
            fix_version: self.fix.version,
            facts: &self.facts,
            submissions: &self.submissions,
        }
    }

    /// The challenges that have not passed, and that nobody has waived.
    pub fn open_challenges(&self, policy: &Policy) -> Vec<&ChallengeResult> {
        let goes_without_test = self.fix.fix.test.is_none() && !policy.regression_test;
        let is_settled = |result: &ChallengeResult| {
            result.has_passed()
                || self.waivers.iter().any(|waiver| waiver.result == *result)
                || (result.name == Challenge::RealTest && goes_without_test)
        };
        self.assessment.iter().flat_map(|replay| &replay.challenges).filter(|result| !is_settled(result)).collect()
    }

    /// Of the patch, and of the test where that goes into one of the project's files.
    pub(super) fn outlines(&self) -> Vec<&Outline> {
        let mut outlines = vec![&self.outline];
        outlines.extend(self.joined_test.as_ref().map(|test| &test.outline));
        outlines
    }
}
