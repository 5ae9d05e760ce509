//! A client of Casebook's own API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde::{Serialize, de::DeserializeOwned};

use crate::api::Problem;

#[derive(Clone)]
pub struct Remote {
    client: Client,
    base: Url,
    token: String,
}

impl Remote {
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        let base = casebook_http::url(url).map_err(|cause| anyhow!("--server: {cause}"))?;
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let token = token
            .context("--server needs a token in CASEBOOK_TOKEN; an admin creates one with `casebook token create`")?;
        let client = casebook_http::client(&base).read_timeout(Duration::from_secs(300)).build()?;
        Ok(Self { client, base, token })
    }

    /// A request for the path under `/api/v1` that has these segments.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let url = casebook_http::join(&self.base, &[&["api", "v1"], segments].concat());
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

    pub async fn post<T: DeserializeOwned>(&self, segments: &[&str], body: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::POST, segments).json(body)).await
    }

    pub async fn read<T: DeserializeOwned>(&self, segments: &[&str]) -> Result<T> {
        self.json(self.request(Method::GET, segments)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &(impl Serialize + ?Sized)) -> Result<T> {
        self.json(self.request(Method::GET, &[path]).query(query)).await
    }
}
