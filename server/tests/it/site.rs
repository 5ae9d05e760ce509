//! The whole site in memory, with a finding in it and a client for each role.

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, Request},
};
use casebook_model::{
    access::{Actor, Role},
    ingest::run::Upload,
};
use casebook_service::{GrantRequest, Service, TokenRequest, anti_forgery_token};
use casebook_store::scratch::Scratch;
use serde_json::{Value, json};
use tower::ServiceExt;

pub const PASSWORD: &str = "correct horse battery";

/// In a form, stands for a file, which makes the form multipart.
pub const FILE: &str = "repo=lib&file={}";

pub struct Site {
    pub service: Service,
    pub router: Router,
    pub scratch: Scratch,
}

#[derive(Default, Clone)]
pub struct Client {
    pub token: Option<String>,
    pub cookie: Option<String>,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub fn run(repo: &str) -> Value {
    let source = json!({ "name": "a\"\r\nb.html", "text": "<script>" });
    let findings = [
        json!({ "title": "First", "target": "a.one", "source": source }),
        json!({ "title": "Second", "target": "a.two" }),
    ];
    json!({ "version": 1, "repo": repo, "findings": findings, "properties": [{ "name": "p", "outcome": "passed" }], "sources": [source] })
}

async fn open(scratch: &Scratch) -> Service {
    let service = Service::open(&scratch.url).await.unwrap();
    let key_file = service.database_file().unwrap().with_extension("key");
    service.with_key_file(key_file)
}

impl Site {
    pub async fn new() -> Self {
        let scratch = Scratch::sqlite();
        let service = open(&scratch).await;
        for repo in ["lib", "other"] {
            service
                .ingest()
                .upload(&Actor::operator(), Upload::Run(serde_json::from_value(run(repo)).unwrap()), false)
                .await
                .unwrap();
        }
        let plan = json!({ "repo": "lib", "source": { "package": "lib" }, "targets": [{ "target": "a" }] });
        let request = serde_json::from_value(json!({ "campaign": "campaign", "repos": [plan] })).unwrap();
        service.campaigns().add_targets(&Actor::operator(), &request).await.unwrap();
        Self { router: casebook::router(service.clone(), Default::default()), service, scratch }
    }

    /// The database as it is now.
    pub async fn save(&mut self) -> Vec<u8> {
        self.service.close().await;
        let saved = std::fs::read(self.scratch.url.trim_start_matches("sqlite://")).unwrap();
        self.go_back_to(&saved).await;
        saved
    }

    pub async fn go_back_to(&mut self, saved: &[u8]) {
        self.service.close().await;
        self.scratch = Scratch::sqlite();
        std::fs::write(self.scratch.url.trim_start_matches("sqlite://"), saved).unwrap();
        self.service = open(&self.scratch).await;
        self.router = casebook::router(self.service.clone(), Default::default());
    }

    /// A client with a token and, if people can have its role, a session too.
    pub async fn client(&self, name: &str, role: Role, repo: Option<&str>) -> Client {
        let (admin, repo) = (Actor::operator(), repo.map(String::from));
        let token = self
            .service
            .access()
            .create_token(&admin, &TokenRequest { name: name.into(), role, repo: repo.clone() })
            .await
            .unwrap();
        let mut client = Client { token: Some(token.token), cookie: None };
        if role.is_for_people() {
            let link =
                self.service.access().invite(&admin, &GrantRequest { role: Some(role), repo }).await.unwrap().path;
            client.cookie =
                Some(self.service.access().join(&link.replace("/join/", ""), name, PASSWORD).await.unwrap());
        }
        client
    }

    /// `line` is a method and a path. A page's form gets the right anti-forgery token unless it has one, and a
    /// call from the desk gets its `CALLER`.
    pub async fn send(&self, client: &Client, line: &str, body: &str, headers: &[(&str, &str)]) -> Answer {
        let (method, path) = line.split_once(' ').unwrap();
        let mut request = Request::builder().method(method).uri(path);
        let mut body = body.to_owned();
        if let Some(token) = &client.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if body.starts_with(r#"{"caller""#) {
            let actor =
                self.service.access().session_actor(client.cookie.as_deref().unwrap_or_default()).await.unwrap();
            let user = actor.and_then(|it| it.user()).map_or(0, |id| id.0);
            body = body.replace("CALLER", &json!({ "user": user, "key": "k", "address": "/queue" }).to_string());
            request = request.header("content-type", "application/json");
        }
        if let Some(cookie) = &client.cookie {
            request = request.header("cookie", format!("casebook_session={cookie}"));
            if !path.starts_with("/api/") && !body.starts_with(['{', '-']) && !body.contains("csrf=") {
                body = format!("csrf={}&{body}", anti_forgery_token(cookie));
            }
        }
        if body.ends_with(FILE) {
            let part = |(name, value): (&str, &str)| {
                let file = if name == "file" { "; filename=\"a.json\"" } else { "" };
                format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n{value}\r\n")
            };
            body = body.split('&').filter_map(|pair| pair.split_once('=')).map(part).collect::<String>() + "--x--\r\n";
            request = request.header("content-type", "multipart/form-data; boundary=x");
        }
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (parts, body) =
            self.router.clone().oneshot(request.body(Body::from(body)).unwrap()).await.unwrap().into_parts();
        let text = String::from_utf8_lossy(&axum::body::to_bytes(body, usize::MAX).await.unwrap()).into_owned();
        Answer { status: parts.status.as_u16(), headers: parts.headers, text }
    }
}
