//! Summaries, descriptions, the outbox, and what was filed.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use casebook_model::{
    ids::FindingId,
    upstream::{
        Outgoing,
        writing::{Description, Pitch},
    },
};
use casebook_service::{Done, Export, LinkRequest, Preview, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Caller, InRepo, Reply, Routes};

type Id = Path<FindingId>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(outbox))
        .routes(routes!(set_pitch))
        .routes(routes!(set_description))
        .routes(routes!(reply))
        .routes(routes!(preview))
        .routes(routes!(export_submission))
        .routes(routes!(link_submission))
}

/// List what is held, with the reasons, and what has gone upstream
#[utoipa::path(get, path = "/outbox", tag = "upstream", params(InRepo), responses((status = 200, body = Vec<Outgoing>)))]
async fn outbox(State(service): State<Service>, caller: Caller, Query(it): Query<InRepo>) -> Reply<Vec<Outgoing>> {
    Ok(Json(service.outbox(&caller, it.repo.as_deref()).await?))
}

/// Write the summary that a maintainer will see
#[utoipa::path(put, path = "/findings/{id}/pitch", tag = "upstream", params(("id" = i64, Path)), request_body = Pitch,
    responses((status = 200, body = Done)))]
async fn set_pitch(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(pitch): Body<Pitch>,
) -> Reply<Done> {
    Ok(Json(service.set_pitch(&caller, id, pitch).await?))
}

/// Write the description of the pull request or issue
#[utoipa::path(put, path = "/findings/{id}/description", tag = "upstream", params(("id" = i64, Path)), request_body = Description,
    responses((status = 200, body = Done)))]
async fn set_description(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<Description>,
) -> Reply<Done> {
    Ok(Json(service.set_description(&caller, id, it).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReplyRequest {
    /// Markdown.
    body: String,
}

/// Reply to a maintainer's question
#[utoipa::path(post, path = "/findings/{id}/replies", tag = "upstream", params(("id" = i64, Path)), request_body = ReplyRequest,
    responses((status = 200, body = Done)))]
async fn reply(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<ReplyRequest>,
) -> Reply<Done> {
    Ok(Json(service.reply(&caller, id, &it.body).await?))
}

/// See what would go out, and what holds it
#[utoipa::path(get, path = "/findings/{id}/preview", tag = "upstream", params(("id" = i64, Path)), responses((status = 200, body = Preview)))]
async fn preview(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Preview> {
    Ok(Json(service.preview(&caller, id).await?))
}

/// Get the `git am` patch and its text, in a repo with no forge
///
/// If anything else holds it, the answer is 409.
#[utoipa::path(get, path = "/findings/{id}/export", tag = "upstream", params(("id" = i64, Path)), responses((status = 200, body = Export)))]
async fn export_submission(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Export> {
    Ok(Json(service.export_submission(&caller, id).await?))
}

/// Link a pull request or issue that was filed elsewhere, or record the outcome of one
#[utoipa::path(post, path = "/findings/{id}/submissions", tag = "upstream", params(("id" = i64, Path)), request_body = LinkRequest,
    responses((status = 200, body = Done)))]
async fn link_submission(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<LinkRequest>,
) -> Reply<Done> {
    Ok(Json(service.link_submission(&caller, id, &it).await?))
}
