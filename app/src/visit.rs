//! Who is asking, and for what.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::{HeaderMap, Method, StatusCode, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use casebook_model::access::Actor;
use casebook_service::{SESSION_DAYS, Service, new_secret};
use serde::de::DeserializeOwned;

use crate::{
    failure::Failure,
    form::{Feedback, Typed},
    to::{self, Href},
};

const COOKIE: &str = "casebook_session";

/// What every handler needs.
#[derive(Clone)]
pub struct Site {
    pub service: Service,
    /// The path under which the server offers the style sheet, the script and the wasm.
    pub assets: &'static str,
}

/// Any request for a page.
#[derive(Clone)]
pub struct Guest {
    pub site: Site,
    pub here: Href,
    /// A session's secret, or a random value that only guards a guest's forms.
    pub cookie: String,
    pub is_new_cookie: bool,
    /// Scheme and host, as the browser sees them.
    pub origin: String,
    pub client: String,
    /// The one-time key of the page's forms.
    pub key: String,
    /// Only the part of the page that keeps itself current is wanted.
    pub wants_live_part: bool,
    /// What came of a form, if the page is shown in answer to one.
    pub feedback: Option<Arc<Feedback>>,
}

/// A request from someone who is signed in.
#[derive(Clone)]
pub struct Visit {
    pub guest: Guest,
    pub actor: Actor,
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn cookie_in(headers: &HeaderMap) -> Option<String> {
    let value = CookieJar::from_headers(headers).get(COOKIE)?.value().to_owned();
    Some(value).filter(|it| it.len() == 64 && it.chars().all(|c| c.is_ascii_hexdigit()))
}

impl FromRequestParts<Site> for Guest {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Self::Rejection> {
        let cookie = cookie_in(&parts.headers);
        let scheme = if header_text(&parts.headers, "x-forwarded-proto") == "https" { "https" } else { "http" };
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        let here = parts.uri.path_and_query().and_then(|it| Href::local(it.as_str())).unwrap_or_else(to::overview);
        let wants_live_part = here.get("live") == Some("true");
        Ok(Self {
            site: site.clone(),
            is_new_cookie: cookie.is_none(),
            cookie: cookie.unwrap_or_else(new_secret),
            origin: format!("{scheme}://{}", header_text(&parts.headers, "host")),
            client: peer.map(|peer| peer.0.ip().to_string()).unwrap_or_default(),
            // A live part keeps its page's key, so that it differs only when something has changed.
            key: match here.get("key") {
                Some(key) if wants_live_part => key.into(),
                _ => new_secret(),
            },
            wants_live_part,
            here: here.without("live").without("key"),
            feedback: parts.extensions.get().cloned(),
        })
    }
}

impl FromRequestParts<Site> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Site) -> Result<Self, Response> {
        let Ok(guest) = Guest::from_request_parts(parts, site).await;
        let next = Some(guest.here.clone()).filter(|here| *here != to::overview());
        match guest.signed_in().await {
            Ok(mut visit) => {
                visit.actor.seen = parts.extensions.get::<Typed>().and_then(Typed::seen);
                Ok(visit)
            }
            Err(failure) if failure.status == StatusCode::UNAUTHORIZED && parts.method == Method::GET => {
                Err(Redirect::to(&to::login().with_some("next", next).to_string()).into_response())
            }
            Err(failure) => Err(failure.into_response()),
        }
    }
}

impl Guest {
    pub async fn actor(&self) -> Result<Option<Actor>, Failure> {
        if self.is_new_cookie { Ok(None) } else { Ok(self.site.service.access().session_actor(&self.cookie).await?) }
    }

    pub async fn signed_in(self) -> Result<Visit, Failure> {
        let signed_out = || Failure::new(StatusCode::UNAUTHORIZED, "you are signed out; sign in again, then retry");
        Ok(Visit { actor: self.actor().await?.ok_or_else(signed_out)?, guest: self })
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let parsed = serde_html_form::from_str(&self.here.query());
        parsed.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, format!("the address is malformed: {error}")))
    }

    /// The address under which others reach this server.
    pub fn home(&self) -> &str {
        self.site.service.public_url().unwrap_or(&self.origin)
    }

    pub fn set_cookie(&self, value: &str, response: impl IntoResponse) -> Response {
        let cookie = (Cookie::build((COOKIE, value.to_owned())).path("/").http_only(true).same_site(SameSite::Lax))
            .secure(self.origin.starts_with("https:"))
            .max_age(time::Duration::days(SESSION_DAYS));
        (CookieJar::new().add(cookie), response).into_response()
    }
}

impl Visit {
    pub fn service(&self) -> &Service {
        &self.guest.site.service
    }

    /// The same visit, as if it were to another address.
    pub fn at(&self, here: Href) -> Self {
        Self { guest: Guest { here, ..self.guest.clone() }, actor: self.actor.clone() }
    }
}
