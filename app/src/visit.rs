//! Who is asking, and for what.

use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::{HeaderMap, Method, StatusCode, Uri, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use axum_extra::extract::CookieJar;
use casebook_model::access::Actor;
use casebook_service::{SESSION_DAYS, Service, anti_forgery_token, new_secret};
use serde::de::DeserializeOwned;

use crate::{failure::Failure, ui::links};

const COOKIE: &str = "casebook_session";

/// What every handler needs.
#[derive(Clone)]
pub struct Site {
    pub service: Service,
    /// The path under which the server offers the style sheet, the script and the wasm.
    pub assets: &'static str,
}

/// Any request for a page.
pub struct Guest {
    pub site: Site,
    pub uri: Uri,
    /// A session's secret, or a random value that only guards a guest's forms.
    pub cookie: String,
    pub is_new_cookie: bool,
    /// Scheme and host, as the browser sees them.
    pub origin: String,
    pub client: String,
    /// The desk posts the same forms as a browser does, and asks for JSON.
    pub wants_json: bool,
}

/// A request from someone who is signed in.
pub struct Visit {
    pub guest: Guest,
    pub actor: Actor,
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn cookie_in(headers: &HeaderMap) -> Option<String> {
    let value = CookieJar::from_headers(headers).get(COOKIE)?.value().to_owned();
    Some(value).filter(|it| it.len() == 64 && it.chars().all(|c| c.is_ascii_hexdigit()))
}

impl FromRequestParts<Site> for Guest {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Self::Rejection> {
        let cookie = cookie_in(&parts.headers);
        let scheme = if header_text(&parts.headers, "x-forwarded-proto") == "https" { "https" } else { "http" };
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        Ok(Self {
            site: site.clone(),
            uri: parts.uri.clone(),
            is_new_cookie: cookie.is_none(),
            cookie: cookie.unwrap_or_else(new_secret),
            origin: format!("{scheme}://{}", header_text(&parts.headers, "host")),
            client: peer.map(|peer| peer.0.ip().to_string()).unwrap_or_default(),
            wants_json: header_text(&parts.headers, "accept") == "application/json",
        })
    }
}

impl FromRequestParts<Site> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Response> {
        let Ok(guest) = Guest::from_request_parts(parts, site).await;
        match guest.actor().await {
            Ok(Some(actor)) => Ok(Self { guest, actor }),
            Ok(None) if guest.wants_json => {
                Err(Failure::new(StatusCode::UNAUTHORIZED, "you are signed out; sign in again, then retry")
                    .into_response())
            }
            Ok(None) if parts.method == Method::GET && guest.here() != "/" => {
                Err(Redirect::to(&links::with_query("/login", &[("next", guest.here())])).into_response())
            }
            Ok(None) => Err(Redirect::to("/login").into_response()),
            Err(failure) => Err(failure.into_response()),
        }
    }
}

impl Guest {
    pub async fn actor(&self) -> Result<Option<Actor>, Failure> {
        if self.is_new_cookie { Ok(None) } else { Ok(self.site.service.session_actor(&self.cookie).await?) }
    }

    pub fn form_token(&self) -> String {
        anti_forgery_token(&self.cookie)
    }

    /// The path and query of this request.
    pub fn here(&self) -> &str {
        self.uri.path_and_query().map_or("/", |it| it.as_str())
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let parsed = serde_html_form::from_str(self.uri.query().unwrap_or_default());
        parsed.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, format!("the address is malformed: {error}")))
    }

    pub fn set_cookie(&self, value: &str, response: impl IntoResponse) -> Response {
        let secure = if self.origin.starts_with("https:") { "; Secure" } else { "" };
        let cookie =
            format!("{COOKIE}={value}; Path=/; HttpOnly; SameSite=Lax; Max-Age={}{secure}", SESSION_DAYS * 86_400);
        ([(header::SET_COOKIE, cookie)], response).into_response()
    }
}

impl Visit {
    pub fn service(&self) -> &Service {
        &self.guest.site.service
    }
}
