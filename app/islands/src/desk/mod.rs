//! The review desk: keys, findings loaded ahead, and saving in the background.
//!
//! The server renders the list and each finding; this moves between them and posts their forms.

mod drafts;
mod input;
mod panes;
mod saving;

use leptos::prelude::*;

use self::saving::{Failed, Saver};

#[island]
pub fn Desk() -> impl IntoView {
    let saver = Saver::new();
    Effect::new(move || {
        input::listen(saver);
        panes::start();
    });
    let toast = move || {
        saver.message.get().map(|message| {
            view! {
                <div class="toast">
                    <span>{message}</span>
                    {saver.can_undo().then(|| view! { <button class="quiet" on:click=move |_| saver.undo()>"Undo" <kbd aria-hidden="true">"u"</kbd></button> })}
                </div>
            }
        })
    };
    view! {
        <div class="toasts">
            <div role="alert">{move || saver.failures.get().into_iter().map(|failed| failure(saver, failed)).collect_view()}</div>
            <div role="status">{toast}</div>
        </div>
    }
}

fn failure(saver: Saver, failed: Failed) -> impl IntoView {
    let (number, finding) = (failed.number, failed.post.finding);
    let retry = if failed.event.is_some() { "Replace theirs" } else { "Retry" };
    let dismiss = if failed.event.is_some() { "Keep theirs" } else { "Dismiss" };
    view! {
        <div class="toast bad">
            <span><b>"Not saved. "</b>{failed.message}</span>
            <button class="quiet" on:click=move |_| panes::go_to(finding)>{format!("Show #{finding}")}</button>
            {failed.can_retry.then(|| view! { <button class="quiet" on:click=move |_| saver.retry(number)>{retry}</button> })}
            <button class="quiet" on:click=move |_| drop(saver.dismiss(number))>{dismiss}</button>
        </div>
    }
}
