//! JSON as tools really write it: several documents in a row, noise between them, bare NaN, a cut-off end.

use std::borrow::Cow;

use casebook_model::{Time, invalid::Invalid, limits::MAX_FINDINGS, pattern, text::Pattern};
use chrono::{DateTime, NaiveDateTime};
use regex::Captures;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use crate::ReadError;

/// After this many faults a file is given up on.
const MAX_FAULTS: usize = 20;

static LOOSE: Pattern = pattern!(r"NaN|Infinity|\x{a0}|\\u[dD][89a-fA-F]");
static SURROGATE: Pattern = pattern!(r"\\u[dD][89a-fA-F]");
static TOKEN: Pattern = pattern!(r#""(?:[^"\\\n]|\\.)*"|-?\bInfinity\b|\bNaN\b|\x{a0}"#);
static ESCAPE: Pattern = pattern!(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.");

#[derive(Debug, Default)]
pub struct Documents {
    pub values: Vec<Value>,
    /// Set if the last document ends early.
    pub cut_off: Option<String>,
    pub faults: Vec<String>,
}

/// A document's own text, within all of its file's.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    all: &'a str,
    own: &'a str,
}

impl Written<'_> {
    /// The document alone, on the lines where it stood, so that a fault in it is named by the file's line.
    pub fn in_place(self) -> String {
        let before = &self.all[..self.own.as_ptr().addr() - self.all.as_ptr().addr()];
        "\n".repeat(before.matches('\n').count()) + self.own
    }
}

/// Rewrites what Python writes and JSON forbids: NaN and infinities become null, and a lone
/// surrogate becomes the text of its escape. A pasted no-break space between values becomes a plain one.
pub fn strict(text: &str) -> Cow<'_, str> {
    // A word within a string is no reason to copy a large text.
    let is_loose = |token: regex::Match| !token.as_str().starts_with('"') || SURROGATE.is_match(token.as_str());
    if !LOOSE.is_match(text) || !TOKEN.find_iter(text).any(is_loose) {
        return text.into();
    }
    TOKEN.replace_all(text, |token: &Captures| match &token[0] {
        string if string.starts_with('"') => ESCAPE
            .replace_all(string, |it: &Captures| format!("{}{}", if it.get(1).is_some() { "\\" } else { "" }, &it[0]))
            .into_owned(),
        "\u{a0}" => " ".into(),
        _ => "null".into(),
    })
}

/// Every object or array that starts a line or follows another. The items of an array count as documents.
pub fn documents(text: &str) -> Documents {
    documents_but(text, |value, _| Some(value))
}

/// `sift` sees each document as it is read, and may take it, so that they need not all be in memory at once.
pub fn documents_but(text: &str, mut sift: impl FnMut(Value, Written) -> Option<Value>) -> Documents {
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
        match next_document(rest, |value, own| found.values.extend(sift(value, Written { all: &text, own }))) {
            Ok(length) => rest = rest[length..].trim_start_matches([' ', '\t']),
            Err(error) => {
                let line = text[..text.len() - rest.len()].matches('\n').count() + error.line();
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                if error.is_eof() || after_line(rest).trim().is_empty() && cause.starts_with("control character") {
                    found.cut_off =
                        Some(format!("the JSON is cut off at line {line}, and its last document is left out"));
                    break;
                }
                found.faults.push(match is_too_deep(&error) {
                    true => format!("line {line}: {}", ReadError::JsonTooDeep),
                    false => format!("line {line} is not valid JSON: {cause}"),
                });
                rest = after_line(rest);
            }
        }
    }
    found
}

/// serde_json has no kind of error for its limit.
pub fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit exceeded")
}

/// Gives `take` the object at the start of `text`, or each item of the array there. Returns its length.
fn next_document<'a>(text: &'a str, mut take: impl FnMut(Value, &'a str)) -> serde_json::Result<usize> {
    let reader = || serde_json::Deserializer::from_str(text);
    if text.starts_with('[') {
        let mut stream = reader().into_iter::<Vec<&RawValue>>();
        for item in stream.next().transpose()?.unwrap_or_default() {
            take(serde_json::from_str(item.get())?, item.get());
        }
        return Ok(stream.byte_offset());
    }
    let mut stream = reader().into_iter::<Value>();
    if let Some(value) = stream.next().transpose()? {
        take(value, &text[..stream.byte_offset()]);
    }
    Ok(stream.byte_offset())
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
    value.as_i64().or_else(|| number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64))
}

/// Also one that is written as text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}

/// A time without a zone is taken as UTC.
pub fn time(text: &str) -> Option<Time> {
    let zoned = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc());
    zoned.or_else(|_| text.replace(' ', "T").parse::<NaiveDateTime>().map(|time| time.and_utc())).ok()
}
