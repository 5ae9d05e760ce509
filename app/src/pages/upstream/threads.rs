//! The pull requests and issues that exist: what was said there, and what a person can do about it.

use casebook_api::{
    history::{Change, Event},
    upstream::{OutboxState, Outgoing},
};
use casebook_model::{
    findings::review::Decision,
    upstream::follow_up::{ForgeCiRun, ForgeCiState, Remark},
};

use super::{Case, fields::is_answer, holds::HoldLines};
use crate::{
    pages::outbox::{Whereabouts, kind_name, state_label},
    prelude::*,
};

/// The maintainer's decision, with what they wrote.
#[component]
pub(super) fn Answer(case: Arc<Case>) -> impl IntoView {
    let decision = case.detail.row.facts.decision.clone()?;
    let event = case.detail.history.iter().find(|it| it.id == decision.stamp.event);
    // What was written on a link stands in the conversation below.
    let is_in_conversation = case.detail.messages.iter().any(|message| message.event == decision.stamp.event);
    let note = if is_in_conversation { None } else { event.and_then(|it| it.note.clone()) };
    let version = match decision.value {
        Decision::Accepted { fix_version, .. } => format!(", at version {fix_version} of the fix"),
        Decision::Declined { .. } => String::new(),
    };
    let text = sentence(&format!("{} by {}{version}", decision.value.describe(), decision.stamp.by));
    let class = if note.is_some() { "notice warn" } else { "notice" };
    Some(view! {
        <div class=class>
            <div>
                <p>{text}<Badge label=assurance_label(decision.stamp.assurance()) /></p>
                {note.map(|text| view! { <p><b>"They wrote:"</b></p><Markdown text /> })}
            </div>
        </div>
    })
}

fn remark(Remark { by, may_write, at, place, text, .. }: Remark) -> impl IntoView {
    let doubt = (!may_write).then(|| Label::tag("write access not verified"));
    view! {
        <li>
            <p class="meta"><b>{by}</b>{place.map(|it| view! { <code>{it}</code> })}<Moment at /><Badge label=doubt /></p>
            <Markdown text />
        </li>
    }
}

fn is_reply_on(event: &Event, thread: &Outgoing) -> bool {
    event.change == Change::Answered { thread: thread.kind }
        && event.finding == Some(thread.finding)
        && thread.filed_at.is_none_or(|filed| event.at >= filed)
}

fn own_reply(Event { by, at, note, .. }: Event) -> impl IntoView {
    view! {
        <li>
            <p class="meta"><b>{by}</b><span>"replied from Casebook"</span><Moment at /></p>
            <Markdown text=note.unwrap_or_default() />
        </li>
    }
}

fn check(ForgeCiRun { name, state, url }: ForgeCiRun) -> impl IntoView {
    view! { <li><div>{name}" "{url.map(|url| view! { <OutsideLink url /> })}</div><span class="muted">{state.label()}</span></li> }
}

#[component]
fn Thread(it: Outgoing, case: Arc<Case>) -> impl IntoView {
    let current = case.detail.fix.version;
    let is_own = it.finding == case.detail.row.id;
    let sent_version = if is_own && it.url.is_some() { it.fix_version } else { None };
    let version = sent_version.map(|sent| match (sent == current, it.state) {
        (true, _) => format!("Version {sent} of the fix was sent."),
        (false, OutboxState::Open) => {
            format!("Version {sent} of the fix was sent. Version {current} has not been pushed.")
        }
        (false, state) => format!("Version {sent} of the fix was {state}. Version {current} was not part of that."),
    });
    let readiness = if it.state == OutboxState::Open { it.review.readiness.clone() } else { None };
    let checks = readiness.map(|it| match it.checks {
        Some(checks) if !checks.is_empty() => {
            let title = counted(checks.len() as i64, "check");
            let is_open = checks[0].state < ForgeCiState::Pending;
            Either::Left(view! { <Fold title is_open><ul class="lines plain">{checks.into_iter().map(check).collect_view()}</ul></Fold> })
        }
        checks => Either::Right(view! { <p class="muted small">{if checks.is_some() { "The pull request has no CI checks." } else { "The pull request's CI checks could not be read." }}</p> }),
    });
    let mut remarks = Vec::from_iter(it.review.remarks.iter().map(|it| (it.at, remark(it.clone()).into_any())));
    let replies = case.detail.history.iter().rev().filter(|event| is_reply_on(event, &it));
    remarks.extend(replies.map(|event| (event.at, own_reply(event.clone()).into_any())));
    remarks.sort_by_key(|(at, _)| *at);
    let remarks = Vec::from_iter(remarks.into_iter().map(|(_, view)| view));
    // Version 1 kept only the last thing that was said.
    let answer = if it.review.remarks.is_empty() { it.answer.clone() } else { None };
    let answer = answer.map(|text| view! { <p class="muted">{format!("“{text}”")}</p> });
    let may_rebase = it.state == OutboxState::Open && sent_version == Some(current) && case.detail.can_review;
    let can_unlink = it.is_linked && is_own && case.detail.can_review;
    let unlink = if can_unlink { it.url.clone() } else { None };
    view! {
        <section class="stack">
            <div class="heading">
                <h2>{format!("The {}", kind_name(&it))}" "<Badge label=state_label(&it) /></h2>
                {unlink.map(|url| view! { <button class="quiet" name="form" value=format!("unlink {url}")>"Unlink"</button> })}
            </div>
            <Whereabouts it=it.clone() />
            {version.map(|text| view! { <p>{text}</p> })}
            {may_rebase.then(|| view! { <Rebase has_conflicts=it.review.has_conflicts() /> })}
            {checks}
            {answer}
            {(!remarks.is_empty()).then(|| view! { <ol class="messages">{remarks}</ol> })}
        </section>
    }
    .into_any()
}

