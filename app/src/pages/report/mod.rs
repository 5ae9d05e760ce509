//! Cost and yield: the report, a comparison, a sheet to print, and exports.

pub mod audits;
pub mod budgets;
mod decision;
mod sections;

use casebook_api::text::{answers, report as report_text};
use casebook_model::{Time, ingest::source::Source, repo::Repo, reports::Report};
use casebook_service::export;

use self::{
    audits::{AuditFigures, Audits},
    budgets::{BudgetWarnings, Budgets},
    decision::{AdviceByRepo, Answers, ComparisonTables},
    sections::*,
};
use super::{
    dashboard::{
        self, Totals,
        filter::{filter, filtered},
    },
    download::attachment,
};
use crate::{form::filled, prelude::*};

const PRINTED_REPOS: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tab {
    #[default]
    Summary,
    Repos,
    Compare,
    Costs,
    Quality,
    Upstream,
}

/// Each with its label, and its word in the address.
const TABS: [(Tab, &str, &str); 6] = [
    (Tab::Summary, "Summary", ""),
    (Tab::Repos, "Where to spend", "repos"),
    (Tab::Compare, "Compare", "compare"),
    (Tab::Costs, "Costs", "costs"),
    (Tab::Quality, "Quality", "quality"),
    (Tab::Upstream, "Upstream", "upstream"),
];

#[derive(serde::Deserialize)]
struct Address {
    #[serde(default)]
    tab: Tab,
}

async fn load(visit: &Visit) -> Result<Arc<Report>, Failure> {
    dashboard::filter::load(visit, &filter(visit)?).await
}

pub async fn show(visit: Visit) -> Reply {
    let report = load(&visit).await?;
    let repos = visit.service().repos().list(&visit.actor).await?;
    let other = match visit.guest.here.get("versus").and_then(filled) {
        Some(it) => Some(
            visit
                .service()
                .reports()
                .report(&visit.actor, &report.filter.versus(&it).map_err(Failure::invalid)?)
                .await?,
        ),
        None => None,
    };
    let tab = if other.is_some() { Tab::Compare } else { visit.guest.query::<Address>()?.tab };
    Ok(visit.page("Cost and yield", || view! { <ReportPage report other repos tab /> }))
}

pub async fn sheet(visit: Visit) -> Reply {
    let report = load(&visit).await?;
    Ok(visit.page("Cost and yield", || view! { <Sheet report now=visit.service().now() /> }))
}

pub async fn download(visit: Visit) -> Reply {
    let report = load(&visit).await?;
    Ok(attachment(match visit.guest.here.get("format") {
        Some("json") => {
            Source { name: "report.json".into(), bytes: serde_json::to_vec_pretty(&*report).map_err(Failure::invalid)? }
        }
        _ => Source { name: "report.csv".into(), bytes: export::report(&report).to_csv() },
    }))
}

#[component]
fn ReportPage(report: Arc<Report>, other: Option<Report>, repos: Vec<Repo>, tab: Tab) -> impl IntoView {
    let body = match other {
        None if report.totals.figures.runs + report.totals.figures.findings == 0 => Either::Left(view! {
            <EmptyState title="No runs here">
                <a href=to::report()>"Clear the filters"</a>", or "<a href=to::import()>"import a campaign"</a>
                ". Runs that have no date are left out of any range of dates."
            </EmptyState>
            <Budgets report=report.clone() />
        }),
        other => Either::Right(view! { <TabContent report=report.clone() other tab /> }),
    };
    let (_, current, word) = TABS.into_iter().find(|it| it.0 == tab).unwrap_or(TABS[0]);
    let tabs = TABS.map(|(_, label, word)| (label, filtered(to::report(), &report.filter).with("tab", word))).into();
    let export = |format: &str| filtered(to::report_export(), &report.filter).with("format", format);
    view! {
        <div class="heading">
            <h1>"Cost and yield"</h1>
            <div class="actions">
                <Link look="button" to=export("csv") text="CSV" />
                <Link look="button" to=export("json") text="JSON" />
                <Link look="button" to=filtered(to::report_sheet(), &report.filter) text="One page to print" />
            </div>
        </div>
        <Tabs name="Parts of the report" tabs current />
        <Narrowing report=report.clone() repos tab=word />
        <BudgetWarnings budgets=report.budgets.clone() />
        {body}
    }
}

