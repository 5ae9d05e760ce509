//! The parts of a report, which its page and its printed sheet share.

use casebook_model::{
    money::Usd,
    report::{Band, Line, PhaseKind, RepoReport, Report, ScoreCheck},
    text::{counted, thousands},
};
use leptos::prelude::*;

use super::address;
use crate::ui::{
    charts::{self, Axis},
    figures::{bar, count, hours, known, percent, total_cost},
    links,
    table::Table,
    widgets::{link, sample_tag},
};

pub fn section(title: &'static str, body: impl IntoAny) -> AnyView {
    view! { <section><h2>{title}</h2>{body.into_any()}</section> }.into_any()
}

pub fn lines(lines: Vec<Line>) -> AnyView {
    let line = |Line { label, value }| view! { <div><dt>{label}</dt><dd>{value}</dd></div> };
    view! { <dl class="ledger">{lines.into_iter().map(line).collect_view()}</dl> }.into_any()
}

fn note(text: impl ToString) -> AnyView {
    view! { <p class="muted fine">{text.to_string()}</p> }.into_any()
}

pub fn funnel(report: &Report) -> AnyView {
    let steps = report.funnel();
    let most = steps.iter().map(|step| step.1).max().unwrap_or(0);
    let href = |label: &str, narrowing: &str| match label {
        "Runs" => address("/runs", &report.filter),
        _ => {
            let each = if ["Findings", "Reviewed", "Valid"].contains(&label) { "true" } else { "" };
            links::changed(&links::search(format!("{} {narrowing}", report.filter.query()).trim()), &[("each", each)])
        }
    };
    let table = Table::new("Funnel", &steps)
        .plain("Step", |it| it.0.into_any())
        .number("Count", |_| None, |it| link(href(it.0, it.2), thousands(it.1)))
        .plain("To scale", |it| view! { <span class="with-bar wide">{bar(&[("filled", percent(it.1, most))], format!("{}: {}", it.0, it.1))}</span> }.into_any());
    section(
        "Funnel",
        (
            table.view(),
            note(
                "Reviewed and valid count findings. Accepted, sent and merged count distinct bugs; imported outcomes skip acceptance.",
            ),
        ),
    )
}

pub fn unit_costs(report: &Report) -> AnyView {
    section("Unit costs", (lines(report.cost_lines()), note(report.cost_caveats().join(" "))))
}

pub fn precision(report: &Report) -> AnyView {
    let caveat = report.precision_caveat().map(|caveat| view! { <p class="notice warn">{caveat}</p> });
    section("Precision, with 95% intervals", (lines(report.precision_lines()), caveat))
}

pub fn scores(report: &Report) -> AnyView {
    let name = |check: &ScoreCheck| {
        check.imported.as_ref().map_or("Ours".into(), |name| format!("Imported: {}", name.replace('_', " ")))
    };
    let rows = |checks: &[ScoreCheck]| -> Vec<(String, Band)> {
        let named = |check: &ScoreCheck| {
            check
                .bands
                .iter()
                .enumerate()
                .map(|(at, band)| (if at == 0 { name(check) } else { String::new() }, band.clone()))
                .collect::<Vec<_>>()
        };
        checks.iter().flat_map(named).collect()
    };
    let table = |title, rows: &[(String, Band)]| {
        Table::new(title, rows)
            .plain("Score", |it| it.0.clone().into_any())
            .plain("Band", |(_, it)| {
                if it.from == it.to { it.to.to_string() } else { format!("{} to {}", it.from, it.to) }.into_any()
            })
            .count("Findings", |it| Some(it.1.findings))
            .count("Reviewed", |it| Some(it.1.reviewed))
            .count("Valid", |it| Some(it.1.valid))
            .number("Valid share", |_| None, |it| charts::interval(it.1.valid_share))
            .view()
    };
    let (main, rest) = report.scores.split_at(report.scores.len().min(2));
    let more = (!rest.is_empty()).then(|| view! { <details><summary>"The other imported scores"</summary>{table("Other scores", &rows(rest))}</details> });
    section(
        "Does the score work?",
        (
            note(
                "If it does, the valid share falls from one band to the next. Wide intervals mean too few verdicts to tell.",
            ),
            table("Score bands", &rows(main)),
            more,
        ),
    )
}

