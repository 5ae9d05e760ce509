//! The parts of a report, which its page and its printed sheet share.

use casebook_api::text::report::{self as report_text, Line, Step, Unit};
use casebook_model::{
    money::Usd,
    reports::{Band, PhaseKind, Point, RepoReport, Report, ScoreCheck},
};

use super::filtered;
use crate::prelude::*;

#[component]
pub fn Ledger(lines: Vec<Line>) -> impl IntoView {
    let line = |Line { label, value }| view! { <div><dt>{label}</dt><dd>{value}</dd></div> };
    view! { <dl class="ledger">{lines.into_iter().map(line).collect_view()}</dl> }
}

#[component]
pub fn Footnote(#[prop(into)] text: String) -> impl IntoView {
    view! { <p class="muted fine">{text}</p> }
}

#[component]
pub fn Funnel(report: Arc<Report>) -> impl IntoView {
    let steps = report_text::funnel(&report);
    let most = steps.iter().map(|step| step.count).max().unwrap_or(0);
    let href = |step: &Step| {
        let findings = to::search(format!("{} {}", report.filter.query(), step.terms).trim());
        match step.unit {
            Unit::Runs => filtered(to::runs(), &report.filter),
            Unit::Reports => findings.with("each", true),
            Unit::Findings => findings,
        }
    };
    let columns = Columns::of(&steps)
        .plain("Step", |it| it.label)
        .figure("Count", |it| Figure::count(Some(it.count)).linked(href(it)))
        .plain("To scale", |it| view! {
            <span class="with-bar wide"><Bar parts=[("filled", percent(it.count, most))] label=format!("{}: {}", it.label, it.count) /></span>
        });
    view! {
        <section>
            <h2>"Funnel"</h2>
            <Table name="Funnel" columns />
            <Footnote text="Accepted, sent and merged count distinct findings. One that was imported as already sent does not count as accepted." />
        </section>
    }
}

#[component]
pub fn UnitCosts(report: Arc<Report>) -> impl IntoView {
    view! {
        <section><h2>"What each thing cost"</h2><Ledger lines=report_text::cost_lines(&report) /><Footnote text=report_text::cost_caveats(&report).join(" ") /></section>
    }
}

#[component]
pub fn Precision(report: Arc<Report>) -> impl IntoView {
    view! {
        <section>
            <h2>"How many reports are right, with 95% intervals"</h2>
            <Ledger lines=report_text::precision_lines(&report) />
            <Notice tone=Tone::Warn text=report_text::precision_caveat(&report).map(str::to_owned) />
        </section>
    }
}

#[component]
fn ScoreBands(name: &'static str, checks: Vec<ScoreCheck>) -> impl IntoView {
    let mut rows: Vec<(String, Band)> = Vec::new();
    for check in checks {
        let score = check.imported.map_or("Casebook's".into(), |name| format!("Imported: {}", name.replace('_', " ")));
        rows.extend([score].into_iter().chain(std::iter::repeat(String::new())).zip(check.bands));
    }
    let columns = Columns::of(&rows)
        .plain("Score", |it| it.0.clone())
        .plain(
            "Range",
            |(_, it)| if it.from == it.to { it.to.to_string() } else { format!("{} to {}", it.from, it.to) },
        )
        .count("Reports", |it| Some(it.1.findings))
        .count("Reviewed", |it| Some(it.1.reviewed))
        .count("Valid", |it| Some(it.1.valid))
        .number("Valid share", |_| None, |it| view! { <Interval share=it.1.valid_share /> });
    view! { <Table name columns /> }
}

#[component]
pub fn Scores(report: Arc<Report>) -> impl IntoView {
    let (main, rest) = report.scores.split_at(report.scores.len().min(2));
    view! {
        <section>
            <h2>"Does the score work?"</h2>
            <Footnote text="If it does, reports with higher scores are more often valid. A wide interval means that there are too few verdicts to tell." />
            <ScoreBands name="Score bands" checks=main.to_vec() />
            {(!rest.is_empty()).then(|| view! {
                <details><summary>"The other imported scores"</summary><ScoreBands name="Other scores" checks=rest.to_vec() /></details>
            })}
        </section>
    }
}

