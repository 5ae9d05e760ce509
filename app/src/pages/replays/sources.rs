//! Proposals of where repos' code is, for an admin to approve.

use axum::response::{Html, IntoResponse, Redirect};
use casebook_islands::Live;
use casebook_model::{
    access::Ability,
    campaign::CodeSource,
    ids::ProposalId,
    job::{Job, JobKind, JobState},
    replay::sources::{Proposal, ProposalState},
    settings::Section,
    text::counted,
};
use casebook_service::{ProposalAnswer, Sources};
use leptos::prelude::*;
use serde::Deserialize;

use super::{heading, worker_notice};
use crate::{
    failure::{Failure, Reply},
    form::Posted,
    layout::to_html,
    ui::{
        links,
        table::Table,
        widgets::{csrf, empty, hidden, link, sentence, spans},
    },
    visit::Visit,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    /// Only the part that keeps itself current, for a page that shows the proposals up to this id.
    since: Option<i64>,
    approved: Option<i64>,
}

#[derive(Deserialize)]
pub struct SourcesForm {
    #[serde(rename = "do")]
    action: String,
    #[serde(default)]
    proposal: Vec<ProposalId>,
    #[serde(default)]
    repo: String,
}

pub async fn answer(visit: Visit, Posted(form): Posted<SourcesForm>) -> Reply {
    let (service, actor) = (visit.service(), &visit.actor);
    let approved = match form.action.as_str() {
        "search" => service.request_repo_job(actor, &form.repo, JobKind::Sources).await.map(|()| 0)?,
        verb @ ("approve" | "dismiss") => {
            let answer = ProposalAnswer { proposals: form.proposal, approve: verb == "approve" };
            let answered = service.answer_proposals(actor, &answer).await?.proposals;
            answered.iter().filter(|it| it.state == ProposalState::Approved).count()
        }
        _ => return Err(Failure::malformed("it names no action")),
    };
    Ok(Redirect::to(&if approved > 0 { format!("/sources?approved={approved}") } else { "/sources".into() })
        .into_response())
}

fn form(visit: &Visit, fields: impl IntoView + 'static) -> AnyView {
    view! { <form class="actions" method="post" action="/sources">{csrf(&visit.guest)}{fields}</form> }.into_any()
}

fn settings_link(repo: &str) -> AnyView {
    link(links::settings(repo, Section::Replay), repo)
}

fn look_again(visit: &Visit, repo: &str) -> AnyView {
    let button = view! { <button class="quiet" name="do" value="search" aria-label=format!("Look again for {repo}")>"Look again"</button> };
    visit.actor.can_somewhere(Ability::Review).then(|| form(visit, (hidden("repo", repo), button))).into_any()
}

fn what(it: &Proposal) -> AnyView {
    let guess = &it.guess;
    let source = match &guess.source {
        Some(CodeSource::Package(name)) => view! { <b>{name.clone()}</b> }.into_any(),
        other => other.as_ref().map(CodeSource::describe).into_any(),
    };
    let more = (!guess.requirements.is_empty()).then(|| {
        format!("{} {}", if guess.source.is_some() { " with" } else { "Also" }, guess.requirements.join(", "))
    });
    let part = (!it.is_main && !guess.module.is_empty()).then(|| format!(" For findings about `{}`.", guess.module));
    view! {
        <p>{source}{more}{guess.builds.then(|| (" ", view! { <span class="caution">"No wheel: installing it runs its build code"</span> }))}</p>
        <p class="muted small">{spans(&(guess.why.clone() + &part.unwrap_or_default()))}</p>
    }
    .into_any()
}

fn table(visit: &Visit, name: &'static str, rows: &[&Proposal]) -> AnyView {
    let may_answer = visit.actor.can_somewhere(Ability::Manage);
    let actions = |it: &&Proposal| {
        let button = |verb: &'static str, label: &'static str, class: &'static str| {
            view! { <button class=class name="do" value=verb aria-label=format!("{label} {} for {}", it.guess.describe(), it.repo)>{label}</button> }
        };
        let approve = (it.state != ProposalState::Approved).then(|| button("approve", "Approve", ""));
        let dismiss = (it.state != ProposalState::Dismissed).then(|| button("dismiss", "Dismiss", "quiet"));
        match it.state {
            ProposalState::NotFound => look_again(visit, &it.repo),
            _ => may_answer.then(|| form(visit, (hidden("proposal", it.id), approve, dismiss))).into_any(),
        }
    };
    let table = Table::new(name, rows).plain("Repo", |it| settings_link(&it.repo)).plain("Source", |it| what(it));
    view! { <div class="proposals">{table.count("Findings", |it| Some(it.findings)).plain("Action", actions).view()}</div> }.into_any()
}

