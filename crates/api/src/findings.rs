//! A finding as lists show it.

use casebook_model::{
    findings::{
        check_summary::CheckSummary,
        claim::{BugType, Severity},
        grouping::Likeness,
        replay_summary::ReplaySummary,
        review::{Facts, Reason, Stage},
        score::{ImportedScore, Score},
    },
    ids::{FindingId, GroupId, RunId},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A finding as lists show it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingRow {
    pub id: FindingId,
    pub repo: String,
    /// True for the built-in sample campaign.
    pub sample: bool,
    pub title: String,
    pub target: Option<String>,
    pub failing_input: Option<String>,
    /// The name of the file that the finding came from.
    pub source_name: Option<String>,
    pub severity: Option<Severity>,
    pub types: Vec<BugType>,
    pub group: GroupId,
    pub group_size: i64,
    /// The stage of its group.
    pub stage: Stage,
    pub reason: Option<Reason>,
    /// True if the group's verdict was given on another finding.
    pub inherited: bool,
    /// The facts of its group that still hold.
    pub facts: Facts,
    pub assignee: Option<String>,
    pub score: Score,
    pub imported_scores: Vec<ImportedScore>,
    /// It awaits its verdict in an audit, so pages hide its scores. A client that shows them spoils the audit.
    pub blind: bool,
    /// Null until it has been replayed.
    pub replay: Option<ReplaySummary>,
    /// Its latest check, ours before an imported one. Null without one.
    #[serde(default)]
    pub check: Option<CheckSummary>,
    /// Null if no run is known, or if the run is in a repo that you cannot read.
    pub run: Option<RunId>,
    /// The repo that the target seems to belong to, if that is another one.
    pub belongs_to: Option<String>,
}

/// How a finding came to be in its group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "how", rename_all = "snake_case")]
pub enum Joined {
    First,
    Matched { nearest: FindingId, likeness: Likeness },
    Merged { by: String },
    Split { by: String },
}
