//! The headers that guard a request as a form is guarded: against a stale read, and against arriving twice.

use axum::{
    Json,
    extract::Request,
    http::{HeaderMap, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use casebook_http::header as header_text;
use casebook_model::version::Version;
use casebook_service::{Error, RequestKey, Service};
use serde::{Deserialize, Serialize};

use super::Problem;

/// A value, with the versions to send back in `Casebook-Seen`.
pub type Versioned<T> = ([(&'static str, String); 1], Json<T>);

pub fn versioned<T>(versions: &[Version], value: T) -> Versioned<T> {
    ([("casebook-versions", Version::join(versions))], Json(value))
}

pub fn seen(headers: &HeaderMap) -> Option<Vec<Version>> {
    header_text(headers, "casebook-seen").map(Version::split)
}

#[derive(Serialize, Deserialize)]
struct Success {
    status: u16,
    body: String,
}

struct Refusal(Box<Response>);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(Box::new(Problem::from(error).into_response()))
    }
}

/// Runs the request, or answers as before if `token` has sent its `Idempotency-Key` to this route.
pub async fn run_once(service: &Service, token: &str, request: Request, next: Next) -> Response {
    let key = if request.method() == Method::GET { None } else { header_text(request.headers(), "idempotency-key") };
    let Some(key) = key else {
        return next.run(request).await;
    };
    let key = RequestKey::new(&(token, key, request.method().as_str(), request.uri().to_string()));
    let work = async move {
        let response = next.run(request).await;
        if !response.status().is_success() {
            return Err(Refusal(Box::new(response)));
        }
        let (parts, body) = response.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Success { status: parts.status.as_u16(), body: String::from_utf8_lossy(&body).into_owned() })
    };
    match service.once(key, work).await {
        Ok(Success { status, body }) => {
            let status = StatusCode::from_u16(status).unwrap_or_default();
            (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
        }
        Err(Refusal(response)) => *response,
    }
}
