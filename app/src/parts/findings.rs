//! Findings in lists, and what is said about them.

use casebook_api::findings::FindingRow;
use casebook_model::{
    findings::{
        review::{AnswerCertainty, Stage},
        score::Score,
    },
    ids::FindingId,
    upstream::offer::Message,
};
use leptos::prelude::*;

use crate::{
    kit::{Badge, Label, Markdown, Moment, Spans},
    to,
};

pub fn stage_label(stage: Stage) -> Label {
    Label::stage(stage.word(), stage.label())
}

pub fn assurance_label(how: Option<AnswerCertainty>) -> Option<Label> {
    how.map(|it| Label::tag(it.label()))
}

pub fn sample_label(is_sample: bool) -> Option<Label> {
    is_sample.then(|| Label::tag("Sample"))
}

pub fn total_label(FindingRow { score, blind, .. }: &FindingRow) -> Label {
    if *blind {
        return Label::total("?", false, false).with_hint("Hidden until its verdict: it is in an audit");
    }
    let Score { total, reproducibility, legitimacy, impact, provisional } = *score;
    let kind = if provisional { "Provisional score" } else { "Score" };
    Label::total(total, total >= 12, provisional).with_hint(format!(
        "{kind} {total} of 15: reproducibility {reproducibility}, legitimacy {legitimacy}, impact {impact}"
    ))
}

#[component]
pub fn RepoLink(#[prop(into)] name: String, #[prop(optional)] is_sample: bool) -> impl IntoView {
    view! { <a href=to::repo(&name)>{name.clone()}</a><Badge label=sample_label(is_sample) /> }
}

/// A finding on one line. Its children say more about it.
#[component]
pub fn FindingLine(row: FindingRow, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    view! {
        <li>
            <Badge label=total_label(&row) />
            <div><a href=to::finding(row.id)><Spans text=row.title /></a>{children.map(|it| it())}</div>
            <Badge label=stage_label(row.stage) />
        </li>
    }
    .into_any()
}

#[component]
pub fn FindingLines(rows: Vec<FindingRow>) -> impl IntoView {
    view! { <ul class="lines">{rows.into_iter().map(|row| view! { <FindingLine row /> }).collect_view()}</ul> }
}

/// A maintainer's questions and the team's replies.
#[component]
pub fn Conversation(messages: Vec<Message>) -> impl IntoView {
    let message = |it: Message| view! { <li><p class="meta"><b>{it.by}</b>{it.to.map(|to| view! { <span>{format!("to {to}")}</span> })}<Moment at=it.at /></p><Markdown text=it.text /></li> };
    (!messages.is_empty())
        .then(|| view! { <ol class="messages">{messages.into_iter().map(message).collect_view()}</ol> })
}

#[component]
pub fn FindingLink(id: FindingId) -> impl IntoView {
    view! { <a href=to::finding(id)>{format!("#{id}")}</a> }
}
