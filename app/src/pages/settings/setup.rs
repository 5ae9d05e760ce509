//! A repo's setup check.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    job::{JobKind, JobState},
    replay::setup::{SetupCheck, Step},
    settings::Section,
};
use casebook_service::SetupStatus;
use leptos::prelude::*;

use crate::{
    failure::Reply,
    form::{Empty, Posted},
    pages::{download::attachment, replays::worker_notice},
    ui::{
        links,
        replay::mark,
        widgets::{link, post_button, sentence, spans, time},
    },
    visit::Visit,
};

pub async fn request(visit: Visit, Path(repo): Path<String>, _: Posted<Empty>) -> Reply {
    visit.service().request_repo_job(&visit.actor, &repo, JobKind::Setup).await?;
    Ok(Redirect::to(&links::settings(&repo, Section::Replay)).into_response())
}

pub async fn log(visit: Visit, Path(repo): Path<String>) -> Reply {
    Ok(attachment(visit.service().setup_log(&visit.actor, &repo).await?))
}

fn address(repo: &str) -> String {
    format!("/setup-checks/{}", links::segment(repo))
}

fn steps(repo: &str, check: &SetupCheck) -> AnyView {
    let line = |step: &Step| {
        let (tone, detail) = match check.steps.iter().find(|it| it.step == *step) {
            Some(it) if it.passed => ("good", format!("Passed: {}.", it.detail)),
            Some(it) => ("bad", format!("Failed: {}.", it.detail.trim_end_matches('.'))),
            None => ("", "Not reached.".into()),
        };
        view! { <div><dt>{mark(tone, step.label())}</dt><dd>{spans(&detail)}</dd></div> }
    };
    view! {
        <dl class="outcomes">{Step::ALL.iter().map(line).collect_view()}</dl>
        <p class="meta">
            <span>{format!("By {}, ", check.by)}{time(check.at)}</span>
            {check.is_outdated.then(|| view! { <span class="caution">"The settings have changed since"</span> })}
            {link(address(repo), "Download the log")}
        </p>
    }
    .into_any()
}

/// `trouble` says why no worker is at work.
pub fn panel(visit: &Visit, repo: &str, status: &SetupStatus, trouble: Option<&str>, may_ask: bool) -> AnyView {
    let state = status.job.as_ref().map(|job| match (job.state, &job.error) {
        (JobState::Running, _) => "A worker is checking it now.".into(),
        (_, Some(why)) => sentence(why),
        (_, None) => "The check waits for a worker.".to_owned(),
    });
    let may_ask = may_ask && status.job.as_ref().is_none_or(|job| job.error.is_some());
    let unchecked = || {
        view! { <p class="muted">"It fetches and installs the code with the saved settings, imports the target, and runs one test."</p> }.into_any()
    };
    view! {
        <section>
            <div class="heading"><h2>"Setup check"</h2>{may_ask.then(|| post_button(&visit.guest, address(repo), "Check the setup", ""))}</div>
            {state.map(|words| (view! { <p role="status">{words}</p> }, worker_notice(trouble)))}
            {status.check.as_ref().map_or_else(unchecked, |check| steps(repo, check))}
        </section>
    }
    .into_any()
}
