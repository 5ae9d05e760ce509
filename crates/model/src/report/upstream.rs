//! What became of submissions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FindingRecord;
use crate::{
    figures::quantile,
    review::{Reason, SubmissionState},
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

impl Upstream {
    pub(super) fn of(findings: &[&FindingRecord]) -> Self {
        let (mut it, mut waits) = (Self::default(), Vec::new());
        for (finding, submission) in findings.iter().filter_map(|finding| Some((finding, finding.submission.as_ref()?)))
        {
            it.filed += 1;
            match submission.state {
                SubmissionState::Open => it.open += 1,
                SubmissionState::Merged => it.merged += 1,
                SubmissionState::Closed => {
                    it.closed_unmerged += 1;
                    submission
                        .reason
                        .or(finding.reason)
                        .inspect(|reason| *it.refusals.entry(*reason).or_default() += 1);
                }
            }
            waits.extend(
                submission
                    .filed_at
                    .zip(submission.answered_at)
                    .map(|(filed, answered)| (answered - filed).num_seconds()),
            );
        }
        waits.sort_unstable();
        Self { median_hours_to_first_answer: quantile(&waits, 0.5).map(|seconds| seconds as f64 / 3600.0), ..it }
    }

    pub fn describe_refusals(&self) -> String {
        let unknown = self.closed_unmerged - self.refusals.values().sum::<i64>();
        let known = self.refusals.iter().map(|(reason, count)| format!("{} ({count})", reason.label()));
        known.chain((unknown > 0).then(|| format!("not recorded ({unknown})"))).collect::<Vec<_>>().join(", ")
    }
}
