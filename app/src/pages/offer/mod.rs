//! A maintainer's link: one finding on each screen, and no account.

pub mod answers;
mod finding;

use casebook_model::{
    ids::FindingId,
    upstream::{offer::Answer, policy::Channel},
};
use casebook_service::{Offered, OfferedFinding};
use serde::Deserialize;

use self::{answers::AnswerForm, finding::FindingScreen};
use crate::prelude::*;

#[derive(Deserialize)]
struct Address {
    finding: Option<FindingId>,
    /// The answer that was just given.
    said: Option<Answer>,
    /// The finding that it decided.
    about: Option<FindingId>,
}

fn is_due(it: &OfferedFinding) -> bool {
    it.can_answer && it.decision.is_none()
}

pub async fn show(guest: Guest, Path(secret): Path<String>) -> Reply {
    let offered = guest.site.service.offers().offered(&secret).await?;
    let Address { finding, said, about } = guest.query()?;
    let is_stopped = offered.policy.channel == Channel::Nothing;
    let asked_for = offered.findings.iter().find(|it| Some(it.id) == finding);
    let shown = asked_for.or_else(|| offered.findings.iter().find(|it| is_due(it) && !is_stopped)).cloned();
    // A refused form comes back to the finding that it was on, whichever is due by then.
    let link = to::offer(&secret);
    let guest = Guest { here: link.clone().with_some("finding", shown.as_ref().map(|it| it.id)), ..guest };
    let receipt = said.map(|said| receipt(&offered, said, about, shown.is_some()));
    let title = format!("For the maintainers of {}", offered.repo);
    Ok(guest.letter(&title, || view! { <OfferPage offered=Arc::new(offered) link shown receipt /> }))
}

/// After a decision the page shows the next finding, so the receipt names the one that was answered.
fn receipt(offered: &Offered, said: Answer, about: Option<FindingId>, has_next: bool) -> String {
    let answered = offered.findings.iter().find(|it| Some(it.id) == about);
    let subject =
        answered.map(|it| format!(" to “{}”", it.pitch.value.summary.trim_end_matches('.'))).unwrap_or_default();
    let consequence = match said {
        Answer::Question => return format!("Your question has gone to {}. The reply will show here.", offered.from),
        Answer::Lead => return "Our next search for bugs will look there.".into(),
        Answer::Stop => return "Understood, and sorry for the noise.".into(),
        Answer::SendPr if offered.is_sample => {
            " This is a sample, so it ends as a patch that the reviewers can download."
        }
        Answer::SendPr => " The reviewers send it to your project as soon as this project's policy allows.",
        _ => "",
    };
    let next = if has_next { " Below is the next finding, which you have not answered yet." } else { "" };
    format!("Your answer{subject} is saved: {}.{consequence}{next}", said.label())
}

#[component]
fn OfferPage(
    offered: Arc<Offered>,
    link: Href,
    shown: Option<OfferedFinding>,
    receipt: Option<String>,
) -> impl IntoView {
    let id = shown.as_ref().map(|it| it.id);
    let is_stopped = offered.policy.channel == Channel::Nothing;
    let body = match shown.clone() {
        Some(it) => Either::Left(view! { <FindingScreen it /> }),
        None => Either::Right(view! { <AllAnswers offered=offered.clone() link=link.clone() /> }),
    };
    view! {
        <Letterhead offered=offered.clone() link=link.clone() shown=id />
        {receipt.map(|text| view! { <p class="notice" role="status"><Spans text /></p> })}
        {is_stopped.then(|| view! { <p class="notice warn">"Nothing more will be sent to this project."</p> })}
        {offered.is_sample.then(|| view! { <p class="muted">"This is sample data. No pull request is opened: an accepted fix ends as a patch to download."</p> })}
        {body}
        <AnswerForm offered link shown />
    }
}

#[component]
fn Letterhead(offered: Arc<Offered>, link: Href, shown: Option<FindingId>) -> impl IntoView {
    let Offered { repo, recipient, from, findings, .. } = &*offered;
    let step = |(it, number): (&OfferedFinding, usize)| {
        view! {
            <a href=link.clone().with("finding", it.id) class=(!is_due(it)).then_some("done")
                aria-label=format!("Finding {number}{}", if is_due(it) { "" } else { ", answered" })
                aria-current=(shown == Some(it.id)).then_some("page")>{number}</a>
        }
    };
    let steps = findings.iter().zip(1..).map(step).collect_view();
    view! {
        <header class="heading">
            <p class="muted"><b>{repo.clone()}</b>{format!(" · for {recipient}, from {from}")}</p>
            {(findings.len() > 1).then(|| view! { <nav class="steps" aria-label="Findings">{steps}</nav> })}
        </header>
    }
}

#[component]
fn AllAnswers(offered: Arc<Offered>, link: Href) -> impl IntoView {
    let line = |it: &OfferedFinding| {
        let state = match (&it.submission, &it.decision) {
            (Some(submission), _) => submission.state.label(),
            (None, Some(decision)) => decision.value.gist().map_or_else(|reason| reason.label(), |plan| plan.label()),
            (None, None) => "Not answered",
        };
        view! {
            <li>
                <div><a href=link.clone().with("finding", it.id)><Spans text=&it.pitch.value.summary /></a></div>
                <span class="muted">{state}</span>
            </li>
        }
    };
    view! {
        <h1>{if offered.findings.is_empty() { "These findings were withdrawn" } else { "That is all. Thank you." }}</h1>
        <ul class="lines">{offered.findings.iter().map(line).collect_view()}</ul>
    }
}