/// The list itself stays as it is, so that a click approves what was read.
fn news(sources: &Sources, trouble: Option<&str>, since: i64) -> AnyView {
    let is_going = |job: &&Job| job.error.is_none();
    let looking = (sources.unsearched.len() + sources.searches.iter().filter(is_going).count()) as i64;
    let fresh = sources.proposals.iter().filter(|it| it.id.0 > since).count() as i64;
    let words = [
        (looking > 0).then(|| format!("A worker has {} left to look for.", counted(looking, "repo"))),
        (fresh > 0).then(|| format!("{} since this page was loaded.", counted(fresh, "new result"))),
    ];
    let words = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let reload = (fresh > 0).then(|| view! { <a class="button" href="/sources">"Show them"</a> });
    (
        worker_notice(trouble),
        (!words.is_empty()).then(|| view! { <div class="notice" role="status"><p>{words}</p>{reload}</div> }),
    )
        .into_any()
}

fn unfound(visit: &Visit, sources: &Sources, rows: &[&Proposal]) -> AnyView {
    let failure = |job: &Job| {
        let why = format!(
            ": {}{}",
            sentence(job.error.as_deref()?),
            if job.state == JobState::Failed { "" } else { " It will be tried again." }
        );
        Some(
            view! { <div class="notice warn"><p>{settings_link(&job.repo)}{spans(&why)}</p>{look_again(visit, &job.repo)}</div> },
        )
    };
    let failures: Vec<_> = sources.searches.iter().filter_map(failure).collect();
    let unknown = sources.unknown.iter().map(|repo| (" ", settings_link(repo))).collect_view();
    (!rows.is_empty() || !failures.is_empty() || !sources.unknown.is_empty())
        .then(|| view! {
            <section>
                <h2>"Not found"</h2>
                <p class="muted">"Give a git URL or a package in the repo's settings."</p>
                {failures}
                {(!rows.is_empty()).then(|| table(visit, "Not found", rows))}
                {(!sources.unknown.is_empty()).then(|| view! { <p>"Their findings name no Python module to look for:"{unknown}</p> })}
            </section>
        })
        .into_any()
}

pub async fn show(visit: Visit) -> Reply {
    let (service, address) = (visit.service(), visit.guest.query::<Address>()?);
    let (sources, trouble) = (service.sources(&visit.actor, None).await?, service.worker_trouble().await?);
    if let Some(since) = address.since {
        return Ok(Html(to_html(|| news(&sources, trouble.as_deref(), since))).into_response());
    }
    let at =
        |states: &[ProposalState]| sources.proposals.iter().filter(|it| states.contains(&it.state)).collect::<Vec<_>>();
    let (waiting, approved, dismissed) =
        (at(&[ProposalState::Proposed]), at(&[ProposalState::Approved]), at(&[ProposalState::Dismissed]));
    let repos = service.repos(&visit.actor).await?;
    let is_mine =
        |it: &&&Proposal| repos.iter().any(|repo| repo.name == it.repo && visit.actor.can(Ability::Manage, repo.id));
    let mine: Vec<AnyView> = waiting.iter().filter(is_mine).map(|it| hidden("proposal", it.id)).collect();
    let label = format!("Approve all {}", mine.len());
    let all = (mine.len() > 1)
        .then(|| form(&visit, (mine, view! { <button class="primary" name="do" value="approve">{label}</button> })));
    let first = match waiting.is_empty() {
        true if sources.unsearched.is_empty() && sources.searches.is_empty() => {
            empty("No source waits for approval", view! { <p>{link("/replays".into(), "See how far replay has come")}</p> }.into_any())
        }
        true => ().into_any(),
        false => view! {
            <section>
                <div class="heading"><h2>"Waiting for an admin"</h2>{all}</div>
                <p class="muted">"Each is a guess from the repo's name and its findings. Nothing of it has been run. Approving one lets workers install and run that package, in their sandbox."</p>
                {table(&visit, "Proposals", &waiting)}
            </section>
        }
        .into_any(),
    };
    let folded = |name: &'static str, rows: &[&Proposal]| {
        (!rows.is_empty()).then(|| view! { <details class="fold"><summary>{format!("{name} ({})", rows.len())}</summary>{table(&visit, name, rows)}</details> })
    };
    let done = address.approved.map(|count| {
        view! { <div class="notice" role="status"><p>{format!("Approved {}. Workers replay the best findings first.", counted(count, "source"))}</p><a class="button" href="/replays">"Watch them"</a></div> }
    });
    let last = sources.proposals.iter().map(|it| it.id.0).max().unwrap_or(0);
    let island = move || view! { <Live url=format!("/sources?since={last}") /> };
    let parts = vec![
        heading("/sources"),
        done.into_any(),
        view! { <div id="live">{news(&sources, trouble.as_deref(), last)}</div> }.into_any(),
        first,
        unfound(&visit, &sources, &at(&[ProposalState::NotFound])),
        folded("Approved for one module", &approved).into_any(),
        folded("Dismissed", &dismissed).into_any(),
    ];
    Ok(visit.page("Sources", view! { {parts}{island} }.into_any()))
}
