//! A report's figures in words, for pages, comparisons and the terminal alike.

use std::collections::BTreeSet;

use casebook_model::{
    money::Usd,
    reports::{Agreement, Audit, CheckFigures, Report, Share, Upstream},
    text::{counted, thousands},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub label: &'static str,
    pub value: String,
}

fn lines<const N: usize>(pairs: [(&'static str, String); N]) -> Vec<Line> {
    pairs.into_iter().map(|(label, value)| Line { label, value }).collect()
}

pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or("unknown".into(), |value| value.to_string())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Runs,
    Reports,
    Findings,
}

pub struct Step {
    pub label: &'static str,
    pub count: i64,
    pub unit: Unit,
    /// The search that narrows the report's findings to this step.
    pub terms: &'static str,
}

pub fn funnel(report: &Report) -> [Step; 9] {
    let it = &report.totals.results.funnel;
    let step = |label, count, unit, terms| Step { label, count, unit, terms };
    [
        step("Runs", it.runs, Unit::Runs, ""),
        step("Reports", it.findings, Unit::Reports, ""),
        step("Distinct findings", it.distinct_bugs, Unit::Findings, ""),
        step("Reviewed reports", it.reviewed, Unit::Reports, "is:reviewed"),
        step("Valid reports", it.valid, Unit::Reports, "is:valid"),
        step("Valid findings", it.valid_bugs, Unit::Findings, "is:valid"),
        step("Accepted", it.accepted, Unit::Findings, "is:approved"),
        step("Sent", it.sent, Unit::Findings, "is:filed"),
        step("Merged", it.merged, Unit::Findings, "is:merged"),
    ]
}

pub fn cost_lines(report: &Report) -> Vec<Line> {
    let figures = &report.totals.figures;
    let it = &report.totals.results.unit_costs;
    let about = if figures.estimated_cost_usd.is_some() { "about " } else { "" };
    let money = |cost: Option<Usd>| or_unknown(cost.map(|cost| format!("{about}{cost}")));
    let per = |cost: Option<Usd>| {
        if cost.is_none() && figures.cost_usd.is_some() { "none yet".into() } else { money(cost) }
    };
    let part = |cost: Option<Usd>| match cost.zip(figures.cost_usd.filter(|all| all.nanos() > 0)) {
        Some((part, all)) => format!("{} ({:.0}%)", money(cost), part.dollars() * 100.0 / all.dollars()),
        None => money(cost),
    };
    let spread = it.per_run_spread_usd;
    lines([
        ("Total", money(figures.cost_usd)),
        ("Per run, median", money(figures.median_run_cost_usd)),
        ("Per run, middle half", or_unknown(spread.map(|[_, low, _, high, _]| format!("{low} to {high}")))),
        ("Per run, least to most", or_unknown(spread.map(|[least, .., most]| format!("{least} to {most}")))),
        ("Per report", per(it.per_finding_usd)),
        ("Per distinct finding", per(it.per_distinct_bug_usd)),
        ("Per valid finding, so far", per(it.per_valid_bug_usd)),
        ("Per merged fix", per(it.per_merged_fix_usd)),
        ("Per million test cases", money(it.per_million_cases_usd)),
        ("Runs that found nothing", thousands(figures.empty_runs)),
        ("Spent on those runs", part(it.empty_runs_usd)),
        ("Spent on duplicates", part(it.duplicates_usd)),
    ])
}

/// What the costs leave out or guess.
pub fn cost_caveats(report: &Report) -> Vec<String> {
    let it = &report.totals.figures;
    let runs = |count: i64, what: &str| (count > 0).then(|| format!("{} {what}.", counted(count, "run")));
    let judge = it.judge_cost_usd.map(|cost| {
        format!("The total includes about {cost} for the model judge; the costs per run and per bug do not.")
    });
    let caveats = [
        judge,
        runs(it.runs_without_cost, "recorded no cost, so costs may be too low"),
        runs(it.unpriced_runs, "used tokens that have no price"),
        it.estimated_cost_usd.map(|part| format!("{part} of the cost is estimated.")),
        runs(it.runs_without_cases, "did not record how many test cases were tried"),
    ];
    caveats.into_iter().flatten().collect()
}

pub fn precision_lines(report: &Report) -> Vec<Line> {
    let it = &report.totals.results.precision;
    let of_people = lines([
        (
            "Verdicts",
            format!(
                "{} valid, and {} worth reporting, of {} reviewed",
                thousands(it.valid),
                thousands(it.reportable),
                thousands(it.reviewed)
            ),
        ),
        ("Valid share", or_unknown(it.valid_share)),
        ("False alarms", or_unknown(it.false_discovery_rate)),
    ]);
    [of_people, check_lines(&report.checks)].concat()
}

pub fn precision_caveat(report: &Report) -> Option<&'static str> {
    let it = &report.totals.results.precision;
    (it.reviewed > 0 && !it.representative).then_some(
        "This sample is not random. Reviewers start with the best reports, so the rest are probably worse. An audit gives a fair estimate.",
    )
}

