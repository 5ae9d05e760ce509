//! What each dollar has bought so far. Re-runs cost nothing, so both figures rise for as long as the suites run.

use casebook_model::reports::{Period, PeriodSums, Report};

use super::over_time::{axis_label, period_link, period_name};
use crate::prelude::*;

/// For each dollar.
#[derive(Clone, Copy)]
struct Bought {
    by_agents: f64,
    by_reruns: f64,
}

/// `None` until both are known, and something has been spent.
fn per_dollar(sums: PeriodSums, all: Option<i64>, by_reruns: i64) -> Option<Bought> {
    let dollars = sums.cost_usd.map(|cost| cost.dollars()).filter(|dollars| *dollars > 0.0)?;
    Some(Bought { by_agents: (all? - by_reruns).max(0) as f64 / dollars, by_reruns: by_reruns as f64 / dollars })
}

fn cases(sums: PeriodSums) -> Option<Bought> {
    per_dollar(sums, sums.cases, sums.rerun_cases.unwrap_or(0))
}

fn findings(sums: PeriodSums) -> Option<Bought> {
    per_dollar(sums, Some(sums.new_groups), sums.rerun_new_groups)
}

/// Each period with its own sums and those of all before it.
fn so_far(report: &Report) -> Vec<Period> {
    let mut sums = PeriodSums::default();
    let add = |period: &Period| {
        sums.add(period.sums);
        Period { start: period.start, sums }
    };
    report.over_time.periods.iter().map(add).collect()
}

#[component]
fn Chart(report: Arc<Report>, name: &'static str, measure: fn(PeriodSums) -> Option<Bought>) -> impl IntoView {
    let length = report.over_time.period_length;
    let bar = |Period { start, sums }: Period| {
        let label = axis_label(start, length);
        let Some(Bought { by_agents, by_reruns }) = measure(sums) else {
            return ChartBar { label, value: 0.0, faint: 0.0, words: String::new(), link: None };
        };
        let words = format!(
            "{}: {} first, {} re-run",
            period_name(start, length),
            abbreviated(by_agents),
            abbreviated(by_reruns)
        );
        ChartBar {
            label,
            value: by_agents + by_reruns,
            faint: by_reruns,
            words,
            link: Some(period_link(&report, start)),
        }
    };
    let bars = Vec::from_iter(so_far(&report).into_iter().map(bar));
    let chart = if bars.iter().any(|bar| bar.link.is_some()) {
        Either::Left(view! { <ColumnChart name bars /> })
    } else {
        Either::Right(view! { <p class="no-chart">"These runs did not record their test cases."</p> })
    };
    view! {
        <section class="chart-card">
            <div class="heading"><h2>{name}</h2><p class="key"><span class="solid">"First runs"</span><span class="faint">"Re-runs"</span></p></div>
            {chart}
        </section>
    }
}

#[component]
pub fn PerDollar(report: Arc<Report>) -> impl IntoView {
    let mut periods = so_far(&report);
    periods.retain(|period| findings(period.sums).is_some());
    periods.dedup_by_key(|period| period.sums);
    let figure = |value: Option<f64>| Figure::text(value.map(abbreviated));
    let columns = Columns::of(&periods)
        .plain("Up to, in UTC", |it| period_name(it.start, report.over_time.period_length))
        .money("Spent", |it| it.sums.cost_usd)
        .figure("Test cases per dollar, first runs", |it| figure(cases(it.sums).map(|it| it.by_agents)))
        .figure("Test cases per dollar, re-runs", |it| figure(cases(it.sums).map(|it| it.by_reruns)))
        .figure("Findings per dollar, first runs", |it| figure(findings(it.sums).map(|it| it.by_agents)))
        .figure("Findings per dollar, re-runs", |it| figure(findings(it.sums).map(|it| it.by_reruns)));
    let table = view! { <Table name="Per dollar" columns /> };
    (!periods.is_empty()).then(|| {
        view! {
            <section>
                <div class="charts">
                    <Chart report=report.clone() name="Test cases per dollar, so far" measure=cases />
                    <Chart report=report.clone() name="Findings per dollar, so far" measure=findings />
                </div>
                <Fold title="Show what each dollar has bought as a table">{table}</Fold>
            </section>
        }
    })
}
