//! Asking for an agent's second opinion. A finding's checks come with the finding.

use axum::{
    Json,
    extract::{Path, State},
};
use casebook_model::{ids::FindingId, proof::checker::CheckerTask};
use casebook_service::{CheckBatchRequest, Done, Queued, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Caller, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(request_check)).routes(routes!(start_checks))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CheckRequest {
    #[serde(default)]
    errand: CheckerTask,
}

/// Ask for a check of a finding, or for a repair of its fix
///
/// The answer is 409 if replay has settled it, or if it is not known where its code is.
#[utoipa::path(post, path = "/findings/{id}/checks", tag = "checks", params(("id" = i64, Path)), request_body = CheckRequest,
    responses((status = 200, body = Done)))]
async fn request_check(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<FindingId>,
    Body(request): Body<CheckRequest>,
) -> Reply<Done> {
    Ok(Json(service.campaigns().request_check(&caller, id, request.errand).await?))
}

/// Have the best groups of a search checked or repaired, within a budget
#[utoipa::path(post, path = "/check-batches", tag = "checks", request_body = CheckBatchRequest, responses((status = 200, body = Queued)))]
async fn start_checks(
    State(service): State<Service>,
    caller: Caller,
    Body(request): Body<CheckBatchRequest>,
) -> Reply<Queued> {
    Ok(Json(service.campaigns().start_checks(&caller, &request).await?))
}
