//! How far the findings have come, and how they are scored.

use casebook_api::inbox::Milestone;
use casebook_model::{
    findings::score::{Dimension, MAX_RATING},
    reports::Report,
};

use super::{findings_link, reports_link};
use crate::prelude::*;

fn meaning(milestone: Milestone) -> &'static str {
    match milestone {
        Milestone::Found => "Duplicate reports count as one finding",
        Milestone::Proved => "Replay shows the failure, and that the patch fixes it",
        Milestone::Ready => "Proved, and the change passed every challenge",
        Milestone::Confirmed => "A reviewer or a maintainer judged it a bug",
        Milestone::Sent => "Sent to the project as a pull request or an issue",
        Milestone::Merged => "The project merged the fix",
    }
}

#[component]
pub fn FunnelChart(report: Arc<Report>) -> impl IntoView {
    let funnel = &report.totals.results.funnel;
    let step = |&milestone: &Milestone| {
        let count = match milestone {
            Milestone::Found => funnel.distinct_bugs,
            Milestone::Proved => funnel.proved,
            Milestone::Ready => funnel.ready,
            _ => report.totals.figures.groups_at(milestone.stages()),
        };
        let share = percent(count, funnel.distinct_bugs);
        let words = if count > 0 && share < 1.0 { "<1%".into() } else { format!("{share:.0}%") };
        view! {
            <tr>
                <th scope="row" title=meaning(milestone)>{milestone.label()}</th>
                <td class="track"><Bar parts=[("filled", share)] label=meaning(milestone) /></td>
                <td class="n"><Link to=findings_link(&report, &milestone.query()) text=thousands(count) /></td>
                <td class="n muted">{words}</td>
            </tr>
        }
    };
    view! {
        <section class="chart-card">
            <h2>"Findings, from found to merged"</h2>
            <table class="funnel"><tbody>{Milestone::ALL.iter().map(step).collect_view()}</tbody></table>
            <p class="muted fine">{format!("{} replayed so far. A finding can be confirmed or sent without a proof.", thousands(funnel.replayed))}</p>
        </section>
    }
}

#[component]
pub fn ScoreCharts(report: Arc<Report>) -> impl IntoView {
    let count = |dimension: Dimension, rating: u8| report.ratings.of(dimension)[usize::from(rating)];
    let link = |dimension: Dimension, rating: u8| reports_link(&report, &format!("{dimension}:{rating}"));
    let chart = |&dimension: &Dimension| {
        let bar = |rating: u8| {
            let reports = count(dimension, rating);
            ChartBar {
                label: rating.to_string(),
                value: reports as f64,
                faint: 0.0,
                words: format!("{} scored {rating}", counted(reports, "report")),
                link: (reports > 0).then(|| link(dimension, rating)),
            }
        };
        let bars = (0..=MAX_RATING).map(bar).collect();
        view! { <div><ColumnChart name=dimension.label() bars /><h3>{dimension.label()}</h3></div> }
    };
    let ratings = Vec::from_iter((0..=MAX_RATING).rev());
    let mut columns = Columns::of(&ratings).plain("Score", |rating| rating.to_string());
    for &dimension in Dimension::ALL {
        columns = columns.figure(dimension.label(), |&rating| {
            Figure::count(Some(count(dimension, rating))).linked(link(dimension, rating))
        });
    }
    let table = view! { <Table name="Reports by score" columns /> };
    view! {
        <section class="chart-card">
            <h2>"Reports by score, from 0 (worst) to 5"</h2>
            <div class="dimensions">{Dimension::ALL.iter().map(chart).collect_view()}</div>
            <Fold title="Show the scores as a table">{table}</Fold>
        </section>
    }
}