#[component]
fn Rebase(has_conflicts: bool) -> impl IntoView {
    view! {
        <div class="actions">
            <button class=has_conflicts.then_some("primary") name="form" value="rebase">"Rebase"</button>
            <span class="muted small">"Fits the fix to the project's latest code, and proves it again. Nothing is pushed until you say so."</span>
        </div>
    }
}

#[component]
fn Replying(it: Outgoing) -> impl IntoView {
    let name = kind_name(&it);
    let url = it.url.unwrap_or_default();
    let withdrawal = format!("withdraw {url}");
    view! {
        <div class="fields">
            <TextArea label="Comment on the forge" name="text" rows=3 hint=format!("In your own words. It is posted on the {name} by the account that owns the forge token.") />
            <div class="actions">
                <button name="form" value=format!("comment {url}")>"Post the comment"</button>
                <button class="quiet" name="form" value="again">"Refresh from the forge"</button>
            </div>
            {(it.state == OutboxState::Open && !it.is_linked).then(|| view! {
                <Fold title=format!("Withdraw the {name}") is_open=is_answer()>
                    <p class="muted">"Casebook posts the comment above, if you wrote one, and then closes this on the forge. This version of the fix cannot be sent again."</p>
                    <button name="form" value=withdrawal>{format!("Close the {name}")}</button>
                </Fold>
            })}
        </div>
    }
    .into_any()
}

#[component]
pub(super) fn Update(case: Arc<Case>) -> impl IntoView {
    let step = case.preview.update.clone()?;
    let version = case.detail.fix.version;
    let may_push = step.holds.is_empty() && case.detail.can_review;
    Some(view! {
        <section class="stack">
            <h2>{format!("Version {version}, for the open pull request")}</h2>
            <HoldLines case=case.clone() holds=step.holds />
            {may_push.then(|| view! { <div class="actions"><button class="primary" name="form" value=format!("push {version}")>{format!("Push version {version}")}</button></div> })}
            <p class="muted small"><a href="#change">"This version"</a>" is at the foot of this page."</p>
        </section>
    })
}

#[component]
pub(super) fn Threads(case: Arc<Case>) -> impl IntoView {
    let detail = &case.detail;
    let all = &case.preview.submissions;
    let own = all
        .iter()
        .filter(|it| it.finding == detail.row.id && it.url.is_some() && detail.can_review && detail.has_forge);
    let spoken_to = own.min_by_key(|it| it.state != OutboxState::Open);
    // One that has failed is among the holds.
    let shown = all.iter().filter(|it| it.holds.is_empty() || it.is_question).map(|it| view! {
        <Thread it=it.clone() case=case.clone() />
        {(spoken_to == Some(it)).then(|| view! { <Replying it=it.clone() /> })}
        {(!it.holds.is_empty() && detail.can_review).then(|| view! { <div class="actions"><button name="form" value="again">"Try again"</button></div> })}
    });
    shown.collect_view().into_any()
}
