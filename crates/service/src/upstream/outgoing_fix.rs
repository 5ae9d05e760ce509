//! Choosing the patch and the test that go out, where several replays have placed a fix in different ways.

use std::collections::HashMap;

use casebook_formats::patch::outline;
use casebook_model::{
    findings::{
        regression_test::RegressionTest,
        review::{Decision, Facts},
    },
    ids::ReplayId,
    proof::{FittedTest, Replay},
    upstream::{gate::JoinedTest, policy::Policy},
};
use casebook_store::FindingState;

/// Which form of a fix is meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// What a maintainer saw when they accepted this version, if one has.
    Accepted,
    Latest,
}

/// What the maintainer had before them when they accepted the current version of the fix.
pub(super) enum Seen {
    NotAccepted,
    /// The patch and any pinned test as they were written, and no derived test.
    AsWritten,
    Replay(Box<Replay>),
}

impl Seen {
    /// `replays` has the one that the acceptance names, if that still exists.
    pub fn by_maintainer(state: &FindingState, facts: &Facts, replays: &HashMap<ReplayId, Replay>) -> Self {
        let Some(decision) = &facts.decision else { return Self::NotAccepted };
        let Decision::Accepted { fix_version, replay, .. } = decision.value else { return Self::NotAccepted };
        if decision.stamp.finding != state.id || fix_version != state.fix_version {
            return Self::NotAccepted;
        }

        match replay.and_then(|id| replays.get(&id)) {
            Some(replay) if replay.is_of(fix_version) => Self::Replay(Box::new(replay.clone())),
            _ => Self::AsWritten,
        }
    }
}

pub(super) struct OutgoingFix {
    /// The replay that placed the patch and the test.
    pub replay: Option<Replay>,
    pub patch: Option<String>,
    pub test: Option<RegressionTest>,
    pub joined_test: Option<JoinedTest>,
    /// The test was derived after the maintainer accepted.
    pub is_test_unseen: bool,
    /// The maintainer accepted a form that is not ready, and a later replay has made one that is.
    pub is_finished_since: bool,
}

/// The patch and the test, as a replay placed them in the project.
fn placed(replay: &Replay, pinned: Option<&RegressionTest>) -> (Option<String>, Option<FittedTest>) {
    (replay.evidence.outgoing_patch().map(str::to_owned), replay.evidence.outgoing_test(pinned))
}

impl OutgoingFix {
    pub fn choose(
        pinned: Option<RegressionTest>,
        latest: Option<Replay>,
        seen: Seen,
        form: Form,
        policy: &Policy,
    ) -> Self {
        let saw_no_replay = matches!(seen, Seen::AsWritten);
        let goes_as_written = saw_no_replay && form == Form::Accepted;

        // A later replay speaks for the accepted patch only if it placed it alike, and has the same test.
        let latest_placed = latest.as_ref().map(|replay| placed(replay, pinned.as_ref()));
        let mut is_finished_since = false;
        let replay = match seen {
            Seen::Replay(seen) if form == Form::Accepted && latest_placed != Some(placed(&seen, pinned.as_ref())) => {
                is_finished_since = !seen.assessment.ready && latest.as_ref().is_some_and(|it| it.assessment.ready);
                if is_finished_since { latest } else { Some(*seen) }
            }
            _ => latest,
        };
        let (patch, fitted) = replay.as_ref().map(|replay| placed(replay, pinned.as_ref())).unwrap_or_default();

        // A derived test that the maintainer has not seen goes only where the policy demands a test.
        let needs_derived = pinned.is_none() && (!goes_as_written || policy.regression_test);
        let derived = match &replay {
            Some(replay) if needs_derived => replay.evidence.derived_test.clone(),
            _ => None,
        };
        let is_test_unseen = saw_no_replay && derived.is_some() && policy.regression_test;

        let mut test = pinned.or(derived);
        let mut joined_test = None;
        match if goes_as_written { test.clone().map(FittedTest::as_written) } else { fitted } {
            Some(FittedTest::NewFile { test: fitted }) => test = Some(fitted),
            Some(FittedTest::Joined { patch, .. }) => {
                joined_test = Some(JoinedTest { outline: outline(&patch, &patch), patch })
            }
            None => {}
        }
        Self { replay, patch, test, joined_test, is_test_unseen, is_finished_since }
    }

    /// The path of the test, if it would be a new file.
    pub fn new_test_file(&self) -> Option<&str> {
        if self.patch.is_none() || self.joined_test.is_some() {
            return None;
        }
        self.test.as_ref().map(|test| test.path.as_str())
    }
}
