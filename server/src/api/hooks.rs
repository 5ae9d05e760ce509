//! Webhooks: ours to others, and forges' to us.

use axum::{
    Json,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
};
use casebook_api::upstream::hook::Hook;
use casebook_model::ids::HookId;
use casebook_service::{HookRequest, NewHook, Service};
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(hooks, add_hook)).routes(routes!(remove_hook))
}

/// The signature takes the place of a token.
pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(take_forge_webhook))
}

/// List outgoing webhooks
#[utoipa::path(get, path = "/webhooks", tag = "upstream", responses((status = 200, body = Vec<Hook>)))]
async fn hooks(State(service): State<Service>, caller: Caller) -> Reply<Vec<Hook>> {
    Ok(Json(service.hooks().list(&caller).await?))
}

/// Add an outgoing webhook
///
/// In the JSON form, each delivery's body is a `News`.
#[utoipa::path(post, path = "/webhooks", tag = "upstream", request_body = HookRequest, responses((status = 200, body = NewHook)))]
async fn add_hook(State(service): State<Service>, caller: Caller, Body(it): Body<HookRequest>) -> Reply<NewHook> {
    Ok(Json(service.hooks().add_hook(&caller, it).await?))
}

/// Remove an outgoing webhook
#[utoipa::path(delete, path = "/webhooks/{id}", tag = "upstream", params(("id" = i64, Path)), responses((status = 204)))]
async fn remove_hook(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<HookId>,
) -> Result<StatusCode, Problem> {
    Ok(service.hooks().remove_hook(&caller, id).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Take a webhook from a repo's forge
#[utoipa::path(post, path = "/forge-events/{repo}", tag = "upstream", security(()),
    params(("repo" = String, Path), ("X-Hub-Signature-256" = String, Header)), request_body = Object, responses((status = 204)))]
async fn take_forge_webhook(
    State(service): State<Service>,
    Path(repo): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<StatusCode, Problem> {
    let signature = casebook_http::header(&headers, "x-hub-signature-256").unwrap_or_default();
    Ok(service.upstream().take_forge_webhook(&repo, &body, signature).await.map(|()| StatusCode::NO_CONTENT)?)
}
