//! The list of campaigns, and the form that adds targets.

pub mod one;
pub mod target;

use axum::response::{IntoResponse, Redirect};
use casebook_model::{
    access::Ability,
    campaign::{Campaign, CodeSource, RepoPlan, TargetState},
    money::Usd,
};
use casebook_service::TargetsRequest;
use leptos::prelude::*;

use crate::{
    failure::{Failure, Reply},
    form::{Posted, Typed},
    ui::{
        fields::{area, field, tick},
        figures::{bar, known, percent},
        links,
        table::Table,
        widgets::{alert, csrf, empty, link, with_status},
    },
    visit::Visit,
};

fn tone(state: TargetState) -> &'static str {
    match state {
        TargetState::Running => "confirmed",
        TargetState::Proposed => "discuss",
        TargetState::Failed => "rejected",
        TargetState::Done => "merged",
        TargetState::Queued | TargetState::Dismissed => "unreviewed",
    }
}

fn state(state: TargetState) -> AnyView {
    view! { <span class=format!("stage {}", tone(state))>{state.label()}</span> }.into_any()
}

fn spent(it: &Campaign) -> AnyView {
    let is_unbegun = it.spent_usd.is_none() && it.targets.iter().all(|it| it.runs == 0);
    if is_unbegun { "nothing yet".into_any() } else { known(it.spent_usd) }
}

/// The bar, and its words.
fn progress(it: &Campaign) -> (AnyView, String) {
    let all = it.targets.len() as i64 - it.count(TargetState::Dismissed) - it.count(TargetState::Proposed);
    let parts = [TargetState::Done, TargetState::Running, TargetState::Failed]
        .map(|state| (tone(state), percent(it.count(state), all)));
    let words = format!("{} of {all} done", it.count(TargetState::Done));
    (bar(&parts, words.clone()), words)
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, visit.guest.query()?, None).await
}

pub async fn add(visit: Visit, Posted(form): Posted<Typed>) -> Reply {
    let added = async {
        let source = form
            .text("source")
            .map(|it| if it.contains(['/', ':']) { CodeSource::Git(it) } else { CodeSource::Package(it) });
        let (repo, revision) = (form.text("repo").unwrap_or_default(), form.text("revision"));
        let base = RepoPlan { repo, source, revision, targets: Vec::new(), plan: form.is_ticked("plan") };
        let repos = casebook_formats::targets::read(form.get("targets").as_bytes(), base);
        let request =
            TargetsRequest { campaign: form.text("campaign"), repos: repos.map_err(Failure::malformed)?, again: false };
        Ok(visit.service().add_targets(&visit.actor, &request).await?)
    };
    match added.await {
        Ok(queued) => Ok(Redirect::to(&links::campaign(&queued.campaign)).into_response()),
        Err(failure) => page(&visit, form, Some(&failure)).await,
    }
}

fn adding(visit: &Visit, form: &Typed) -> AnyView {
    let line = |label, name, hint| field(label, name, form.get(name), hint);
    let listing = r#"One on each line, perhaps with ` # ` and its way of checking. Or JSON that names its own repos: `{"numpy": {"type": "pypi", "modules": ["numpy"]}}`"#;
    let fields = vec![
        line("Campaign", "campaign", "A new name starts a new one."),
        line("Repo", "repo", ""),
        line("Code", "source", "A git URL, or a name on PyPI. If empty, as the campaign or the repo has it."),
        line("Revision", "revision", "If empty, the latest. All of the campaign's agents get the same."),
        area("Targets", "targets", form.get("targets"), 4, listing),
        tick("Have a planner read the leads and propose targets", "plan", form.is_ticked("plan"), ""),
    ];
    view! {
        <form id="add" method="post" action="/campaigns">
            {csrf(&visit.guest)}
            <fieldset class="fields"><h2>"Add targets"</h2>{fields}<div class="actions"><button class="primary">"Queue them"</button></div></fieldset>
        </form>
    }
    .into_any()
}

async fn page(visit: &Visit, form: Typed, failure: Option<&Failure>) -> Reply {
    let campaigns = visit.service().campaigns(&visit.actor, None).await?;
    let table = Table::new("Campaigns", &campaigns)
        .plain("Campaign", |it| link(links::campaign(&it.name), &it.name))
        .plain("Status", |it| it.status().into_any())
        .plain("Targets", |it| view! { <span class="with-bar">{progress(it)}</span> }.into_any())
        .count("Repos", |it| Some(it.repos.len() as i64))
        .count("Findings", |it| Some(it.targets.iter().map(|it| it.findings).sum()))
        .number("Spent", |it| it.spent_usd.map(Usd::dollars), spent)
        .number("Budget", |_| None, |it| it.budget.as_ref().map_or("none".into_any(), |it| known(Some(it.budget_usd))));
    let advice =
        view! { <p>"An admin adds targets, and "<code>"casebook worker"</code>" gives each to your coding agent."</p> };
    let body = view! {
        <h1>"Campaigns"</h1>
        {alert(failure)}
        {if campaigns.is_empty() { empty("No campaign has targets yet", advice.into_any()) } else { table.view() }}
        <p class="muted">"A campaign that holds only imported runs has nothing to steer. The "{link("/report".into(), "report")}" has its figures."</p>
        {visit.actor.can_somewhere(Ability::Manage).then(|| adding(visit, &form))}
    };
    Ok(with_status(visit.page("Campaigns", body.into_any()), failure))
}
