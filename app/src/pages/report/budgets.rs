//! Campaigns' budgets.

use std::collections::BTreeSet;

use casebook_api::versions;
use casebook_model::{
    campaigns::budget::{Budget, BudgetState},
    reports::Report,
};
use casebook_service::BudgetRequest;

use crate::prelude::*;

/// Sets the budget that a form's fields `campaign` and `dollars` give.
pub async fn set(visit: Visit, form: Typed) -> Handled {
    let request = BudgetRequest { campaign: form.get("campaign").trim().into(), budget_usd: form.parsed("dollars")? };
    let saved = visit.service().campaigns().set_budget(&visit.actor, request).await;
    saved.map_err(|error| Failure::from(error).renamed("budget_usd", "dollars"))?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::report)))
}

pub fn version(it: &Budget) -> Version {
    versions::budget(&it.campaign, it.budget_usd)
}

/// A notice for each budget that is nearly or wholly spent.
#[component]
pub fn BudgetWarnings(budgets: Vec<Budget>) -> impl IntoView {
    let notice = |it: Budget| {
        let tone = if it.state == BudgetState::Spent { Tone::Bad } else { Tone::Warn };
        view! { <Notice tone text=it.describe() /> }
    };
    budgets.into_iter().filter(|it| it.state != BudgetState::Within).map(notice).collect_view()
}

#[component]
pub fn Budgets(report: Arc<Report>) -> impl IntoView {
    let one = |it: &Budget| {
        let used = (it.counted().dollars() * 100.0 / it.budget_usd.dollars()).min(100.0);
        let class = match it.state {
            BudgetState::Within => "filled",
            BudgetState::Warning => "discuss",
            BudgetState::Spent => "failing",
        };
        view! { <p>{it.describe()}</p><Bar parts=[(class, used)] label=it.state.label() /> }
    };
    let value = report.filter.campaign.clone().unwrap_or_default();
    let budgeted = report.budgets.iter().map(|budget| &budget.campaign);
    let campaigns = BTreeSet::from_iter(report.campaigns.iter().chain(budgeted));
    let options = options(campaigns.iter().map(|name| (name, name)));
    let form = (viewer().can_everywhere(Ability::Manage) && !campaigns.is_empty()).then(|| {
        view! {
            <Form action=to::budgets() seen=report.budgets.iter().map(version).collect()>
                <Choice label="Budget for campaign" name="campaign" value options />
                <Field label="Dollars" name="dollars" hint="Leave it empty to remove the budget." />
                <button>"Set budget"</button>
            </Form>
        }
    });
    (form.is_some() || !report.budgets.is_empty())
        .then(|| view! { <section><h2>"Budgets"</h2>{report.budgets.iter().map(one).collect_view()}{form}</section> })
}
