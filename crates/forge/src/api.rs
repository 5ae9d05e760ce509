//! Requests to a forge: the token, rate limits, redirects and paging.

use std::time::Duration;

use casebook_http::{asked_wait, header};
use casebook_model::text::clipped;
use reqwest::{Client, Method, StatusCode, Url, header::HeaderMap};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, ReplyCache, Result, wire::Page};

/// No request lasts longer.
pub const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asking {
    Always,
    IfChanged,
}

pub struct Api {
    client: Client,
    base: Url,
    token: String,
    cache: ReplyCache,
}

#[derive(Clone)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub fn size(&self) -> usize {
        self.body.len()
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let line = error.line();
            let column = error.column();
            Error::Unsure(format!(
                "the forge's reply is not as its API says, at {line}:{column}; check its kind and URL"
            ))
        })
    }

    /// What the forge said went wrong.
    pub fn complaint(&self) -> String {
        let said: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = said["errors"].as_array().into_iter().flatten().flat_map(|it| [&it["field"], &it["message"], it]);
        [&said["message"]].into_iter().chain(details).filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
    }

    fn rate_limit(&self) -> Option<Duration> {
        let says = |words: &str| self.complaint().contains(words);
        let usual = Duration::from_secs(60);
        match self.status.as_u16() {
            429 => asked_wait(&self.headers).or(Some(usual)),
            403 => asked_wait(&self.headers).or(says("rate limit").then_some(usual)),
            422 => says("submitted too quickly").then(|| asked_wait(&self.headers).unwrap_or(usual)),
            _ => None,
        }
    }

    fn next_page(&self) -> Option<&str> {
        let next = header(&self.headers, "link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        next.split_once('>')?.0.split_once('?').map(|(_, query)| query)
    }
}

impl Api {
    pub fn new(base: Url, token: &str, cache: ReplyCache) -> Result<Self> {
        let client = casebook_http::client(&base).timeout(TIME_LIMIT).build();
        Ok(Self {
            client: client.map_err(|error| Error::Refused(casebook_http::cause(error)))?,
            base,
            token: token.into(),
            cache,
        })
    }

    pub fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = casebook_http::join(&self.base, path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// Any reply but a rate limit. A redirect is followed only for reading, and only on the same server.
    pub async fn ask(&self, method: Method, mut url: Url, body: Option<&Value>, etag: Option<&str>) -> Result<Reply> {
        for _ in 0..4 {
            let mut request = self.client.request(method.clone(), url.clone()).bearer_auth(&self.token);
            request =
                request.header("accept", "application/vnd.github+json").header("x-github-api-version", "2022-11-28");
            if let Some(body) = body {
                request = request.json(body);
            }
            if let Some(etag) = etag {
                request = request.header("if-none-match", etag);
            }
            let unsure = |cause: String| Error::Unsure(format!("cannot reach the forge: {cause}"));
            let response = request.send().await.map_err(|error| unsure(casebook_http::cause(error)))?;
            let status = response.status();
            let headers = response.headers().clone();
            let reply = Reply {
                status,
                headers,
                body: casebook_http::body(response).await.map_err(|error| unsure(error.to_string()))?,
            };
            if let Some(wait) = reply.rate_limit() {
                return Err(Error::Limited(wait));
            }
            let moved = header(&reply.headers, "location").and_then(|to| url.join(to).ok());
            match moved.filter(|to| status.is_redirection() && method == Method::GET && to.origin() == url.origin()) {
                Some(to) => url = to,
                None => return Ok(reply),
            }
        }
        Err(Error::Refused("the forge redirects without end".into()))
    }

    /// The reply, if it tells of success. `doing` completes "cannot …".
    pub fn accept(&self, reply: Reply, doing: &str) -> Result<Reply> {
        if reply.status.is_success() {
            return Ok(reply);
        }
        let said = clipped(&reply.complaint().replace(&self.token, "(token)"), 300);
        let message = format!("cannot {doing}: the forge answered {} {said}", reply.status).trim_end().to_owned();
        let may_pass = reply.status.is_server_error() || reply.status == StatusCode::REQUEST_TIMEOUT;
        Err(if may_pass { Error::Unsure(message) } else { Error::Refused(message) })
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url, doing: &str) -> Result<T> {
        self.accept(self.ask(Method::GET, url, None, None).await?, doing)?.read()
    }

    /// As [`Self::get`], for what is read again and again.
    pub async fn poll<T: DeserializeOwned>(&self, url: Url, doing: &str) -> Result<T> {
        self.page(url, Asking::IfChanged, doing).await?.read()
    }

    pub async fn list<T: DeserializeOwned>(&self, url: Url, doing: &str) -> Result<Vec<T>> {
        self.pages(url, Asking::Always, doing).await
    }

    /// As [`Self::list`], for one that is read again and again, and whose first page changes when it grows.
    pub async fn poll_list<T: DeserializeOwned>(&self, url: Url, doing: &str) -> Result<Vec<T>> {
        self.pages(url, Asking::IfChanged, doing).await
    }

    async fn page(&self, url: Url, asking: Asking, doing: &str) -> Result<Reply> {
        if asking == Asking::Always {
            return self.accept(self.ask(Method::GET, url, None, None).await?, doing);
        }
        let key = (self.token.clone(), url.to_string());
        let last = self.cache.get(&key);
        let etag = last.as_ref().and_then(|last| header(&last.headers, "etag"));
        let reply = self.ask(Method::GET, url, None, etag).await?;
        if let (StatusCode::NOT_MODIFIED, Some(last)) = (reply.status, last) {
            return Ok(last);
        }
        let reply = self.accept(reply, doing)?;
        self.cache.put(key, reply.clone());
        Ok(reply)
    }

    /// Every page of a list. Only the query is taken from a `Link`, so the token goes nowhere else.
    async fn pages<T: DeserializeOwned>(&self, mut url: Url, asking: Asking, doing: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply = self.page(url.clone(), asking, doing).await?;
            items.extend(reply.read::<Page<T>>()?.items());
            match reply.next_page() {
                Some(query) => url.set_query(Some(query)),
                None => return Ok(items),
            }
        }
        Err(Error::Refused(format!("cannot {doing}: the list has more than {MAX_PAGES} pages")))
    }
}
