//! The score sheet: a `file` column, numeric columns of any name, and perhaps verdicts.

use casebook_model::{
    findings::{
        review::{Reason, Verdict},
        score::ImportedScore,
    },
    text::{clipped, search_words},
};
use csv::StringRecord;

use super::sidecars::{Entry, Sheet};
use crate::{ReadError, decode};

/// Spreadsheets put a title or a `sep=` line above the header.
const HEADER_WITHIN: usize = 20;
const NOT_SCORES: &[&str] = &["", "file", "response", "valid", "reportable", "id", "index", "unnamed_0"];

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub scores: Vec<ImportedScore>,
    pub rationale: Option<String>,
    pub verdict: Option<Verdict>,
}

pub fn parse(bytes: &[u8]) -> Result<Sheet<Row>, ReadError> {
    let text = decode::text(bytes)?;
    let (columns, records) = [b',', b';', b'\t', b'|']
        .into_iter()
        .find_map(|delimiter| table(&text, delimiter))
        .ok_or(ReadError::NoHeader)?;
    let records = records?;
    let is_score = |&index: &usize| {
        let name = columns[index].as_str();
        let cells = || records.iter().filter_map(|record| record.get(index)).filter(|cell| !is_blank(cell));
        let numbers = cells().filter(|cell| number(cell).is_some()).count();
        let is_new = !columns[..index].iter().any(|earlier| earlier == name);
        !NOT_SCORES.contains(&name) && name.is_ascii() && is_new && (name == "score" || numbers * 2 >= cells().count())
    };
    let scored: Vec<usize> = (0..columns.len()).filter(is_score).collect();
    let mut sheet = Sheet { entries: Vec::new(), faults: Vec::new() };
    for record in records.iter().filter(|record| !record.iter().all(is_blank) && names(record) != columns) {
        match entry(&columns, &scored, record) {
            Ok(entry) => sheet.entries.extend(entry),
            Err(cause) => {
                sheet.faults.push(format!("line {}: {cause}", record.position().map_or(0, csv::Position::line)))
            }
        }
    }
    Ok(sheet)
}

fn table(text: &str, delimiter: u8) -> Option<(Vec<String>, csv::Result<Vec<StringRecord>>)> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let mut records = reader.into_records();
    let mut headers = records.by_ref().take(HEADER_WITHIN).flatten().map(|record| names(&record));
    let columns = headers.find(|names| names.len() > 1 && names.iter().any(|name| name == "file"))?;
    Some((columns, records.collect()))
}

fn names(record: &StringRecord) -> Vec<String> {
    record.iter().map(|cell| search_words(cell).collect::<Vec<_>>().join("_").chars().take(64).collect()).collect()
}

fn entry(columns: &[String], scored: &[usize], record: &StringRecord) -> Result<Option<Entry<Row>>, ReadError> {
    let cell =
        |name: &str| record.get(columns.iter().position(|it| it == name)?).map(str::trim).filter(|it| !is_blank(it));
    let Some(file) = cell("file").map(|file| file.trim_matches(['"', ' '])) else {
        return Err(ReadError::NoFileCell);
    };
    if !file.contains('.') {
        // A totals row or a footnote.
        return Ok(None);
    }
    if record.iter().skip(columns.len()).any(|extra| !is_blank(extra))
        || scored.iter().any(|&index| index >= record.len())
    {
        return Err(ReadError::RowLength { cells: record.len(), columns: columns.len() });
    }
    let mut scores = Vec::new();
    for name in scored.iter().map(|&index| &columns[index]) {
        let Some(text) = cell(name) else { continue };
        let value =
            number(text).ok_or_else(|| ReadError::NotANumber { name: name.to_string(), text: clipped(text, 40) })?;
        scores.push(ImportedScore { name: name.clone(), value });
    }
    let flag = |name: &str| {
        let read = |text: &str| {
            yes_or_no(text).ok_or_else(|| ReadError::NotYesOrNo { name: name.to_string(), text: clipped(text, 40) })
        };
        cell(name).map(read).transpose()
    };
    let verdict = match (flag("valid")?, flag("reportable")?) {
        (Some(false), _) => Some(Verdict::Rejected(Reason::NotABug)),
        (Some(true), Some(false)) => Some(Verdict::Rejected(Reason::NotWanted)),
        (Some(true), _) => Some(Verdict::Confirmed),
        (None, _) => None,
    };
    let mut path = file.rsplit(['/', '\\']);
    let report = path.next().unwrap_or(file).to_owned();
    let value = Row { scores, rationale: cell("response").map(str::to_owned), verdict };
    Ok(Some(Entry { package: path.nth(1).map(str::to_owned), report, value }))
}

fn is_blank(cell: &str) -> bool {
    ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"].iter().any(|blank| cell.trim().eq_ignore_ascii_case(blank))
}

/// Scores are small, so a comma is a decimal comma and never groups thousands.
fn number(cell: &str) -> Option<f64> {
    let plain = cell.trim().trim_matches(['\'', '"', '=']).replace(',', ".").replace('−', "-");
    plain.parse().ok().filter(|value: &f64| value.abs() <= 1e9)
}

fn yes_or_no(cell: &str) -> Option<bool> {
    match (cell.to_lowercase().as_str(), number(cell)) {
        ("true" | "yes" | "y", _) | (_, Some(1.0)) => Some(true),
        ("false" | "no" | "n", _) | (_, Some(0.0)) => Some(false),
        _ => None,
    }
}
