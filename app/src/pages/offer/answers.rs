//! The forms on a maintainer's link.

use casebook_api::versions;
use casebook_model::{
    findings::review::Decision,
    ids::{FindingId, ReplayId},
    mistake::Mistake,
    upstream::{offer::Answer, policy::Channel},
};
use casebook_service::{AnswerRequest, Error, Offered, OfferedFinding};

use crate::prelude::*;

/// The page is one form, so that what is typed in one box outlives a press of another's button.
fn note_field(answer: Answer) -> &'static str {
    match answer {
        Answer::Lead => "lead",
        Answer::Stop => "why",
        _ => "note",
    }
}

pub async fn answer(guest: Guest, Path(secret): Path<String>, form: Typed) -> Handled {
    let (answer, finding): (Answer, _) = (form.required("answer")?, form.number("finding")?.map(FindingId));
    let field = note_field(answer);
    let request = AnswerRequest {
        answer,
        finding,
        note: form.text(field),
        fix_version: form.number("fix_version")?,
        replay: form.number("replay")?.map(ReplayId),
        replaces: Vec::new(),
        seen: form.seen(),
    };
    let answered = guest.site.service.offers().answer_offer(&secret, guest.actor().await?.as_ref(), &request).await;
    answered.map_err(|error| match error {
        Error::Mistake(mistake) => Mistake::new(field, mistake.to_string()).into(),
        other => other,
    })?;

    let page = match answer.decision() {
        Some(_) => to::offer(&secret).with_some("about", finding),
        None => to::offer(&secret).with_some("finding", finding),
    };
    Ok(Outcome::go(page.with("said", answer)).having_saved(&[field]))
}

#[component]
pub fn AnswerForm(offered: Arc<Offered>, link: Href, shown: Option<OfferedFinding>) -> impl IntoView {
    let mut hidden = Vec::new();
    let mut seen = Vec::new();
    if let Some(it) = &shown {
        hidden.extend([("finding", it.id.to_string()), ("fix_version", it.fix_version.to_string())]);
        hidden.extend(it.replay.map(|id| ("replay", id.to_string())));
        seen.extend(it.decision.iter().map(|decision| versions::answer(decision.stamp.event)));
    }
    let channel = offered.policy.channel;
    let is_last_screen = shown.is_none();
    view! {
        <Form action=link layout=Layout::Stack hidden seen>
            {shown.map(|it| view! { <Answers it channel /> })}
            <Farewell offered is_last_screen />
        </Form>
    }
}

#[component]
fn Answers(it: OfferedFinding, channel: Channel) -> impl IntoView {
    let decided = it.decision.as_ref().map(|it| sentence(&format!("{} by {}", it.value.describe(), it.stamp.by)));
    let is_changed = it.decision.as_ref().is_some_and(
        |decided| matches!(decided.value, Decision::Accepted { fix_version, .. } if fix_version != it.fix_version),
    );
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
    view! {
        {(decided.is_some() || sent.is_some()).then(|| view! { <p class="notice">{decided}{sent}</p> })}
        <Notice tone=Tone::Warn text=is_changed.then(|| "The fix above has changed since it was accepted.".to_owned()) />
        <Notice tone=Tone::Warn text=it.is_spent.then(|| "This exact fix was already sent to your project and closed, so we will not send it again. Reopen it there, or ask here for a different fix.".to_owned()) />
        <TextArea label="A note or a question, if you have one" name="note" rows=2 hint="A note does not hold your answer back. If you need a reply first, ask a question." />
        <div class="answers" role="group" aria-label="Your answer">{buttons}</div>
    }
}

/// What holds for the whole project.
#[component]
fn Farewell(offered: Arc<Offered>, is_last_screen: bool) -> impl IntoView {
    // A page that answers the form shows every box, since any may hold what was typed.
    let is_answer = viewer().guest.feedback.is_some();
    let fold = |title: &'static str, label: &'static str, answer: Answer, is_open: bool| {
        view! {
            <Fold title is_open=is_open || is_answer>
                <div class="fields">
                    <TextArea label name=note_field(answer) rows=2 />
                    <div><button name="answer" value=answer.word()>{answer.label()}</button></div>
                </div>
            </Fold>
        }
    };
    let folds = (offered.policy.channel != Channel::Nothing).then(|| {
        [
            fold(
                "Which parts of the code worry you?",
                "Name them, and our next search for bugs starts there",
                Answer::Lead,
                is_last_screen,
            ),
            fold("Send this project nothing more", "Why, if you care to say", Answer::Stop, false),
        ]
    });
    let promise = match offered.policy.channel {
        Channel::Nothing => "Nothing more is sent to this project.",
        _ => "Nothing is sent unless you ask for it.",
    };
    let until = offered.expires_at.format("%-d %B %Y");
    view! {
        <footer>
            {folds}
            <p class="muted small">{format!("{promise} This link is private, and works until {until}.")}</p>
        </footer>
    }
}
