//! Showing numbers. Unknown is always a word, never 0.

use casebook_model::{money::Usd, text::thousands};
use leptos::{either::EitherOf3, prelude::*};

use super::{Badges, Label};
use crate::to::Href;

/// A number as it is shown and sorted.
#[derive(Clone)]
pub struct Figure {
    /// Or the words for its absence.
    text: Result<String, &'static str>,
    pub(super) key: Option<f64>,
    exact: Option<String>,
    tags: Vec<Label>,
    link: Option<Href>,
}

impl Figure {
    pub fn text(text: Option<impl ToString>) -> Self {
        Self {
            text: text.map(|it| it.to_string()).ok_or("not recorded"),
            key: None,
            exact: None,
            tags: Vec::new(),
            link: None,
        }
    }

    pub fn new(value: Option<f64>, text: impl FnOnce(f64) -> String) -> Self {
        Self { key: value, ..Self::text(value.map(text)) }
    }

    pub fn count(value: Option<i64>) -> Self {
        Self { key: value.map(|it| it as f64), ..Self::text(value.map(thousands)) }
    }

    /// `2.21 B`, with the exact number on hover.
    pub fn large(value: Option<i64>) -> Self {
        let short = match value {
            Some(value @ 1_000_000_000..) => format!("{:.2} B", value as f64 / 1e9),
            Some(value @ 1_000_000..) => format!("{:.1} M", value as f64 / 1e6),
            _ => return Self::count(value),
        };
        Self { text: Ok(short), exact: value.map(thousands), ..Self::count(value) }
    }

    pub fn money(amount: Option<Usd>) -> Self {
        Self { key: amount.map(Usd::dollars), ..Self::text(amount) }
    }

    /// An amount that says when it is an estimate, or too low because some tokens have no price.
    pub fn cost(amount: Option<Usd>, estimated: Option<Usd>, unpriced: bool) -> Self {
        let estimate = estimated.map(|_| if estimated == amount { "estimated" } else { "part estimated" });
        let mut figure = Self::money(amount);
        if amount.is_some() {
            figure.tags = estimate.into_iter().chain(unpriced.then_some("part unpriced")).map(Label::tag).collect();
        }
        if unpriced { figure.or("unpriced") } else { figure }
    }

    pub fn hours(value: Option<f64>) -> Self {
        Self::new(value, |hours| if hours > 0.0 && hours < 0.05 { "<0.1".into() } else { format!("{hours:.1}") })
    }

    pub fn duration(milliseconds: Option<i64>) -> Self {
        Self::text(milliseconds.map(|ms| match ms / 1000 {
            0..60 => format!("{:.1}s", ms as f64 / 1000.0),
            seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
            seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        }))
    }

    /// Other words for when it is absent.
    pub fn or(self, absent: &'static str) -> Self {
        Self { text: self.text.or(Err(absent)), ..self }
    }

    pub fn linked(self, link: Href) -> Self {
        Self { link: Some(link), ..self }
    }
}

#[component]
pub fn FigureText(figure: Figure) -> impl IntoView {
    match (figure.text, figure.link) {
        (Err(absent), _) => EitherOf3::A(view! { <span class="unknown">{absent}</span> }),
        (Ok(text), Some(link)) => EitherOf3::B(view! { <a href=link>{text}</a><Badges labels=figure.tags /> }),
        (Ok(text), None) => EitherOf3::C(view! { <span title=figure.exact>{text}</span><Badges labels=figure.tags /> }),
    }
    .into_any()
}

/// It goes in a `<dl class="tiles">`.
#[component]
pub fn Tile(label: &'static str, figure: Figure, #[prop(optional, into)] note: String) -> impl IntoView {
    view! { <div><dt>{label}</dt><dd class="value"><FigureText figure /></dd><dd class="note">{note}</dd></div> }
        .into_any()
}

pub fn percent(part: i64, whole: i64) -> f64 {
    if whole > 0 { part as f64 * 100.0 / whole as f64 } else { 0.0 }
}

/// One bar, cut into parts, each with its class and its percentage. The CSP allows no inline style, so it is SVG.
#[component]
pub fn Bar(#[prop(into)] parts: Vec<(&'static str, f64)>, #[prop(into)] label: String) -> impl IntoView {
    let mut start = 0.0;
    let part = |(class, width): (&'static str, f64)| {
        start += width;
        view! { <rect class=class x=format!("{:.2}%", start - width) width=format!("{width:.2}%") height="100%"></rect> }
    };
    view! { <svg class="bar" role="img" aria-label=label>{parts.into_iter().map(part).collect_view()}</svg> }.into_any()
}
