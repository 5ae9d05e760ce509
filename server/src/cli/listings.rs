//! What the reading commands print.

use anyhow::Result;
use casebook_model::{
    figures::{Figures, Report},
    finding::FindingRow,
    property::PropertyRow,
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

/// `~` marks an estimate, and `+` a sum that leaves out unpriced tokens.
fn cost(it: &Figures) -> export::Cell {
    let (about, more) =
        (if it.estimated_cost_usd.is_some() { "~" } else { "" }, if it.unpriced_runs > 0 { "+" } else { "" });
    number(it.cost_usd.map(|cost| format!("{about}{cost}{more}")).or((it.unpriced_runs > 0).then(|| "unpriced".into())))
}

pub fn report(report: &Report, format: Format) -> Result<()> {
    let cells = |name: String, it: &Figures| {
        let mut cells = vec![text(Some(name))];
        cells.extend(
            [it.runs, it.findings, it.groups, it.reviewed, it.valid].map(|count| number(Some(thousands(count)))),
        );
        cells.extend([cost(it), number(it.median_run_cost_usd), number(it.tokens.map(thousands))]);
        cells.extend([
            number(it.agent_hours.map(|hours| format!("{hours:.1}"))),
            number(it.cases.total().map(thousands)),
        ]);
        cells
    };
    let for_people =
        || {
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
            lines.extend(totals.estimated_cost_usd.map(|part| format!("~ {part} of the cost is estimated.\n")));
            lines.extend((totals.unpriced_runs > 0).then(|| {
                format!("Unpriced tokens in {}; see `casebook prices`.\n", counted(totals.unpriced_runs, "run"))
            }));
            lines
        };
    emit(format, report, || export::report(report), for_people)
}
