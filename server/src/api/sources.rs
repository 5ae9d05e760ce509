//! Proposed sources and setup checks, and the jobs through which workers do both.

use axum::{
    Json,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::StatusCode,
    response::Response,
};
use casebook_api::jobs::{LeasedSetup, SetupResult};
use casebook_model::{
    ids::JobId,
    proof::{
        setup::{SetupCheck, SetupOrder, SetupReport},
        sources::{Guess, SourceSearch},
    },
};
use casebook_service::{Answered, ProposalAnswer, Service, SetupStatus, Sources};
use utoipa_axum::routes;

use super::{
    Body, Caller, InRepo, Problem, Reply, Routes,
    replays::{JobRequest, WITH_LOG},
};

type Repo = Path<String>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_setup_check, add_setup_check))
        .routes(routes!(finish_setup))
        .layer(DefaultBodyLimit::max(WITH_LOG))
        .routes(routes!(list_sources))
        .routes(routes!(answer_proposals))
        .routes(routes!(get_source_search, propose_sources))
        .routes(routes!(get_setup_order))
        .routes(routes!(get_setup_log))
        .routes(routes!(request_repo_job))
        .routes(routes!(lease_setup))
}

/// List the proposals of where repos' code is
#[utoipa::path(get, path = "/sources", tag = "sources", params(InRepo), responses((status = 200, body = Sources)))]
async fn list_sources(State(service): State<Service>, caller: Caller, Query(filter): Query<InRepo>) -> Reply<Sources> {
    Ok(Json(service.sources().list(&caller, filter.repo.as_deref()).await?))
}

/// Approve or dismiss proposals
#[utoipa::path(post, path = "/sources/answers", tag = "sources", request_body = ProposalAnswer, responses((status = 200, body = Answered)))]
async fn answer_proposals(
    State(service): State<Service>,
    caller: Caller,
    Body(answer): Body<ProposalAnswer>,
) -> Reply<Answered> {
    Ok(Json(service.sources().answer_proposals(&caller, &answer).await?))
}

/// Get the modules of a repo that have no source, with the names to try
#[utoipa::path(get, path = "/repos/{repo}/source-search", tag = "sources", params(("repo" = String, Path)), responses((status = 200, body = SourceSearch)))]
async fn get_source_search(State(service): State<Service>, caller: Caller, Path(repo): Repo) -> Reply<SourceSearch> {
    Ok(Json(service.sources().source_search(&caller, &repo).await?))
}

/// Store what your search found, as proposals
#[utoipa::path(post, path = "/repos/{repo}/source-search", tag = "sources", params(("repo" = String, Path)), request_body = Vec<Guess>,
    responses((status = 200, body = Sources)))]
async fn propose_sources(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Repo,
    Body(guesses): Body<Vec<Guess>>,
) -> Reply<Sources> {
    Ok(Json(service.sources().propose_sources(&caller, &repo, &guesses).await?))
}

/// Get all that is needed to check a repo's setup
#[utoipa::path(get, path = "/repos/{repo}/setup-order", tag = "sources", params(("repo" = String, Path)), responses((status = 200, body = SetupOrder)))]
async fn get_setup_order(State(service): State<Service>, caller: Caller, Path(repo): Repo) -> Reply<SetupOrder> {
    Ok(Json(service.sources().setup_order(&caller, &repo).await?))
}

/// Get a repo's last setup check
#[utoipa::path(get, path = "/repos/{repo}/setup-check", tag = "sources", params(("repo" = String, Path)), responses((status = 200, body = SetupStatus)))]
async fn get_setup_check(State(service): State<Service>, caller: Caller, Path(repo): Repo) -> Reply<SetupStatus> {
    Ok(Json(service.sources().setup_status(&caller, &repo).await?))
}

/// Store a setup check that you ran
#[utoipa::path(post, path = "/repos/{repo}/setup-check", tag = "sources", params(("repo" = String, Path)), request_body = SetupReport,
    responses((status = 200, body = SetupCheck)))]
async fn add_setup_check(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Repo,
    Body(report): Body<SetupReport>,
) -> Reply<SetupCheck> {
    Ok(Json(service.sources().add_setup_check(&caller, &repo, report).await?))
}

/// Download all that the last setup check printed
#[utoipa::path(get, path = "/repos/{repo}/setup-log", tag = "sources", params(("repo" = String, Path)),
    responses((status = 200, content_type = "application/octet-stream", body = String)))]
async fn get_setup_log(State(service): State<Service>, caller: Caller, Path(repo): Repo) -> Result<Response, Problem> {
    Ok(casebook_app::attachment(service.sources().setup_log(&caller, &repo).await?))
}

/// Ask a worker for a `setup` check, or to look for `sources` again
#[utoipa::path(post, path = "/repos/{repo}/jobs", tag = "jobs", params(("repo" = String, Path)), request_body = JobRequest, responses((status = 204)))]
async fn request_repo_job(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Repo,
    Body(job): Body<JobRequest>,
) -> Result<StatusCode, Problem> {
    service.sources().request_repo_job(&caller, &repo, job.kind).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take a setup check or a search for sources, as a worker
///
/// The answer is null if there is none.
#[utoipa::path(post, path = "/setup-leases", tag = "jobs", responses((status = 200, body = Option<LeasedSetup>)))]
async fn lease_setup(State(service): State<Service>, caller: Caller) -> Reply<Option<LeasedSetup>> {
    Ok(Json(service.sources().lease_setup(&caller).await?))
}

/// End such a job with its outcome
#[utoipa::path(post, path = "/jobs/{id}/setup-outcome", tag = "jobs", params(("id" = i64, Path)), request_body = SetupResult, responses((status = 204)))]
async fn finish_setup(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<JobId>,
    Body(result): Body<SetupResult>,
) -> Result<StatusCode, Problem> {
    service.sources().finish_setup(&caller, id, result).await?;
    Ok(StatusCode::NO_CONTENT)
}
