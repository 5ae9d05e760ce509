//! The runner's record of each agent call: a line in the mappings, and a log.

use casebook_model::{Time, money::Usd, run::Spend};
use chrono::{DateTime, NaiveDateTime};
use serde::Deserialize;

use crate::{decode, native};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Call {
    pub call_id: String,
    pub module: Option<String>,
    pub timestamp: Option<String>,
    #[serde(default)]
    pub bug_reports: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Log {
    #[serde(rename = "type")]
    kind: String,
    pub module: Option<String>,
    pub timestamp: Option<String>,
    pub duration_ms: Option<i64>,
    pub num_turns: Option<i64>,
    pub result: Option<String>,
    total_cost_usd: Option<Usd>,
    #[serde(default)]
    usage: Usage,
}

#[derive(Debug, Default, Deserialize)]
struct Usage {
    input_tokens: Option<i64>,
    cache_creation_input_tokens: Option<i64>,
    cache_read_input_tokens: Option<i64>,
    output_tokens: Option<i64>,
}

impl Log {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let log: Self = native::parse(&decode::text(bytes)?)?;
        if log.kind == "result" { Ok(log) } else { Err("it is not an agent's result".into()) }
    }

    pub fn spend(&self) -> Vec<Spend> {
        let spend = Spend {
            model: None,
            input_tokens: self.usage.input_tokens,
            cache_write_tokens: self.usage.cache_creation_input_tokens,
            cache_read_tokens: self.usage.cache_read_input_tokens,
            output_tokens: self.usage.output_tokens,
            cost_usd: self.total_cost_usd,
        };
        if spend == Spend::default() { vec![] } else { vec![spend] }
    }
}

pub fn id_in_log_name(name: &str) -> Option<&str> {
    name.strip_prefix("claude_call_")?.strip_suffix(".json")
}

/// The runner writes no time zone; such times are taken as UTC.
pub fn time(text: &str) -> Option<Time> {
    let zoned = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    zoned.or_else(|_| text.replace(' ', "T").parse::<NaiveDateTime>().map(|time| time.and_utc())).ok()
}
