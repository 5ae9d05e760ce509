//! Maintainers' links and leads.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use casebook_model::{
    ids::{LeadId, OfferId},
    upstream::offer::Lead,
};
use casebook_service::{AnswerRequest, NewOffer, OfferRequest, Offered, Offers, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Caller, InRepo, Problem, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(offers, create_offer))
        .routes(routes!(revoke_offer))
        .routes(routes!(leads, add_lead))
        .routes(routes!(close_lead))
}

/// The link's secret takes the place of a token.
pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(offered, answer_offer))
}

/// List the links, what is ready to offer, and questions that await a reply
#[utoipa::path(get, path = "/offers", tag = "upstream", params(InRepo), responses((status = 200, body = Offers)))]
async fn offers(State(service): State<Service>, caller: Caller, Query(it): Query<InRepo>) -> Reply<Offers> {
    Ok(Json(service.offers().list(&caller, it.repo.as_deref()).await?))
}

/// Make a private link for a maintainer
#[utoipa::path(post, path = "/offers", tag = "upstream", request_body = OfferRequest, responses((status = 200, body = NewOffer)))]
async fn create_offer(State(service): State<Service>, caller: Caller, Body(it): Body<OfferRequest>) -> Reply<NewOffer> {
    Ok(Json(service.offers().create_offer(&caller, &it).await?))
}

/// Revoke a link
#[utoipa::path(delete, path = "/offers/{id}", tag = "upstream", params(("id" = i64, Path)), responses((status = 204)))]
async fn revoke_offer(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<OfferId>,
) -> Result<StatusCode, Problem> {
    Ok(service.offers().revoke_offer(&caller, id).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// See what a link offers
#[utoipa::path(get, path = "/offer/{secret}", tag = "upstream", security(()), params(("secret" = String, Path)),
    responses((status = 200, body = Offered)))]
async fn offered(State(service): State<Service>, Path(secret): Path<String>) -> Reply<Offered> {
    Ok(Json(service.offers().offered(&secret).await?))
}

/// Answer through a link
#[utoipa::path(post, path = "/offer/{secret}", tag = "upstream", security(()), params(("secret" = String, Path)),
    request_body = AnswerRequest, responses((status = 200, body = Offered)))]
async fn answer_offer(
    State(service): State<Service>,
    Path(secret): Path<String>,
    Body(it): Body<AnswerRequest>,
) -> Reply<Offered> {
    service.offers().answer_offer(&secret, None, &it).await?;
    Ok(Json(service.offers().offered(&secret).await?))
}

/// List leads, the open ones first
#[utoipa::path(get, path = "/leads", tag = "upstream", params(InRepo), responses((status = 200, body = Vec<Lead>)))]
async fn leads(State(service): State<Service>, caller: Caller, Query(it): Query<InRepo>) -> Reply<Vec<Lead>> {
    Ok(Json(service.offers().leads(&caller, it.repo.as_deref()).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewLead {
    repo: String,
    text: String,
}

/// Add a lead
#[utoipa::path(post, path = "/leads", tag = "upstream", request_body = NewLead, responses((status = 200, body = Lead)))]
async fn add_lead(State(service): State<Service>, caller: Caller, Body(it): Body<NewLead>) -> Reply<Lead> {
    Ok(Json(service.offers().add_lead(&caller, &it.repo, &it.text).await?))
}

/// Close a lead
#[utoipa::path(post, path = "/leads/{id}/close", tag = "upstream", params(("id" = i64, Path)), responses((status = 204)))]
async fn close_lead(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<LeadId>,
) -> Result<StatusCode, Problem> {
    Ok(service.offers().close_lead(&caller, id).await.map(|()| StatusCode::NO_CONTENT)?)
}
