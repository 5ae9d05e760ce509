//! The whole site: pages, API, static files and health, under one set of headers.

use axum::{
    Router,
    extract::State,
    http::{HeaderValue, StatusCode},
    middleware,
    response::{IntoResponse, Response},
    routing::get,
};
use casebook_app::Site;
use casebook_service::Service;
use tower_http::{CompressionLevel, catch_panic::CatchPanicLayer, compression::CompressionLayer};

use crate::{
    api, assets,
    limits::{self, Limiter, Limits},
    observe::{self, Traffic},
};

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("x-robots-tag", "noindex"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn router(service: Service, limits: Limits) -> Router {
    let traffic = Traffic::new();
    let metrics = get(observe::metrics).with_state((service.clone(), traffic.clone()));
    // Pages are not compressed: they hold a secret beside text that others choose (BREACH).
    let api = api::router(service.clone()).layer(CompressionLayer::new().quality(CompressionLevel::Fastest));
    Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/metrics", metrics.route_layer(middleware::from_fn_with_state(service.clone(), api::authenticate)))
        .route("/static/{digest}/{name}", get(assets::serve))
        .with_state(service.clone())
        .merge(api)
        .merge(crate::mcp::router(service.clone()))
        .merge(casebook_app::router(Site { service, assets: assets::PREFIX }))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(Limiter::new(limits), limits::enforce))
        .layer(middleware::from_fn_with_state(traffic, observe::watch))
        .layer(middleware::map_response(with_headers))
}

async fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn health(State(service): State<Service>) -> Response {
    match service.check_health().await {
        Ok(()) => "ok\n".into_response(),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, error.public_message()).into_response(),
    }
}

/// For a load balancer: healthy, able to write and to begin every kind of job, and not about to stop.
async fn readiness(State(service): State<Service>) -> Response {
    if service.is_stopping() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n").into_response()
    } else if let Some(kind) = service.stalled_jobs().first() {
        (StatusCode::SERVICE_UNAVAILABLE, format!("`{kind}` jobs are stalled; the log has the cause\n")).into_response()
    } else if let Some(trouble) = service.disk_trouble() {
        (StatusCode::SERVICE_UNAVAILABLE, format!("{trouble}\n")).into_response()
    } else {
        health(State(service)).await
    }
}
