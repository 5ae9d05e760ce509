//! One campaign. Its upper part keeps itself current.

use axum::{
    extract::Path,
    response::{Html, IntoResponse, Redirect},
};
use casebook_islands::Live;
use casebook_model::{
    access::Ability,
    campaign::{Campaign, TargetRow, TargetState},
    ids::TargetId,
    query::qualified,
    report::BudgetState,
    text::{clipped, thousands},
};
use casebook_service::{BudgetRequest, RerunRequest, TargetAction};
use leptos::prelude::*;
use serde::Deserialize;

use super::{progress, spent, state, target::outcome};
use crate::{
    failure::{Failure, Reply},
    form::{Posted, filled},
    layout::to_html,
    ui::{
        figures::{known, tile},
        links,
        table::Table,
        widgets::{alert, code, csrf, link, option, sentence, spans, time, with_status},
    },
    visit::Visit,
};

const SHOWN: usize = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    live: bool,
    state: Option<TargetState>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CampaignForm {
    #[serde(rename = "do")]
    action: String,
    target: Vec<TargetId>,
    dollars: String,
    repo: String,
    revision: String,
    changed: bool,
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Reply {
    page(&visit, &name, None).await
}

async fn perform(visit: &Visit, name: &str, form: &CampaignForm) -> Result<(), Failure> {
    let (service, actor) = (visit.service(), &visit.actor);
    match form.action.as_str() {
        "pause" | "resume" => service.pause_campaign(actor, name, form.action == "pause").await?,
        "queue" => service.steer_targets(actor, &form.target, TargetAction::Queue).await?,
        "dismiss" => service.steer_targets(actor, &form.target, TargetAction::Dismiss).await?,
        "budget" => {
            let budget_usd = filled(&form.dollars).map(|it| it.parse()).transpose().map_err(Failure::malformed)?;
            service.set_budget(actor, BudgetRequest { campaign: name.into(), budget_usd }).await?;
        }
        "rerun" => {
            let request =
                RerunRequest { repo: filled(&form.repo), revision: filled(&form.revision), only_changed: form.changed };
            service.rerun_campaign(actor, name, &request).await?;
        }
        _ => return Err(Failure::malformed("it names no action")),
    }
    Ok(())
}

pub async fn act(visit: Visit, Path(name): Path<String>, Posted(form): Posted<CampaignForm>) -> Reply {
    match perform(&visit, &name, &form).await {
        Ok(()) => Ok(Redirect::to(&links::campaign(&name)).into_response()),
        Err(failure) => page(&visit, &name, Some(&failure)).await,
    }
}

pub(super) fn form(visit: &Visit, campaign: &str, class: &'static str, fields: AnyView) -> AnyView {
    view! { <form class=class method="post" action=links::campaign(campaign)>{csrf(&visit.guest)}{fields}</form> }
        .into_any()
}

fn tiles(it: &Campaign) -> AnyView {
    let count = |state| thousands(it.count(state)).into_any();
    let failed = Some(it.count(TargetState::Failed)).filter(|count| *count > 0).map(|count| format!("{count} failed"));
    let findings = thousands(it.targets.iter().map(|it| it.findings).sum());
    let budget = it.budget.as_ref().map_or("no budget is set".into(), |it| format!("of a {} budget", it.budget_usd));
    let tiles = vec![
        tile("Queued", count(TargetState::Queued), ""),
        tile("Running", count(TargetState::Running), ""),
        tile("Done", count(TargetState::Done), failed.unwrap_or_default()),
        tile("Findings", link(links::search(&qualified("campaign", &it.name)), findings), ""),
        tile("Spent", spent(it), budget),
    ];
    view! { <dl class="tiles">{tiles}</dl> }.into_any()
}

fn proposals(visit: &Visit, it: &Campaign, may_steer: bool) -> AnyView {
    let line = |row: &TargetRow| {
        let tick = may_steer.then(|| view! { <input type="checkbox" name="target" value=row.id.0 aria-label=format!("Choose {}", row.name) /> });
        view! { <li>{tick}<div><b>{row.name.clone()}</b><span class="tag">{row.repo.clone()}</span><p class="muted">{row.check.as_deref().map(spans)}</p></div></li> }
    };
    let lines: Vec<_> = it.targets.iter().filter(|row| row.state == TargetState::Proposed).map(line).collect();
    let buttons = view! { <div class="actions"><button class="primary" name="do" value="queue">"Approve the chosen"</button><button name="do" value="dismiss">"Dismiss them"</button></div> };
    (!lines.is_empty())
        .then(|| form(visit, &it.name, "stack", view! { <h2>"Proposed by the planner"</h2><ul class="lines">{lines}</ul>{may_steer.then_some(buttons)} }.into_any()))
        .into_any()
}

fn workers(visit: &Visit, it: &Campaign) -> AnyView {
    let name = |id: TargetId| {
        it.targets.iter().find(|row| row.id == id).map(|row| link(format!("/targets/{id}"), &row.name)).into_any()
    };
    let table = Table::new("Workers", &it.workers[..it.workers.len().min(SHOWN)])
        .plain("Worker", |it| it.worker.clone().into_any())
        .plain("Latest target", |it| name(it.target))
        .plain("Since", |it| time(it.started_at))
        .plain("State", outcome);
    let waiting = it.targets.iter().find(|row| row.state == TargetState::Queued).filter(|_| it.waits_for_worker());
    let hint = waiting.map(|row| {
        let home = visit.service().public_url().unwrap_or(&visit.guest.origin);
        let work = if row.is_rerun { "--replays" } else { "--preset claude --jobs 2" };
        code(
            "Start a worker, with a worker's token in CASEBOOK_TOKEN",
            &format!("casebook worker --server {home} {work}"),
            "",
        )
    });
    view! { {hint}{(!it.workers.is_empty()).then(|| view! { <section><h2>"Workers"</h2>{table.view()}</section> })} }
        .into_any()
}

fn targets(it: &Campaign, only: Option<TargetState>) -> AnyView {
    let is_listed =
        |row: &&TargetRow| row.state != TargetState::Proposed && only.is_none_or(|state| row.state == state);
    let mut rows: Vec<&TargetRow> = it.targets.iter().filter(is_listed).collect();
    rows.sort_by_key(|row| row.state);
    let filter = |state: &TargetState| {
        (it.count(*state) > 0)
            .then(|| (" ", link(format!("{}?state={state}", links::campaign(&it.name)), state.label())))
    };
    let more = (rows.len() > SHOWN || only.is_some())
        .then(|| view! { <p class="muted">{format!("{} of {} are shown. Show only:", rows.len().min(SHOWN), it.targets.len())}{TargetState::ALL.iter().map(filter).collect_view()}</p> });
    rows.truncate(SHOWN);
    let table = Table::new("Targets", &rows)
        .plain("State", |it| {
            (state(it.state), it.is_rerun.then(|| view! { <span class="tag">"re-run"</span> })).into_any()
        })
        .plain("Target", |it| link(format!("/targets/{}", it.id), &it.name))
        .plain("Repo", |it| link(links::repo(&it.repo), &it.repo))
        .count("Runs", |it| Some(it.runs))
        .count("Findings", |it| Some(it.findings))
        .number("Cost", |_| None, |it| if it.runs == 0 { ().into_any() } else { known(it.cost_usd) })
        .plain("Note", |it| {
            view! { <span class="muted">{it.note.as_deref().map(|note| sentence(&clipped(note, 160)))}</span> }
                .into_any()
        });
    view! { <section><h2>"Targets"</h2>{more}{table.view()}</section> }.into_any()
}

fn controls(visit: &Visit, it: &Campaign) -> AnyView {
    let budget = view! {
        <label>"Budget, in dollars" <input class="short" name="dollars" inputmode="decimal" value=it.budget.as_ref().map(|it| it.budget_usd.dollars().to_string()) /></label>
        <button name="do" value="budget">"Set the budget"</button>
    };
    let repos = it.repos.iter().map(|it| option(&it.repo, &it.repo, "")).collect_view();
    let rerun = view! {
        <label>"Repo" <select name="repo">{option("", "All", "")}{repos}</select></label>
        <label>"Revision" <input name="revision" placeholder="The latest" /></label>
        <label class="tick"><input type="checkbox" name="changed" value="true" checked />"Only targets whose files changed"</label>
        <button name="do" value="rerun">"Run the suites again"</button>
    };
    let has_suites = it.targets.iter().any(|row| row.has_suite);
    view! {
        {visit.actor.can_everywhere(Ability::Manage).then(|| form(visit, &it.name, "inline", budget.into_any()))}
        {has_suites.then(|| view! { <section><h2>"Run again, with no agent and no token cost"</h2>{form(visit, &it.name, "inline", rerun.into_any())}</section> })}
    }
    .into_any()
}

async fn page(visit: &Visit, name: &str, failure: Option<&Failure>) -> Reply {
    let (it, address): (_, Address) = (visit.service().campaign(&visit.actor, name).await?, visit.guest.query()?);
    let may_steer = visit.actor.can_somewhere(Ability::Manage);
    let live = || {
        let warning = it.budget.as_ref().filter(|it| it.state != BudgetState::Within || it.runs_without_cost > 0);
        let (bar, words) = progress(&it);
        let status = view! { <p class="with-bar wide"><b>{it.status()}</b>{bar}<span class="muted">{words}</span></p> };
        let warning = warning.map(|budget| view! { <p class="notice warn">{budget.describe()}</p> });
        vec![
            status.into_any(),
            warning.into_any(),
            tiles(&it),
            proposals(visit, &it, may_steer),
            workers(visit, &it),
            targets(&it, address.state),
        ]
        .into_any()
    };
    if address.live {
        return Ok(Html(to_html(live)).into_response());
    }
    let (action, label) = if it.paused { ("resume", "Resume") } else { ("pause", "Pause") };
    let repos = Table::new("Repos", &it.repos)
        .plain("Repo", |it| link(links::repo(&it.repo), &it.repo))
        .plain("Code", |it| view! { <span class="outside">{it.source.describe()}</span> }.into_any())
        .plain("Pinned at", |it| {
            it.pinned.as_deref().map_or("not yet".into(), |it| it.chars().take(12).collect::<String>()).into_any()
        })
        .plain("Leads", |it| link(links::with_query("/leads", &[("repo", &it.repo)]), "Its leads"));
    let adding = format!(
        "{}#add",
        links::with_query("/campaigns", &[("campaign", name), ("repo", it.repos.first().map_or("", |it| &it.repo))])
    );
    let actions = view! {
        <a class="button" href=links::with_query("/report", &[("campaign", name)])>"Cost and yield"</a>
        {may_steer.then(|| view! { <a class="button" href=adding>"Add targets"</a> })}
        {it.can_pause.then(|| view! { <button name="do" value=action>{label}</button> })}
    };
    let url = links::with_query(
        &links::campaign(name),
        &[("live", "true"), ("state", address.state.map_or("", |it| it.word()))],
    );
    // An island must be made while the page is rendered.
    let island = move || view! { <Live url=url.clone() /> };
    let body = view! {
        <div class="heading"><h1>{it.name.clone()}</h1>{form(visit, name, "actions", actions.into_any())}</div>
        {alert(failure)}
        <div id="live">{live()}</div>
        <section><h2>"Repos"</h2>{repos.view()}</section>
        {may_steer.then(|| controls(visit, &it))}
        {island}
    };
    Ok(with_status(visit.page(name, body.into_any()), failure))
}
