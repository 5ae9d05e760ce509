//! Results as tables, for CSV and the terminal.

use casebook_api::{findings::FindingRow, ingest::PropertyRow};
use casebook_model::{
    findings::cases::Cases,
    money::Usd,
    reports::{Audit, BugCost, Filter, RepoReport, Report},
    text::steers_terminal,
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

    /// Unknown is an empty cell. Text that a spreadsheet would run as a formula gets a leading apostrophe, and
    /// what would steer a terminal is replaced.
    pub fn to_csv(&self) -> Vec<u8> {
        let safe = |cell: &Cell| match cell {
            Cell::Text(text) => {
                let text =
                    text.replace("\r\n", "\n").replace(|c| steers_terminal(c) && !"\t\n".contains(c), "\u{fffd}");
                let is_formula = text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@']);
                if is_formula { format!("'{text}") } else { text }
            }
            Cell::Number(text) => text.clone(),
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
        cells.extend([
            text(Some(score.provisional)),
            text(row.replay.as_ref().map(|it| it.outcome)),
            text(row.replay.as_ref().map(|it| it.patch)),
        ]);
        cells.extend(
            imported
                .iter()
                .map(|name| number(row.imported_scores.iter().find(|it| it.name == *name).map(|it| it.value))),
        );
        cells
    };
    let columns = "id repo title target failing_input source_name group stage reason severity types
        score reproducibility legitimacy impact provisional replay patch";
    let mut table = Table::new(columns, rows.iter().map(cells));
    table.columns.extend(imported.iter().map(|name| format!("imported_{name}")));
    table
}

fn audit(it: Option<&Audit>) -> impl Iterator<Item = Cell> {
    let estimate = it.and_then(|it| it.estimate.as_ref());
    let counts = [it.map(|it| it.size), it.map(|it| it.reviewed), it.map(|it| it.valid)].map(number);
    let share = estimate.map(|it| it.valid_share);
    let shares = [share.map(|it| it.share), share.map(|it| it.low), share.map(|it| it.high)];
    let rest = [
        number(estimate.map(|it| it.valid_bugs.estimate.round())),
        number(estimate.and_then(|it| it.per_valid_bug_usd.estimate).map(Usd::dollars)),
    ];
    [number(it.map(|it| it.id)), text(it.map(|it| it.filter.describe()))]
        .into_iter()
        .chain(counts)
        .chain(shares.map(|it| number(it.map(|it| format!("{it:.4}")))))
        .chain(rest)
}

/// The two ends of each estimate's 95% interval.
fn intervals(recent: Option<BugCost>, audit: Option<&Audit>) -> [Cell; 6] {
    let estimate = audit.and_then(|audit| audit.estimate.as_ref());
    let dollars = |cost: Option<Usd>| number(cost.map(Usd::dollars));
    [
        dollars(recent.and_then(|it| it.low_usd)),
        dollars(recent.and_then(|it| it.high_usd)),
        number(estimate.map(|it| it.valid_bugs.low.round())),
        number(estimate.map(|it| it.valid_bugs.high.round())),
        dollars(estimate.and_then(|it| it.per_valid_bug_usd.low)),
        dollars(estimate.and_then(|it| it.per_valid_bug_usd.high)),
    ]
}

/// One row per repo. There is no row of totals, so that a column can be summed. A row has its repo's audit, or else
/// that of the whole report.
pub fn report(report: &Report) -> Table {
    let cells = |RepoReport { name, figures: it, results, share_of_cost, outlook, .. }: &RepoReport| {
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
        let costs = &results.unit_costs;
        let upstream = &results.upstream;
        let valid = results.precision.valid_share;
        let per = [
            costs.per_finding_usd,
            costs.per_distinct_bug_usd,
            costs.per_valid_bug_usd,
            costs.per_merged_fix_usd,
            costs.per_million_cases_usd,
        ];
        let money = [it.estimated_cost_usd, costs.empty_runs_usd, costs.duplicates_usd].into_iter().chain(per);
        cells.extend(money.map(|cost| number(cost.map(Usd::dollars))));
        let shares = [*share_of_cost, valid.map(|it| it.share), valid.map(|it| it.low), valid.map(|it| it.high)];
        cells.extend(shares.map(|share| number(share.map(|share| format!("{share:.4}")))));
        let counts = [
            results.precision.reportable,
            results.funnel.accepted,
            upstream.filed,
            upstream.merged,
            upstream.closed_unmerged,
            upstream.open,
        ];
        cells.extend(counts.map(|count| number(Some(count))));
        cells.extend([number(upstream.median_hours_to_first_answer), number(it.judge_cost_usd.map(Usd::dollars))]);
        cells.extend([
            text(outlook.as_ref().map(|it| it.advice)),
            number(outlook.as_ref().and_then(|it| it.per_valid_or_proved?.each_usd).map(|cost| cost.dollars())),
        ]);
        let own = Filter { repo: Some(name.clone()), ..report.filter.clone() };
        let its_audit = report.audit_of(&own).or(report.audit_of(&report.filter));
        cells.extend(audit(its_audit));
        cells.extend(intervals(outlook.as_ref().and_then(|it| it.per_valid_or_proved), its_audit));
        cells
    };
    let columns = "name runs findings groups reviewed valid cost_usd tokens agent_hours median_run_cost_usd
        cases_passed cases_failed cases_discarded empty_runs runs_without_cost runs_without_cases
        unpriced_runs estimated_cost_usd empty_runs_usd duplicates_usd per_finding_usd per_distinct_bug_usd
        per_valid_bug_usd per_merged_fix_usd per_million_cases_usd share_of_cost valid_share valid_share_low
        valid_share_high reportable accepted filed merged closed_unmerged open median_hours_to_first_answer judge_cost_usd
        advice recent_per_valid_or_proved_usd audit audit_of audit_size audit_reviewed audit_valid audit_valid_share audit_valid_share_low
        audit_valid_share_high audit_valid_bugs audit_per_valid_bug_usd
        recent_per_valid_or_proved_low_usd recent_per_valid_or_proved_high_usd audit_valid_bugs_low audit_valid_bugs_high
        audit_per_valid_bug_low_usd audit_per_valid_bug_high_usd";
    Table::new(columns, report.repos.iter().map(cells))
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
