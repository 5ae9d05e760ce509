//! What became of submissions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FindingRecord, GroupRecord};
use crate::{
    findings::review::{Reason, SubmissionState},
    sums::quantile,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Upstream {
    pub filed: i64,
    pub merged: i64,
    pub closed_unmerged: i64,
    pub open: i64,
    /// Over the submissions that record both times.
    pub median_hours_to_first_answer: Option<f64>,
    /// Why submissions were closed, where that is recorded.
    pub refusals: BTreeMap<Reason, i64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct UpstreamTally {
    counts: Upstream,
    /// Seconds until the first answer.
    waits: Vec<i64>,
}

impl UpstreamTally {
    pub fn add(&mut self, finding: &FindingRecord, group: &GroupRecord) {
        let (it, Some(submission)) = (&mut self.counts, &finding.submission) else { return };
        it.filed += 1;
        match submission.state {
            SubmissionState::Open => it.open += 1,
            SubmissionState::Merged => it.merged += 1,
            SubmissionState::Closed => {
                it.closed_unmerged += 1;
                submission.reason.or(group.reason).inspect(|reason| *it.refusals.entry(*reason).or_default() += 1);
            }
        }
        self.waits.extend(
            submission.filed_at.zip(submission.answered_at).map(|(filed, answered)| (answered - filed).num_seconds()),
        );
    }

    pub fn absorb(&mut self, other: &Self) {
        self.counts.filed += other.counts.filed;
        self.counts.merged += other.counts.merged;
        self.counts.closed_unmerged += other.counts.closed_unmerged;
        self.counts.open += other.counts.open;
        for (reason, count) in &other.counts.refusals {
            *self.counts.refusals.entry(*reason).or_default() += count;
        }
        self.waits.extend(&other.waits);
    }

    pub fn finish(mut self) -> Upstream {
        Upstream {
            median_hours_to_first_answer: quantile(&mut self.waits, 0.5).map(|seconds| seconds as f64 / 3600.0),
            ..self.counts
        }
    }
}
