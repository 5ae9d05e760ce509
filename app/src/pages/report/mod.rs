//! Cost and yield: the report, a comparison, a sheet to print, and exports.

pub mod controls;
mod sections;

use axum::http::StatusCode;
use casebook_model::{
    report::{Filter, Report},
    source::Source,
};
use casebook_service::export;
use leptos::prelude::*;
use serde::Deserialize;

use super::download::attachment;
use crate::{
    failure::{Failure, Reply},
    form::filled,
    ui::{
        figures::tiles,
        links,
        table::Table,
        widgets::{empty, link, time},
    },
    visit::Visit,
};

const PRINTED_REPOS: usize = 6;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Address {
    repo: String,
    campaign: String,
    model: String,
    from: String,
    to: String,
    versus: String,
    format: String,
}

impl Address {
    pub fn filter(&self) -> Result<Filter, Failure> {
        let day = |text: &str| {
            let day = filled(text).map(|text| text.parse()).transpose();
            day.map_err(|_| Failure::new(StatusCode::BAD_REQUEST, format!("`{text}` is not a date such as 2026-01-31")))
        };
        Ok(Filter {
            repo: filled(&self.repo),
            campaign: filled(&self.campaign),
            model: filled(&self.model),
            from: day(&self.from)?,
            to: day(&self.to)?,
        })
    }
}

fn address(path: &str, filter: &Filter) -> String {
    links::with_query(path, &filter.parts().iter().map(|(name, value)| (*name, value.as_str())).collect::<Vec<_>>())
}

async fn load(visit: &Visit) -> Result<(Address, Report), Failure> {
    let address: Address = visit.guest.query()?;
    let report = visit.service().report(&visit.actor, &address.filter()?).await?;
    Ok((address, report))
}

pub async fn show(visit: Visit) -> Reply {
    let (given, report) = load(&visit).await?;
    let (url, figures) = (visit.guest.here(), &report.totals.figures);
    let repos = visit.service().repos(&visit.actor).await?;
    let body = if let Some(versus) = filled(&given.versus) {
        let other = report.filter.versus(&versus).map_err(Failure::malformed)?;
        comparison(&report, &visit.service().report(&visit.actor, &other).await?)
    } else if figures.runs + figures.findings == 0 {
        let advice = view! { <p><a href="/report">"Clear the filters"</a>", or "<a href="/import">"import a campaign"</a>". Runs with no time fall outside any range of dates."</p> };
        (empty("No runs here", advice.into_any()), controls::budgets(&visit, &report)).into_any()
    } else {
        view! {
            {report.as_of.map(|at| view! { <p class="notice" role="status">"These figures are of "{crate::ui::widgets::time(at)}". Reload in a minute for newer ones."</p> })}
            {tiles(figures)}
            <div class="columns">{sections::funnel(&report)}{sections::unit_costs(&report)}</div>
            <div class="columns">{sections::precision(&report)}{controls::audits(&visit, &report)}</div>
            {sections::scores(&report)}
            {sections::discovery(&report)}
            {sections::phases(&report, url)}
            {sections::upstream(&report, url)}
            {controls::budgets(&visit, &report)}
            {sections::repos(&report, usize::MAX, url)}
        }
        .into_any()
    };
    let export = |format: &str| links::changed(&address("/report/export", &report.filter), &[("format", format)]);
    let page = view! {
        <div class="heading">
            <h1>"Cost and yield"</h1>
            <div class="actions">
                <a class="button" href=export("csv")>"CSV"</a>
                <a class="button" href=export("json")>"JSON"</a>
                <a class="button" href=address("/report/sheet", &report.filter)>"One page to print"</a>
            </div>
        </div>
        {controls::filters(&report, &repos, &given.versus)}
        {controls::budget_warnings(&report.budgets)}
        {body}
    };
    Ok(visit.page("Cost and yield", page.into_any()))
}

fn comparison(ours: &Report, theirs: &Report) -> AnyView {
    let caveats = |report: &Report| {
        report
            .cost_caveats()
            .into_iter()
            .chain(report.precision_caveat().map(str::to_owned))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut rows = ours.beside(theirs);
    rows.push(["Bear in mind".into(), caveats(ours), caveats(theirs)]);
    let (first, second) = (ours.filter.describe(), theirs.filter.describe());
    let table = Table::new("Side by side", &rows)
        .plain("Figure", |it| it[0].clone().into_any())
        .plain(&first, |it| it[1].clone().into_any())
        .plain(&second, |it| it[2].clone().into_any());
    sections::section("Side by side", table.view())
}

pub async fn sheet(visit: Visit) -> Reply {
    let (_, report) = load(&visit).await?;
    let audit = report.audits.first().map(|audit| {
        sections::section(
            "Audit",
            (view! { <p class="muted fine">{audit.describe()}</p> }, sections::lines(audit.lines())),
        )
    });
    let body = view! {
        <p class="notice unprinted">"This fits one page. Print it with your browser, or "{link(address("/report", &report.filter), "go back to the report")}"."</p>
        <div class="sheet">
            <div class="heading"><h1>{format!("Cost and yield: {}", report.filter.describe())}</h1><p class="muted">"Casebook, "{time(visit.service().now())}</p></div>
            {report.budgets.first().map(|budget| view! { <p>{budget.describe()}</p> })}
            <div class="columns">{sections::funnel(&report)}{sections::unit_costs(&report)}</div>
            <div class="columns">{sections::precision(&report)}{audit}</div>
            {sections::discovery(&report)}
            {sections::repos(&report, PRINTED_REPOS, visit.guest.here())}
        </div>
    };
    Ok(visit.page("Cost and yield", body.into_any()))
}

pub async fn download(visit: Visit) -> Reply {
    let (address, report) = load(&visit).await?;
    Ok(attachment(match address.format.as_str() {
        "json" => Source {
            name: "report.json".into(),
            bytes: serde_json::to_vec_pretty(&report).map_err(Failure::malformed)?,
        },
        _ => Source { name: "report.csv".into(), bytes: export::report(&report).to_csv() },
    }))
}
