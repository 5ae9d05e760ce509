//! Reading all that the gate needs of some findings, in the same few statements however many they are.

use std::collections::HashMap;

use casebook_model::{
    findings::{claim::Claim, review::Decision},
    ids::{FindingId, GroupId, ReplayId},
    proof::{FixVersion, Replay},
    upstream::StoredSubmission,
};
use casebook_store::{Db, FindingState, Group, WriteUp};

use crate::Result;

#[derive(Default)]
pub(super) struct GateRows {
    pub groups: HashMap<GroupId, Group>,
    pub submissions: HashMap<GroupId, Vec<StoredSubmission>>,
    pub claims: HashMap<FindingId, Claim>,
    pub write_ups: HashMap<FindingId, WriteUp>,
    pub fixes: HashMap<FindingId, FixVersion>,
    /// Those that stand, and those that maintainers saw.
    pub replays: HashMap<ReplayId, Replay>,
    pub finders: HashMap<FindingId, String>,
    test_paths: String,
}

fn accepted_replay(group: &Group) -> Option<ReplayId> {
    if let Decision::Accepted { replay, .. } = group.facts.decision.as_ref()?.value { replay } else { None }
}

impl GateRows {
    /// The findings are of one repo.
    pub async fn of(db: &mut Db, states: &[FindingState]) -> Result<Self> {
        let Some(first) = states.first() else { return Ok(Self::default()) };
        let ids = Vec::from_iter(states.iter().map(|state| state.id));
        let group_ids = Vec::from_iter(states.iter().map(|state| state.group));
        let groups = db.groups(&group_ids).await?;
        let standing = states.iter().filter_map(|state| Some(state.replay.as_ref()?.id));
        let replays = Vec::from_iter(standing.chain(groups.values().filter_map(accepted_replay)));
        Ok(Self {
            groups,
            submissions: db.submissions_by_group(&group_ids).await?,
            claims: db.claims(&ids).await?,
            write_ups: db.write_ups(&ids).await?,
            fixes: db.current_fixes(&ids).await?,
            replays: db.replays_with_ids(&replays).await?,
            finders: db.finders(&ids).await?,
            test_paths: db.test_paths(first.repo).await?,
        })
    }

    pub fn has_test_path(&self, path: &str) -> bool {
        self.test_paths.contains(&format!("\n{path}\n"))
    }
}
