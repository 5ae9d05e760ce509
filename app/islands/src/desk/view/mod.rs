//! The desk as it is drawn. Each component watches the part of the state that it shows.

mod answers;
mod dialogs;
mod list;
mod pane;
mod toasts;

use leptos::prelude::*;

use self::{
    dialogs::{Help, WhichOne},
    list::ListPane,
    pane::FindingPane,
    toasts::Toasts,
};
use super::{Choices, Input, Opening, Overlay, PlainForms, State, browser::Handle};
use crate::kit::Switch;

/// What the page gave the desk, and never changes.
#[derive(Clone)]
struct Fixed {
    choices: Choices,
    forms: PlainForms,
}

fn switch(overlay: Overlay) -> Switch {
    let desk = expect_context::<Handle>();
    let wanted = overlay.clone();
    Switch {
        is_open: desk.watch(move |state| state.overlay.as_ref() == Some(&wanted)).into(),
        set: Callback::new(move |is_open| desk.send(Input::Show(overlay.clone(), is_open))),
    }
}

/// Its children go in the head of the list.
#[island]
pub fn Desk(opening: Opening, children: Children) -> impl IntoView {
    let state = State::new(&opening);
    let Opening { caller, list, when_empty, choices, forms, .. } = opening;
    let address = list.is_some().then(|| caller.address.clone());
    let desk = Handle::new(state, caller);
    provide_context(desk);
    provide_context(Fixed { choices, forms });
    Effect::new(move || desk.start(desk.note.get_untracked().map(|note| note.value()).unwrap_or_default()));

    let is_started = desk.watch(|state| state.is_started);
    let is_reading = desk.watch(|state| state.is_reading);
    let is_single = address.is_none();
    let class = move || match (is_single, is_reading.get()) {
        (true, _) => "desk single",
        (false, true) => "desk reading-one",
        (false, false) => "desk",
    };
    view! {
        <div class=class data-desk=move || is_started.get().then_some("ready")>
            {(!is_single).then(|| view! { <ListPane when_empty>{children()}</ListPane> })}
            <FindingPane list_address=address />
            <Toasts />
            <Help />
            <WhichOne />
        </div>
    }
}