pub fn discovery(report: &Report) -> AnyView {
    if report.discovery.is_empty() {
        return section("New bugs against spend", note("No run here has a cost."));
    }
    let words = |it: &casebook_model::report::Point| {
        format!("{}: {} for {}", counted(it.runs, "run"), counted(it.new_bugs, "bug"), it.spend_usd)
    };
    let points: Vec<_> =
        report.discovery.iter().map(|it| (it.spend_usd.dollars(), it.new_bugs as f64, words(it))).collect();
    let (x, y) = (
        Axis {
            title: "Spend so far, in the order of the runs",
            label: |dollars| format!("${}", thousands(dollars as i64)),
        },
        Axis { title: "Distinct bugs", label: |bugs| thousands(bugs as i64) },
    );
    let table = Table::new("Discovery", &report.discovery)
        .count("Runs", |it| Some(it.runs))
        .money("Spend", |it| Some(it.spend_usd))
        .count("Distinct bugs", |it| Some(it.new_bugs));
    let table = view! { <details><summary>"As a table"</summary>{table.view()}</details> };
    section(
        "New bugs against spend",
        (
            charts::line("New bugs against spend", &points, &x, &y),
            note("Where the line flattens, more spend finds only what is known. Filter by repo to see one run dry."),
            table,
        ),
    )
}

pub fn phases(report: &Report, url: &str) -> AnyView {
    let phases: Vec<_> = report.phases.iter().filter(|it| it.runs > 0).collect();
    let has_reruns = phases.iter().any(|it| it.phase == PhaseKind::Rerun);
    let advice = (!has_reruns).then(|| {
        note("No re-runs yet. Import a suite's output without a transcript, and its cases count here at no token cost.")
    });
    let table = Table::new("Phases", &phases)
        .plain("Kind of run", |it| it.phase.label().into_any())
        .count("Runs", |it| Some(it.runs))
        .money("Cost", |it| it.cost_usd)
        .count("New bugs", |it| Some(it.new_bugs))
        .count("Cases", |it| it.cases)
        .number(
            "Cases per dollar",
            |it| it.cases_per_dollar,
            |it| count(it.cases_per_dollar.map(|cases| cases.round() as i64)),
        );
    section("Bootstrap against re-runs", (table.sortable(url), advice))
}

fn repo_link(report: &Report, repo: &RepoReport) -> AnyView {
    (
        link(links::changed(&address("/report", &report.filter), &[("repo", &repo.name)]), &repo.name),
        sample_tag(repo.sample),
    )
        .into_any()
}

pub fn repos(report: &Report, shown: usize, url: &str) -> AnyView {
    let ratio = |cost: fn(&RepoReport) -> Option<Usd>| {
        move |it: &RepoReport| match (cost(it), it.figures.cost_usd) {
            (None, Some(_)) => view! { <span class="unknown">"none yet"</span> }.into_any(),
            (cost, _) => known(cost),
        }
    };
    let per_bug: fn(&RepoReport) -> Option<Usd> = |it| it.results.unit_costs.per_distinct_bug_usd;
    let per_valid: fn(&RepoReport) -> Option<Usd> = |it| it.results.unit_costs.per_valid_bug_usd;
    let table = Table::new("Repos", &report.repos[..shown.min(report.repos.len())])
        .text("Repo", |it| it.name.clone(), |it| repo_link(report, it))
        .number("Cost", |it| it.figures.cost_usd.map(Usd::dollars), |it| total_cost(&it.figures))
        .number(
            "Of spend",
            |it| it.share_of_cost,
            |it| known(it.share_of_cost.map(|share| format!("{:.*}%", usize::from(share < 0.1), share * 100.0))),
        )
        .count("Runs", |it| Some(it.figures.runs))
        .count("Empty", |it| Some(it.figures.empty_runs))
        .count("Distinct bugs", |it| Some(it.figures.groups))
        .number("Per bug", move |it| per_bug(it).map(Usd::dollars), ratio(per_bug))
        .money("On duplicates", |it| it.results.unit_costs.duplicates_usd)
        .count("Reviewed", |it| Some(it.figures.reviewed))
        .count("Valid", |it| Some(it.figures.valid))
        .number("Per valid bug", move |it| per_valid(it).map(Usd::dollars), ratio(per_valid));
    section(if shown < report.repos.len() { "The costliest repos" } else { "Repos" }, table.sortable(url))
}

pub fn upstream(report: &Report, url: &str) -> AnyView {
    let repos: Vec<&RepoReport> = report.repos.iter().filter(|it| it.results.upstream.filed > 0).collect();
    if repos.is_empty() {
        return section(
            "Upstream",
            note("Nothing is recorded as filed. Outcomes come from a status.json, or with an uploaded finding."),
        );
    }
    let wait = |it: &&RepoReport| it.results.upstream.median_hours_to_first_answer;
    let table = Table::new("Upstream", &repos)
        .text("Repo", |it| it.name.clone(), |it| repo_link(report, it))
        .count("Filed", |it| Some(it.results.upstream.filed))
        .count("Merged", |it| Some(it.results.upstream.merged))
        .count("Closed unmerged", |it| Some(it.results.upstream.closed_unmerged))
        .count("Open", |it| Some(it.results.upstream.open))
        .number("Hours to first answer", wait, move |it| hours(wait(it)))
        .plain("Reasons for refusal", |it| it.results.upstream.describe_refusals().into_any());
    section("Upstream", table.sortable(url))
}
