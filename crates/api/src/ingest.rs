//! Runs, their files and their properties, as they are listed.

use casebook_model::text::counted;
use casebook_model::{
    Time,
    findings::{
        cases::Cases,
        property::{Assurance, Calibration, Outcome, PropertyKind, PropertyResult, Status},
    },
    ids::{PropertyId, RunId},
    reports::figures::RunFigures,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A property as lists show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PropertyRow {
    pub id: PropertyId,
    pub repo: String,
    pub name: String,
    pub description: Option<String>,
    pub kind: Option<PropertyKind>,
    /// True if the kind was guessed from the name.
    pub kind_guessed: bool,
    /// 1 to 5, by its kind.
    pub strength: Option<u8>,
    pub status: Status,
    pub risk_tags: Vec<String>,
    pub human_verified: bool,
    pub tautological: bool,
    /// The last time that it ran, it gave up or discarded nine in ten inputs. False if discards are not recorded.
    pub vacuous: bool,
    /// It has never counted cases, failed or given up, nobody has described it, and its name does not say "prop".
    #[serde(default)]
    pub plain: bool,
    pub calibration: Option<Calibration>,
    pub assurance: Assurance,
    pub last_outcome: Option<Outcome>,
    /// How often it ran, and how often it was skipped.
    pub executions: i64,
    pub skipped: i64,
    /// Summed over all its results.
    pub cases: Cases,
}

/// One entry in a property's history.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct PastResult {
    pub run: RunId,
    pub revision: Option<String>,
    /// When the run ended or, if that is unknown, when it was stored.
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub result: PropertyResult,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct RunRow {
    pub id: RunId,
    pub repo: String,
    pub sample: bool,
    /// The id that the uploader gave it, or a digest of its content.
    pub key: String,
    pub campaign: Option<String>,
    pub revision: Option<String>,
    pub branch: Option<String>,
    pub target: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub started_at: Option<Time>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Time>,
    pub turns: Option<i64>,
    /// When its files were pruned, if they were.
    #[serde(default)]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub pruned_at: Option<Time>,
    #[serde(flatten)]
    pub figures: RunFigures,
}

/// A kept file, without its bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct SourceRow {
    pub name: String,
    pub sha256: String,
    pub bytes: i64,
}

/// The files that a prune drops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pruning {
    pub runs: i64,
    pub files: i64,
    /// As they were uploaded. They may be stored in less.
    pub bytes: i64,
}

impl Pruning {
    pub fn describe(&self) -> String {
        let size = match self.bytes {
            ..1_000_000 => format!("{:.1} kB", self.bytes as f64 / 1e3),
            _ => format!("{:.1} MB", self.bytes as f64 / 1e6),
        };
        format!("{} of {}, {size} as uploaded", counted(self.files, "file"), counted(self.runs, "passing run"))
    }
}
