//! The left pane: the rows, and the bar that answers those that are ticked.

use leptos::{html, prelude::*};
use web_sys::{MouseEvent, ScrollIntoViewOptions, ScrollLogicalPosition};

use super::{
    Fixed,
    answers::{Note, Verdicts},
};
use crate::{
    desk::{Id, Input, State, Target, browser::Handle},
    kit::{Badge, Badges, HiddenFields, NoImplicitSubmit, Spans},
};

/// Sends `input` for a plain click on a link. With a modifier, the browser opens its address elsewhere.
pub(super) fn follow(desk: Handle, event: &MouseEvent, input: Input) {
    if !(event.ctrl_key() || event.meta_key() || event.shift_key()) {
        event.prevent_default();
        // The second half of a double click on the bulk bar lands here, once that is gone.
        (event.detail() < 2).then(|| desk.send(input));
    }
}

#[component]
pub fn ListPane(when_empty: Option<[String; 3]>, children: Children) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let order = desk.watch(|state| state.listed().to_vec());
    let count = desk.watch(|state| state.count.clone());
    let can_review = desk.watch(|state| state.rows.values().any(|row| row.can_review));
    let are_all_ticked =
        desk.watch(|state| !state.listed().is_empty() && state.memory.selection.len() == state.listed().len());
    let next = desk.watch(|state| state.next.as_ref().map(|it| it.address.clone()));
    let tick_all = move |event| desk.send(Input::TickAll(event_target_checked(&event)));
    let empty = when_empty.map(|[title, advice, address]| {
        view! { <div class="empty" hidden=move || !order.read().is_empty()><h2>{title}</h2><p><a href=address>{advice}</a></p></div> }
    });
    view! {
        <section class="list" aria-label="Findings">
            <div class="list-head">
                <label class="check scripted" hidden=move || !can_review.get()>
                    <input type="checkbox" autocomplete="off" aria-label="Select all that are listed" prop:checked=are_all_ticked on:change=tick_all />
                </label>
                <span class="count">{move || count.get()}</span>
                {children()}
                <button class="quiet" popovertarget="help">"Help"</button>
            </div>
            <div class="list-body">
                {empty}
                <ol id="rows"><For each=move || order.get() key=|id| *id children=|id| view! { <ListRow id /> } /></ol>
                <p id="more" hidden=move || next.read().is_none()>
                    <a class="button" href=move || next.get() on:click=move |event| follow(desk, &event, Input::More)>"More"</a>
                </p>
            </div>
            <Show when=move || can_review.get()><BulkBar /></Show>
        </section>
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Standing {
    is_current: bool,
    is_ticked: bool,
    is_passed: bool,
    has_failed: bool,
}

impl Standing {
    fn of(state: &State, id: Id) -> Self {
        Self {
            is_current: state.cursor == Some(id),
            is_ticked: state.memory.selection.contains(&id),
            is_passed: state.passed.contains(&id),
            has_failed: state.memory.failures.iter().any(|it| it.job.request.command.findings.contains(&id)),
        }
    }

    fn class(self) -> String {
        let classes = [(self.is_current, "current "), (self.is_passed, "passed "), (self.has_failed, "failed")];
        classes.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }
}

#[component]
fn ListRow(id: Id) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let row = desk.watch(move |state| state.rows.get(&id).cloned().unwrap_or_default());
    let standing = desk.watch(move |state| Standing::of(state, id));
    let address = desk.peek(|state| state.address_of(id));
    let link = NodeRef::<html::A>::new();
    Effect::new(move |was_current: Option<bool>| {
        let is_current = standing.get().is_current;
        if is_current && was_current != Some(true) {
            // In the frame, since it needs the layout.
            request_animation_frame(move || {
                let options = ScrollIntoViewOptions::new();
                options.set_block(ScrollLogicalPosition::Nearest);
                link.try_get_untracked()
                    .flatten()
                    .inspect(|it| it.scroll_into_view_with_scroll_into_view_options(&options));
            });
        }
        is_current
    });
    let tick = row.read_untracked().can_review.then(|| {
        view! {
            <label class="check">
                <input
                    type="checkbox"
                    name="finding"
                    form="bulk"
                    value=id.to_string()
                    aria-label=format!("Select #{id}")
                    // Browsers restore ticks by their place in the page, where other rows may be now.
                    autocomplete="off"
                    checked=standing.get_untracked().is_ticked
                    prop:checked=move || standing.get().is_ticked
                    on:change=move |event| desk.send(Input::Tick(id, event_target_checked(&event)))
                />
            </label>
        }
    });
    let content = move || {
        let row = row.get();
        view! {
            <Badge label=row.total.clone() />
            <span class="title"><Spans text=row.title.clone() /></span>
            <span class="meta"><Badge label=row.stage.clone() /><Badges labels=row.notes.clone() /></span>
        }
    };
    view! {
        <li class=move || standing.get().class() data-finding=id.to_string()>
            {tick}
            <a href=address node_ref=link aria-current=move || standing.get().is_current.then_some("true") on:click=move |event| follow(desk, &event, Input::Open(id))>
                {content}
            </a>
        </li>
    }
}

/// Without JavaScript, the style sheet shows it while any row is ticked.
#[component]
fn BulkBar() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let forms = expect_context::<Fixed>().forms;
    let count = desk.watch(|state| state.memory.selection.len());
    view! {
        <form id="bulk" class:selecting=move || { count.get() > 0 } method="post" action=forms.bulk.action on:submit=move |event| _ = desk.submit(Target::Selection, &event)>
            <NoImplicitSubmit />
            <HiddenFields fields=forms.bulk.hidden />
            <div class="note">
                <b class="scripted">{move || format!("{} selected", count.get())}</b>
                <Note target=Target::Selection />
                <button type="button" class="quiet scripted" on:click=move |_| desk.send(Input::TickAll(false))>"Clear"</button>
            </div>
            <div class="actions">
                <Verdicts target=Target::Selection is_due=true />
                <button formaction=forms.replays>"Replay"</button>
            </div>
        </form>
    }
}
