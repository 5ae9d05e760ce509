//! Mail: members' choices, the log, and what the links in a mail do.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use casebook_api::inbox::mail::Mailbox;
use casebook_service::{MailLog, MailboxRequest, MailboxSaved, Service, Subscription};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Body, Caller, NewPassword, Problem, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(mail_log)).routes(routes!(get_mailbox, set_mailbox))
}

/// Those whose secret is all the right that they need.
pub fn open_routes() -> Routes {
    Routes::new()
        .routes(routes!(request_password_reset))
        .routes(routes!(choose_password))
        .routes(routes!(confirm_address))
        .routes(routes!(get_subscription, set_subscription))
}

/// List the latest mail, and how it fared
#[utoipa::path(get, path = "/mail", tag = "mail", responses((status = 200, body = MailLog)))]
async fn mail_log(State(service): State<Service>, caller: Caller) -> Reply<MailLog> {
    Ok(Json(service.mail().mail_log(&caller).await?))
}

/// Get what a member has mailed
#[utoipa::path(get, path = "/members/{name}/mail", tag = "mail", params(("name" = String, Path)), responses((status = 200, body = Mailbox)))]
async fn get_mailbox(State(service): State<Service>, caller: Caller, Path(name): Path<String>) -> Reply<Mailbox> {
    Ok(Json(service.access().mailbox(&caller, &name).await?))
}

/// Set what a member has mailed, and where
#[utoipa::path(put, path = "/members/{name}/mail", tag = "mail", params(("name" = String, Path)),
    request_body = MailboxRequest, responses((status = 200, body = MailboxSaved)))]
async fn set_mailbox(
    State(service): State<Service>,
    caller: Caller,
    Path(name): Path<String>,
    Body(it): Body<MailboxRequest>,
) -> Reply<MailboxSaved> {
    // A token is never the member, and so gives no password.
    Ok(Json(service.access().set_mailbox(&caller, &name, &it, ("", "")).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ResetRequest {
    name: String,
}

/// Have a link for a new password mailed to a member
///
/// The answer is the same whether or not there is such a member.
#[utoipa::path(post, path = "/password-resets", tag = "mail", security(()), request_body = ResetRequest, responses((status = 204)))]
async fn request_password_reset(
    State(service): State<Service>,
    Body(it): Body<ResetRequest>,
) -> Result<StatusCode, Problem> {
    Ok(service.access().request_password_reset(&it.name).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// Set a password, with the secret of a mailed link
#[utoipa::path(post, path = "/password-resets/{secret}", tag = "mail", security(()), params(("secret" = String, Path)),
    request_body = NewPassword, responses((status = 204)))]
async fn choose_password(
    State(service): State<Service>,
    Path(secret): Path<String>,
    Body(it): Body<NewPassword>,
) -> Result<StatusCode, Problem> {
    service.access().sign_out(&service.access().choose_password(&secret, &it.password).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Confirm an address, with the secret of a mailed link
#[utoipa::path(post, path = "/address-confirmations/{secret}", tag = "mail", security(()), params(("secret" = String, Path)), responses((status = 204)))]
async fn confirm_address(State(service): State<Service>, Path(secret): Path<String>) -> Result<StatusCode, Problem> {
    Ok(service.access().confirm_address(&secret).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// See whether an address has unsubscribed, with the secret at the foot of a mail
#[utoipa::path(get, path = "/subscriptions/{secret}", tag = "mail", security(()), params(("secret" = String, Path)), responses((status = 200, body = Subscription)))]
async fn get_subscription(State(service): State<Service>, Path(secret): Path<String>) -> Reply<Subscription> {
    Ok(Json(service.access().subscription(&secret).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SubscriptionRequest {
    unsubscribed: bool,
}

/// Unsubscribe, or subscribe again
#[utoipa::path(put, path = "/subscriptions/{secret}", tag = "mail", security(()), params(("secret" = String, Path)),
    request_body = SubscriptionRequest, responses((status = 200, body = Subscription)))]
async fn set_subscription(
    State(service): State<Service>,
    Path(secret): Path<String>,
    Body(it): Body<SubscriptionRequest>,
) -> Reply<Subscription> {
    Ok(Json(service.access().set_subscription(&secret, it.unsubscribed).await?))
}
