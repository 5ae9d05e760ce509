//! Writing to stdout.

use std::io::{ErrorKind, Write};

use anyhow::Result;
use casebook_service::export::{Cell, Table};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

pub use casebook_model::text::plain;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

/// A reader that stops early, as `head` does, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(bytes.as_ref()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints `value` in the format asked for. `for_people` is the whole of the table format.
pub fn emit(
    format: Format,
    value: &impl Serialize,
    csv: impl FnOnce() -> Table,
    for_people: impl FnOnce() -> String,
) -> Result<()> {
    match format {
        Format::Json => print(serde_json::to_string_pretty(value)? + "\n"),
        Format::Csv => print(csv().to_csv()),
        Format::Table => print(for_people()),
    }
}

/// Columns that line up: numbers to the right, text to the left.
pub fn aligned(table: &Table) -> String {
    let shown = |cell: &Cell| match cell {
        Cell::Text(text) | Cell::Number(text) => plain(text),
        Cell::Unknown => "unknown".into(),
    };
    let head = table.columns.iter().map(|name| name.replace('_', " ").to_uppercase()).collect();
    let lines: Vec<Vec<String>> =
        [head].into_iter().chain(table.rows.iter().map(|row| row.iter().map(shown).collect())).collect();
    let layout = |index: usize| {
        let is_text = table.rows.iter().any(|row| matches!(row[index], Cell::Text(_)));
        (lines.iter().map(|line| line[index].width()).max().unwrap_or(0), is_text)
    };
    let layouts: Vec<(usize, bool)> = (0..table.columns.len()).map(layout).collect();
    let pad = |(text, &(width, is_text)): (&String, &(usize, bool))| {
        let space = " ".repeat(width - text.width());
        if is_text { format!("{text}{space}") } else { format!("{space}{text}") }
    };
    lines
        .iter()
        .map(|line| line.iter().zip(&layouts).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n")
        .collect()
}
