//! What admins do: members, invitations, tokens and the sample.

use axum::{
    Json,
    extract::{Path, Query, State},
    http::StatusCode,
};
use casebook_api::access::Token;
use casebook_model::ids::{InviteId, TokenId};
use casebook_service::{GrantRequest, NewInvitation, NewToken, Removal, Service, Team, TokenRequest};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes};

type NoContent = Result<StatusCode, Problem>;

fn no_content(result: casebook_service::Result<()>) -> NoContent {
    Ok(result.map(|()| StatusCode::NO_CONTENT)?)
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_members))
        .routes(routes!(set_role))
        .routes(routes!(reset_password))
        .routes(routes!(invite))
        .routes(routes!(revoke_invitation))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
        .routes(routes!(load_sample, remove_sample))
}

/// List members and open invitations
#[utoipa::path(get, path = "/members", tag = "team", responses((status = 200, body = Team)))]
async fn list_members(State(service): State<Service>, caller: Caller) -> Reply<Team> {
    Ok(Json(service.access().team(&caller).await?))
}

/// Set or remove a member's role
#[utoipa::path(put, path = "/members/{name}/role", tag = "team", params(("name" = String, Path)), request_body = GrantRequest,
    responses((status = 204)))]
async fn set_role(
    State(service): State<Service>,
    caller: Caller,
    Path(name): Path<String>,
    Body(grant): Body<GrantRequest>,
) -> NoContent {
    no_content(service.access().set_role(&caller, &name, &grant).await)
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewPassword {
    pub password: String,
}

/// Give a member a new random password, and sign them out
#[utoipa::path(post, path = "/members/{name}/password", tag = "team", params(("name" = String, Path)),
    responses((status = 200, body = NewPassword)))]
async fn reset_password(
    State(service): State<Service>,
    caller: Caller,
    Path(name): Path<String>,
) -> Reply<NewPassword> {
    Ok(Json(NewPassword { password: service.access().reset_password(&caller, &name).await? }))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Delivery {
    /// Mails the link to this address.
    mail_to: Option<String>,
}

/// Create an invitation link
#[utoipa::path(post, path = "/invitations", tag = "team", params(Delivery), request_body = GrantRequest, responses((status = 200, body = NewInvitation)))]
async fn invite(
    State(service): State<Service>,
    caller: Caller,
    Query(delivery): Query<Delivery>,
    Body(grant): Body<GrantRequest>,
) -> Reply<NewInvitation> {
    Ok(Json(service.access().invite_by_mail(&caller, &grant, delivery.mail_to.as_deref()).await?))
}

/// Revoke an invitation
#[utoipa::path(delete, path = "/invitations/{id}", tag = "team", params(("id" = i64, Path)), responses((status = 204)))]
async fn revoke_invitation(State(service): State<Service>, caller: Caller, Path(id): Path<InviteId>) -> NoContent {
    no_content(service.access().revoke_invitation(&caller, id).await)
}

/// List tokens
#[utoipa::path(get, path = "/tokens", tag = "team", responses((status = 200, body = Vec<Token>)))]
async fn list_tokens(State(service): State<Service>, caller: Caller) -> Reply<Vec<Token>> {
    Ok(Json(service.access().tokens(&caller).await?))
}

/// Create a token
#[utoipa::path(post, path = "/tokens", tag = "team", request_body = TokenRequest, responses((status = 200, body = NewToken)))]
async fn create_token(
    State(service): State<Service>,
    caller: Caller,
    Body(request): Body<TokenRequest>,
) -> Reply<NewToken> {
    Ok(Json(service.access().create_token(&caller, &request).await?))
}

/// Revoke a token
#[utoipa::path(delete, path = "/tokens/{id}", tag = "team", params(("id" = i64, Path)), responses((status = 204)))]
async fn revoke_token(State(service): State<Service>, caller: Caller, Path(id): Path<TokenId>) -> NoContent {
    no_content(service.access().revoke_token(&caller, id).await)
}

/// Load the sample campaign
#[utoipa::path(post, path = "/sample", tag = "team", responses((status = 204)))]
async fn load_sample(State(service): State<Service>, caller: Caller) -> NoContent {
    no_content(service.ingest().load_sample(&caller).await)
}

/// Remove the sample campaign, with all work on it
#[utoipa::path(delete, path = "/sample", tag = "team", responses((status = 204)))]
async fn remove_sample(State(service): State<Service>, caller: Caller) -> NoContent {
    let version = service.repos().consequences(&caller, &Removal::Sample).await?.version;
    no_content(service.repos().remove(&caller, &Removal::Sample, &version).await.map(drop))
}
