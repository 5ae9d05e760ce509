//! Lists that come in pages on request, through `limit`, `after` and a `Link` header.

use std::fmt::Display;

use axum::http::{HeaderName, Uri, header};
use casebook_service::{Error, Result};

pub const MAX_PAGE: usize = 5_000;

/// `None` if the whole list is asked for.
pub fn limit(asked: Option<usize>, has_cursor: bool) -> Result<Option<usize>> {
    match asked.or(has_cursor.then_some(MAX_PAGE)) {
        Some(limit) if !(1..=MAX_PAGE).contains(&limit) => {
            Err(Error::Invalid(format!("`limit` is a number from 1 to {MAX_PAGE}")))
        }
        limit => Ok(limit),
    }
}

pub fn link(uri: &Uri, next: Option<impl Display>) -> Option<[(HeaderName, String); 1]> {
    let others: Vec<&str> = uri.query().unwrap_or_default().split('&').filter(|it| !it.starts_with("after=")).collect();
    next.map(|after| [(header::LINK, format!("<{}?{}&after={after}>; rel=\"next\"", uri.path(), others.join("&")))])
}
