//! The report's forms: filters, audits and budgets.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    access::Ability,
    ids::AuditId,
    money::Usd,
    report::{Audit, Budget, BudgetState, Filter, Report},
    stored::Repo,
};
use casebook_service::{AuditRequest, BudgetRequest};
use leptos::prelude::*;
use serde::Deserialize;

use super::{Address, sections};
use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, back_to, filled},
    ui::{
        figures::bar,
        links,
        widgets::{csrf, hidden, option, post_button},
    },
    visit::Visit,
};

pub fn filters(report: &Report, repos: &[Repo], versus: &str) -> AnyView {
    let filter = &report.filter;
    let menu = |label: &'static str, name: &'static str, chosen: &Option<String>, all: &[String]| {
        let all = all.iter().chain(chosen.iter().filter(|it| !all.contains(it)));
        let chosen = chosen.as_deref().unwrap_or_default();
        view! { <label>{label}<select name=name>{option("", "All", chosen)}{all.map(|it| option(it, it, chosen)).collect_view()}</select></label> }
    };
    let day = |label: &'static str, name: &'static str, day: Option<chrono::NaiveDate>| view! { <label>{label}<input type="date" name=name value=day.map(|day| day.to_string()) /></label> };
    let others =
        [("campaign", &report.campaigns), ("model", &report.models)].into_iter().filter(|(_, names)| names.len() > 1);
    let others: Vec<_> = others
        .flat_map(|(kind, names)| {
            names.iter().map(move |name| option(format!("{kind}:{name}"), format!("{kind} {name}"), versus))
        })
        .collect();
    view! {
        <form class="inline narrowing" action="/report">
            {menu("Repo", "repo", &filter.repo, &repos.iter().map(|it| it.name.clone()).collect::<Vec<_>>())}
            {menu("Campaign", "campaign", &filter.campaign, &report.campaigns)}
            {menu("Model", "model", &filter.model, &report.models)}
            {day("From", "from", filter.from)}
            {day("To", "to", filter.to)}
            {(!others.is_empty()).then(|| view! { <label>"Side by side with" <select name="versus">{option("", "Nothing", versus)}{others}</select></label> })}
            <button>"Apply"</button>
        </form>
    }
    .into_any()
}

fn audit_queue(id: AuditId) -> String {
    links::changed(&links::search(&format!("audit:{id} -is:reviewed")), &[("each", "true")])
}

pub fn audits(visit: &Visit, report: &Report) -> AnyView {
    let can_review = visit.actor.can_somewhere(Ability::Review);
    let one = |audit: &Audit| {
        let actions = (can_review && audit.reviewed < audit.size).then(|| {
            let discard = post_button(&visit.guest, format!("/audits/{}/discard", audit.id), "Discard", "quiet");
            view! { <div class="actions"><a class="button primary" href=audit_queue(audit.id)>"Go on reviewing"</a>{discard}</div> }
        });
        view! { <p class="muted fine">{audit.describe()}</p>{sections::lines(audit.lines())}{actions} }
    };
    let form = (can_review && report.totals.figures.findings > 0).then(|| {
        view! {
            <form class="inline" method="post" action=super::address("/audits", &report.filter)>
                {csrf(&visit.guest)}
                <label>"Sample size" <input class="short" type="number" name="size" value="50" min="1" max="1000" required /></label>
                <label>"Seed" <input class="short" type="number" name="seed" min="0" placeholder="random" /></label>
                <button>"Start an audit"</button>
            </form>
        }
    });
    let about = "A random sample, reviewed with scores hidden, gives a fair estimate of valid bugs and what each cost.";
    sections::section(
        "Audit",
        (
            report.audits.is_empty().then(|| view! { <p>{about}</p> }),
            report.audits.iter().map(one).collect_view(),
            form,
        ),
    )
}

#[derive(Deserialize)]
pub struct AuditForm {
    size: usize,
    seed: Option<u32>,
}

pub async fn start_audit(visit: Visit, Posted(AuditForm { size, seed }): Posted<AuditForm>) -> Reply {
    let filter: Filter = visit.guest.query::<Address>()?.filter()?;
    let audit = visit.service().start_audit(&visit.actor, AuditRequest { filter, size, seed }).await?;
    Ok(Redirect::to(&audit_queue(audit.id)).into_response())
}

pub async fn discard_audit(visit: Visit, Path(id): Path<AuditId>, _: Posted<Empty>) -> Reply {
    visit.service().discard_audit(&visit.actor, id).await?;
    Ok(Redirect::to("/report").into_response())
}

/// A notice for each budget that is nearly or wholly spent.
pub fn budget_warnings(budgets: &[Budget]) -> AnyView {
    let notice = |it: &Budget| view! { <p class=if it.state == BudgetState::Spent { "notice bad" } else { "notice warn" }>{it.describe()}</p> };
    budgets.iter().filter(|it| it.state != BudgetState::Within).map(notice).collect_view().into_any()
}

pub fn budgets(visit: &Visit, report: &Report) -> AnyView {
    let can_set = visit.actor.can_everywhere(Ability::Manage);
    let one = |it: &Budget| {
        let used = it.spent_usd.map_or(0.0, |spent| (spent.dollars() * 100.0 / it.budget_usd.dollars()).min(100.0));
        let class = match it.state {
            BudgetState::Within => "filled",
            BudgetState::Warning => "discuss",
            BudgetState::Spent => "failing",
        };
        view! { <p>{it.describe()}</p>{bar(&[(class, used)], it.state.label().into())} }
    };
    let form = can_set.then(|| {
        view! {
            <form class="inline" method="post" action="/budgets">
                {csrf(&visit.guest)}
                {hidden("back", visit.guest.here())}
                <label>"Budget for campaign" <input name="campaign" list="campaigns" value=report.filter.campaign.clone() required /></label>
                <datalist id="campaigns">{report.campaigns.iter().map(|name| view! { <option value=name.clone()></option> }).collect_view()}</datalist>
                <label>"Dollars; empty removes it" <input type="number" name="dollars" min="0.01" step="0.01" /></label>
                <button>"Set budget"</button>
            </form>
        }
    });
    (can_set || !report.budgets.is_empty())
        .then(|| sections::section("Budgets", (report.budgets.iter().map(one).collect_view(), form)))
        .into_any()
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BudgetForm {
    campaign: String,
    dollars: String,
    back: String,
}

pub async fn set_budget(visit: Visit, Posted(form): Posted<BudgetForm>) -> Reply {
    let budget_usd = filled(&form.dollars).map(|text| text.parse::<Usd>()).transpose().map_err(Failure::malformed)?;
    visit
        .service()
        .set_budget(&visit.actor, BudgetRequest { campaign: form.campaign.trim().into(), budget_usd })
        .await?;
    Ok(back_to(&form.back, "/report").into_response())
}
