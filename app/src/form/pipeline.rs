//! From a posted form to its answer.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{FromRequest, FromRequestParts, Multipart, Request, State},
    http::{HeaderMap, StatusCode, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use casebook_service::{Error, RequestKey, anti_forgery_token};
use subtle::ConstantTimeEq;
use tower::ServiceExt;

use super::{
    Feedback, Outcome, Typed,
    typed::{KEY, TOKEN},
};
use crate::{
    failure::Failure,
    to::Href,
    upload::Received,
    visit::{Guest, Site, header_text},
};

#[derive(Clone)]
pub struct Pipeline {
    pub site: Site,
    /// The pages alone, of which one is shown in answer.
    pub pages: Router,
}

/// A handler's answer that is no outcome, and so is not remembered: a refusal, or a download.
struct Other(Box<Response>);

impl From<Error> for Other {
    fn from(error: Error) -> Self {
        Self(Box::new(Failure::from(error).into_response()))
    }
}

fn forged() -> Failure {
    Failure::new(
        StatusCode::FORBIDDEN,
        "this form has expired or came from another site; reload the page and try again",
    )
}

/// Refuses what the browser says came from another site, or what is not of a type that only this site can send.
pub fn refuse_foreign(headers: &HeaderMap, content_type: &str) -> Result<(), Failure> {
    let is_foreign = matches!(header_text(headers, "sec-fetch-site"), "cross-site" | "same-site");
    if is_foreign || !header_text(headers, "content-type").starts_with(content_type) { Err(forged()) } else { Ok(()) }
}

/// Refuses a form unless it echoes the token of a page that was served with this cookie.
fn check_token(guest: &Guest, token: &str) -> Result<(), Failure> {
    if anti_forgery_token(&guest.cookie).as_bytes().ct_eq(token.as_bytes()).into() { Ok(()) } else { Err(forged()) }
}

/// Gives the fields, and puts any files in the request. The token must come before those, so that a forgery is
/// refused unread.
async fn read(guest: &Guest, parts: &mut Parts, body: Body) -> Result<Typed, Failure> {
    refuse_foreign(&parts.headers, "")?;
    let request = Request::from_parts(parts.clone(), body);
    if !header_text(&parts.headers, "content-type").starts_with("multipart/") {
        let body = Bytes::from_request(request, &()).await.map_err(|error| match error.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => Failure::new(status, "a form can send at most 2 MB"),
            status => Failure::new(status, error.body_text()),
        })?;
        return serde_html_form::from_bytes(&body).map_err(Failure::invalid);
    }
    guest.clone().signed_in().await?;
    let files = Multipart::from_request(request, &()).await.map_err(|error| Failure::invalid(error.body_text()))?;
    let received = Received::multipart(files, |it| check_token(guest, &it.text(TOKEN).unwrap_or_default())).await?;
    let fields = received.fields.clone().into_iter().chain([("_files".into(), received.digest())]);
    let typed = Typed(fields.collect());
    parts.extensions.insert(Arc::new(received));
    Ok(typed)
}

pub async fn handle(State(pipeline): State<Pipeline>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let Ok(guest) = Guest::from_request_parts(&mut parts, &pipeline.site).await;
    let typed = match read(&guest, &mut parts, body).await {
        Ok(typed) => typed,
        Err(failure) => return failure.into_response(),
    };
    if let Err(failure) = check_token(&guest, typed.get(TOKEN)) {
        return failure.page(&guest, typed.edits(), typed.page());
    }
    let answer = Answer { pages: pipeline.pages, headers: parts.headers.clone(), guest, typed: typed.clone() };
    // The same key with other values is another request: Back can bring a used form up again, to be edited.
    let key = typed.text(KEY).map(|_| RequestKey::new(&(&answer.guest.here, &typed)));
    parts.extensions.insert(typed);
    let work = async move {
        let mut response = next.run(Request::from_parts(parts, Body::empty())).await;
        response.extensions_mut().remove::<Outcome>().ok_or_else(|| Other(Box::new(response)))
    };
    let result = match key {
        Some(key) => pipeline.site.service.once(key, work).await,
        None => work.await,
    };
    match result {
        Ok(outcome) => answer.done(outcome).await,
        Err(Other(mut response)) => match response.extensions_mut().remove::<Failure>() {
            Some(failure) => answer.refused(failure).await,
            None => *response,
        },
    }
}

struct Answer {
    pages: Router,
    headers: HeaderMap,
    guest: Guest,
    typed: Typed,
}

impl Answer {
    /// `None` if that page cannot be shown now.
    async fn page(&self, address: &Href, feedback: Arc<Feedback>) -> Option<Response> {
        let mut request = Request::get(address.to_string()).extension(feedback).body(Body::empty()).ok()?;
        request.headers_mut().clone_from(&self.headers);
        self.pages.clone().oneshot(request).await.ok().filter(|page| page.status().is_success())
    }

    /// The form's own page, if that still has the form.
    async fn own_page(&self, feedback: Feedback) -> Option<Response> {
        let feedback = Arc::new(feedback);
        let page = self.page(&self.typed.page()?, feedback.clone()).await?;
        feedback.is_taken().then_some(page)
    }

    async fn done(self, Outcome { to, receipt, session, saved }: Outcome) -> Response {
        let unsaved = saved.map(|names| self.typed.without(&names)).filter(|rest| !rest.edits().is_empty());
        let page = match (unsaved, receipt) {
            (Some(rest), receipt) => self.own_page(Feedback::keeping(rest, None).with_receipt(receipt)).await,
            (None, Some(receipt)) => self.page(&to, Arc::new(Feedback::showing(receipt))).await,
            (None, None) => None,
        };
        let page = page.unwrap_or_else(|| Redirect::to(&to.to_string()).into_response());
        match session {
            Some(session) => self.guest.set_cookie(&session, page),
            None => page,
        }
    }

    async fn refused(self, failure: Failure) -> Response {
        match self.own_page(Feedback::keeping(self.typed.clone(), Some(failure.clone()))).await {
            Some(page) => (failure.status, page).into_response(),
            None => failure.page(&self.guest, self.typed.edits(), self.typed.page()),
        }
    }
}
