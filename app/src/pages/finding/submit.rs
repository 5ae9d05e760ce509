//! Handling the forms of a finding, for a plain browser and for the desk.

use axum::{
    Json,
    extract::Path,
    response::{IntoResponse, Redirect, Response},
};
use casebook_islands::{Saved, SavedRow};
use casebook_model::{
    ids::{ActionId, EventId, FindingId, ReplayId},
    review::{DecisionKind, VerdictKind},
    score::Dimension,
};
use casebook_service::{DecisionRequest, Done, RatingRequest, VerdictRequest};
use leptos::prelude::*;
use serde::Deserialize;

use super::Pane;
use crate::{
    failure::{Failure, Reply},
    form::{Posted, filled, local_path},
    layout::to_html,
    pages::queue::selection,
    ui::{
        links,
        widgets::{alert, csrf, hidden, stage, total, with_status},
    },
    visit::Visit,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FindingForm {
    /// The pressed button: a verb, perhaps with `:` and a reason or plan.
    #[serde(rename = "do")]
    action: String,
    note: String,
    seen: Vec<EventId>,
    fix_version: Option<u32>,
    replay: Option<ReplayId>,
    back: String,
    next: String,
    dimension: Option<Dimension>,
    value: Option<u8>,
    reason: String,
    assignee: String,
    other: String,
    repo: String,
}

/// The verdict that a button stands for, if it stands for one.
pub fn verdict_request(action: &str) -> Result<Option<VerdictRequest>, Failure> {
    let (verdict, reason) = match action.split_once(':').unwrap_or((action, "")) {
        ("confirm", _) => (VerdictKind::Confirmed, None),
        ("discuss", _) => (VerdictKind::Discuss, None),
        ("reject", reason) => (VerdictKind::Rejected, Some(reason.parse().map_err(Failure::malformed)?)),
        _ => return Ok(None),
    };
    Ok(Some(VerdictRequest { verdict, reason, note: None, replaces: Vec::new() }))
}

async fn perform(visit: &Visit, id: FindingId, form: &FindingForm) -> Result<Done, Failure> {
    let (service, actor) = (visit.service(), &visit.actor);
    let (note, replaces) = (filled(&form.note), form.seen.clone());
    if let Some(request) = verdict_request(&form.action)? {
        return Ok(service.give_verdict(actor, id, &VerdictRequest { note, replaces, ..request }).await?);
    }
    let other = || {
        form.other
            .trim()
            .trim_start_matches('#')
            .parse()
            .map(FindingId)
            .map_err(|_| Failure::malformed("give a finding's number"))
    };
    let (verb, detail) = form.action.split_once(':').unwrap_or((&form.action, ""));
    Ok(match verb {
        "accept" | "decline" => {
            let (decision, plan, reason) = match verb {
                "accept" => (DecisionKind::Accepted, Some(detail.parse().map_err(Failure::malformed)?), None),
                _ => (DecisionKind::Declined, None, Some(detail.parse().map_err(Failure::malformed)?)),
            };
            service
                .decide(
                    actor,
                    id,
                    &DecisionRequest {
                        decision,
                        plan,
                        reason,
                        note,
                        replaces,
                        fix_version: form.fix_version,
                        replay: form.replay,
                    },
                )
                .await?
        }
        "rate" | "unrate" => {
            let dimension = form.dimension.ok_or_else(|| Failure::malformed("it names no dimension"))?;
            let request =
                RatingRequest { dimension, value: form.value.filter(|_| verb == "rate"), reason: filled(&form.reason) };
            service.rate(actor, id, &request).await?
        }
        "job" => service.request_job(actor, id, detail.parse().map_err(Failure::malformed)?).await?,
        "comment" => service.comment(actor, id, &form.note).await?,
        "assign" => service.assign(actor, id, filled(&form.assignee).as_deref()).await?,
        "take" => service.assign(actor, id, Some(&actor.name)).await?,
        "merge" => service.merge(actor, id, other()?).await?,
        "split" => service.split(actor, other()?).await?,
        "move" => service.move_to_repo(actor, id, form.repo.trim()).await?,
        _ => return Err(Failure::malformed("it names no action")),
    })
}

pub async fn act(visit: Visit, Path(id): Path<FindingId>, Posted(form): Posted<FindingForm>) -> Reply {
    let own = format!("/findings/{id}");
    let back = local_path(&form.back, &own);
    let next = local_path(&form.next, back);
    let failure = match perform(&visit, id, &form).await {
        Ok(done) => {
            return Ok(respond(&visit, &done, if casebook_islands::moves_on(&form.action) { next } else { back }));
        }
        Err(failure) if visit.guest.wants_json => return Err(failure),
        Err(failure) => failure,
    };
    // The finding as it is now, with the typed text still in it.
    let draft = filled(&form.note).unwrap_or_else(|| form.reason.clone());
    let Ok(dossier) = visit.service().dossier(&visit.actor, id).await else {
        let kept = filled(&draft).map(|text| format!(". Your text was: {text}")).unwrap_or_default();
        return Err(Failure { message: format!("{}{kept}", failure.message), ..failure });
    };
    let advice = if failure.event.is_some() { ". Yours was not saved; answer again to replace theirs" } else { "" };
    let failure = Failure { message: format!("{}{advice}", failure.message), ..failure };
    let pane = Pane { back: back.into(), next: next.into(), draft, ..Pane::new(&visit, &dossier) };
    Ok(with_status(pane.page(alert(Some(&failure))), Some(&failure)))
}

/// Tells the desk what changed, or sends a plain browser on to `to` with a receipt.
pub fn respond(visit: &Visit, done: &Done, to: &str) -> Response {
    let action = done.action.map(|id| id.0);
    if !visit.guest.wants_json {
        return Redirect::to(&links::changed(to, &[("done", &action.map(|id| id.to_string()).unwrap_or_default())]))
            .into_response();
    }
    let rows = done.findings.iter().map(|row| SavedRow {
        id: row.id.0,
        group: row.group.0,
        is_open: casebook_model::review::Stage::OPEN.contains(&row.stage),
        selection: selection(row),
        stage_html: to_html(|| stage(row.stage)),
        total_html: to_html(|| total(row)),
    });
    Json(Saved { summary: done.summary.clone(), notices: done.notices.clone(), action, rows: rows.collect() })
        .into_response()
}

pub async fn undo(visit: Visit, Path(id): Path<ActionId>, Posted(form): Posted<FindingForm>) -> Reply {
    let done = visit.service().undo(&visit.actor, id).await?;
    let action = Some(id).filter(|_| !visit.guest.wants_json);
    Ok(respond(&visit, &Done { action, ..done }, local_path(&form.back, "/queue")))
}

/// What the action in `?done=` did, with a button to undo it.
pub async fn receipt(visit: &Visit) -> Result<AnyView, Failure> {
    #[derive(Deserialize)]
    struct Address {
        done: Option<ActionId>,
    }
    let Some(id) = visit.guest.query::<Address>()?.done else { return Ok(().into_any()) };
    let Some((summary, undone)) = visit.service().action_summary(&visit.actor, id).await? else {
        return Ok(().into_any());
    };
    Ok(view! {
        <form id="receipt" class="toast" role="status" method="post" action=format!("/actions/{id}/undo")>
            {csrf(&visit.guest)}
            {hidden("back", visit.guest.here())}
            <span>{if undone { format!("Undone: {summary}") } else { summary }}</span>
            {(!undone).then(|| view! { <button class="quiet">"Undo" <kbd aria-hidden="true">"u"</kbd></button> })}
        </form>
    }
    .into_any())
}
