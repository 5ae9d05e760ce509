//! A maintainer's link: one finding on each screen, and no account.

pub mod answers;
mod finding;

use casebook_model::{
    ids::FindingId,
    upstream::{offer::Answer, policy::Channel},
};
use casebook_service::{Offered, OfferedFinding};
use serde::Deserialize;

use self::{
    answers::{Answers, Farewell},
    finding::FindingScreen,
};
use crate::prelude::*;

#[derive(Deserialize)]
struct Address {
    finding: Option<FindingId>,
    /// The answer that was just given.
    said: Option<Answer>,
}

fn is_due(it: &OfferedFinding) -> bool {
    it.can_answer && it.decision.is_none()
}

pub async fn show(guest: Guest, Path(secret): Path<String>) -> Reply {
    let offered = guest.site.service.offers().offered(&secret).await?;
    let Address { finding, said } = guest.query()?;
    let is_stopped = offered.policy.channel == Channel::Nothing;
    let asked_for = offered.findings.iter().find(|it| Some(it.id) == finding);
    let shown = asked_for.or_else(|| offered.findings.iter().find(|it| is_due(it) && !is_stopped)).cloned();
    // A refused form comes back to the finding that it was on, whichever is due by then.
    let link = to::offer(&secret);
    let guest = Guest { here: link.clone().with_some("finding", shown.as_ref().map(|it| it.id)), ..guest };
    let title = format!("For the maintainers of {}", offered.repo);
    Ok(guest.letter(&title, || view! { <OfferPage offered=Arc::new(offered) link shown said /> }))
}

#[component]
fn OfferPage(offered: Arc<Offered>, link: Href, shown: Option<OfferedFinding>, said: Option<Answer>) -> impl IntoView {
    let receipt = said.map(|said| match said {
        Answer::Question => format!("Your question has gone to {}. The reply will show here.", offered.from),
        Answer::Lead => "Our next search for bugs will look there.".into(),
        Answer::Stop => "Understood, and sorry for the noise.".into(),
        Answer::SendPr => {
            format!(
                "Your answer is saved: {}. The reviewers send it to your project as soon as this project's policy allows.",
                said.label()
            )
        }
        decision => format!("Your answer is saved: {}.", decision.label()),
    });
    let id = shown.as_ref().map(|it| it.id);
    let channel = offered.policy.channel;
    let body = match shown {
        Some(it) => Either::Left(view! { <FindingScreen it=it.clone() /><Answers it channel link=link.clone() /> }),
        None => Either::Right(view! { <AllAnswers offered=offered.clone() link=link.clone() /> }),
    };
    view! {
        <Letterhead offered=offered.clone() link=link.clone() shown=id />
        {receipt.map(|text| view! { <p class="notice" role="status">{text}</p> })}
        {(channel == Channel::Nothing).then(|| view! { <p class="notice warn">"Nothing more will be sent to this project."</p> })}
        {body}
        <Farewell offered link shown=id />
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
