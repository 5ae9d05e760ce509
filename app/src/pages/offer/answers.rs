//! The forms on a maintainer's link.

use casebook_api::versions;
use casebook_model::{
    ids::{FindingId, ReplayId},
    upstream::{offer::Answer, policy::Channel},
};
use casebook_service::{AnswerRequest, Offered, OfferedFinding};

use crate::prelude::*;

pub async fn answer(guest: Guest, Path(secret): Path<String>, form: Typed) -> Handled {
    let (answer, finding): (Answer, _) = (form.required("answer")?, form.number("finding")?.map(FindingId));
    let request = AnswerRequest {
        answer,
        finding,
        note: form.text("note"),
        fix_version: form.number("fix_version")?,
        replay: form.number("replay")?.map(ReplayId),
        replaces: Vec::new(),
        seen: form.seen(),
    };
    guest.site.service.offers().answer_offer(&secret, guest.actor().await?.as_ref(), &request).await?;
    let stay = if answer.decision().is_none() { finding } else { None };
    Ok(Outcome::go(to::offer(&secret).with_some("finding", stay).with("said", answer)))
}

#[component]
pub fn Answers(it: OfferedFinding, channel: Channel, link: Href) -> impl IntoView {
    let decided = it.decision.as_ref().map(|it| sentence(&format!("{} by {}", it.value.describe(), it.stamp.by)));
    let sent = it.submission.clone().map(|it| {
        view! {
            {format!(" {} upstream: ", it.state.label())}{it.url.map(|url| view! { <OutsideLink url /> })}
        }
    });
    let can_send = channel == Channel::Issues || (channel == Channel::PullRequests && it.patch.is_some());
    let is_apt = |answer: &&Answer| match answer {
        Answer::SendPr => it.can_answer && can_send && !it.is_spent,
        Answer::Question => true,
        other => it.can_answer && other.decision().is_some(),
    };
    let button = |answer: &Answer| {
        let is_yes = *answer == Answer::SendPr;
        let label = if is_yes && channel == Channel::Issues { "Open an issue" } else { answer.label() };
        view! { <button name="answer" value=answer.word() class=is_yes.then_some("primary")>{label}</button> }
    };
    let buttons = Answer::ALL.iter().filter(is_apt).map(button).collect_view();
    let mut hidden = vec![("finding", it.id.to_string()), ("fix_version", it.fix_version.to_string())];
    hidden.extend(it.replay.map(|id| ("replay", id.to_string())));
    let seen = it.decision.iter().map(|it| versions::answer(it.stamp.event)).collect();
    view! {
        {(decided.is_some() || sent.is_some()).then(|| view! { <p class="notice">{decided}{sent}</p> })}
        <Notice tone=Tone::Warn text=it.is_spent.then(|| "This exact fix was already sent to your project and closed, so we will not send it again. Reopen it there, or ask here for a different fix.".to_owned()) />
        <Form action=link name=format!("answer{}", it.id) layout=Layout::Stack hidden seen>
            <TextArea label="A note or a question, if you have one" name="note" rows=2 />
            <div class="answers" role="group" aria-label="Your answer">{buttons}</div>
        </Form>
    }
}

/// What holds for the whole project.
#[component]
pub fn Farewell(offered: Arc<Offered>, link: Href, shown: Option<FindingId>) -> impl IntoView {
    let fold = |title: &'static str, label: &'static str, answer: Answer, is_open: bool| {
        let action = link.clone();
        let hidden = shown.iter().map(|id| ("finding", id.to_string())).collect();
        view! {
            <Fold title is_open>
                <Form action name=answer.word() layout=Layout::Stack hidden>
                    <TextArea label name="note" rows=2 />
                    <div><button name="answer" value=answer.word()>{answer.label()}</button></div>
                </Form>
            </Fold>
        }
    };
    let folds = (offered.policy.channel != Channel::Nothing).then(|| {
        [
            fold(
                "Which parts of the code worry you?",
                "Name them, and our next search for bugs starts there",
                Answer::Lead,
                shown.is_none(),
            ),
            fold("Send this project nothing more", "Why, if you care to say", Answer::Stop, false),
        ]
    });
    let until = offered.expires_at.format("%-d %B %Y");
    view! {
        <footer>
            {folds}
            <p class="muted small">{format!("Nothing is sent unless you ask for it. This link is private, and works until {until}.")}</p>
        </footer>
    }
}
