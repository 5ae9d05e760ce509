//! The stored state of a finding, which every change and every undo rewrites.

use casebook_api::findings::Joined;
use casebook_model::{
    findings::{
        replay_summary::ReplaySummary,
        review::Facts,
        score::{Rater, Ratings},
    },
    ids::{FindingId, GroupId, RepoId},
};
use serde::{Deserialize, Serialize};

/// All of a finding that can change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FindingState {
    pub id: FindingId,
    pub repo: RepoId,
    pub group: GroupId,
    /// Set on the exemplars, with which newcomers are compared.
    pub cluster: Option<GroupId>,
    pub joined: Joined,
    /// Its own facts, not its group's.
    pub facts: Facts,
    pub ratings: Ratings,
    pub has_patch: bool,
    /// The current version of its patch and regression test.
    pub fix_version: u32,
    pub replay: Option<ReplaySummary>,
}

impl FindingState {
    pub fn rank(&self) -> i64 {
        self.ratings.score().rank(self.replay.as_ref(), self.has_patch)
    }

    /// This state, with the fix and the evidence of a later one. Undo takes back neither.
    pub fn with_evidence_of(&self, later: &Self) -> Self {
        let of_machines = later.ratings.0.iter().filter(|it| it.source != Rater::Reviewer);
        let of_people = self.ratings.0.iter().filter(|it| it.source == Rater::Reviewer);
        let ratings = Ratings(of_machines.chain(of_people).cloned().collect());
        Self {
            ratings,
            has_patch: later.has_patch,
            fix_version: later.fix_version,
            replay: later.replay.clone(),
            facts: Facts { fixed: later.facts.fixed.clone(), ..self.facts.clone() },
            ..self.clone()
        }
    }
}
