//! What the reading commands print.

use anyhow::Result;
use casebook_model::{
    finding::FindingRow,
    property::PropertyRow,
    team::Token,
    text::{clipped, thousands},
};
use casebook_service::export::{self, Table, number, text};

use super::output::{Format, aligned, emit};

pub fn findings(rows: &[FindingRow], format: Format) -> Result<()> {
    let cells = |row: &FindingRow| {
        let numbers = [row.id.0, row.score.total.into(), row.group.0].map(|value| number(Some(value)));
        numbers
            .into_iter()
            .chain([row.stage.to_string(), row.repo.clone(), clipped(&row.title, 80)].map(|value| text(Some(value))))
            .collect()
    };
    emit(
        format,
        &rows,
        || export::findings(rows),
        || aligned(&Table::new("id score group stage repo title", rows.iter().map(cells))),
    )
}

pub fn properties(rows: &[PropertyRow], format: Format) -> Result<()> {
    let cells = |row: &PropertyRow| {
        let words =
            [&row.repo, &clipped(&row.name, 70), row.status.word(), row.assurance.word()].map(|word| text(Some(word)));
        words.into_iter().chain(row.cases.each().map(|count| number(count.map(thousands)))).collect()
    };
    let for_people =
        || aligned(&Table::new("repo name status last_result passed failed discarded", rows.iter().map(cells)));
    emit(format, &rows, || export::properties(rows), for_people)
}

pub fn tokens(tokens: &[Token], format: Format) -> Result<()> {
    let cells = |token: &Token| {
        let used = token.last_used_at.map_or("never".into(), |at| at.format("%Y-%m-%d").to_string());
        let state = if token.revoked { "revoked" } else { "live" };
        let texts = [&token.name, token.grant.role.word(), token.grant.repo.as_deref().unwrap_or("all"), &used, state];
        [number(Some(token.id))].into_iter().chain(texts.map(|value| text(Some(value)))).collect()
    };
    let table = || Table::new("id name role repo last_used state", tokens.iter().map(cells));
    emit(format, &tokens, table, || aligned(&table()))
}
