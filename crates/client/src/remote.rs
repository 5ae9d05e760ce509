//! Reaching a server over HTTP.

use std::time::Duration;

use futures_util::future::BoxFuture;
use http::Request;
use reqwest::Url;

use crate::{Error, Result, Transport};

pub struct Remote {
    http: reqwest::Client,
    base: Url,
    token: String,
}

fn unreachable(base: &Url, error: reqwest::Error) -> Error {
    Error::Unreachable { server: base.to_string(), cause: casebook_http::cause(error) }
}

impl Remote {
    pub fn new(base: Url, token: String) -> Result<Self> {
        let http = casebook_http::client(&base).read_timeout(Duration::from_secs(300)).build();
        Ok(Self { http: http.map_err(|error| unreachable(&base, error))?, base, token })
    }
}

impl Transport for Remote {
    fn send(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<Vec<u8>>> {
        let (head, body) = request.into_parts();
        let mut url = self.base.clone();
        url.set_path(&[self.base.path().trim_end_matches('/'), head.uri.path()].concat());
        url.set_query(head.uri.query());
        let request = self.http.request(head.method, url).headers(head.headers).bearer_auth(&self.token).body(body);
        Box::pin(async move {
            let response = request.send().await.map_err(|error| unreachable(&self.base, error))?;
            let status = response.status();
            let body = response.bytes().await.map_err(|error| unreachable(&self.base, error))?;
            if status.is_success() { Ok(body.into()) } else { Err(Error::answered(self.base.as_str(), status, &body)) }
        })
    }
}
