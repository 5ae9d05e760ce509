//! The one error type of pages, and the page that shows it where no form can.

use axum::{
    extract::Request,
    http::StatusCode,
    middleware::Next,
    response::{IntoResponse, Response},
};
use casebook_model::{mistake::Mistake, version::Unseen};
use casebook_service::Error;
use leptos::prelude::*;

use crate::{
    kit::{SideBySide, Spans, sentence},
    to::{self, Href},
    visit::{Guest, header_text},
};

#[derive(Debug, Clone)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
    pub(crate) cause: Cause,
}

#[derive(Debug, Clone)]
pub(crate) enum Cause {
    Other,
    Field(&'static str),
    Unseen(Box<Unseen>),
}

pub type Reply = Result<Response, Failure>;

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), cause: Cause::Other }
    }

    pub fn invalid(why: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, why.to_string())
    }

    pub(crate) fn field(&self) -> Option<&'static str> {
        if let Cause::Field(name) = self.cause { Some(name) } else { None }
    }

    pub(crate) fn unseen(&self) -> Option<&Unseen> {
        if let Cause::Unseen(unseen) = &self.cause { Some(unseen) } else { None }
    }

    /// For a field whose name in a form is not the one in the API.
    pub(crate) fn renamed(self, from: &str, to: &'static str) -> Self {
        if self.field() == Some(from) { Self { cause: Cause::Field(to), ..self } } else { self }
    }

    fn title(&self) -> &'static str {
        match self.status.as_u16() {
            401 => "You are signed out",
            403 => "This is not allowed",
            404 | 405 => "Not found",
            410 => "This link does not work",
            500.. => "Something went wrong on the server",
            _ => "That was not done",
        }
    }

    /// `typed` is what a form held, and `back` the page that it was on.
    pub(crate) fn page(self, guest: &Guest, typed: Vec<(String, String)>, back: Option<Href>) -> Response {
        let status = self.status;
        (status, guest.card(self.title(), move || view! { <FailurePage failure=self typed back /> })).into_response()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let message = error.public_message();
        let cause = match error {
            Error::Mistake(mistake) => Cause::Field(mistake.field),
            Error::Unseen(unseen) => Cause::Unseen(unseen),
            _ => Cause::Other,
        };
        Self { status, message, cause }
    }
}

impl From<Mistake> for Failure {
    fn from(mistake: Mistake) -> Self {
        Error::from(mistake).into()
    }
}

/// Only carries the failure. The form's page or [`render`] gives it a body.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

pub async fn not_found() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "there is no page at this address")
}

/// Turns a failure into a page with a way forward.
pub async fn render(guest: Guest, request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let is_plain = header_text(response.headers(), "content-type").starts_with("text/plain");
    let failure = match (response.extensions_mut().remove::<Failure>(), response.status()) {
        (Some(failure), _) => failure,
        // axum's own answers: to a path such as `/findings/abc`, and to a form's address that is opened as a page.
        (None, StatusCode::BAD_REQUEST) if is_plain => not_found().await,
        (None, status @ StatusCode::METHOD_NOT_ALLOWED) => Failure { status, ..not_found().await },
        (None, _) => return response,
    };
    failure.page(&guest, Vec::new(), None)
}

#[component]
fn FailurePage(failure: Failure, typed: Vec<(String, String)>, back: Option<Href>) -> impl IntoView {
    let entry = |(name, text): (String, String)| view! { <dt>{name.replace('_', " ")}</dt><dd><pre>{text}</pre></dd> };
    let kept = (!typed.is_empty()).then(|| {
        view! { <h2>"What you typed, to copy"</h2><dl class="typed">{typed.into_iter().map(entry).collect_view()}</dl> }
    });
    let ways = match (failure.status, back) {
        // Whoever holds a dead link has no account to go back to.
        (StatusCode::GONE, _) => Vec::new(),
        (StatusCode::UNAUTHORIZED, back) => vec![(to::login().with_some("next", back), "Sign in")],
        (_, Some(back)) => vec![(back, "Back to the page")],
        (_, None) => vec![(to::overview(), "Go to the overview"), (to::queue(), "Go to the queue")],
    };
    view! {
        <h1>{failure.title()}</h1>
        <p role="alert"><Spans text=sentence(&failure.message) /></p>
        {failure.unseen().and_then(|it| it.sides.clone()).map(|sides| view! { <SideBySide sides /> })}
        {kept}
        <p class="actions">{ways.into_iter().map(|(href, label)| view! { <a class="button" href=href>{label}</a> }).collect_view()}</p>
    }
}
