//! The client of Casebook's API. Commands and workers make each call through it, whether they work on a server or on a
//! database: only the [`Transport`] differs.
//!
//! Start with `jobs.rs`, whose calls are a line each.

mod error;
mod jobs;
mod remote;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{Method, Request, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    error::{Error, Result},
    remote::Remote,
};

/// Carries a request whose path begins with `/api/v1`, and gives the body of a successful answer.
pub trait Transport: Send + Sync {
    fn send(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<Vec<u8>>>;
}

#[derive(Clone)]
pub struct Client(Arc<dyn Transport>);

impl Client {
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self(Arc::new(transport))
    }

    /// Each of these takes the segments of a path under `/api/v1`.
    pub fn get(&self, segments: &[&str]) -> Call {
        self.call(Method::GET, segments)
    }

    pub fn post(&self, segments: &[&str]) -> Call {
        self.call(Method::POST, segments)
    }

    pub fn put(&self, segments: &[&str]) -> Call {
        self.call(Method::PUT, segments)
    }

    pub fn delete(&self, segments: &[&str]) -> Call {
        self.call(Method::DELETE, segments)
    }

    fn call(&self, method: Method, segments: &[&str]) -> Call {
        const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
        let path = segments
            .iter()
            .fold("/api/v1".to_owned(), |path, it| format!("{path}/{}", utf8_percent_encode(it, ESCAPED)));
        Call { client: self.clone(), method, path, query: Ok(String::new()), body: Ok(Vec::new()) }
    }
}

/// A request that has not been sent yet.
#[must_use]
pub struct Call {
    client: Client,
    method: Method,
    path: String,
    query: Result<String>,
    body: Result<Vec<u8>>,
}

impl Call {
    pub fn query(self, query: &(impl Serialize + ?Sized)) -> Self {
        Self { query: serde_urlencoded::to_string(query).map_err(Error::unwritable), ..self }
    }

    pub fn json(self, body: &(impl Serialize + ?Sized)) -> Self {
        Self { body: serde_json::to_vec(body).map_err(Error::unwritable), ..self }
    }

    /// For JSON that is written already.
    pub fn bytes(self, body: Vec<u8>) -> Self {
        Self { body: Ok(body), ..self }
    }

    pub async fn send(self) -> Result<Vec<u8>> {
        let request = (Request::builder().method(self.method))
            .uri(format!("{}?{}", self.path, self.query?).trim_end_matches('?'))
            .header(header::CONTENT_TYPE, "application/json");
        self.client.0.send(request.body(self.body?).map_err(Error::unwritable)?).await
    }

    pub async fn read<T: DeserializeOwned>(self) -> Result<T> {
        Ok(serde_json::from_slice(&self.send().await?)?)
    }
}
