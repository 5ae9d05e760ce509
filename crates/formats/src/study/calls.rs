//! The runner's record of each agent call: a line in the mappings, and a log.

use casebook_model::{Time, findings::check_summary::Conclusion, proof::checker::ImportedCheck};
use serde::Deserialize;

use crate::{
    ReadError,
    agents::{self, Account},
    decode, json,
};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Call {
    #[serde(alias = "id", alias = "run_id")]
    pub call_id: String,
    #[serde(alias = "target")]
    pub module: Option<String>,
    pub timestamp: Option<String>,
    /// `None` if the mapping does not say, which is not the same as none found.
    #[serde(alias = "reports", alias = "bug_report_files")]
    pub bug_reports: Option<Vec<String>>,
    /// The report that the call checked, if it was a verifier's.
    pub bug_report: Option<String>,
    pub verification_category: Option<String>,
}

impl Call {
    /// What a verifier concluded. A word that is not known is kept as its label, and counts as no conclusion.
    pub fn check(&self) -> Option<ImportedCheck> {
        let label = self.verification_category.as_deref().map(str::trim).filter(|it| !it.is_empty())?;
        let conclusion = match label.to_uppercase().replace([' ', '-'], "_").as_str() {
            "INVALID" | "FEATURE_REQUEST" => Conclusion::Intended,
            "WONTFIX" | "WONT_FIX" => Conclusion::OutsideDomain,
            "DOCUMENTATION_FIX" => Conclusion::DocsOnly,
            other => other.parse().unwrap_or(Conclusion::CannotTell),
        };
        Some(ImportedCheck {
            conclusion,
            label: Some(label.into()),
            at: self.timestamp.as_deref().and_then(json::time),
        })
    }
}

/// An agent's result or its whole transcript, with what the runner added.
#[derive(Debug, Default)]
pub struct Log {
    pub module: Option<String>,
    pub timestamp: Option<Time>,
    pub account: Account,
    pub text: String,
    pub warnings: Vec<String>,
}

impl Log {
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let text = decode::text(bytes)?;
        let documents = json::documents(&text);
        let field = |name: &str| documents.values.iter().rev().find_map(|value| value[name].as_str());
        let mut warnings: Vec<String> = documents.cut_off.iter().chain(&documents.faults).cloned().collect();
        let sessions = agents::sessions(&documents.values)?;
        let account = match (sessions.is_empty(), field("error")) {
            (false, _) => Account::of(agents::settle(sessions)),
            (true, Some(error)) => {
                warnings.push(format!("the call failed ({error}), so its cost is unknown"));
                Account { summary: Some(error.into()), ..Account::default() }
            }
            (true, None) => {
                return Err(warnings.pop().map_or(ReadError::NotATranscript, ReadError::Damaged));
            }
        };
        Ok(Self {
            module: field("module").map(Into::into),
            timestamp: field("timestamp").and_then(json::time),
            account,
            text: text.into_owned(),
            warnings,
        })
    }
}

pub fn id_in_log_name(name: &str) -> &str {
    let stem = name.split('.').next().unwrap_or(name);
    stem.strip_prefix("claude_call_").unwrap_or(stem)
}
