//! The one error type of pages.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};
use casebook_model::ids::EventId;
use casebook_service::Error;
use leptos::prelude::*;

use crate::{
    layout,
    ui::widgets::sentence,
    visit::{Site, header_text},
};

#[derive(Debug, Clone)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
    /// Someone else's answer that stood in the way.
    pub event: Option<EventId>,
}

pub type Reply = Result<Response, Failure>;

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), event: None }
    }

    pub fn malformed(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, format!("the form is malformed: {cause}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let event = if let Error::Answered { event, .. } = error { Some(event) } else { None };
        Self { status, message: error.public_message(), event }
    }
}

/// Only carries the failure; [`render`] gives it a body.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

pub async fn not_found() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "there is no page at this address")
}

/// Turns a failure into a page with a way forward, or into JSON for the desk.
pub async fn render(State(site): State<Site>, request: Request, next: Next) -> Response {
    let wants_json = header_text(request.headers(), "accept") == "application/json";
    let response = next.run(request).await;
    let is_bare_rejection = response.status() == StatusCode::BAD_REQUEST
        && header_text(response.headers(), "content-type").starts_with("text/plain");
    let failure = match response.extensions().get::<Failure>() {
        Some(failure) => failure.clone(),
        // axum's own answer to a path such as `/findings/abc`.
        None if is_bare_rejection => not_found().await,
        None => return response,
    };
    let message = sentence(&failure.message);
    if wants_json {
        return (failure.status, Json(serde_json::json!({ "message": message, "event": failure.event })))
            .into_response();
    }
    let title = failure.status.canonical_reason().unwrap_or("Error");
    let body = view! {
        <h1>{title}</h1>
        <p>{message}</p>
        // Whoever holds a dead link has no account to go back to.
        <p class="actions" hidden=failure.status == StatusCode::GONE>
            <a class="button" href="/">"Go to the overview"</a>
            <a class="button" href="/queue">"Go to the queue"</a>
        </p>
    };
    (failure.status, layout::card(site.assets, title, body.into_any())).into_response()
}
