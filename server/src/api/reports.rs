//! Cost and yield, audits, budgets, activity and the inbox.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use casebook_api::inbox::Inbox;
use casebook_model::{
    ids::{AuditId, EventId},
    reports::{Audit, Filter, Report},
};
use casebook_service::{Activity, AuditRequest, BudgetReceipt, BudgetRequest, Service, export};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_report))
        .routes(routes!(get_report_csv))
        .routes(routes!(start_audit))
        .routes(routes!(discard_audit))
        .routes(routes!(set_budget))
        .routes(routes!(list_activity))
        .routes(routes!(get_inbox))
        .routes(routes!(mark_done))
}

/// A misspelt filter is refused: ignoring it would give the totals of everything.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Strict {
    #[serde(flatten)]
    filter: Filter,
}

/// Get cost and yield, in all and per repo
///
/// `contenders` compares models, agents and campaigns. For every figure of two of them, get one report for each.
#[utoipa::path(get, path = "/report", tag = "reports", params(Filter), responses((status = 200, body = Report)))]
async fn get_report(
    State(service): State<Service>,
    caller: Caller,
    Query(Strict { filter }): Query<Strict>,
) -> Reply<Report> {
    Ok(Json(service.reports().report(&caller, &filter).await?))
}

/// Get one row of figures per repo, safe to open in a spreadsheet
#[utoipa::path(get, path = "/report.csv", tag = "reports", params(Filter), responses((status = 200, content_type = "text/csv")))]
async fn get_report_csv(
    State(service): State<Service>,
    caller: Caller,
    Query(Strict { filter }): Query<Strict>,
) -> Result<impl IntoResponse, Problem> {
    Ok((
        [(header::CONTENT_TYPE, "text/csv; charset=utf-8")],
        export::report(&service.reports().report(&caller, &filter).await?).to_csv(),
    ))
}

/// Start an audit
///
/// Search for `audit:ID` to get its findings. The report has its estimate.
#[utoipa::path(post, path = "/audits", tag = "reports", request_body = AuditRequest, responses((status = 200, body = Audit)))]
async fn start_audit(
    State(service): State<Service>,
    caller: Caller,
    Body(request): Body<AuditRequest>,
) -> Reply<Audit> {
    Ok(Json(service.reports().start_audit(&caller, request).await?))
}

/// Discard an audit; its verdicts stay
#[utoipa::path(delete, path = "/audits/{id}", tag = "reports", params(("id" = i64, Path)), responses((status = 204)))]
async fn discard_audit(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<AuditId>,
) -> Result<StatusCode, Problem> {
    service.reports().discard_audit(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Set or remove a campaign's budget
#[utoipa::path(post, path = "/budgets", tag = "reports", request_body = BudgetRequest, responses((status = 200, body = BudgetReceipt)))]
async fn set_budget(
    State(service): State<Service>,
    caller: Caller,
    Body(request): Body<BudgetRequest>,
) -> Result<Json<BudgetReceipt>, Problem> {
    Ok(Json(service.campaigns().set_budget(&caller, request).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Older {
    /// Include the uploads of runs.
    #[serde(default)]
    runs: bool,
    /// The `next` of the page before.
    before: Option<i64>,
}

/// List events, 100 at a time
#[utoipa::path(get, path = "/activity", tag = "reports", params(Older), responses((status = 200, body = Activity)))]
async fn list_activity(State(service): State<Service>, caller: Caller, Query(page): Query<Older>) -> Reply<Activity> {
    Ok(Json(service.history().activity(&caller, page.runs, page.before.map(EventId)).await?))
}

/// Get what waits for you, and the funnel with the week's change
#[utoipa::path(get, path = "/inbox", tag = "reports", responses((status = 200, body = Inbox)))]
async fn get_inbox(State(service): State<Service>, caller: Caller) -> Reply<Inbox> {
    Ok(Json(service.inbox().read(&caller).await?))
}

/// Take what a maintainer said out of everyone's inbox
///
/// `id` is the item's `event`. The earlier messages on the same finding go with it. A reply or a push does the same.
#[utoipa::path(post, path = "/inbox/{id}/done", tag = "reports", params(("id" = i64, Path)), responses((status = 204)))]
async fn mark_done(
    State(service): State<Service>,
    caller: Caller,
    Path(event): Path<EventId>,
) -> Result<StatusCode, Problem> {
    service.inbox().mark_done(&caller, event).await?;
    Ok(StatusCode::NO_CONTENT)
}
