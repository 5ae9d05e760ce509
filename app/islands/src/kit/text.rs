//! Messages.

use leptos::{either::Either, prelude::*};

/// A message with a capital and a full stop.
pub fn sentence(message: &str) -> String {
    let mut letters = message.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Text whose only markup is `code spans`. Every other character is shown as it is.
#[component]
pub fn Spans(#[prop(into)] text: String) -> impl IntoView {
    let pieces: Vec<&str> = if text.matches('`').count() % 2 == 1 { vec![&text] } else { text.split('`').collect() };
    let piece = |(index, piece): (usize, &str)| match (index % 2, piece.to_owned()) {
        (0, piece) => Either::Left(piece),
        (_, piece) => Either::Right(view! { <code>{piece}</code> }),
    };
    pieces.into_iter().enumerate().filter(|(_, piece)| !piece.is_empty()).map(piece).collect_view()
}

/// What is saved, beside what someone was about to put in its place.
#[component]
pub fn SideBySide(sides: [String; 2]) -> impl IntoView {
    let [saved, yours] = sides.map(|text| if text.is_empty() { "(empty)".to_owned() } else { text });
    view! {
        <dl class="sides">
            <div><dt>"Saved now"</dt><dd>{saved}</dd></div>
            <div><dt>"Yours"</dt><dd>{yours}</dd></div>
        </dl>
    }
}

/// Stands in for a list that has nothing in it. Its children say what to do next.
#[component]
pub fn EmptyState(title: &'static str, children: Children) -> impl IntoView {
    view! { <div class="empty"><h2>{title}</h2><p>{children()}</p></div> }
}
