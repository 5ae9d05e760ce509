//! A server on loopback that gives prepared answers, and keeps what it was sent.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::Value;

pub struct Heard {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

type Answer = (StatusCode, HeaderMap, String);

#[derive(Clone, Default)]
pub struct Fake {
    pub url: String,
    answers: Arc<Mutex<VecDeque<Answer>>>,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Fake {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let fake = Self { url: format!("http://{}", listener.local_addr().unwrap()), ..Self::default() };
        let it = fake.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: String| {
            it.heard.lock().unwrap().push(Heard { path: uri.path().into(), headers, body });
            it.answers.lock().unwrap().pop_front().unwrap_or_default()
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        fake
    }

    /// Once these are used up, the answer is an empty 200.
    pub fn answer(&self, status: u16, headers: &[(&str, &str)], body: &Value) {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        self.answers.lock().unwrap().push_back((status.try_into().unwrap(), headers, body.to_string()));
    }

    /// The requests since this was last called.
    pub fn heard(&self) -> Vec<Heard> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }
}
