//! What the reading commands print.

use anyhow::Result;
use casebook_model::{
    figures::{Figures, Report},
    finding::FindingRow,
    stored::PropertyRow,
    team::Token,
    text::{clipped, counted, thousands},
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
    emit(format, &rows, || export::properties(rows), || aligned(&export::properties(rows)))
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

pub fn report(report: &Report, format: Format) -> Result<()> {
    let cells = |name: String, it: &Figures| {
        let mut cells = vec![text(Some(name))];
        cells.extend(
            [it.runs, it.findings, it.groups, it.reviewed, it.valid].map(|count| number(Some(thousands(count)))),
        );
        cells.extend([number(it.cost_usd), number(it.median_run_cost_usd), number(it.tokens.map(thousands))]);
        cells.extend([
            number(it.agent_hours.map(|hours| format!("{hours:.1}"))),
            number(it.cases.total().map(thousands)),
        ]);
        cells
    };
    let for_people = || {
        let totals = &report.totals.figures;
        let repos = report.repos.iter().map(|repo| cells(repo.name.clone(), &repo.figures));
        let all = cells(format!("Total: {}", counted(report.totals.repos, "repo")), totals);
        let mut lines = aligned(&Table::new(
            "repo runs findings groups reviewed valid cost median_run tokens hours cases",
            repos.chain([all]),
        ));
        for (runs, what) in [(totals.runs_without_cost, "cost"), (totals.runs_without_cases, "case counts")] {
            lines.extend((runs > 0).then(|| format!("{} recorded no {what}.\n", counted(runs, "run"))));
        }
        lines
    };
    emit(format, report, || export::report(report), for_people)
}