pub fn describe_audit(audit: &Audit) -> String {
    format!(
        "Audit {} of {}: {} drawn at random from the {} of {}, seed {}",
        audit.id,
        audit.filter.describe(),
        audit.size,
        counted(audit.population, "report"),
        audit.at.date_naive(),
        audit.seed
    )
}

pub fn audit_lines(audit: &Audit) -> Vec<Line> {
    let it = audit.estimate.as_ref();
    let state = if audit.reviewed < audit.size {
        format!(
            " so far; {} to go{}",
            audit.size - audit.reviewed,
            if it.is_some() { ", so this may be biased" } else { "" }
        )
    } else {
        String::new()
    };
    let whole = |bugs: f64| thousands(bugs.round() as i64);
    let cost = it.map(|it| it.per_valid_bug_usd).and_then(|it| match (it.estimate.zip(it.high), it.low?) {
        (Some((estimate, high)), low) => Some(format!("{estimate} ({low} to {high})")),
        (None, low) => Some(format!("at least {low}")),
    });
    lines([
        ("Audited", format!("{} valid of {}{state}", audit.valid, audit.reviewed)),
        ("Estimated valid share", or_unknown(it.map(|it| it.valid_share))),
        ("Estimated false alarms", or_unknown(it.map(|it| it.false_discovery_rate))),
        (
            "Estimated valid findings",
            or_unknown(
                it.map(|it| it.valid_bugs)
                    .map(|it| format!("{} ({} to {})", whole(it.estimate), whole(it.low), whole(it.high))),
            ),
        ),
        ("Estimated cost per valid finding", or_unknown(cost)),
    ])
}

/// Why the two may not be alike, if they are of different repos.
pub fn difference_in_repos(report: &Report, other: &Report) -> Option<String> {
    let [ours, theirs] = [report, other].map(|report| BTreeSet::from_iter(report.repos.iter().map(|repo| &repo.name)));
    let shared = ours.intersection(&theirs).count();
    let all = ours.union(&theirs).count();
    (shared < all).then(|| {
        format!(
            "Both ran on {shared} of these {}, so a difference may lie in the code that they tested. Filter by repo to compare like with like.",
            counted(all as i64, "repo")
        )
    })
}

/// Two reports, row by row: the label, then each one's value.
pub fn beside(report: &Report, other: &Report) -> Vec<[String; 3]> {
    let all = |report: &Report| {
        let steps = funnel(report).map(|Step { label, count, .. }| Line { label, value: thousands(count) });
        let audit = report.audit_of(&report.filter).map(audit_lines).unwrap_or_default();
        [steps.into(), cost_lines(report), precision_lines(report), audit].concat()
    };
    let ours = all(report);
    let theirs = all(other);
    let value = |lines: &[Line], label: &str| {
        let lacking = if label.starts_with("Agreed") { "no second opinions" } else { "no audit" };
        lines.iter().find(|it| it.label == label).map_or(lacking.into(), |line| line.value.clone())
    };
    let only_theirs = theirs.iter().filter(|line| ours.iter().all(|it| it.label != line.label));
    ours.iter()
        .chain(only_theirs)
        .map(|it| [it.label.into(), value(&ours, it.label), value(&theirs, it.label)])
        .collect()
}

/// One for each kind of which there is any.
fn check_lines(checks: &CheckFigures) -> Vec<Line> {
    let line = |(label, it): (&'static str, Agreement)| {
        let all = counted(it.checked, "opinion");
        let value = match Share::of(it.agreed, it.answered) {
            Some(share) => {
                format!("{share}: {} of {} answered, of {all}", thousands(it.agreed), thousands(it.answered))
            }
            None => format!("unknown: none answered, of {all}"),
        };
        Line { label, value }
    };
    let kinds = [("Agreed with second opinions", checks.ours), ("Agreed with imported opinions", checks.imported)];
    kinds.into_iter().filter(|it| it.1.checked > 0).map(line).collect()
}

pub fn describe_refusals(upstream: &Upstream) -> String {
    let unknown = upstream.closed_unmerged - upstream.refusals.values().sum::<i64>();
    let known = upstream.refusals.iter().map(|(reason, count)| format!("{} ({count})", reason.label()));
    known.chain((unknown > 0).then(|| format!("not recorded ({unknown})"))).collect::<Vec<_>>().join(", ")
}
