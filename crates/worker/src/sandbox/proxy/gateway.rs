//! A port in the sandbox that stands in for one server, so that the proxy can add a secret to each request.

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, HeaderName, header},
    response::Response,
};

use super::ADDRESS;

/// These describe one connection, or how its body is packed, and not the message.
const CONNECTION_HEADERS: [HeaderName; 6] = [
    header::HOST,
    header::CONNECTION,
    header::UPGRADE,
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::ACCEPT_ENCODING,
];
/// A task that could sign in as someone else could upload the checkout to their account.
const CREDENTIAL_HEADERS: [&str; 5] = ["authorization", "x-api-key", "api-key", "chatgpt-account-id", "cookie"];

pub struct Gateway {
    pub port: u16,
    pub routes: Router,
}

impl Gateway {
    /// Where a task finds the one on this port.
    pub fn url(port: u16) -> String {
        format!("http://{ADDRESS}:{port}")
    }
}

/// The headers to send to the real server: the task's, without any credentials of its own.
pub fn request_headers(mut headers: HeaderMap) -> HeaderMap {
    for name in CONNECTION_HEADERS.iter().map(HeaderName::as_str).chain(CREDENTIAL_HEADERS) {
        headers.remove(name);
    }
    headers
}

/// The status and headers of the real server's reply, with no body yet.
pub fn reply_head(reply: &reqwest::Response) -> Response {
    let mut head = Response::new(Body::empty());
    *head.status_mut() = reply.status();
    *head.headers_mut() = reply.headers().clone();
    for name in CONNECTION_HEADERS.into_iter().chain([header::SET_COOKIE]) {
        head.headers_mut().remove(name);
    }
    head
}
