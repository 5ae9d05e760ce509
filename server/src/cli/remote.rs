//! A client of Casebook's own API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{Client, Method, RequestBuilder, Response, Url, redirect::Policy};
use serde::{Serialize, de::DeserializeOwned};

use crate::api::Problem;

pub struct Remote {
    client: Client,
    base: Url,
    token: String,
}

impl Remote {
    pub fn new(url: &str) -> Result<Self> {
        let base = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let base = base.context("--server takes a URL that starts with http:// or https://")?;
        let token =
            std::env::var("CASEBOOK_TOKEN").ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let token = token
            .context("--server needs a token in CASEBOOK_TOKEN; an admin creates one with `casebook token create`")?;
        // Fails only if a provider is installed already, which is as good.
        #[allow(deprecated, reason = "ring has no post-quantum ciphers, but builds with a C compiler alone")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder =
            Client::builder().connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_secs(300));
        if base.scheme() == "http" {
            // Loading the system's certificates fails where there are none, and plain HTTP needs none.
            builder = builder.tls_certs_only([]);
        }
        Ok(Self { client: builder.redirect(Policy::none()).build()?, base, token })
    }

    /// A request for the path under `/api/v1` that has these segments.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["api", "v1"]).extend(segments);
        }
        self.client.request(method, url).bearer_auth(&self.token)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request
            .send()
            .await
            .map_err(reqwest::Error::without_url)
            .with_context(|| format!("cannot reach {}", self.base))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(match response.json::<Problem>().await {
            Ok(problem) => problem.into(),
            Err(_) => anyhow!("{} answered {status}, and not as Casebook does", self.base),
        })
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.send(request).await?.json().await.context("cannot understand the server's answer")
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &(impl Serialize + ?Sized)) -> Result<T> {
        self.json(self.request(Method::GET, &[path]).query(query)).await
    }
}
