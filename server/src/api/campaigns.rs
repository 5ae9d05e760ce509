//! Campaigns and their targets, and workers' assignments.

use axum::{
    Json,
    extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use casebook_api::{
    campaigns::{Campaign, ImportedCampaign, Schedule},
    jobs::{LeaseRequest, Pin, PriceRequest, ProgressReport},
};
use casebook_model::{
    campaigns::{
        TargetRow,
        work::{WorkOrder, WorkResult},
    },
    ids::{AssignmentId, TargetId},
    ingest::run::Receipt,
    proof::suite::SuiteUpload,
    spend::price::Price,
};
use casebook_service::{Queued, RerunRequest, Service, TargetAction, TargetDetail, TargetsRequest};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes, runs::MAX_UPLOAD};

const MARKDOWN: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "text/markdown; charset=utf-8")];

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(hand_in))
        .routes(routes!(keep_suite))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD))
        .routes(routes!(campaigns))
        .routes(routes!(campaign))
        .routes(routes!(imported_campaigns))
        .routes(routes!(pause_campaign))
        .routes(routes!(rerun_campaign))
        .routes(routes!(set_schedule, remove_schedule))
        .routes(routes!(repo_brief))
        .routes(routes!(report_progress))
        .routes(routes!(add_targets))
        .routes(routes!(steer_targets))
        .routes(routes!(target))
        .routes(routes!(brief))
        .routes(routes!(lease_target))
        .routes(routes!(pin_revision))
        .routes(routes!(price_for))
}

/// List the campaigns that have targets
#[utoipa::path(get, path = "/campaigns", tag = "campaigns", responses((status = 200, body = Vec<Campaign>)))]
async fn campaigns(State(service): State<Service>, caller: Caller) -> Reply<Vec<Campaign>> {
    Ok(Json(service.campaigns().list(&caller, None).await?))
}

/// Get a campaign's targets, workers and spend
#[utoipa::path(get, path = "/campaigns/{campaign}", tag = "campaigns", params(("campaign" = String, Path)), responses((status = 200, body = Campaign)))]
async fn campaign(State(service): State<Service>, caller: Caller, Path(name): Path<String>) -> Reply<Campaign> {
    Ok(Json(service.campaigns().campaign(&caller, &name).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Pause {
    paused: bool,
}

/// Pause a campaign, or resume it
#[utoipa::path(put, path = "/campaigns/{campaign}/pause", tag = "campaigns", params(("campaign" = String, Path)), request_body = Pause,
    responses((status = 204)))]
async fn pause_campaign(
    State(service): State<Service>,
    caller: Caller,
    Path(name): Path<String>,
    Body(it): Body<Pause>,
) -> Result<StatusCode, Problem> {
    Ok(service.campaigns().pause_campaign(&caller, &name, it.paused).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Run a campaign's kept suites again, with no agent
#[utoipa::path(post, path = "/campaigns/{campaign}/reruns", tag = "campaigns", params(("campaign" = String, Path)), request_body = RerunRequest,
    responses((status = 200, body = Queued)))]
async fn rerun_campaign(
    State(service): State<Service>,
    caller: Caller,
    Path(name): Path<String>,
    Body(it): Body<RerunRequest>,
) -> Reply<Queued> {
    Ok(Json(service.campaigns().rerun_campaign(&caller, &name, &it).await?))
}

/// Run a campaign's kept suites at set times
#[utoipa::path(put, path = "/campaigns/{campaign}/schedule", tag = "campaigns", params(("campaign" = String, Path)), request_body = Schedule,
    responses((status = 200, body = Campaign)))]
async fn set_schedule(
    State(service): State<Service>,
    caller: Caller,
    Path(name): Path<String>,
    Body(it): Body<Schedule>,
) -> Reply<Campaign> {
    Ok(Json(service.campaigns().set_schedule(&caller, &name, Some(it)).await?))
}

/// Remove a campaign's schedule
#[utoipa::path(delete, path = "/campaigns/{campaign}/schedule", tag = "campaigns", params(("campaign" = String, Path)),
    responses((status = 200, body = Campaign)))]
