//! The gateway to a model's API. It passes on only the requests that ask a model for a reply, so the key opens nothing
//! else, such as the account's files or batch jobs.

use std::{io, sync::Arc};

use anyhow::Result;
use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    task::spawn_blocking,
};

use super::meter::{Meter, OpenRequest};
use crate::sandbox::proxy::gateway::{reply_head, request_headers};

const PAID_PATHS: [&str; 4] = ["/v1/messages", "/v1/responses", "/v1/responses/compact", "/v1/chat/completions"];
const LARGEST_MESSAGE: usize = 64 << 20;
/// A reply's cost is known only at its end, so an agent can pass its share by so many replies.
const MOST_OPEN_REQUESTS: usize = 8;

struct Api {
    base: Url,
    headers: HeaderMap,
    client: Client,
    meter: Arc<Meter>,
    open_requests: Arc<Semaphore>,
}

pub fn routes(base: Url, headers: HeaderMap, meter: Arc<Meter>) -> Result<Router> {
    let client = casebook_http::client(&base).build()?;
    let api = Api { base, headers, client, meter, open_requests: Arc::new(Semaphore::new(MOST_OPEN_REQUESTS)) };

    let mut router = Router::new().route("/v1/messages/count_tokens", post(free)).route("/v1/models", get(free));
    for path in PAID_PATHS {
        router = router.route(path, post(paid));
    }
    let other = async || error(StatusCode::NOT_FOUND, "Casebook's proxy passes on only requests for a model's reply.");
    Ok(router.fallback(other).layer(DefaultBodyLimit::max(LARGEST_MESSAGE)).with_state(Arc::new(api)))
}

/// In the shape that both APIs give errors, so that the agent prints it.
fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({ "type": "error", "error": { "type": "casebook_error", "message": message } })))
        .into_response()
}

fn unreachable(cause: reqwest::Error) -> Response {
    error(StatusCode::BAD_GATEWAY, &format!("Cannot reach the model's API: {}", casebook_http::cause(cause)))
}

impl Api {
    fn request(&self, method: Method, target: &Uri, headers: HeaderMap, body: Bytes) -> RequestBuilder {
        let segments: Vec<&str> = target.path().trim_start_matches("/v1/").split('/').collect();
        let mut url = casebook_http::join(&self.base, &segments);
        let queries: Vec<&str> = self.base.query().into_iter().chain(target.query()).collect();
        if !queries.is_empty() {
            url.set_query(Some(&queries.join("&")));
        }
        self.client.request(method, url).headers(request_headers(headers)).headers(self.headers.clone()).body(body)
    }
}

async fn free(State(api): State<Arc<Api>>, method: Method, target: Uri, headers: HeaderMap, body: Bytes) -> Response {
    match api.request(method, &target, headers, body).send().await {
        Ok(reply) => reply_head(&reply).map(|_| Body::new(reqwest::Body::from(reply))),
        Err(cause) => unreachable(cause),
    }
}

async fn paid(State(api): State<Arc<Api>>, target: Uri, headers: HeaderMap, body: Bytes) -> Response {
    // In a task of its own, a request is counted even if the agent hangs up.
    let sent = tokio::spawn(send_paid(api, target, headers, body)).await;
    sent.unwrap_or_else(|failure| error(StatusCode::INTERNAL_SERVER_ERROR, &failure.to_string()))
}

async fn send_paid(api: Arc<Api>, target: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let turn = api.open_requests.clone().acquire_owned().await.ok();
    let meter = api.meter.clone();
    if !spawn_blocking(move || meter.admits_request()).await.unwrap_or(false) {
        return error(StatusCode::PAYMENT_REQUIRED, "This run has spent its share of the campaign's budget.");
    }

    let asked: Value = serde_json::from_slice(&body).unwrap_or_default();
    let size = body.len();
    let reply = match api.request(Method::POST, &target, headers, body).send().await {
        Ok(reply) if reply.status().is_success() => reply,
        Ok(refusal) => return reply_head(&refusal).map(|_| Body::new(reqwest::Body::from(refusal))),
        Err(cause) => return unreachable(cause),
    };

    let head = reply_head(&reply);
    let counted = api.meter.open(asked["model"].as_str(), size);
    let (sender, mut receiver) = mpsc::unbounded_channel();
    tokio::spawn(relay(reply, counted, sender, turn));
    head.map(|_| Body::from_stream(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))))
}

/// Counts each piece of the reply before the agent gets it, and reads to the end whether or not the agent does.
async fn relay(
    mut reply: reqwest::Response,
    mut counted: OpenRequest,
    agent: mpsc::UnboundedSender<io::Result<Bytes>>,
    _turn: Option<OwnedSemaphorePermit>,
) {
    let mut size = 0;
    let failure = loop {
        match reply.chunk().await {
            Ok(Some(piece)) if size + piece.len() > LARGEST_MESSAGE => break Some("the reply is too large".into()),
            Ok(Some(piece)) => {
                size += piece.len();
                counted.read(&piece);
                let _ = agent.send(Ok(piece));
            }
            Ok(None) => break None,
            Err(cause) => break Some(casebook_http::cause(cause)),
        }
    };
    counted.close();
    if let Some(why) = failure {
        let _ = agent.send(Err(io::Error::other(why)));
    }
}
