//! Replaying many groups: one report of each, and then its others while none is ready.

use casebook_model::{
    Time,
    ids::{BatchId, FindingId},
    text::{counted, thousands},
};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const MOST_GROUPS: usize = 10_000;
/// How far back the pace is measured, so that a pause does not count.
pub const PACE_WINDOW: TimeDelta = TimeDelta::minutes(10);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BatchRequest {
    /// A search. Without it and without `findings`, the groups that wait for a reviewer.
    pub query: Option<String>,
    /// Only so many groups, from the top.
    pub top: Option<u32>,
    /// These findings' groups, instead of a search.
    pub findings: Vec<FindingId>,
    /// Also replay what has been replayed.
    pub again: bool,
    /// You run it yourself, so workers give it no priority.
    pub is_own: bool,
}

/// How many of a batch's groups have come how far. A group counts by its best report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub groups: i64,
    pub done: i64,
    /// Done from the start, by an earlier replay.
    pub known: i64,
    /// Not done, and nobody has said where their code is.
    pub without_source: i64,
    pub reproduced: i64,
    pub patch_fixes: i64,
    pub proved: i64,
    #[serde(default)]
    pub ready: i64,
    pub fixed_upstream: i64,
    /// Done, with no outcome but `error`.
    pub errors: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Batch {
    pub id: BatchId,
    pub request: BatchRequest,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// Nothing more is done for it.
    pub is_stopped: bool,
    pub progress: Progress,
    /// An estimate from the recent pace. Null while there is none.
    pub seconds_left: Option<i64>,
    /// The findings to replay now, in order. Only given for one batch at a time.
    pub next: Vec<FindingId>,
}

impl BatchRequest {
    pub fn describe(&self) -> String {
        let search = match self.query.as_deref().map(str::trim) {
            None => "the queue".into(),
            Some("") => "the findings".into(),
            Some(query) => format!("`{query}`"),
        };
        match (self.findings.len(), self.top) {
            (1.., _) => format!("A selection of {}", counted(self.findings.len() as i64, "finding")),
            (0, Some(top)) => format!("The top {top} of {search}"),
            (0, None) => format!("All of {search}"),
        }
    }
}

/// `recent` groups were done since the first of them, which was done `elapsed` ago.
pub fn seconds_left(left: i64, recent: i64, elapsed: TimeDelta) -> Option<i64> {
    (left > 0 && recent >= 3).then(|| elapsed.num_seconds() * left / (recent - 1))
}

impl Batch {
    pub fn is_over(&self) -> bool {
        self.is_stopped || self.progress.done == self.progress.groups
    }

    /// Such as `12 of 100 findings done, 4 proved, 2 ready; about 6 minutes left`.
    pub fn standing(&self) -> String {
        let Progress { groups, done, proved, ready, .. } = self.progress;
        let left = match self.seconds_left {
            None => String::new(),
            Some(..60) => "; less than a minute left".into(),
            Some(seconds) => format!("; about {} left", counted((seconds + 30) / 60, "minute")),
        };
        format!("{} of {} done, {proved} proved, {ready} ready{left}", thousands(done), counted(groups, "finding"))
    }
}
