//! Replays of many groups at once.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use casebook_api::proof::{Batch, BatchRequest};
use casebook_model::ids::BatchId;
use casebook_service::{ReplayStatus, Service};
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_batches, start_batch)).routes(routes!(get_batch)).routes(routes!(stop_batch))
}

/// List the latest batches, and say whether a worker is at work
#[utoipa::path(get, path = "/replay-batches", tag = "replay", responses((status = 200, body = ReplayStatus)))]
async fn list_batches(State(service): State<Service>, caller: Caller) -> Reply<ReplayStatus> {
    Ok(Json(service.proof().replay_status(&caller).await?))
}

/// Replay the groups of a search or a selection
///
/// The same request resumes a batch of your own that was left unfinished.
#[utoipa::path(post, path = "/replay-batches", tag = "replay", request_body = BatchRequest, responses((status = 200, body = Batch)))]
async fn start_batch(
    State(service): State<Service>,
    caller: Caller,
    Body(request): Body<BatchRequest>,
) -> Reply<Batch> {
    Ok(Json(service.proof().start_batch(&caller, &request).await?))
}

/// Get a batch's progress, and the findings whose turn it is
#[utoipa::path(get, path = "/replay-batches/{id}", tag = "replay", params(("id" = i64, Path)), responses((status = 200, body = Batch)))]
async fn get_batch(State(service): State<Service>, caller: Caller, Path(id): Path<BatchId>) -> Reply<Batch> {
    Ok(Json(service.proof().batch(&caller, id).await?))
}

/// Stop a batch
#[utoipa::path(post, path = "/replay-batches/{id}/stop", tag = "replay", params(("id" = i64, Path)), responses((status = 204)))]
async fn stop_batch(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<BatchId>,
) -> Result<StatusCode, Problem> {
    service.proof().stop_batch(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
