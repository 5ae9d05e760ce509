//! The sums of a repo or a campaign.

use casebook_model::{
    findings::{cases::Cases, review::Stage},
    reports::figures::Figures,
    text::{counted, thousands},
};
use leptos::prelude::*;

use super::stage_label;
use crate::{
    kit::{Badge, Bar, Figure, Tile, percent},
    to,
};

pub fn total_cost(it: &Figures) -> Figure {
    Figure::cost(it.cost_usd, it.estimated_cost_usd, it.unpriced_runs > 0)
}

pub fn cases_note(cases: Cases) -> String {
    let part = |count: Option<i64>, word: &str| count.map(|count| format!("{} {word}", thousands(count)));
    let parts = [part(cases.passed, "passed"), part(cases.failed, "failed"), part(cases.discarded, "discarded")];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn answered(it: &Figures) -> String {
    format!("{} of {} answered", thousands(it.groups - it.open_groups()), counted(it.groups, "group"))
}

/// The stages of the groups that no longer wait for a reviewer.
#[component]
pub fn ProgressBar(figures: Figures) -> impl IntoView {
    let done = figures.stages.iter().filter(|(stage, _)| !Stage::OPEN.contains(stage));
    let parts: Vec<_> = done.map(|(stage, groups)| (stage.word(), percent(*groups, figures.groups))).collect();
    view! { <Bar parts label=answered(&figures) /> }
}

/// The bar, with a link for each stage.
#[component]
pub fn ReviewProgress(figures: Figures, #[prop(optional)] repo: String) -> impl IntoView {
    let entry = |(stage, groups): (&Stage, &i64)| {
        let href = to::queue().with("repo", &repo).with("stage", stage);
        view! { <li><a href=href><Badge label=stage_label(*stage) /><b>{thousands(*groups)}</b></a></li> }
    };
    let legend = figures.stages.iter().map(entry).collect_view();
    let reviewed = format!("{} reviewed, {} valid", counted(figures.reviewed, "finding"), thousands(figures.valid));
    let summary = format!("{} · {reviewed}", answered(&figures));
    view! {
        <section>
            <div class="heading"><h2>"Review progress"</h2><p class="muted">{summary}</p></div>
            <ProgressBar figures />
            <ul class="legend">{legend}</ul>
        </section>
    }
}

#[component]
pub fn Totals(figures: Figures) -> impl IntoView {
    let it = &figures;
    let note = |parts: [Option<String>; 2]| {
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    };
    let lacking = |runs: i64| (runs > 0).then(|| format!("unknown for {}", counted(runs, "run")));
    let median = it.median_run_cost_usd.map(|cost| format!("median run {cost}"));
    let estimated = it.estimated_cost_usd.map(|part| format!("{part} of it estimated"));
    let tokens = it.tokens.filter(|tokens| *tokens >= 1_000_000).map(thousands).unwrap_or_default();
    view! {
        <dl class="tiles">
            <Tile label="Cost" figure=total_cost(it) note=note([estimated.or(median), lacking(it.runs_without_cost)]) />
            <Tile label="Runs" figure=Figure::count(Some(it.runs)) note=format!("{} found nothing", thousands(it.empty_runs)) />
            <Tile label="Findings" figure=Figure::count(Some(it.findings)) note=format!("in {}", counted(it.groups, "group")) />
            <Tile label="Tokens" figure=Figure::large(it.tokens) note=tokens />
            <Tile label="Agent hours" figure=Figure::hours(it.agent_hours) />
            <Tile label="Cases" figure=Figure::large(it.cases.total()) note=note([Some(cases_note(it.cases)), lacking(it.runs_without_cases)]) />
        </dl>
    }
}
