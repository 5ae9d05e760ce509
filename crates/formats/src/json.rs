//! JSON as tools really write it: several documents in a row, noise between them, bare NaN, a cut-off end.

use std::borrow::Cow;

use casebook_model::{Time, invalid::Invalid, pattern, run::MAX_FINDINGS, text::Pattern};
use chrono::{DateTime, NaiveDateTime};
use regex::Captures;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::ReadError;

/// After this many faults a file is given up on.
const MAX_FAULTS: usize = 20;

static LOOSE: Pattern = pattern!(r"NaN|Infinity|\\u[dD][89a-fA-F]");
static TOKEN: Pattern = pattern!(r#""(?:[^"\\\n]|\\.)*"|-?\bInfinity\b|\bNaN\b"#);
static ESCAPE: Pattern = pattern!(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.");

#[derive(Debug, Default)]
pub struct Documents {
    pub values: Vec<Value>,
    /// Set if the last document ends early.
    pub cut_off: Option<String>,
    pub faults: Vec<String>,
}

/// Rewrites what Python writes and JSON forbids: NaN and infinities become null, and a lone
/// surrogate becomes the text of its escape.
pub fn strict(text: &str) -> Cow<'_, str> {
    if !LOOSE.is_match(text) {
        return text.into();
    }
    TOKEN.replace_all(text, |token: &Captures| match &token[0] {
        string if string.starts_with('"') => ESCAPE
            .replace_all(string, |it: &Captures| format!("{}{}", if it.get(1).is_some() { "\\" } else { "" }, &it[0]))
            .into_owned(),
        _ => "null".into(),
    })
}

/// Every object or array that starts a line or follows another. The items of an array count as documents.
pub fn documents(text: &str) -> Documents {
    let text = strict(text);
    let mut found = Documents::default();
    let mut rest = text.trim_start();
    let after_line = |rest| str::split_once(rest, '\n').map_or("", |(_, rest)| rest);
    while !rest.is_empty() && found.faults.len() < MAX_FAULTS {
        let inside = rest.strip_prefix(['{', '[']).map(str::trim_start);
        if !inside.is_some_and(|inside| inside.starts_with(if rest.starts_with('{') { '"' } else { '{' })) {
            rest = after_line(rest);
            continue;
        }
        if let Err(fault) = check_outline(rest) {
            found.faults.push(fault.to_string());
            break;
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match stream.next() {
            Some(Ok(Value::Array(items))) => found.values.extend(items),
            Some(Ok(value)) => found.values.push(value),
            Some(Err(error)) => {
                let line = text[..text.len() - rest.len()].matches('\n').count() + error.line();
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                if error.is_eof() || after_line(rest).trim().is_empty() && cause.starts_with("control character") {
                    found.cut_off =
                        Some(format!("the JSON is cut off at line {line}, and its last document is left out"));
                    break;
                }
                found.faults.push(format!("line {line} is not valid JSON: {cause}"));
                rest = after_line(rest);
                continue;
            }
            None => break,
        }
        rest = rest[stream.byte_offset()..].trim_start_matches([' ', '\t']);
    }
    found
}

/// Refuses a run with too many findings at the start of `text`. It holds none of them in memory, where a [`Value`] would
/// take fifty times the text's size.
pub fn check_outline(text: &str) -> Result<(), ReadError> {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(default)]
        findings: Vec<IgnoredAny>,
    }
    let reader = &mut serde_json::Deserializer::from_str(text);
    let runs =
        if text.starts_with('[') { Vec::deserialize(reader) } else { Outline::deserialize(reader).map(|it| vec![it]) };
    match runs.unwrap_or_default().iter().any(|run| run.findings.len() > MAX_FINDINGS) {
        true => Err(Invalid::TooManyFindings.into()),
        false => Ok(()),
    }
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// A whole number, also where a tool wrote it as `12.0` or `"12"`.
pub fn count(value: &Value) -> Option<i64> {
    let number = || value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    value.as_i64().or_else(|| number().filter(|number| number.fract() == 0.0).map(|number| number as i64))
}

/// A time without a zone is taken as UTC.
pub fn time(text: &str) -> Option<Time> {
    let zoned = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    zoned.or_else(|_| text.replace(' ', "T").parse::<NaiveDateTime>().map(|time| time.and_utc())).ok()
}
