//! Spend, test cases and findings over time: three charts of the same periods, and one table behind them.

use casebook_model::{
    Time,
    reports::{Period, PeriodLength, PeriodSums, Report},
};

use super::reports_link;
use crate::prelude::*;

pub(super) fn axis_label(start: Time, length: PeriodLength) -> String {
    let pattern = match length {
        PeriodLength::Hour => "%-d %b %Hh",
        PeriodLength::Day => "%-d %b",
        PeriodLength::Week => "%-d %b %y",
        PeriodLength::Month => "%b %Y",
        PeriodLength::Year => "%Y",
    };
    start.format(pattern).to_string()
}

pub(super) fn period_name(start: Time, length: PeriodLength) -> String {
    let pattern = match length {
        PeriodLength::Hour => "%-d %b %Y, %H:00",
        PeriodLength::Day => "%-d %b %Y",
        PeriodLength::Week => "Week of %-d %b %Y",
        PeriodLength::Month => "%B %Y",
        PeriodLength::Year => "%Y",
    };
    start.format(pattern).to_string()
}

/// To the reports of one period.
pub(super) fn period_link(report: &Report, start: Time) -> Href {
    let length = report.over_time.period_length;
    let terms = match length {
        PeriodLength::Hour => format!("from:{hour} to:{hour}", hour = start.format("%Y-%m-%dT%H")),
        _ => {
            let last_day = length.after(start).and_then(|next| next.date_naive().pred_opt());
            format!("from:{} to:{}", start.date_naive(), last_day.unwrap_or(start.date_naive()))
        }
    };
    reports_link(report, &terms)
}

/// What one bar shows.
struct Measured {
    value: f64,
    faint: f64,
    words: String,
}

fn spend(sums: PeriodSums) -> Option<Measured> {
    let cost = sums.cost_usd?;
    Some(Measured { value: cost.dollars(), faint: 0.0, words: format!("{cost}, {}", counted(sums.runs, "run")) })
}

fn cases(sums: PeriodSums) -> Option<Measured> {
    let cases = sums.cases?;
    Some(Measured { value: cases as f64, faint: 0.0, words: counted(cases, "test case") })
}

fn findings(PeriodSums { findings, new_groups, .. }: PeriodSums) -> Option<Measured> {
    (findings > 0).then(|| Measured {
        value: findings as f64,
        faint: (findings - new_groups) as f64,
        words: format!("{} new, {}", thousands(new_groups), counted(findings - new_groups, "duplicate")),
    })
}

#[component]
fn PeriodChart(
    report: Arc<Report>,
    subject: &'static str,
    measure: fn(PeriodSums) -> Option<Measured>,
    /// Said in place of a chart with no bars.
    when_empty: &'static str,
    #[prop(optional)] unit: &'static str,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let length = report.over_time.period_length;
    let bar = |&Period { start, sums }: &Period| {
        let label = axis_label(start, length);
        match measure(sums) {
            Some(Measured { value, faint, words }) => {
                let words = format!("{}: {words}", period_name(start, length));
                ChartBar { label, value, faint, words, link: Some(period_link(&report, start)) }
            }
            None => ChartBar { label, value: 0.0, faint: 0.0, words: String::new(), link: None },
        }
    };
    let bars = Vec::from_iter(report.over_time.periods.iter().map(bar));
    let name = format!("{subject} per {}", length.label());
    let chart = if bars.iter().any(|bar| bar.link.is_some()) {
        Either::Left(view! { <ColumnChart name=name.clone() bars unit /> })
    } else {
        Either::Right(view! { <p class="no-chart">{when_empty}</p> })
    };
    view! { <section class="chart-card"><div class="heading"><h2>{name}</h2>{children.map(|key| key())}</div>{chart}</section> }
}

#[component]
pub fn OverTime(report: Arc<Report>) -> impl IntoView {
    let series = &report.over_time;
    let periods = Vec::from_iter(series.periods.iter().filter(|period| period.sums != PeriodSums::default()));
    let columns = Columns::of(&periods)
        .plain("When, in UTC", |it| period_name(it.start, series.period_length))
        .count("Runs", |it| Some(it.sums.runs))
        .money("Spend", |it| it.sums.cost_usd)
        .count("Test cases", |it| it.sums.cases)
        .figure("Reports", |it| Figure::count(Some(it.sums.findings)).linked(period_link(&report, it.start)))
        .count("New findings", |it| Some(it.sums.new_groups));
    let table = view! { <Table name="Over time" columns /> };
    let span = series.periods.first().zip(series.periods.last()).map(|(first, last)| {
        let [first, last] = [first, last].map(|period| period_name(period.start, series.period_length));
        format!("Show these charts as a table: {first} to {last}, in UTC")
    });
    let undated = (series.undated != PeriodSums::default()).then(|| {
        let PeriodSums { runs, findings, .. } = series.undated;
        format!(
            "These charts leave out what has no date: {} and {}.",
            counted(runs, "run"),
            counted(findings, "report")
        )
    });
    view! {
        <section>
            <div class="charts">
                <PeriodChart report=report.clone() subject="Spend" measure=spend unit="$" when_empty="These runs did not record their cost, or their dates." />
                <PeriodChart report=report.clone() subject="Test cases" measure=cases when_empty="These runs did not record their test cases, or their dates." />
                <PeriodChart report=report.clone() subject="Findings" measure=findings when_empty="These runs found nothing, or did not record their dates.">
                    <p class="key"><span class="solid">"New"</span><span class="faint">"Duplicate reports"</span></p>
                </PeriodChart>
            </div>
            {undated.map(|text| view! { <p class="muted fine">{text}</p> })}
            {span.map(|title| view! { <Fold title>{table}</Fold> })}
        </section>
    }
}
