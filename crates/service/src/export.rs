//! Results as tables, for CSV and the terminal.

use casebook_model::{
    figures::{Cases, Figures, Report},
    finding::FindingRow,
    property::PropertyRow,
};

pub enum Cell {
    /// Untrusted.
    Text(String),
    Number(String),
    Unknown,
}

pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

pub fn text(value: Option<impl ToString>) -> Cell {
    value.map_or(Cell::Unknown, |value| Cell::Text(value.to_string()))
}

pub fn number(value: Option<impl ToString>) -> Cell {
    value.map_or(Cell::Unknown, |value| Cell::Number(value.to_string()))
}

fn cases(cases: Cases) -> [Cell; 3] {
    cases.each().map(number)
}

impl Table {
    pub fn new(columns: &str, rows: impl Iterator<Item = Vec<Cell>>) -> Self {
        Self { columns: columns.split_whitespace().map(str::to_owned).collect(), rows: rows.collect() }
    }

    /// Unknown is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    pub fn to_csv(&self) -> Vec<u8> {
        let safe = |cell: &Cell| match cell {
            Cell::Text(text)
                if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) =>
            {
                format!("'{text}")
            }
            Cell::Text(text) | Cell::Number(text) => text.clone(),
            Cell::Unknown => String::new(),
        };
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        for record in
            [self.columns.clone()].into_iter().chain(self.rows.iter().map(|row| row.iter().map(safe).collect()))
        {
            writer.write_record(record).expect("writing to memory cannot fail");
        }
        writer.into_inner().expect("writing to memory cannot fail")
    }
}

pub fn findings(rows: &[FindingRow]) -> Table {
    let mut imported: Vec<&str> = Vec::new();
    for name in rows.iter().flat_map(|row| &row.imported_scores).map(|score| score.name.as_str()) {
        if !imported.contains(&name) {
            imported.push(name);
        }
    }
    let cells = |row: &FindingRow| {
        let types: Vec<&str> = row.types.iter().map(|kind| kind.word()).collect();
        let mut cells = vec![number(Some(row.id)), text(Some(&row.repo)), text(Some(&row.title))];
        cells.extend([&row.target, &row.failing_input, &row.source_name].map(|value| text(value.as_ref())));
        cells.extend([
            number(Some(row.group)),
            text(Some(row.stage)),
            text(row.reason),
            text(row.severity),
            text(Some(types.join(" "))),
        ]);
        let score = row.score;
        cells.extend(
            [score.total, score.reproducibility, score.legitimacy, score.impact].map(|value| number(Some(value))),
        );
        cells.push(text(Some(score.provisional)));
        cells.extend(
            imported
                .iter()
                .map(|name| number(row.imported_scores.iter().find(|it| it.name == *name).map(|it| it.value))),
        );
        cells
    };
    let columns = "id repo title target failing_input source_name group stage reason severity types
        score reproducibility legitimacy impact provisional";
    let mut table = Table::new(columns, rows.iter().map(cells));
    table.columns.extend(imported.iter().map(|name| format!("imported_{name}")));
    table
}

/// One row per repo. There is no row of totals, so that a column can be summed.
pub fn report(report: &Report) -> Table {
    let cells = |name: &str, it: &Figures| {
        let mut cells = vec![text(Some(name))];
        cells.extend([it.runs, it.findings, it.groups, it.reviewed, it.valid].map(|count| number(Some(count))));
        cells.extend([
            number(it.cost_usd.map(|cost| cost.dollars())),
            number(it.tokens),
            number(it.agent_hours.map(|hours| format!("{hours:.4}"))),
        ]);
        cells.push(number(it.median_run_cost_usd.map(|cost| cost.dollars())));
        cells.extend(cases(it.cases));
        cells.extend(
            [it.empty_runs, it.runs_without_cost, it.runs_without_cases, it.unpriced_runs]
                .map(|count| number(Some(count))),
        );
        cells.push(number(it.estimated_cost_usd.map(|cost| cost.dollars())));
        cells
    };
    let columns = "name runs findings groups reviewed valid cost_usd tokens agent_hours median_run_cost_usd
        cases_passed cases_failed cases_discarded empty_runs runs_without_cost runs_without_cases
        unpriced_runs estimated_cost_usd";
    Table::new(columns, report.repos.iter().map(|repo| cells(&repo.name, &repo.figures)))
}

pub fn properties(rows: &[PropertyRow]) -> Table {
    let cells = |row: &PropertyRow| {
        let mut cells = vec![
            number(Some(row.id)),
            text(Some(&row.repo)),
            text(Some(&row.name)),
            text(Some(row.status)),
            text(row.kind),
        ];
        cells.extend([number(row.strength), text(Some(row.risk_tags.join(" ")))]);
        cells.extend([row.human_verified, row.tautological, row.vacuous].map(|flag| text(Some(flag))));
        cells.extend([
            text(Some(row.assurance)),
            text(row.last_outcome),
            number(Some(row.executions)),
            number(Some(row.skipped)),
        ]);
        cells.into_iter().chain(cases(row.cases)).collect()
    };
    let columns =
        "id repo name status kind strength risk_tags human_verified tautological vacuous assurance last_outcome
        executions skipped cases_passed cases_failed cases_discarded";
    Table::new(columns, rows.iter().map(cells))
}
