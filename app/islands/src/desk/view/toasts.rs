//! What was saved, and what was not.

use leptos::prelude::*;
use web_sys::{MouseEvent, SubmitEvent};

use super::{Fixed, list::follow};
use crate::{
    desk::{
        Input, Refusal, Remedy,
        browser::Handle,
        state::{Failed, Notice},
    },
    kit::{HiddenFields, KeyHint, SideBySide, Toast, Tone},
};

#[component]
pub fn Toasts() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let failures = desk.watch(|state| state.memory.failures.clone());
    let notice = desk.watch(|state| state.notice.clone());
    let key = |it: &Failed| (it.job.request.key.clone(), it.refusal.message.clone());
    let alert = desk.watch(|state| state.alert.clone());
    view! {
        <div class="toasts">
            <div role="alert">{move || alert.get().map(|refusal| view! { <PlainRefusal refusal /> })}<For each=move || failures.get() key children=|failed| view! { <FailureToast failed /> } /></div>
            <div role="status">
                <For each=move || notice.get() key=|it| (it.text.clone(), it.undo.clone()) children=|notice| view! { <NoticeToast notice /> } />
            </div>
        </div>
    }
}

/// Why a form that was posted without the island was refused.
#[component]
fn PlainRefusal(refusal: Refusal) -> impl IntoView {
    let (advice, sides) = match refusal.remedy {
        Remedy::See { sides, .. } => (" To go ahead anyway, give your answer again.", sides),
        _ => ("", None),
    };
    view! { <Toast tone=Tone::Bad lead="Not saved." text=refusal.message + advice>{sides.map(|sides| view! { <SideBySide sides /> })}</Toast> }
}

#[component]
fn NoticeToast(notice: Notice) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let form = expect_context::<Fixed>().forms.undo;
    let undo = notice.undo.map(|key| {
        let undo = move |event: SubmitEvent| {
            event.prevent_default();
            desk.send(Input::Undo(key.clone()));
        };
        view! {
            <form method="post" action=form.action on:submit=undo>
                <HiddenFields fields=form.hidden />
                <button class="quiet">"Undo" <KeyHint keys="u" /></button>
            </form>
        }
    });
    view! { <Toast text=notice.text>{undo}</Toast> }
}

#[component]
fn FailureToast(failed: Failed) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let Failed { job, refusal } = failed;
    let (lead, retry, dismiss, sides) = match refusal.remedy {
        Remedy::None => ("Not saved.", None, "Dismiss", None),
        Remedy::Retry => ("Not saved.", Some("Retry"), "Dismiss", None),
        Remedy::See { sides: None, .. } => ("Not done yet.", Some("Go ahead"), "Cancel", None),
        Remedy::See { sides, .. } => ("Not saved.", Some("Replace theirs"), "Keep theirs", sides),
    };
    let button = |label: &'static str, input: fn(String) -> Input| {
        let key = job.request.key.clone();
        // The second half of a double click would land on the next toast.
        let press = move |event: MouseEvent| _ = (event.detail() < 2).then(|| desk.send(input(key.clone())));
        view! { <button class="quiet" on:click=press>{label}</button> }
    };
    let has_list = desk.peek(|state| state.order.is_some());
    let show = job.finding().map(|id| {
        let open = move |event| _ = has_list.then(|| follow(desk, &event, Input::Open(id)));
        view! { <a class="button quiet" href=job.page.clone() on:click=open>{format!("Show #{id}")}</a> }
    });
    let retry = retry.map(|label| button(label, Input::Retry));
    let dismiss = button(dismiss, Input::Dismiss);
    view! {
        <Toast tone=Tone::Bad lead text=refusal.message>
            {sides.map(|sides| view! { <SideBySide sides /> })}
            {show}
            {retry}
            {dismiss}
        </Toast>
    }
}