#[component]
pub fn Discovery(report: Arc<Report>) -> impl IntoView {
    let words =
        |it: &Point| format!("{}: {} for {}", counted(it.runs, "run"), counted(it.new_bugs, "finding"), it.spend_usd);
    let points = report.discovery.iter().map(|it| (it.spend_usd.dollars(), it.new_bugs as f64, words(it))).collect();
    let x = Axis {
        title: "Spend so far, in the order of the runs",
        label: |dollars| format!("${}", thousands(dollars as i64)),
    };
    let y = Axis { title: "Distinct findings", label: |bugs| thousands(bugs as i64) };
    let columns = Columns::of(&report.discovery)
        .count("Runs", |it| Some(it.runs))
        .money("Spend", |it| Some(it.spend_usd))
        .count("Distinct findings", |it| Some(it.new_bugs));
    let body = match report.discovery.is_empty() {
        true => Either::Left(view! { <Footnote text="No run here has a cost." /> }),
        false => Either::Right(view! {
            <LineChart name="New findings against spend" points x y />
            <Footnote text="Where the line flattens, more spend finds only what is known. Filter by repo to see whether one repo has stopped giving new findings." />
            <details><summary>"As a table"</summary><Table name="Discovery" columns /></details>
        }),
    };
    view! { <section><h2>"New findings against spend"</h2>{body}</section> }
}

#[component]
pub fn Phases(report: Arc<Report>) -> impl IntoView {
    let phases: Vec<_> = report.phases.iter().filter(|it| it.runs > 0).collect();
    let columns = Columns::of(&phases)
        .plain("Kind of run", |it| it.phase.label())
        .count("Runs", |it| Some(it.runs))
        .money("Cost", |it| it.cost_usd)
        .count("New findings", |it| Some(it.new_bugs))
        .count("Test cases", |it| it.cases)
        .figure("Test cases per dollar", |it| {
            Figure::new(it.cases_per_dollar, |cases| thousands(cases.round() as i64))
        });
    view! {
        <section>
            <h2>"First runs and re-runs"</h2>
            <Table name="Phases" columns sortable=true />
            {phases.iter().all(|it| it.phase != PhaseKind::Rerun).then(|| view! {
                <Footnote text="No re-runs yet. A re-run is a test suite that ran again with no agent, and so cost no tokens." />
            })}
        </section>
    }
}

/// Its first column is each repo's name, which narrows the report to it.
fn by_repo<'a>(report: &Report, repos: &'a [RepoReport]) -> Columns<'a, RepoReport> {
    Columns::of(repos).text(
        "Repo",
        |it| it.name.clone(),
        |it| {
            view! {
                <Link to=filtered(to::report(), &report.filter).with("repo", &it.name) text=&it.name />
                <Badge label=sample_label(it.sample) />
            }
        },
    )
}

#[component]
pub fn Repos(report: Arc<Report>, most: usize) -> impl IntoView {
    let ratio = |it: &RepoReport, cost: Option<Usd>| match it.figures.cost_usd {
        Some(_) => Figure::money(cost).or("none yet"),
        None => Figure::money(cost),
    };
    let columns = by_repo(&report, &report.repos[..most.min(report.repos.len())])
        .figure("Cost", |it| total_cost(&it.figures))
        .figure("Share of cost", |it| {
            Figure::new(it.share_of_cost, |share| format!("{:.*}%", usize::from(share < 0.1), share * 100.0))
        })
        .count("Runs", |it| Some(it.figures.runs))
        .count("Runs that found nothing", |it| Some(it.figures.empty_runs))
        .count("Distinct findings", |it| Some(it.figures.groups))
        .figure("Per finding", |it| ratio(it, it.results.unit_costs.per_distinct_bug_usd))
        .money("Spent on duplicates", |it| it.results.unit_costs.duplicates_usd)
        .count("Reviewed", |it| Some(it.figures.reviewed))
        .count("Valid", |it| Some(it.figures.valid))
        .figure("Per valid finding", |it| ratio(it, it.results.unit_costs.per_valid_bug_usd));
    let title = if most < report.repos.len() { "The costliest repos" } else { "Repos" };
    view! { <section><h2>{title}</h2><Table name="Repos" columns sortable=true /></section> }
}

#[component]
pub fn Upstream(report: Arc<Report>) -> impl IntoView {
    let repos: Vec<RepoReport> = report.repos.iter().filter(|it| it.results.upstream.filed > 0).cloned().collect();
    let columns = by_repo(&report, &repos)
        .count("Sent", |it| Some(it.results.upstream.filed))
        .count("Merged", |it| Some(it.results.upstream.merged))
        .count("Closed unmerged", |it| Some(it.results.upstream.closed_unmerged))
        .count("Open", |it| Some(it.results.upstream.open))
        .figure("Hours to first answer", |it| Figure::hours(it.results.upstream.median_hours_to_first_answer))
        .plain("Reasons for refusal", |it| report_text::describe_refusals(&it.results.upstream));
    view! {
        <section>
            <h2>"Upstream"</h2>
            <Table name="Upstream" columns sortable=true />
            {repos.is_empty().then(|| view! {
                <Footnote text="Nothing is recorded as sent. Outcomes come from a status.json, or with an uploaded finding." />
            })}
        </section>
    }
}
