//! Reloading a page once the work that it waits for has ended.

use std::time::Duration;

use leptos::{ev, prelude::*, task::spawn_local};

use crate::live::fetch;

const EVERY: Duration = Duration::from_secs(2);

/// Asks `url` until it answers something other than `state`. If anything was typed, a notice takes the place of the reload.
#[island]
pub fn ReloadOnChange(url: String, state: String, may_reload: bool) -> impl IntoView {
    let may_reload = StoredValue::new(may_reload);
    let has_changed = RwSignal::new(false);
    let ask = move || {
        let (url, state) = (url.clone(), state.clone());
        spawn_local(async move {
            if has_changed.get_untracked() || fetch(&url).await.is_none_or(|now| now == state) {
                return;
            }
            if may_reload.get_value() {
                _ = window().location().reload();
            } else {
                has_changed.set(true);
            }
        });
    };
    Effect::new(move || {
        window_event_listener(ev::input, move |_| may_reload.set_value(false));
        set_interval(ask.clone(), EVERY);
    });
    view! {
        <p class="notice" role="status" hidden=move || !has_changed.get()>
            "There is news. Save what you have typed, or reload the page, to see it."
        </p>
    }
}
