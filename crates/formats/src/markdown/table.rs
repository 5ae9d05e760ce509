//! Tables that have the names of fields as their header.

use super::{
    Report,
    blocks::{Block, Document, Kind},
    reader::Reader,
    words::{self, Field, Section},
};

/// Each row's cells, with the names of their columns. Empty if `raw` is no table.
pub fn rows(raw: &str) -> Vec<Vec<(String, String)>> {
    let cells = |row: &str| {
        let row = row.replace("\\|", "\0");
        Vec::from_iter(row.trim().trim_matches('|').split('|').map(|cell| cell.trim().replace('\0', "|")))
    };
    let mut lines = raw.lines();
    let names = cells(lines.next().unwrap_or_default());
    let rule = lines.next().unwrap_or_default();
    let is_table = names.len() > 1 && rule.contains('-') && rule.chars().all(|c| "-|: ".contains(c));
    if !is_table {
        return Vec::new();
    }
    lines.map(|row| names.iter().cloned().zip(cells(row)).collect()).collect()
}

/// `None` unless the row has a severity, and words for what is wrong.
fn bug(row: &[(String, String)]) -> Option<Report> {
    let is_severity = |(name, value): &(String, String)| {
        matches!(Field::of(name), Some(Field::Severity(_))) && words::severity(value).is_some()
    };
    let tells = |name: &str| words::says_bug(name) || Section::of(name) == Some(Section::Summary);
    let titled = row.iter().find(|it| Field::of(&it.0) == Some(Field::Title));
    if !row.iter().any(is_severity) {
        return None;
    }
    let title = titled.or_else(|| row.iter().find(|it| tells(&it.0) && it.1.contains(' ')))?;
    let fields = Vec::from_iter(row.iter().cloned().chain([("title".into(), title.1.clone())]));
    let others = row.iter().filter(|it| *it != title && Field::of(&it.0).is_none() && !it.1.is_empty());
    let rest = Vec::from_iter(
        others.map(|(name, value)| Block { kind: Kind::Prose(Vec::new()), raw: format!("{name}: {value}") }),
    );
    Some(Report { is_plainly_one: true, ..Reader::of(&fields, &rest).finish_as_bug() })
}

/// The bugs of a file that lists them in tables, and is not itself the report of one.
pub fn bugs(document: &Document) -> Option<Vec<Report>> {
    let tables = document.blocks.iter().filter(|it| matches!(it.kind, Kind::Prose(_))).map(|it| rows(&it.raw));
    let bugs: Vec<Report> = tables.flatten().filter_map(|row| bug(&row)).collect();
    (bugs.len() > 1 && !Reader::of(&document.front_matter, &document.blocks).is_whole_report()).then_some(bugs)
}
