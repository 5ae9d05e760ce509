//! A word or a number that says how something stands.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warn,
    Bad,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }
}

/// What a [`Badge`] shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    text: String,
    class: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

impl Label {
    fn new(class: impl Into<String>, text: impl ToString) -> Self {
        Self { text: text.to_string(), class: class.into(), hint: None }
    }

    pub fn plain(text: impl ToString) -> Self {
        Self::new("", text)
    }

    pub fn strong(text: impl ToString) -> Self {
        Self::new("strong", text)
    }

    pub fn tag(text: impl ToString) -> Self {
        Self::new("tag", text)
    }

    pub fn mark(tone: Tone, text: impl ToString) -> Self {
        Self::new(format!("mark {}", tone.class()), text)
    }

    pub fn ready() -> Self {
        Self::new("mark good ready", "Ready")
    }

    pub fn proved() -> Self {
        Self::new("mark good", "Proved")
    }

    /// A dot and a word, in the colour that the style sheet gives to `state`.
    pub fn stage(state: &str, text: impl ToString) -> Self {
        Self::new(format!("stage {state}"), text)
    }

    pub fn total(text: impl ToString, is_high: bool, is_provisional: bool) -> Self {
        let high = if is_high { " high" } else { "" };
        let provisional = if is_provisional { " provisional" } else { "" };
        Self::new(format!("total{high}{provisional}"), text)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// Given `None`, it shows nothing.
#[component]
pub fn Badge(#[prop(into)] label: Option<Label>) -> impl IntoView {
    label.map(|Label { text, class, hint }| view! { <span class=class title=hint>{text}</span> })
}

#[component]
pub fn Badges(labels: Vec<Label>) -> impl IntoView {
    labels.into_iter().map(|label| view! { <Badge label /> }).collect_view()
}
