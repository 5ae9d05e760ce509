//! What the reading commands print.

use anyhow::Result;
use casebook_api::{access::Token, findings::FindingRow, inbox::Inbox, ingest::PropertyRow};
use casebook_model::text::{clipped, counted, thousands};
use casebook_service::export::{self, Table, number, text};

use super::output::{Format, aligned, emit, print};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FindingsFormat {
    Table,
    Json,
    Csv,
    Sarif,
}

pub fn inbox(inbox: &Inbox, format: Format) -> Result<()> {
    let table = || {
        let rows = inbox.sections.iter().flat_map(|section| {
            section.items.iter().map(|it| {
                let place = it.repo.as_ref().or(it.campaign.as_ref()).cloned().unwrap_or_default();
                let texts = [
                    section.kind.word().into(),
                    it.finding.map(|id| id.to_string()).unwrap_or_default(),
                    place,
                    clipped(&it.title, 80),
                    it.target.map(|id| id.to_string()).unwrap_or_default(),
                    clipped(it.detail.as_deref().unwrap_or_default(), 120),
                ];
                [number(Some(section.count))].into_iter().chain(texts.map(|it| text(Some(it)))).collect()
            })
        });
        Table::new("in_all kind finding where title target detail", rows)
    };
    emit(format, inbox, table, || aligned(&table()))
}

pub fn findings(rows: &[FindingRow], query: &str, format: FindingsFormat) -> Result<()> {
    let format = match format {
        FindingsFormat::Table => Format::Table,
        FindingsFormat::Json => Format::Json,
        FindingsFormat::Csv => Format::Csv,
        FindingsFormat::Sarif => return print(format!("{:#}\n", casebook_service::sarif::log(rows, query))),
    };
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
    let (plain, others): (Vec<_>, Vec<_>) = rows.iter().partition(|it| it.plain);
    let table = |rows: Vec<&PropertyRow>| {
        aligned(&Table::new("repo name status last_result passed failed discarded", rows.into_iter().map(cells)))
    };
    let for_people = || match (others.is_empty() || plain.is_empty(), plain.len() as i64) {
        (true, _) => table(rows.iter().collect()),
        (false, count) => {
            table(others) + &format!("And {}, which --format csv and json list too.\n", counted(count, "plain test"))
        }
    };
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
