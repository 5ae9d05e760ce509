//! `casebook report` and `casebook audit`

use anyhow::{Result, anyhow};
use casebook_api::text::{
    answers,
    report::{self as report_text, Line},
};
use casebook_model::{
    campaigns::budget::BudgetState,
    reports::{self, Filter, figures::Figures},
    text::{counted, thousands},
};
use casebook_service::{
    AuditRequest,
    export::{self, Cell, Table, number, text},
};
use chrono::NaiveDate;

use super::{
    calls::Api,
    output::{Format, aligned, emit, plain, print},
};

#[derive(clap::Args)]
struct Narrowing {
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    #[arg(long, value_name = "NAME")]
    campaign: Option<String>,
    /// The runs' main model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The first day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<NaiveDate>,
    /// The last day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<NaiveDate>,
}

impl From<Narrowing> for Filter {
    fn from(Narrowing { repo, campaign, model, from, to }: Narrowing) -> Self {
        Self { repo, campaign, model, from, to }
    }
}

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    narrowing: Narrowing,
    /// Show it beside the report for campaign:NAME or model:NAME
    #[arg(long, value_name = "OTHER")]
    versus: Option<String>,
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(clap::Args)]
pub struct Audit {
    #[command(flatten)]
    narrowing: Narrowing,
    #[arg(long, default_value_t = 50)]
    size: usize,
    /// The same findings and seed give the same sample  [default: random]
    #[arg(long)]
    seed: Option<u32>,
}

impl Audit {
    pub async fn run(self, api: &Api) -> Result<()> {
        let audit =
            api.start_audit(AuditRequest { filter: self.narrowing.into(), size: self.size, seed: self.seed }).await?;
        print(format!(
            "{}.\nReview it from the report's Quality tab. The search `audit:{}` lists its findings.\n",
            plain(&report_text::describe_audit(&audit)),
            audit.id
        ))
    }
}

impl Report {
    pub async fn run(self, api: &Api) -> Result<()> {
        let report = api.report(&self.narrowing.into()).await?;
        for (kind, name, known) in
            [("campaign", &report.filter.campaign, &report.campaigns), ("model", &report.filter.model, &report.models)]
        {
            if let Some(name) = name.as_ref().filter(|name| !known.contains(name)) {
                eprintln!(
                    "warning: no run here has the {kind} `{}`; known are: {}",
                    plain(name),
                    plain(&known.join(", "))
                );
            }
        }
        report
            .budgets
            .iter()
            .filter(|it| it.state != BudgetState::Within)
            .for_each(|it| eprintln!("warning: {}", plain(&it.describe())));
        let Some(versus) = self.versus else {
            return emit(self.format, &report, || export::report(&report), || for_people(&report));
        };

        let other = api.report(&report.filter.versus(&versus).map_err(|fault| anyhow!(fault))?).await?;
        let table = || Table {
            columns: vec!["figure".into(), report.filter.describe(), other.filter.describe()],
            rows: report_text::beside(&report, &other)
                .into_iter()
                .map(|row| row.map(|cell| text(Some(cell))).into())
                .collect(),
        };
        let caveats = |it: &reports::Report| {
            let all =
                report_text::cost_caveats(it).into_iter().chain(report_text::precision_caveat(it).map(str::to_owned));
            all.map(|caveat| plain(&format!("{}: {caveat}", it.filter.describe())) + "\n").collect::<String>()
        };
        let unlike = report_text::difference_in_repos(&report, &other).map(|why| why + "\n").unwrap_or_default();
        emit(self.format, &[&report, &other], table, || {
            aligned(&table()) + &caveats(&report) + &caveats(&other) + &unlike
        })
    }
}

/// `~` marks an estimate, and `+` a sum that leaves out unpriced tokens.
fn cost(it: &Figures) -> Cell {
    let about = if it.estimated_cost_usd.is_some() { "~" } else { "" };
    let more = if it.unpriced_runs > 0 { "+" } else { "" };
    number(it.cost_usd.map(|cost| format!("{about}{cost}{more}")).or((it.unpriced_runs > 0).then(|| "unpriced".into())))
}

fn counts<const N: usize>(counts: [i64; N]) -> [Cell; N] {
    counts.map(|count| number(Some(thousands(count))))
}

fn block(title: &str, lines: Vec<Line>, notes: impl IntoIterator<Item = String>) -> String {
    let lines = lines.into_iter().map(|Line { label, value }| format!("  {label:<32}{value}\n"));
    [format!("{}\n", plain(title))]
        .into_iter()
        .chain(lines)
        .chain(notes.into_iter().map(|note| format!("  {}\n", plain(&note))))
        .collect()
}

