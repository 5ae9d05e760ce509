//! The figures and charts that stand on the page of all repos, and on each repo's and campaign's.

pub mod filter;
mod over_time;
mod per_dollar;
mod progress;

use casebook_model::reports::Report;

pub use self::per_dollar::PerDollar;
use self::{
    over_time::OverTime,
    progress::{FunnelChart, ScoreCharts},
};
use crate::prelude::*;

#[component]
pub fn Dashboard(report: Arc<Report>) -> impl IntoView {
    let figures = &report.totals.figures;
    if figures.runs + figures.findings == 0 {
        let advice = if report.filter.from.or(report.filter.to).is_some() {
            "Choose a longer time range. It goes by when each run began, not by when it was imported. Runs with no date show only under All time."
        } else {
            "Figures and charts appear once a run is imported, or an agent has worked."
        };
        return view! { <EmptyState title="No runs here">{advice}</EmptyState> }.into_any();
    }
    view! {
        <Totals report=report.clone() />
        <OverTime report=report.clone() />
        <div class="charts progress"><FunnelChart report=report.clone() /><ScoreCharts report=report.clone() /></div>
    }
    .into_any()
}

/// The queue, narrowed to the report's findings and by `terms`.
fn findings_link(report: &Report, terms: &str) -> Href {
    to::search(format!("{} {terms}", report.filter.query()).trim())
}

/// Likewise, with each report on a row of its own.
fn reports_link(report: &Report, terms: &str) -> Href {
    findings_link(report, terms).with("each", true)
}

fn joined(parts: [Option<String>; 2]) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

#[component]
pub fn Totals(report: Arc<Report>) -> impl IntoView {
    let it = &report.totals.figures;
    let unknown_for = |runs: i64| (runs > 0).then(|| format!("unknown for {}", counted(runs, "run")));
    let median = it.median_run_cost_usd.map(|cost| format!("median run {cost}"));
    let estimated = it.estimated_cost_usd.map(|part| format!("{part} of it estimated"));
    let hours = it.agent_hours.map(|hours| format!("in {hours:.1} agent hours")).unwrap_or_default();
    let runs = Figure::count(Some(it.runs)).linked(filter::filtered(to::runs(), &report.filter));
    let findings = Figure::count(Some(it.groups)).linked(findings_link(&report, ""));
    let reviewed = format!("{} so far", counted(report.totals.results.funnel.valid_bugs, "valid finding"));
    view! {
        <dl class="tiles">
            <Tile label="Cost" figure=total_cost(it) note=joined([estimated.or(median), unknown_for(it.runs_without_cost)]) />
            <Tile label="Runs" figure=runs note=format!("{} found nothing", thousands(it.empty_runs)) />
            <Tile label="Tokens" figure=Figure::large(it.tokens) note=hours />
            <Tile label="Test cases" figure=Figure::large(it.cases.total()) note=joined([Some(cases_note(it.cases)), unknown_for(it.runs_without_cases)]) />
            <Tile label="Findings" figure=findings note=format!("from {}", counted(it.findings, "report")) />
            <Tile label="Cost per valid finding" figure=cost_per_valid(it, &report.totals.results) note=reviewed />
        </dl>
    }
}
