//! A maintainer's link: one finding on each screen, and no account.

mod answers;
mod finding;

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    ids::{EventId, FindingId, ReplayId},
    upstream::{offer::Answer, policy::Channel},
};
use casebook_service::{AnswerRequest, Offered, OfferedFinding};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::{Posted, filled},
    ui::{
        links,
        widgets::{alert, spans, with_status},
    },
    visit::Guest,
};

#[derive(Default, Deserialize)]
struct Address {
    finding: Option<FindingId>,
    /// The answer that was just given.
    said: Option<Answer>,
}

#[derive(Deserialize)]
pub struct AnswerForm {
    answer: Answer,
    finding: Option<FindingId>,
    #[serde(default)]
    note: String,
    fix_version: Option<u32>,
    replay: Option<ReplayId>,
    #[serde(default)]
    seen: Vec<EventId>,
}

struct Screen<'a> {
    guest: &'a Guest,
    offered: &'a Offered,
    /// The form that was refused.
    draft: Option<&'a AnswerForm>,
}

fn is_due(it: &OfferedFinding) -> bool {
    it.can_answer && it.decision.is_none()
}

pub async fn show(guest: Guest, Path(secret): Path<String>) -> Reply {
    page(&guest, &secret, guest.query()?, None).await
}

pub async fn answer(guest: Guest, Path(secret): Path<String>, Posted(form): Posted<AnswerForm>) -> Reply {
    let AnswerForm { answer, finding, fix_version, replay, .. } = form;
    let request =
        AnswerRequest { answer, finding, note: filled(&form.note), fix_version, replay, replaces: form.seen.clone() };
    if let Err(error) = guest.site.service.answer_offer(&secret, guest.actor().await?.as_ref(), &request).await {
        return page(&guest, &secret, Address { finding, said: None }, Some((&form, error.into()))).await;
    }
    let stay = finding.filter(|_| answer.decision().is_none()).map(|id| id.to_string()).unwrap_or_default();
    Ok(Redirect::to(&links::with_query(guest.uri.path(), &[("finding", &stay), ("said", answer.word())]))
        .into_response())
}

async fn page(guest: &Guest, secret: &str, address: Address, refused: Option<(&AnswerForm, Failure)>) -> Reply {
    let offered = guest.site.service.offered(secret).await?;
    let (draft, failure) = refused.unzip();
    let is_stopped = offered.policy.channel == Channel::Nothing;
    let asked_for = offered.findings.iter().find(|it| Some(it.id) == address.finding);
    let shown = asked_for.or_else(|| offered.findings.iter().find(|it| is_due(it) && !is_stopped));
    let screen = Screen { guest, offered: &offered, draft };
    let receipt = address.said.map(|said| match said {
        Answer::Question => format!("Your question has gone to {}. The reply will show here.", offered.from),
        Answer::Lead => "The next search will look there.".into(),
        Answer::Stop => "Understood, and sorry for the noise.".into(),
        Answer::SendPr => format!(
            "Your answer is saved: {}. It goes out once its checks and this project's policy allow.",
            said.label()
        ),
        decision => format!("Your answer is saved: {}.", decision.label()),
    });
    let body = view! {
        {screen.top(shown)}
        {alert(failure.as_ref())}
        {receipt.map(|text| view! { <p class="notice" role="status">{text}</p> })}
        {is_stopped.then(|| view! { <p class="notice warn">"Nothing more will be sent to this project."</p> })}
        {shown.map_or_else(|| screen.overview(), |it| screen.finding(it))}
        {screen.farewell(shown)}
    };
    Ok(with_status(
        guest.letter(&format!("For the maintainers of {}", offered.repo), body.into_any()),
        failure.as_ref(),
    ))
}

impl Screen<'_> {
    fn address(&self, it: &OfferedFinding) -> String {
        format!("{}?finding={}", self.guest.uri.path(), it.id)
    }

    fn top(&self, shown: Option<&OfferedFinding>) -> AnyView {
        let Offered { repo, recipient, from, findings, .. } = self.offered;
        let step = |(index, it): (usize, &OfferedFinding)| {
            let label = format!("Finding {}{}", index + 1, if is_due(it) { "" } else { ", answered" });
            let is_here = shown.is_some_and(|shown| shown.id == it.id);
            view! { <a href=self.address(it) class=(!is_due(it)).then_some("done") aria-label=label aria-current=is_here.then_some("page")>{index + 1}</a> }
        };
        let steps = (findings.len() > 1).then(|| view! { <nav class="steps" aria-label="Findings">{findings.iter().enumerate().map(step).collect_view()}</nav> });
        view! { <header class="heading"><p class="muted"><b>{repo.clone()}</b>{format!(" · for {recipient}, from {from}")}</p>{steps}</header> }.into_any()
    }

    fn overview(&self) -> AnyView {
        let line = |it: &OfferedFinding| {
            let state = match (&it.submission, &it.decision) {
                (Some(submission), _) => submission.state.label(),
                (None, Some(decision)) => {
                    decision.value.gist().map_or_else(|reason| reason.label(), |plan| plan.label())
                }
                (None, None) => "Not answered",
            };
            view! { <li><div><a href=self.address(it)>{spans(&it.pitch.value.summary)}</a></div><span class="muted">{state}</span></li> }
        };
        let findings = &self.offered.findings;
        view! {
            <h1>{if findings.is_empty() { "These findings were withdrawn" } else { "That is all. Thank you." }}</h1>
            <ul class="lines">{findings.iter().map(line).collect_view()}</ul>
        }
        .into_any()
    }
}