async fn remove_schedule(State(service): State<Service>, caller: Caller, Path(name): Path<String>) -> Reply<Campaign> {
    Ok(Json(service.campaigns().set_schedule(&caller, &name, None).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Trial {
    /// Check it, and keep nothing.
    #[serde(default)]
    dry_run: bool,
}

/// Keep a test suite for re-runs
#[utoipa::path(post, path = "/suites", tag = "campaigns", params(Trial), request_body = SuiteUpload, responses((status = 200, body = TargetRow)))]
async fn keep_suite(
    State(service): State<Service>,
    caller: Caller,
    Query(trial): Query<Trial>,
    Body(it): Body<SuiteUpload>,
) -> Reply<TargetRow> {
    Ok(Json(service.campaigns().keep_suite(&caller, it, trial.dry_run).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Near {
    /// Findings near this module or function come first.
    target: Option<String>,
}

/// Get what an agent should know of a repo
#[utoipa::path(get, path = "/repos/{repo}/brief", tag = "campaigns", params(("repo" = String, Path), Near),
    responses((status = 200, body = String, content_type = "text/markdown")))]
async fn repo_brief(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Query(near): Query<Near>,
) -> Result<impl IntoResponse, Problem> {
    Ok((MARKDOWN, service.campaigns().repo_brief(&caller, &repo, near.target.as_deref()).await?))
}

/// Say how running work goes
///
/// The answer is 409 once it should stop.
#[utoipa::path(put, path = "/assignments/{id}/progress", tag = "campaigns", params(("id" = i64, Path)), request_body = ProgressReport,
    responses((status = 204)))]
async fn report_progress(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<AssignmentId>,
    Body(it): Body<ProgressReport>,
) -> Result<StatusCode, Problem> {
    Ok(service.campaigns().report_progress(&caller, id, &it).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Queue targets or planners, making their campaign and repos if those are new
#[utoipa::path(post, path = "/targets", tag = "campaigns", request_body = TargetsRequest, responses((status = 200, body = Queued)))]
async fn add_targets(State(service): State<Service>, caller: Caller, Body(it): Body<TargetsRequest>) -> Reply<Queued> {
    Ok(Json(service.campaigns().add_targets(&caller, &it).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Steering {
    targets: Vec<TargetId>,
    action: TargetAction,
}

/// Approve, repeat, stop or dismiss targets
#[utoipa::path(post, path = "/target-actions", tag = "campaigns", request_body = Steering, responses((status = 204)))]
async fn steer_targets(
    State(service): State<Service>,
    caller: Caller,
    Body(it): Body<Steering>,
) -> Result<StatusCode, Problem> {
    Ok(service.campaigns().steer_targets(&caller, &it.targets, it.action).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Get a target, with its tries and its suite
#[utoipa::path(get, path = "/targets/{id}", tag = "campaigns", params(("id" = i64, Path)), responses((status = 200, body = TargetDetail)))]
async fn target(State(service): State<Service>, caller: Caller, Path(id): Path<TargetId>) -> Reply<TargetDetail> {
    Ok(Json(service.campaigns().target(&caller, id).await?))
}

/// Get what an agent would be told now
#[utoipa::path(get, path = "/targets/{id}/brief", tag = "campaigns", params(("id" = i64, Path)),
    responses((status = 200, body = String, content_type = "text/markdown")))]
async fn brief(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<TargetId>,
) -> Result<impl IntoResponse, Problem> {
    Ok((MARKDOWN, service.campaigns().brief(&caller, id).await?))
}

/// Lease a target
///
/// The answer is null if none is due. Renew the lease at `/jobs/{id}/renew`.
#[utoipa::path(post, path = "/assignments", tag = "campaigns", request_body = LeaseRequest, responses((status = 200, body = Option<WorkOrder>)))]
async fn lease_target(
    State(service): State<Service>,
    caller: Caller,
    Body(it): Body<LeaseRequest>,
) -> Reply<Option<WorkOrder>> {
    Ok(Json(service.campaigns().lease_target(&caller, &it).await?))
}

/// Say what the revision came to, and get the one that the campaign is pinned at
#[utoipa::path(post, path = "/assignments/{id}/pin", tag = "campaigns", params(("id" = i64, Path)), request_body = Pin,
    responses((status = 200, body = String, content_type = "application/json")))]
async fn pin_revision(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<AssignmentId>,
    Body(it): Body<Pin>,
) -> Reply<String> {
    Ok(Json(service.campaigns().pin_revision(&caller, id, it).await?))
}

/// Get the price by which a worker meters its agent
///
/// A model with no price gets the assumed one, whose `model` is `assumed`.
#[utoipa::path(post, path = "/assignments/{id}/price", tag = "campaigns", params(("id" = i64, Path)), request_body = PriceRequest,
    responses((status = 200, body = Price)))]
async fn price_for(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<AssignmentId>,
    Body(it): Body<PriceRequest>,
) -> Reply<Price> {
    Ok(Json(service.campaigns().price_for(&caller, id, &it).await?))
}

/// Hand in an assignment
///
/// Handing it in again changes nothing.
#[utoipa::path(post, path = "/assignments/{id}/results", tag = "campaigns", params(("id" = i64, Path)), request_body = WorkResult,
    responses((status = 200, body = Receipt)))]
async fn hand_in(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<AssignmentId>,
    request: Request,
) -> Reply<Receipt> {
    service.campaigns().check_worker(&caller)?;
    let Body(work) = Body::from_request(request, &()).await?;
    Ok(Json(service.campaigns().take_result(&caller, id, work).await?))
}

/// List the campaigns that were imported, and have no targets
#[utoipa::path(get, path = "/imported-campaigns", tag = "campaigns", responses((status = 200, body = Vec<ImportedCampaign>)))]
async fn imported_campaigns(State(service): State<Service>, caller: Caller) -> Reply<Vec<ImportedCampaign>> {
    Ok(Json(service.campaigns().imported_campaigns(&caller).await?))
}