#[component]
fn Narrowing(report: Arc<Report>, repos: Vec<Repo>, tab: &'static str) -> impl IntoView {
    let value = |name: &str| viewer().guest.here.get(name).unwrap_or_default().trim().to_owned();
    let all_or = |names: &[String]| or_none("All", options(names.iter().map(|it| (it, it))));
    let kinds =
        [("campaign", &report.campaigns), ("model", &report.models)].into_iter().filter(|(_, names)| names.len() > 1);
    let others =
        kinds.flat_map(|(kind, names)| names.iter().map(move |it| (format!("{kind}:{it}"), format!("{kind} {it}"))));
    let versus = Some(options(others)).filter(|it| !it.is_empty() && tab == "compare").map(|others| {
        view! {
            <Choice label="Side by side with" name="versus" value=value("versus") options=or_none("Nothing", others) />
        }
    });
    let repos: Vec<String> = repos.into_iter().map(|it| it.name).collect();
    let title = format!("Filter: {}", report.filter.describe());
    let is_open = versus.is_some() || !report.filter.parts().is_empty();
    view! {
        <details open=is_open>
            <summary>{title}</summary>
            <form class="inline narrowing" action=to::report()>
                {(!tab.is_empty()).then(|| view! { <input type="hidden" name="tab" value=tab /> })}
                <Choice label="Repo" name="repo" value=value("repo") options=all_or(&repos) />
                <Choice label="Campaign" name="campaign" value=value("campaign") options=all_or(&report.campaigns) />
                <Choice label="Model" name="model" value=value("model") options=all_or(&report.models) />
                <Field label="From" name="from" kind=Kind::Date value=value("from") />
                <Field label="To" name="to" kind=Kind::Date value=value("to") />
                {versus}
                <button>"Apply"</button>
            </form>
        </details>
    }
}

/// `other` is the report to show beside it.
#[component]
fn TabContent(report: Arc<Report>, other: Option<Report>, tab: Tab) -> impl IntoView {
    let it = || report.clone();
    match tab {
        Tab::Summary => view! { <Answers report=it() /><Totals report=it() /><Discovery report=it() /> }.into_any(),
        Tab::Repos => view! { <AdviceByRepo report=it() /> }.into_any(),
        Tab::Compare => {
            view! { {other.map(|theirs| view! { <Comparison ours=it() theirs /> })}<ComparisonTables report=it() /> }
                .into_any()
        }
        Tab::Costs => view! {
            <Budgets report=it() />
            <div class="columns"><Funnel report=it() /><UnitCosts report=it() /></div>
            <Phases report=it() />
            <Repos report=it() most=usize::MAX />
        }
        .into_any(),
        Tab::Quality => {
            view! { <div class="columns"><Precision report=it() /><Audits report=it() /></div><Scores report=it() /> }
                .into_any()
        }
        Tab::Upstream => view! { <Upstream report=it() /> }.into_any(),
    }
}

#[component]
fn Comparison(ours: Arc<Report>, theirs: Report) -> impl IntoView {
    let caveats = |report: &Report| {
        report_text::cost_caveats(report)
            .into_iter()
            .chain(report_text::precision_caveat(report).map(str::to_owned))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut rows = report_text::beside(&ours, &theirs);
    rows.push(["Bear in mind".into(), caveats(&ours), caveats(&theirs)]);
    let columns = Columns::of(&rows)
        .plain("Figure", |it| it[0].clone())
        .plain(&ours.filter.describe(), |it| it[1].clone())
        .plain(&theirs.filter.describe(), |it| it[2].clone());
    view! { <section><h2>"Side by side"</h2><Notice tone=Tone::Warn text=report_text::difference_in_repos(&ours, &theirs) /><Table name="Side by side" columns /></section> }
}

#[component]
fn Sheet(report: Arc<Report>, now: Time) -> impl IntoView {
    let it = || report.clone();
    let audit = report
        .audit_of(&report.filter)
        .cloned()
        .map(|audit| view! { <section><h2>"Audit"</h2><AuditFigures audit /></section> });
    view! {
        <p class="notice unprinted">
            "This fits one page. Print it with your browser, or "
            <Link to=filtered(to::report(), &report.filter) text="go back to the report" />"."
        </p>
        <div class="sheet">
            <div class="heading">
                <h1>{format!("Cost and yield: {}", report.filter.describe())}</h1>
                <p class="muted">"Casebook, "<Moment at=now /></p>
            </div>
            <p>{answers::for_lead(&report).map(|(question, answer)| view! { <b>{question}</b>" "{answer}" " })}</p>
            {report.budgets.first().map(|budget| view! { <p>{budget.describe()}</p> })}
            <div class="columns"><Funnel report=it() /><UnitCosts report=it() /></div>
            <div class="columns"><Precision report=it() />{audit}</div>
            <Discovery report=it() />
            <Repos report=it() most=PRINTED_REPOS />
        </div>
    }
}
