//! Replays, fixes, and the jobs through which workers get them.

use axum::{
    Json,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::StatusCode,
    response::Response,
};
use casebook_api::jobs::{LeasedReplay, ReplayResult};
use casebook_model::{
    ids::{FindingId, JobId, ReplayId},
    jobs::{Job, JobKind},
    proof::{Evidence, FixVersion, MAX_LOG, Replay, assess::Assessment, order::ReplayOrder},
};
use casebook_service::{Done, FixRequest, PatchedFiles, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Caller, InRepo, Problem, Reply, Routes};

/// Room for a whole log, even if JSON has to escape each of its characters.
pub(super) const WITH_LOG: usize = 7 * MAX_LOG;

type Id = Path<FindingId>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_replays, add_replay))
        .routes(routes!(finish_replay))
        .layer(DefaultBodyLimit::max(WITH_LOG))
        .routes(routes!(get_replay_order))
        .routes(routes!(get_replay_log))
        .routes(routes!(list_fixes, edit_fix))
        .routes(routes!(patched_files))
        .routes(routes!(request_job))
        .routes(routes!(list_jobs))
        .routes(routes!(lease_replay))
        .routes(routes!(renew_lease))
}

/// Get all that is needed to replay a finding
#[utoipa::path(get, path = "/findings/{id}/replay-order", tag = "replay", params(("id" = i64, Path)), responses((status = 200, body = ReplayOrder)))]
async fn get_replay_order(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<ReplayOrder> {
    Ok(Json(service.proof().replay_order(&caller, id).await?))
}

/// List a finding's latest 20 replays
#[utoipa::path(get, path = "/findings/{id}/replays", tag = "replay", params(("id" = i64, Path)), responses((status = 200, body = Vec<Replay>)))]
async fn list_replays(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Vec<Replay>> {
    Ok(Json(service.proof().replays(&caller, id).await?))
}

/// Download all that a replay printed
#[utoipa::path(get, path = "/replays/{id}/log", tag = "replay", params(("id" = i64, Path)),
    responses((status = 200, content_type = "application/octet-stream", body = String)))]
async fn get_replay_log(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<ReplayId>,
) -> Result<Response, Problem> {
    Ok(casebook_app::attachment(service.proof().replay_log(&caller, id).await?))
}

/// Store a replay that you ran
#[utoipa::path(post, path = "/findings/{id}/replays", tag = "replay", params(("id" = i64, Path)), request_body = Evidence,
    responses((status = 200, body = Replay)))]
async fn add_replay(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(evidence): Body<Evidence>,
) -> Reply<Replay> {
    Ok(Json(service.proof().add_replay(&caller, id, evidence).await?))
}

/// List the versions of a finding's patch and regression test, the latest first
#[utoipa::path(get, path = "/findings/{id}/fixes", tag = "replay", params(("id" = i64, Path)), responses((status = 200, body = Vec<FixVersion>)))]
async fn list_fixes(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Vec<FixVersion>> {
    Ok(Json(service.proof().fixes(&caller, id).await?))
}

/// Get the files that a finding's patch changes, with the patch in them. Null until a replay has fetched them
#[utoipa::path(get, path = "/findings/{id}/files", tag = "replay", params(("id" = i64, Path)),
    responses((status = 200, body = Option<PatchedFiles>)))]
async fn patched_files(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Option<PatchedFiles>> {
    Ok(Json(service.proof().patched_files(&caller, id, None).await?))
}

/// Save a new version of the patch and regression test, and queue its replay
#[utoipa::path(post, path = "/findings/{id}/fixes", tag = "replay", params(("id" = i64, Path)), request_body = FixRequest,
    responses((status = 200, body = Done)))]
async fn edit_fix(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(request): Body<FixRequest>,
) -> Reply<Done> {
    Ok(Json(service.proof().edit_fix(&caller, id, request).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JobRequest {
    pub kind: JobKind,
}

/// Queue a job for a finding, or try a failed one again
#[utoipa::path(post, path = "/findings/{id}/jobs", tag = "jobs", params(("id" = i64, Path)), request_body = JobRequest,
    responses((status = 200, body = Done)))]
async fn request_job(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(job): Body<JobRequest>,
) -> Reply<Done> {
    Ok(Json(service.jobs().request_job(&caller, id, job.kind).await?))
}

/// List the first 500 unfinished jobs, the failed ones first
#[utoipa::path(get, path = "/jobs", tag = "jobs", params(InRepo), responses((status = 200, body = Vec<Job>)))]
async fn list_jobs(State(service): State<Service>, caller: Caller, Query(filter): Query<InRepo>) -> Reply<Vec<Job>> {
    Ok(Json(service.jobs().list(&caller, filter.repo.as_deref()).await?))
}

/// Take a replay job, as a worker
///
/// The answer is null if there is none.
#[utoipa::path(post, path = "/replay-leases", tag = "jobs", responses((status = 200, body = Option<LeasedReplay>)))]
async fn lease_replay(State(service): State<Service>, caller: Caller) -> Reply<Option<LeasedReplay>> {
    Ok(Json(service.proof().lease_replay(&caller).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Renewal {
    secret: String,
}

/// Renew a lease
///
/// The answer is 409 if the job has gone to someone else.
#[utoipa::path(post, path = "/jobs/{id}/renew", tag = "jobs", params(("id" = i64, Path)), request_body = Renewal, responses((status = 204)))]
async fn renew_lease(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<JobId>,
    Body(lease): Body<Renewal>,
) -> Result<StatusCode, Problem> {
    service.jobs().renew_lease(&caller, id, &lease.secret).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// End a replay job with its evidence
#[utoipa::path(post, path = "/jobs/{id}/evidence", tag = "jobs", params(("id" = i64, Path)), request_body = ReplayResult,
    responses((status = 200, body = Assessment)))]
async fn finish_replay(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<JobId>,
    Body(result): Body<ReplayResult>,
) -> Reply<Assessment> {
    Ok(Json(service.proof().finish_replay(&caller, id, result).await?))
}
