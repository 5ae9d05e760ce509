//! What outgoing requests have in common: the client, limits on replies, and being told to wait.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, Url, header::HeaderMap, redirect::Policy};

const MAX_REPLY: usize = 16 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3_600);

/// An `http` or `https` URL with no password in it.
pub fn url(text: &str) -> Result<Url, Error> {
    match Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
        Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
        Some(_) => Err(Error::SecretInUrl),
        None => Err(Error::NotHttp),
    }
}

/// `base`, with these segments escaped and appended.
pub fn join(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// A client for one server. It follows no redirect, so that a secret goes nowhere else.
pub fn client(base: &Url) -> ClientBuilder {
    // Fails only if a provider is installed already, which is as good.
    #[allow(deprecated, reason = "ring has no post-quantum ciphers, but builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("casebook/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .redirect(Policy::none());
    // Loading the system's certificates fails where there are none, and plain HTTP needs none.
    if base.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// The innermost cause, and never the URL, which may itself be a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| (*it).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

pub async fn body(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_REPLY {
            return Err(Error::LargeReply);
        }
    }
    Ok(bytes)
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// The wait that `Retry-After` asks for, or else that until a spent `X-RateLimit` is renewed.
pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let until = |time: i64| time.saturating_sub(chrono::Utc::now().timestamp()).max(1).unsigned_abs();
    let after = header(headers, "retry-after").and_then(|text| {
        text.parse().ok().or_else(|| Some(until(chrono::DateTime::parse_from_rfc2822(text).ok()?.timestamp())))
    });
    let reset = || {
        header(headers, "x-ratelimit-remaining").filter(|left| *left == "0")?;
        header(headers, "x-ratelimit-reset")?.parse().ok().map(until)
    };
    after.or_else(reset).map(|seconds| Duration::from_secs(seconds).min(LONGEST_WAIT))
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a URL must not hold a name or password")]
    SecretInUrl,
    #[error("a URL must start with https:// or http://")]
    NotHttp,
    #[error("the reply is larger than 16 MiB")]
    LargeReply,
    #[error("{0}")]
    Transport(String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(cause(error))
    }
}
