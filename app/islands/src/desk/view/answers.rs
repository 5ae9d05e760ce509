//! The controls that answer a finding, or the selection.

use std::sync::Arc;

use leptos::{either::Either, html, prelude::*};
use web_sys::KeyboardEvent;

use super::{Fixed, switch};
use crate::{
    desk::{Action, Choice, Input, Overlay, Pane, Target, browser::Handle},
    kit::{HiddenFields, KeyHint, Menu, NoImplicitSubmit, escape},
};

#[component]
pub fn AnswerBar() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let form = expect_context::<Fixed>().forms.answer;
    let has = |fact: fn(&Arc<Pane>) -> bool| desk.watch(move |state| state.pane().is_some_and(fact));
    let is_loaded = has(|_| true);
    let can_decide = has(|it| it.can_decide);
    let is_maintainer = has(|it| it.is_maintainer);
    let answers = |as_maintainer: bool| match as_maintainer {
        true => Either::Left(view! { <MaintainersAnswers /> }),
        false => Either::Right(view! { <ReviewersAnswers /> }),
    };
    // A key can open a menu of the viewer's other role, which is folded away.
    let needs_other_role = desk.watch(move |state| match state.overlay {
        Some(Overlay::Accept | Overlay::Decline) => state.pane().is_some_and(|pane| !pane.is_maintainer),
        Some(Overlay::Reject(Target::Cursor)) => state.pane().is_some_and(|pane| pane.is_maintainer),
        _ => false,
    });
    let other_role = NodeRef::<html::Details>::new();
    Effect::new(move || {
        if needs_other_role.get() {
            other_role.get().inspect(|details| details.set_open(true));
        }
    });
    view! {
        <form id="answer" class="answer" method="post" action=form.action on:submit=move |event| _ = desk.submit(Target::Cursor, &event)>
            <NoImplicitSubmit />
            <HiddenFields fields=form.hidden />
            <div class="note">
                <Note target=Target::Cursor />
                <button name="do" value="comment" disabled=move || !is_loaded.get()>"Comment"</button>
            </div>
            <fieldset class="actions" disabled=move || !is_loaded.get()>
                {move || answers(is_maintainer.get())}
                <Assignment />
                <Show when=move || can_decide.get()>
                    <details class="other-role" node_ref=other_role>
                        <summary class="button quiet" title="You have two roles here. This shows the answers of the other one.">{move || if is_maintainer.get() { "As reviewer" } else { "As maintainer" }}</summary>
                        <div class="actions">{move || answers(!is_maintainer.get())}</div>
                    </details>
                </Show>
            </fieldset>
        </form>
    }
}

#[component]
fn ReviewersAnswers() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let has = |fact: fn(&Arc<Pane>) -> bool| desk.watch(move |state| state.pane().is_some_and(fact));
    let can_ask = has(|it| it.row.is_open && it.is_proved);
    let can_reopen = has(|it| it.can_reopen);
    view! {
        <Verdicts target=Target::Cursor is_due=has(|it| it.row.is_open) />
        <button name="do" value="confirm_and_ask" hidden=move || !can_ask.get()>"Confirm and ask the maintainer"</button>
        <button class="quiet" name="do" value="reopen" hidden=move || !can_reopen.get()>"Back to unreviewed"</button>
    }
}

#[component]
pub fn Note(target: Target) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let text = desk.watch(move |state| state.note(target).to_owned());
    let (element, name, placeholder) = match target {
        Target::Cursor => (desk.note, "Note", "Note (n)"),
        Target::Selection => (desk.bulk_note, "Remark on all that are selected", "Note on all of them"),
    };
    let comment = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) && target == Target::Cursor {
            desk.send(Input::Act(target, Action::Comment, Vec::new()));
        }
    };
    // Until the state has taken in what was typed on the loading page, the box is left alone.
    let is_started = desk.watch(|state| state.is_started);
    Effect::new(move || {
        let text = text.get();
        element.get().filter(|it| is_started.get() && it.value() != text).inspect(|it| it.set_value(&text));
    });
    view! {
        <textarea
            id=(target == Target::Cursor).then_some("note")
            name="note"
            rows="1"
            autocomplete="off"
            aria-label=name
            placeholder=placeholder
            node_ref=element
            inner_html=escape(&text.get_untracked())
            on:input=move |event| desk.send(Input::Type(target, event_target_value(&event)))
            on:keydown=comment
        ></textarea>
    }
}

