//! The API within this process, for a command that was given the database. Whoever has that may do anything.

use axum::{
    Extension, Router,
    body::{Body, to_bytes},
    http::Request,
    middleware,
};
use casebook_client::{Error, Result, Transport};
use casebook_model::access::Actor;
use casebook_service::Service;
use futures_util::future::BoxFuture;
use tower::ServiceExt;

use super::problem::{self, Cause};

const NAME: &str = "the database";

/// Marks a request from this process, whose body is in memory already.
#[derive(Clone, Copy)]
pub(super) struct IsLocal;

pub struct Local(Router);

impl Local {
    pub fn new(service: Service) -> Self {
        let router = Router::new().nest("/api/v1", super::guarded_routes().into());
        let router = router.layer((Extension(Actor::operator()), Extension(IsLocal)));
        Self(router.layer(middleware::map_response(problem::for_plain_errors)).with_state(service))
    }
}

impl Transport for Local {
    fn send(&self, request: Request<Vec<u8>>) -> BoxFuture<'_, Result<Vec<u8>>> {
        Box::pin(async move {
            let Ok(response) = self.0.clone().oneshot(request.map(Body::from)).await;
            let (mut head, body) = response.into_parts();
            let cut_short = |error: axum::Error| Error::Unreachable { server: NAME.into(), cause: error.to_string() };
            let body = to_bytes(body, usize::MAX).await.map_err(cut_short)?;
            match head.extensions.remove() {
                Some(Cause(cause)) => Err(Error::Problem { status: head.status.as_u16(), detail: cause.into() }),
                None if head.status.is_success() => Ok(body.into()),
                None => Err(Error::answered(NAME, head.status, &body)),
            }
        })
    }
}
