//! All repos: the dashboard, and one row for each.

use casebook_model::{
    findings::review::Stage,
    reports::{Filter, RepoReport, Report},
};
use chrono::NaiveDate;

use super::{
    dashboard::{
        Dashboard, PerDollar,
        filter::{RangeFilter, filter, filtered, load},
    },
    report::budgets::BudgetWarnings,
};
use crate::prelude::*;

/// Each stage is in one column, so that the columns add up to the findings.
const STAGE_COLUMNS: [(&str, &[Stage]); 5] = [
    ("To review", &[Stage::Unreviewed, Stage::Regressed, Stage::Discuss]),
    ("Confirmed, not sent", &[Stage::Confirmed, Stage::Accepted]),
    ("Sent, still open", &[Stage::Sent]),
    ("Merged", &[Stage::Merged]),
    ("Closed", &[Stage::Rejected, Stage::Declined, Stage::Closed, Stage::Fixed]),
];

pub async fn show(visit: Visit) -> Reply {
    let report = load(&visit, &Filter { repo: None, ..filter(&visit)? }).await?;
    let today = visit.service().now().date_naive();
    Ok(visit.page("Repos", || view! { <ReposPage report today /> }))
}

#[component]
fn ReposPage(report: Arc<Report>, today: NaiveDate) -> impl IntoView {
    view! {
        <div class="heading"><h1>"Repos"</h1><RangeFilter report=report.clone() today /></div>
        <BudgetWarnings budgets=report.budgets.clone() />
        <Dashboard report=report.clone() />
        {(!report.repos.is_empty()).then(|| view! { <RepoTable report=report.clone() /> })}
        <PerDollar report />
    }
}

/// Narrows the table to the repos with this text in their names.
#[component]
fn NameSearch(filter: Filter, text: String) -> impl IntoView {
    let here = viewer().guest.here.clone();
    let order = here.get("repos_by").map(|order| ("repos_by", order.to_owned()));
    let kept = filter.parts().into_iter().chain(order);
    view! {
        <form class="inline" role="search" action=format!("{}#repo-list", here.path())>
            {kept.map(|(name, value)| view! { <input type="hidden" name=name value=value /> }).collect_view()}
            <input type="search" name="name" value=text aria-label="Find a repo by name" placeholder="Find a repo" />
            <button>"Find"</button>
        </form>
    }
}

fn new_findings(report: &Report, repo: &RepoReport) -> impl IntoView + use<> {
    let counts = &repo.new_groups_over_time;
    let most = counts.iter().copied().max().unwrap_or_default();
    let label = format!("At most {} in one {}", counted(most, "new finding"), report.over_time.period_length.label());
    let points = counts.iter().enumerate().map(|(index, count)| (index as f64, *count as f64)).collect();
    (counts.len() > 1).then(|| view! { <Sparkline points label /> })
}

#[component]
pub fn RepoTable(report: Arc<Report>) -> impl IntoView {
    let text = viewer().guest.here.get("name").unwrap_or_default().trim().to_owned();
    let is_wanted = |repo: &&RepoReport| repo.name.to_lowercase().contains(&text.to_lowercase());
    let repos = Vec::from_iter(report.repos.iter().filter(is_wanted));
    let findings = |repo: &RepoReport, count: i64, terms: &str| {
        let query = Filter { repo: Some(repo.name.clone()), ..report.filter.clone() }.query();
        let figure = Figure::count(Some(count));
        if count == 0 { figure } else { figure.linked(to::search(format!("{query} {terms}").trim())) }
    };
    let name = |repo: &RepoReport| {
        view! { <Link to=filtered(to::repo(&repo.name), &report.filter) text=&repo.name /><Badge label=sample_label(repo.sample) /> }
    };

    let mut columns = Columns::of(&repos)
        .text("Repo", |it| it.name.clone(), |it| name(it))
        .figure("Cost", |it| total_cost(&it.figures))
        .count("Test cases", |it| it.figures.cases.total())
        .figure("Findings", |it| findings(it, it.figures.groups, ""));
    for (label, stages) in STAGE_COLUMNS {
        columns = columns.figure(label, |it| findings(it, it.figures.groups_at(stages), &Stage::search(stages)));
    }
    let columns = columns
        .figure("Cost per valid", |it| cost_per_valid(&it.figures, &it.results))
        .plain("New findings over time", |it| new_findings(&report, it));

    let all = counted(report.repos.len() as i64, "repo");
    let title = if text.is_empty() { all } else { format!("{} of {all}", repos.len()) };
    view! {
        <section id="repo-list">
            <div class="heading"><h2>{title}</h2><NameSearch filter=report.filter.clone() text=text.clone() /></div>
            <Table name="Repos" columns sortable=true />
            <p class="muted fine">
                "A finding is valid once a reviewer has judged it a real bug, so the cost of each falls as review goes on. "
                "To review includes findings that are being discussed. Closed ones were rejected, declined, closed upstream, or fixed by someone else."
            </p>
        </section>
    }
}