#[component]
fn AnswerButton(
    #[prop(into)] action: String,
    #[prop(into)] label: String,
    key: char,
    #[prop(into)] look: Signal<&'static str>,
) -> impl IntoView {
    view! { <button class=move || look.get() name="do" value=action aria-keyshortcuts=key.to_string()>{label}<KeyHint keys=key /></button> }
}

/// The accent goes to the step that is due.
#[component]
pub fn Verdicts(target: Target, #[prop(into)] is_due: Signal<bool>) -> impl IntoView {
    view! {
        <AnswerButton action="confirm" label="Confirm" key='c' look=Signal::derive(move || if is_due.get() { "primary" } else { "" }) />
        <ReasonMenu verb="reject" label="Reject" key=Some('r') overlay=Overlay::Reject(target) />
        <AnswerButton action="discuss" label="Discuss" key='d' look="" />
    }
}

#[component]
fn ChoiceButtons(verb: &'static str, choices: Vec<Choice>) -> impl IntoView {
    let button =
        |Choice { word, label, key }| view! { <AnswerButton action=format!("{verb}:{word}") label key look="quiet" /> };
    choices.into_iter().map(button).collect_view()
}

#[component]
fn ReasonMenu(verb: &'static str, label: &'static str, key: Option<char>, overlay: Overlay) -> impl IntoView {
    let family = move |(name, choices): (String, Vec<Choice>)| {
        view! { <fieldset><legend>{name}</legend><ChoiceButtons verb choices /></fieldset> }
    };
    let families = expect_context::<Fixed>().choices.reasons;
    view! {
        <Menu label=label.to_owned() key look="button" opens_up=true switch=switch(overlay)>
            <div class="choices">{families.into_iter().map(family).collect_view()}</div>
        </Menu>
    }
}

#[component]
fn MaintainersAnswers() -> impl IntoView {
    let is_due = expect_context::<Handle>().watch(|state| state.pane().is_some_and(|pane| pane.awaits_decision));
    let choices = expect_context::<Fixed>().choices.plans;
    let look = Signal::derive(move || if is_due.get() { "button primary" } else { "button" });
    view! {
        <div class="actions" role="group" aria-label="Maintainer's decision">
            <Menu label="Accept".to_owned() key=Some('a') look opens_up=true switch=switch(Overlay::Accept)>
                <div class="choices"><ChoiceButtons verb="accept" choices /></div>
            </Menu>
            <ReasonMenu verb="decline" label="Decline" key=None overlay=Overlay::Decline />
        </div>
    }
}

#[component]
fn Assignment() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let people = desk.watch(|state| state.pane().map(|it| (it.row.id, it.assignee.clone(), it.reviewers.clone())));
    let label = desk.watch(|state| {
        state.pane().filter(|it| !it.assignee.is_empty()).map_or("Assign".into(), |it| format!("@{}", it.assignee))
    });
    let members = |(_, assignee, names): (_, String, Vec<String>)| {
        let option = |name: String| {
            let is_chosen = name == assignee;
            let label = if name.is_empty() { "Nobody".into() } else { name.clone() };
            view! { <option value=name selected=is_chosen>{label}</option> }
        };
        let options = [String::new()].into_iter().chain(names).map(option).collect_view();
        view! { <label>"Assignee" <select name="assignee">{options}</select></label> }
    };
    view! {
        <Menu label opens_up=true switch=switch(Overlay::Assign)>
            <div class="inline">
                <For each=move || people.get() key=Clone::clone children=members />
                <button name="do" value="assign">"Save"</button>
            </div>
        </Menu>
    }
}
