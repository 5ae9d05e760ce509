//! The forms on a maintainer's link.

use casebook_model::upstream::{offer::Answer, policy::Channel};
use casebook_service::OfferedFinding;
use leptos::prelude::*;

use super::Screen;
use crate::ui::{
    highlight::escape,
    widgets::{csrf, hidden, sentence, upstream_link},
};

impl Screen<'_> {
    fn form(&self, shown: Option<&OfferedFinding>, fields: AnyView) -> AnyView {
        let action = self.guest.uri.path().to_owned();
        view! { <form class="stack" method="post" action=action>{csrf(self.guest)}{shown.map(|it| hidden("finding", it.id))}{fields}</form> }.into_any()
    }

    /// A text box, with what was typed if its form was refused.
    fn note(&self, label: &'static str, is_its_form: impl Fn(Answer) -> bool) -> AnyView {
        let text = self.draft.filter(|form| is_its_form(form.answer)).map(|form| escape(&form.note));
        view! { <label>{label}<textarea name="note" rows="2" maxlength="2000" inner_html=text></textarea></label> }
            .into_any()
    }

    pub(super) fn answers(&self, it: &OfferedFinding) -> AnyView {
        let decided = it.decision.as_ref().map(|it| sentence(&format!("{} by {}", it.value.describe(), it.stamp.by)));
        let sent = it
            .submission
            .as_ref()
            .map(|it| (format!(" {} upstream: ", it.state.label()), it.url.as_deref().map(upstream_link)));
        let standing = (decided.is_some() || sent.is_some()).then(|| view! { <p class="notice">{decided}{sent}</p> });
        let channel = self.offered.policy.channel;
        let is_apt = |answer: &&Answer| match answer {
            Answer::SendPr => {
                it.can_answer
                    && (channel == Channel::Issues || (channel == Channel::PullRequests && it.patch.is_some()))
            }
            Answer::Question => true,
            other => it.can_answer && other.decision().is_some(),
        };
        let button = |answer: &Answer| {
            let is_yes = *answer == Answer::SendPr;
            let label = if is_yes && channel == Channel::Issues { "Open an issue" } else { answer.label() };
            view! { <button name="answer" value=answer.word() class=is_yes.then_some("primary")>{label}</button> }
        };
        let fields = view! {
            {hidden("fix_version", it.fix_version)}
            {it.replay.map(|id| hidden("replay", id))}
            {it.decision.as_ref().map(|it| hidden("seen", it.stamp.event))}
            {self.note("A note or a question, if you have one", |answer| !matches!(answer, Answer::Lead | Answer::Stop))}
            <div class="answers" role="group" aria-label="Your answer">{Answer::ALL.iter().filter(is_apt).map(button).collect_view()}</div>
        };
        (standing, self.form(Some(it), fields.into_any())).into_any()
    }

    /// What holds for the whole project.
    pub(super) fn farewell(&self, shown: Option<&OfferedFinding>) -> AnyView {
        let fold = |title: &'static str, label: &'static str, answer: Answer, is_open: bool| {
            let button = view! { <div><button name="answer" value=answer.word()>{answer.label()}</button></div> };
            let form = self.form(shown, (self.note(label, |it| it == answer), button).into_any());
            let is_open = is_open || self.draft.is_some_and(|form| form.answer == answer);
            view! { <details class="fold" open=is_open><summary>{title}</summary>{form}</details> }.into_any()
        };
        let is_stopped = self.offered.policy.channel == Channel::Nothing;
        let folds = (!is_stopped).then(|| {
            let leads = fold(
                "Which parts of the code worry you?",
                "Name them, and the next search starts there",
                Answer::Lead,
                shown.is_none(),
            );
            (leads, fold("Send this project nothing more", "Why, if you care to say", Answer::Stop, false))
        });
        let until = self.offered.expires_at.format("%-d %B %Y");
        view! { <footer>{folds}<p class="muted small">{format!("Nothing is sent unless you ask for it. This link is private, and works until {until}.")}</p></footer> }.into_any()
    }
}
