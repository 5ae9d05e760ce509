//! The right pane: the finding at the cursor.

use leptos::prelude::*;

use super::answers::AnswerBar;
use crate::desk::{Id, Target, browser::Handle};

#[component]
pub fn FindingPane(list_address: Option<String>) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let shown = desk.watch(|state| state.pane().map(|pane| pane.row.id));
    let wait = desk.watch(|state| {
        let error = state.panes.get(&state.cursor?).and_then(|slot| slot.error.as_deref());
        let words = error.map_or("Loading…".into(), |why| format!("This finding could not be loaded. {why}"));
        state.pane().is_none().then_some(words)
    });
    let can_review = desk.watch(|state| state.row().is_some_and(|row| row.can_review));
    view! {
        <section class="detail" aria-label="Finding">
            {list_address.map(|address| view! { <a class="to-list" href=address>"← Queue"</a> })}
            <div id="pane" tabindex="-1" node_ref=desk.pane>
                <For each=move || shown.get() key=|id| *id children=|id| view! { <Article id /> } />
                {move || wait.get().map(|words| view! { <p class="empty muted">{words}</p> })}
                <News />
                <Show when=move || can_review.get()><AnswerBar /></Show>
            </div>
        </section>
    }
}

#[component]
fn Article(id: Id) -> impl IntoView {
    let desk = expect_context::<Handle>();
    let pane = desk.watch(move |state| state.panes.get(&id).and_then(|slot| slot.pane.clone()).unwrap_or_default());
    let section = |index: usize| {
        let html = Memo::new(move |_| pane.read().sections.get(index).cloned().unwrap_or_default());
        view! { <div class="part" inner_html=move || html.get()></div> }
    };
    // For its first frame, only what is in sight is laid out.
    let is_fresh = RwSignal::new(desk.peek(|state| state.is_started));
    Effect::new(move || set_timeout(move || _ = is_fresh.try_set(false), std::time::Duration::from_millis(80)));
    let sections = (0..pane.read_untracked().sections.len()).map(section).collect_view();
    view! {
        <article class="finding" class:fresh=move || is_fresh.get() data-finding=id.to_string() node_ref=desk.article on:submit=move |event| _ = desk.submit(Target::Cursor, &event)>
            {sections}
        </article>
    }
}

/// What the reviewer should know before they answer.
#[component]
fn News() -> impl IntoView {
    let desk = expect_context::<Handle>();
    let news = desk.watch(|state| state.news().join("; "));
    let news = move || {
        let news = Some(news.get()).filter(|it| !it.is_empty())?;
        Some(view! { <p class="notice warn">{format!("Since you loaded it, this was {news}.")}</p> })
    };
    view! { <div class="news" aria-live="polite">{news}</div> }
}
