//! What an import added to earlier runs and findings, stored so that it can be undone.

use std::collections::BTreeMap;

use casebook_model::{
    findings::{
        property::{Calibration, Profile},
        review::{Fact, Submission},
        score::ImportedScore,
    },
    ids::{EventId, FindingId, GroupId, RunId},
    ingest::run::Run,
    proof::{FixVersion, checker::SecondOpinion},
    spend::transcript::Transcript,
};
use serde::{Deserialize, Serialize};

/// What one transaction of an import added.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Added {
    pub runs: Vec<RunId>,
    pub findings: Vec<FindingId>,
    /// The failures that its passes closed, each with the event that says so.
    pub closed: Vec<(GroupId, EventId)>,
    /// What it added to what was there before, in order.
    pub additions: Vec<Addition>,
    /// How many more such changes it made that cannot be taken back, as all of those before format 12.
    pub completed: i64,
    pub is_new_repo: bool,
}

/// One thing that an import added to an earlier run or finding, or to the inventory, with what it takes to undo that.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addition {
    /// `files` are the digests of the files that the run has gained.
    Run {
        id: RunId,
        before: Box<Run>,
        after: Box<Run>,
        files: Vec<String>,
    },
    /// `after` is a digest.
    Transcript {
        run: RunId,
        session: String,
        before: Option<Box<Transcript>>,
        after: String,
    },
    Verdict {
        finding: FindingId,
        event: EventId,
    },
    Submission {
        finding: FindingId,
        event: EventId,
        before: Option<Box<Fact<Submission>>>,
    },
    Scores {
        finding: FindingId,
        before: Vec<ImportedScore>,
        after: Vec<ImportedScore>,
    },
    Check(Box<SecondOpinion>),
    /// A fix branch has moved. `earlier` is the version before that, and `revision` is what it started from.
    Fix {
        finding: FindingId,
        earlier: Box<FixVersion>,
        revision: Option<String>,
    },
    Profile {
        name: String,
        before: Option<Profile>,
        after: Profile,
    },
    Calibration {
        before: Option<Calibration>,
        after: Calibration,
    },
    /// The key by which the same thing is not taken a second time.
    TakenOnce(String),
}

impl Addition {
    pub fn finding(&self) -> Option<FindingId> {
        match self {
            Self::Verdict { finding, .. }
            | Self::Submission { finding, .. }
            | Self::Scores { finding, .. }
            | Self::Fix { finding, .. } => Some(*finding),
            Self::Check(check) => Some(check.finding),
            _ => None,
        }
    }
}

/// Takes the step from `before` to `after` back out of a run. What has changed again since stays as it is `now`.
pub fn revert_run(now: &mut Run, before: &Run, after: &Run) {
    revert(&mut now.campaign, &before.campaign, &after.campaign);
    revert(&mut now.revision, &before.revision, &after.revision);
    revert(&mut now.branch, &before.branch, &after.branch);
    revert(&mut now.target, &before.target, &after.target);
    revert(&mut now.agent, &before.agent, &after.agent);
    revert(&mut now.model, &before.model, &after.model);
    revert(&mut now.started_at, &before.started_at, &after.started_at);
    revert(&mut now.finished_at, &before.finished_at, &after.finished_at);
    revert(&mut now.duration_ms, &before.duration_ms, &after.duration_ms);
    revert(&mut now.turns, &before.turns, &after.turns);
    revert(&mut now.summary, &before.summary, &after.summary);
    revert_by_key(&mut now.spend, &before.spend, &after.spend, |spend| spend.session.clone());
    revert_by_key(&mut now.properties, &before.properties, &after.properties, |result| result.name.clone());
}

fn revert<T: PartialEq + Clone>(now: &mut T, before: &T, after: &T) {
    if now == after {
        now.clone_from(before);
    }
}

/// The entries that share a key are reverted together.
fn revert_by_key<T: PartialEq + Clone, K: Ord>(now: &mut Vec<T>, before: &[T], after: &[T], key: impl Fn(&T) -> K) {
    if now == after {
        return *now = before.to_vec();
    }
    let mut entries: BTreeMap<K, [Vec<T>; 3]> = BTreeMap::new();
    for (side, list) in [&now[..], before, after].into_iter().enumerate() {
        list.iter().for_each(|entry| entries.entry(key(entry)).or_default()[side].push(entry.clone()));
    }
    now.clear();
    for [mut current, before, after] in entries.into_values() {
        revert(&mut current, &before, &after);
        now.extend(current);
    }
}
