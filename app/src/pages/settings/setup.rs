//! A repo's setup check.

use casebook_api::repos::settings::Section;
use casebook_model::{
    jobs::{JobKind, JobState},
    proof::setup::{SetupCheck, Step},
};
use casebook_service::SetupStatus;

use crate::{pages::download::attachment, prelude::*};

pub async fn request(visit: Visit, Path(repo): Path<String>) -> Handled {
    visit.service().sources().request_repo_job(&visit.actor, &repo, JobKind::Setup).await?;
    Ok(Outcome::go(to::section(&repo, Section::Replay)))
}

pub async fn log(visit: Visit, Path(repo): Path<String>) -> Reply {
    Ok(attachment(visit.service().sources().setup_log(&visit.actor, &repo).await?))
}

#[component]
fn Steps(check: SetupCheck, log: Href) -> impl IntoView {
    let line = |step: &Step| {
        let (tone, detail) = match check.steps.iter().find(|it| it.step == *step) {
            Some(it) if it.passed => (Tone::Good, format!("Passed: {}.", it.detail)),
            Some(it) => (Tone::Bad, format!("Failed: {}.", it.detail.trim_end_matches('.'))),
            None => (Tone::Plain, "Not reached.".into()),
        };
        (Label::mark(tone, step.label()), detail)
    };
    view! {
        <Outcomes lines=Step::ALL.iter().map(line).collect() />
        <p class="meta">
            <span>{format!("By {}, ", check.by)}<Moment at=check.at /></span>
            {check.is_outdated.then(|| view! { <span class="caution">"The settings have changed since this check"</span> })}
            <Link to=log text="Download the log" />
        </p>
    }
}

/// `trouble` says why no worker is at work.
#[component]
pub fn SetupPanel(repo: String, status: SetupStatus, trouble: Option<String>, may_ask: bool) -> impl IntoView {
    let state = status.job.as_ref().map(|job| match (job.state, &job.error) {
        (JobState::Running, _) => "A worker is checking the setup now.".into(),
        (_, Some(why)) => sentence(why),
        (_, None) => "The check waits for a worker.".to_owned(),
    });
    let may_ask = may_ask && status.job.as_ref().is_none_or(|job| job.error.is_some());
    let result = match status.check {
        Some(check) => Either::Left(view! { <Steps check log=to::setup_check(&repo) /> }),
        None => Either::Right(view! {
            <p class="muted">"The check fetches and installs the code with the saved settings, imports the target, and runs one test."</p>
        }),
    };
    view! {
        <section>
            <div class="heading">
                <h2>"Setup check"</h2>
                {may_ask.then(|| view! { <PostButton action=to::setup_check(&repo) label="Check the setup" look="" /> })}
            </div>
            {state.map(|words| view! { <p role="status">{words}</p><Notice tone=Tone::Warn text=trouble /> })}
            {result}
        </section>
    }
}
