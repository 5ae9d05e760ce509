//! Posted forms. Taking one through [`Posted`] is what guards it against forgery.

use axum::{
    body::Bytes,
    extract::{FromRequest, Multipart, Request},
    http::{HeaderMap, StatusCode},
    response::Redirect,
};
use casebook_model::upstream::forge::Secret;
use casebook_service::anti_forgery_token;
use serde::{Deserialize, de::DeserializeOwned};
use subtle::ConstantTimeEq;

use crate::{
    failure::Failure,
    upload::Received,
    visit::{cookie_in, header_text},
};

pub struct Posted<T>(pub T);

/// A form with files. Its token must come before them, so that a forgery is refused unread.
pub struct PostedFiles(pub Received);

/// For a form with no fields of its own.
#[derive(Deserialize)]
pub struct Empty {}

/// A form's fields as they were typed, so that a refused form comes back whole.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Typed(std::collections::HashMap<String, String>);

impl Typed {
    /// The fields of a value, under their names in the API.
    pub fn of(value: &impl serde::Serialize) -> Self {
        let text = |value: &serde_json::Value| match value {
            serde_json::Value::Null => String::new(),
            serde_json::Value::Array(words) => words.iter().filter_map(|it| it.as_str()).collect::<Vec<_>>().join(" "),
            other => other.as_str().map_or_else(|| other.to_string(), str::to_owned),
        };
        let fields = serde_json::to_value(value).unwrap_or_default();
        Self(fields.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        filled(self.get(name))
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        self.text(name).map(Secret)
    }

    pub fn is_ticked(&self, name: &str) -> bool {
        self.get(name) == "true"
    }

    pub fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>, Failure> {
        let parse = |text: String| text.parse().map_err(|error| Failure::malformed(format!("`{name}`: {error}")));
        self.text(name).map(parse).transpose()
    }
}

#[derive(Deserialize)]
struct Guarded {
    #[serde(default)]
    csrf: String,
}

/// Refuses a form unless it echoes the token of a page that was served with this cookie.
fn check_origin(headers: &HeaderMap, token: &str) -> Result<(), Failure> {
    let expected = cookie_in(headers).map(|cookie| anti_forgery_token(&cookie));
    let is_foreign = matches!(header_text(headers, "sec-fetch-site"), "cross-site" | "same-site");
    if is_foreign || !expected.is_some_and(|expected| expected.as_bytes().ct_eq(token.as_bytes()).into()) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "this form is stale or came from another site; reload the page and try again",
        ));
    }
    Ok(())
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Posted<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        let headers = request.headers().clone();
        let body = Bytes::from_request(request, state)
            .await
            .map_err(|error| Failure::new(error.status(), error.body_text()))?;
        check_origin(&headers, &serde_html_form::from_bytes::<Guarded>(&body).map(|it| it.csrf).unwrap_or_default())?;
        serde_html_form::from_bytes(&body).map(Self).map_err(|error| Failure::malformed(error.to_string()))
    }
}

impl<S: Send + Sync> FromRequest<S> for PostedFiles {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        let headers = request.headers().clone();
        let admit = |received: &Received| check_origin(&headers, &received.text("csrf").unwrap_or_default());
        match Multipart::from_request(request, state).await {
            Ok(parts) => Received::multipart(parts, admit).await.map(Self),
            Err(error) => Err(Failure::malformed(error.body_text())),
        }
    }
}

/// A path on this site from a form, or else `fallback`.
pub fn local_path<'a>(given: &'a str, fallback: &'a str) -> &'a str {
    let is_local =
        given.starts_with('/') && !given.starts_with("//") && given.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    if is_local { given } else { fallback }
}

pub fn back_to(given: &str, fallback: &str) -> Redirect {
    Redirect::to(local_path(given, fallback))
}

/// A text field, or `None` if it was left empty.
pub fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|it| !it.is_empty())
}