fn repos(report: &reports::Report) -> Table {
    let row = |name: String, it: &Figures, share: Option<f64>| {
        let mut cells = vec![text(Some(name))];
        cells.extend(counts([it.runs, it.findings, it.groups, it.reviewed, it.valid]));
        cells.extend([
            cost(it),
            number(share.map(|share| format!("{:.0}%", share * 100.0))),
            number(it.median_run_cost_usd),
            number(it.tokens.map(thousands)),
        ]);
        cells.extend([
            number(it.agent_hours.map(|hours| format!("{hours:.1}"))),
            number(it.cases.total().map(thousands)),
        ]);
        cells
    };
    let totals = &report.totals;
    let all = row(
        format!("Total: {}", counted(totals.repos, "repo")),
        &totals.figures,
        totals.figures.cost_usd.and(Some(1.0)),
    );
    let rows = report.repos.iter().map(|it| row(it.name.clone(), &it.figures, it.share_of_cost)).chain([all]);
    Table::new("repo runs findings groups reviewed valid cost share median_run tokens hours cases", rows)
}

/// The tables that say more than the totals.
fn details(report: &reports::Report) -> [Table; 6] {
    let bands = report
        .scores
        .iter()
        .flat_map(|check| check.bands.iter().map(move |band| (check, band)))
        .filter(|(_, band)| band.reviewed > 0);
    let bands = bands.map(|(check, it)| {
        let name = [check.imported.clone().unwrap_or("ours".into()), format!("{} to {}", it.from, it.to)]
            .map(|words| text(Some(words)));
        name.into_iter().chain(counts([it.findings, it.reviewed, it.valid])).chain([number(it.valid_share)]).collect()
    });
    let phases = report.phases.iter().filter(|it| it.runs > 0).map(|it| {
        let rest = [
            number(it.cost_usd),
            number(it.cases.map(thousands)),
            number(it.cases_per_dollar.map(|cases| format!("{cases:.0}"))),
        ];
        [text(Some(it.phase.label()))].into_iter().chain(counts([it.runs, it.new_bugs])).chain(rest).collect()
    });
    let mut curve: Vec<_> = report.discovery.iter().rev().step_by(report.discovery.len().div_ceil(5).max(1)).collect();
    curve.reverse();
    let curve = curve
        .into_iter()
        .map(|it| counts([it.runs, it.new_bugs]).into_iter().chain([number(Some(it.spend_usd))]).collect());
    let upstream = report.repos.iter().map(|repo| (repo, &repo.results.upstream)).filter(|(_, it)| it.filed > 0).map(
        |(repo, it)| {
            let rest = [
                number(it.median_hours_to_first_answer.map(|hours| format!("{hours:.1}"))),
                text(Some(report_text::describe_refusals(it))),
            ];
            [text(Some(&repo.name))]
                .into_iter()
                .chain(counts([it.filed, it.merged, it.closed_unmerged, it.open]))
                .chain(rest)
                .collect()
        },
    );
    let contenders = report.contenders.iter().map(|it| {
        let costs = [it.distinct, it.proved, it.valid, it.merged].map(|cost| number(it.cost_usd.and(Some(cost))));
        [text(Some(it.kind)), text(it.name.as_ref()), number(it.cost_usd)].into_iter().chain(costs).collect()
    });
    let outlooks = report.repos.iter().filter_map(|repo| {
        let it = repo.outlook.as_ref()?;
        Some(vec![text(Some(&repo.name)), text(Some(it.advice.label())), text(Some(&it.reason))])
    });
    [
        Table::new("repo advice reason", outlooks),
        Table::new("kind name cost per_distinct_finding per_proved_finding per_valid_bug per_merged_fix", contenders),
        Table::new("score band findings reviewed valid valid_share", bands),
        Table::new("kind_of_run runs new_findings cost cases cases_per_dollar", phases),
        Table::new("after_runs distinct_findings spend", curve),
        Table::new("upstream filed merged closed open hours_to_answer refusals", upstream),
    ]
}

fn for_people(report: &reports::Report) -> String {
    let funnel = report_text::funnel(report).map(|report_text::Step { label, count, .. }| {
        let label = label.to_lowercase();
        match label.strip_suffix('s') {
            Some(noun) => counted(count, noun),
            None => format!("{} {label}", thousands(count)),
        }
    });
    let mut parts = vec![aligned(&repos(report))];
    parts.extend(details(report).iter().filter(|table| !table.rows.is_empty()).map(aligned));
    parts.push(block("Funnel", Vec::new(), [funnel.join(" > ")]));
    parts.push(block("Unit costs", report_text::cost_lines(report), report_text::cost_caveats(report)));
    parts.push(block(
        "Precision, with 95% intervals",
        report_text::precision_lines(report),
        report_text::precision_caveat(report).map(str::to_owned),
    ));
    parts.extend(
        report
            .audits
            .iter()
            .map(|audit| block(&report_text::describe_audit(audit), report_text::audit_lines(audit), [])),
    );
    parts.extend(report.budgets.iter().map(|budget| block(&budget.describe(), Vec::new(), [])));
    parts.extend(answers::for_lead(report).map(|(question, answer)| block(question, Vec::new(), [answer])));
    parts.join("\n")
}
