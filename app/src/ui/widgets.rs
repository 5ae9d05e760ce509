//! Small pieces of markup.

use axum::http::StatusCode;
use axum::response::Response;
use casebook_model::{Time, finding::FindingRow, review::Stage, score::Score, upstream::offer::Message};
use leptos::prelude::*;

use super::{highlight::highlight, markdown::markdown};
use crate::{failure::Failure, visit::Guest};

pub fn hidden(name: &'static str, value: impl ToString) -> AnyView {
    view! { <input type="hidden" name=name value=value.to_string() /> }.into_any()
}

pub fn csrf(guest: &Guest) -> AnyView {
    hidden("csrf", guest.form_token())
}

/// A form that is one button.
pub fn post_button(guest: &Guest, action: String, label: &str, class: &'static str) -> AnyView {
    view! {
        <form method="post" action=action>
            {csrf(guest)}
            <button class=class>{label.to_owned()}</button>
        </form>
    }
    .into_any()
}

/// A message with a capital and a full stop.
pub fn sentence(message: &str) -> String {
    let mut letters = message.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

pub fn alert(failure: Option<&Failure>) -> AnyView {
    failure
        .map(|failure| view! { <p class="notice bad" role="alert">{spans(&sentence(&failure.message))}</p> })
        .into_any()
}

/// A page that shows a failure beside the form, with the failure's status.
pub fn with_status(mut page: Response, failure: Option<&Failure>) -> Response {
    *page.status_mut() = failure.map_or(StatusCode::OK, |failure| failure.status);
    page
}

/// Text whose only markup is `code spans`. Every other character is shown as it is.
pub fn spans(text: &str) -> AnyView {
    if text.matches('`').count() % 2 == 1 {
        return text.to_owned().into_any();
    }
    let piece = |(index, piece): (usize, &str)| match (index % 2, piece.to_owned()) {
        (0, piece) => piece.into_any(),
        (_, piece) => view! { <code>{piece}</code> }.into_any(),
    };
    text.split('`').enumerate().filter(|(_, piece)| !piece.is_empty()).map(piece).collect::<Vec<_>>().into_any()
}

pub fn code(title: &str, code: &str, language: &str) -> AnyView {
    view! {
        <figure class="code">
            <figcaption>
                <span>{title.to_owned()}</span>
                <button type="button" class="quiet scripted" data-copy="" aria-label=format!("Copy: {title}")>"Copy"</button>
            </figcaption>
            <pre><code inner_html=highlight(code, language)></code></pre>
        </figure>
    }
    .into_any()
}

pub fn stage(stage: Stage) -> AnyView {
    view! { <span class=format!("stage {stage}")>{stage.label()}</span> }.into_any()
}

pub fn total(FindingRow { score, blind, .. }: &FindingRow) -> AnyView {
    if *blind {
        return view! { <span class="total" title="Hidden until its verdict: it is in an audit">"?"</span> }.into_any();
    }
    let Score { total, reproducibility, legitimacy, impact, provisional } = *score;
    let kind = if provisional { "Provisional score" } else { "Score" };
    let title =
        format!("{kind} {total} of 15: reproducibility {reproducibility}, legitimacy {legitimacy}, impact {impact}");
    let class =
        format!("total{}{}", if total >= 12 { " high" } else { "" }, if provisional { " provisional" } else { "" });
    view! { <span class=class title=title>{total}</span> }.into_any()
}

pub fn sample_tag(sample: bool) -> AnyView {
    sample.then(|| view! { <span class="tag">"Sample"</span> }).into_any()
}

pub fn time(at: Time) -> AnyView {
    view! { <time datetime=at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)>{at.format("%Y-%m-%d %H:%M UTC").to_string()}</time> }.into_any()
}

pub fn link(href: String, text: impl ToString) -> AnyView {
    view! { <a href=href>{text.to_string()}</a> }.into_any()
}

/// A link to another site, which shows where it leads.
pub fn upstream_link(url: &str) -> AnyView {
    let shown = url.split_once("://").map_or(url, |it| it.1).to_owned();
    view! { <a class="outside" href=url.to_owned() rel="noopener noreferrer">{shown}</a> }.into_any()
}

/// A maintainer's questions and the team's replies.
pub fn conversation(messages: &[Message]) -> AnyView {
    let message =
        |it: &Message| view! { <li><p class="meta"><b>{it.by.clone()}</b>{time(it.at)}</p>{markdown(&it.text)}</li> };
    (!messages.is_empty())
        .then(|| view! { <ol class="messages">{messages.iter().map(message).collect_view()}</ol> })
        .into_any()
}

pub fn empty(title: &'static str, advice: AnyView) -> AnyView {
    view! { <div class="empty"><h2>{title}</h2>{advice}</div> }.into_any()
}

pub fn option(value: impl ToString, label: impl ToString, chosen: &str) -> AnyView {
    let value = value.to_string();
    let is_chosen = value == chosen;
    view! { <option value=value selected=is_chosen>{label.to_string()}</option> }.into_any()
}

/// A finding on one line, with something more to say about it at the end.
pub fn finding_line(row: &FindingRow, more: AnyView) -> AnyView {
    view! {
        <li>
            {total(row)}
            <div><a href=format!("/findings/{}", row.id)>{spans(&row.title)}</a>{more}</div>
            {stage(row.stage)}
        </li>
    }
    .into_any()
}

pub fn finding_lines(rows: &[FindingRow]) -> AnyView {
    view! { <ul class="lines">{rows.iter().map(|row| finding_line(row, ().into_any())).collect_view()}</ul> }.into_any()
}

/// Labelled values; those that are `None` read "not recorded".
pub fn facts(pairs: Vec<(&'static str, Option<AnyView>)>) -> AnyView {
    let pair = |(label, value): (&'static str, Option<AnyView>)| view! { <div><dt>{label}</dt><dd>{value.unwrap_or_else(super::figures::unknown)}</dd></div> };
    view! { <dl class="facts">{pairs.into_iter().map(pair).collect_view()}</dl> }.into_any()
}
