//! What an admin is shown before a repo is deleted or merged, or an import undone.

use casebook_model::{
    Time,
    ids::{FindingId, ImportId},
    money::Usd,
    text::counted,
    version::Version,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Something that a person said or did about a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PersonsWork {
    pub finding: FindingId,
    pub title: String,
    pub by: String,
    /// Such as "confirmed".
    pub what: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Consequences {
    /// These three are what is removed.
    pub runs: i64,
    pub findings: i64,
    pub cost_usd: Option<Usd>,
    /// All else that goes, moves or stays, in sentences.
    pub notes: Vec<String>,
    /// Every verdict, decision, comment and edit that is removed.
    pub work: Vec<PersonsWork>,
    /// The statuses that people gave to properties, and that are lost. Each is a name and its status.
    #[serde(default)]
    pub property_statuses: Vec<String>,
    /// Send it as `confirm`. It changes with any of the above.
    pub version: Version,
}

impl Consequences {
    pub fn describe(&self) -> String {
        let cost = self.cost_usd.map(|it| format!(" that cost {it}")).unwrap_or_default();
        format!("{} and {}{cost}", counted(self.findings, "report"), counted(self.runs, "run"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ImportRow {
    pub id: ImportId,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub repos: Vec<String>,
    /// The names of up to three of its files.
    #[serde(default)]
    pub first_files: Vec<String>,
    /// Null for an import that was stored before format 14.
    #[serde(default)]
    pub file_count: Option<i64>,
    /// Those that were new then.
    pub runs: i64,
    pub findings: i64,
}
