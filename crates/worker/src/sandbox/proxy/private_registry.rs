//! The gateway to a package registry that has a password. It only reads, so a task cannot publish in the user's name.

use std::sync::Arc;

use anyhow::Result;
use axum::{
    Router,
    body::Body,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::Response,
    routing::get,
};
use reqwest::{Client, Url};

use super::gateway::{Gateway, reply_head, request_headers};

const FIRST_PORT: u16 = 24_140;

struct Registry {
    /// With its password.
    url: Url,
    /// Where the task finds it.
    gateway_url: String,
    client: Client,
}

/// `index` tells a task's gateways apart.
pub fn gateway(url: &Url, index: usize) -> Result<Gateway> {
    let port = FIRST_PORT + u16::try_from(index)?;
    let client = casebook_http::client(url).build()?;
    let registry = Arc::new(Registry { url: url.clone(), gateway_url: Gateway::url(port), client });
    Ok(Gateway { port, routes: Router::new().fallback_service(get(handle).with_state(registry)) })
}

async fn handle(
    State(registry): State<Arc<Registry>>,
    method: Method,
    target: Uri,
    headers: HeaderMap,
) -> Result<Response, (StatusCode, String)> {
    let failed =
        |error| (StatusCode::BAD_GATEWAY, format!("Cannot reach the registry: {}", casebook_http::cause(error)));
    registry.fetch(method, &target, headers).await.map_err(failed)
}

impl Registry {
    async fn fetch(&self, method: Method, target: &Uri, headers: HeaderMap) -> reqwest::Result<Response> {
        let mut url = self.url.clone();
        url.set_path(target.path());
        url.set_query(target.query());
        let reply = self.client.request(method, url).headers(request_headers(headers)).send().await?;

        let mut response = reply_head(&reply);
        let location = casebook_http::header(reply.headers(), "location");
        if let Some(Ok(location)) = location.map(|location| self.relinked(location).parse()) {
            response.headers_mut().insert(header::LOCATION, location);
        }

        let kind = casebook_http::header(reply.headers(), "content-type").unwrap_or_default();
        *response.body_mut() = if kind.contains("html") || kind.contains("json") {
            Body::from(self.relinked(&reply.text().await?))
        } else {
            if let Some(length) = reply.headers().get(header::CONTENT_LENGTH) {
                response.headers_mut().insert(header::CONTENT_LENGTH, length.clone());
            }
            Body::new(reqwest::Body::from(reply))
        };
        Ok(response)
    }

    /// The registry's links to itself must lead through the gateway too.
    fn relinked(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.url.origin().ascii_serialization()), &format!("{}/", self.gateway_url))
    }
}
