//! Errors as RFC 9457 problem documents.

use axum::{
    Extension, Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use casebook_model::{ids::EventId, version::Version};
use casebook_service::Error;
use serde::Serialize;
use utoipa::ToSchema;

pub const CONTENT_TYPE: &str = "application/problem+json";

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    kind: Box<str>,
    title: Box<str>,
    pub status: u16,
    /// What went wrong, in words.
    pub detail: String,
    /// With 409: someone else's answer. Send it in `replaces` to overrule them.
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<EventId>,
    /// With 409: what you had not seen. Add it to `Casebook-Seen` to go ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<Box<Version>>,
    /// With 422: the field that the fault is in, where it is in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<Box<str>>,
    #[serde(skip)]
    cause: Option<Cause>,
}

/// Of a fault of the server's. It travels in the response's extensions, so only this process can see it.
#[derive(Debug, Clone)]
pub(super) struct Cause(pub Box<str>);

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or("Error").into();
        Self {
            kind: "about:blank".into(),
            title,
            status: status.as_u16(),
            detail: detail.into(),
            event: None,
            version: None,
            field: None,
            cause: None,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let problem = Self::new(status, error.public_message());
        match error {
            Error::Unseen(it) => Self { event: it.event, version: Some(it.version.into()), ..problem },
            Error::Mistake(it) => Self { field: Some(it.field.into()), ..problem },
            _ => Self { cause: status.is_server_error().then(|| Cause(error.to_string().into())), ..problem },
        }
    }
}

impl From<casebook_app::Failure> for Problem {
    fn from(failure: casebook_app::Failure) -> Self {
        Self::new(failure.status, failure.message)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], challenge, self.cause.clone().map(Extension), Json(self))
            .into_response()
    }
}

/// Rewraps axum's own rejections, such as a malformed id or a wrong method.
pub async fn for_plain_errors(response: Response) -> Response {
    if !response.status().is_client_error()
        || response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == CONTENT_TYPE)
    {
        return response;
    }
    let (parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
    let detail = if text.is_empty() {
        parts.status.canonical_reason().unwrap_or_default().into()
    } else {
        String::from_utf8_lossy(&text)
    };
    Problem::new(parts.status, detail).into_response()
}
