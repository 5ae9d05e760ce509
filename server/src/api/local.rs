//! The API within this process: for a command that was given the database, and for the tools of MCP.

use axum::{
    Router,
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

#[derive(Clone)]
pub struct Local {
    routes: Router,
    /// `None` for whoever has the database itself. They may do anything, and are told the causes of faults.
    caller: Option<Actor>,
}

impl Local {
    pub fn new(service: Service) -> Self {
        let routes = Router::new().nest("/api/v1", super::guarded_routes().into());
        Self {
            routes: routes.layer(middleware::map_response(problem::for_plain_errors)).with_state(service),
            caller: None,
        }
    }

    /// With the rights and limits that this caller has over HTTP.
    pub fn for_caller(&self, caller: Actor) -> Self {
        Self { routes: self.routes.clone(), caller: Some(caller) }
    }
}

impl Transport for Local {
    fn send(&self, mut request: Request<Vec<u8>>) -> BoxFuture<'_, Result<Vec<u8>>> {
        request.extensions_mut().insert(self.caller.clone().unwrap_or_else(Actor::operator));
        if self.caller.is_none() {
            request.extensions_mut().insert(IsLocal);
        }
        Box::pin(async move {
            let Ok(response) = self.routes.clone().oneshot(request.map(Body::from)).await;
            let (mut head, body) = response.into_parts();
            let cut_short = |error: axum::Error| Error::Unreachable { server: NAME.into(), cause: error.to_string() };
            let body = to_bytes(body, usize::MAX).await.map_err(cut_short)?;
            match head.extensions.remove() {
                Some(Cause(cause)) if self.caller.is_none() => {
                    Err(Error::Problem { status: head.status.as_u16(), detail: cause.into() })
                }
                _ if head.status.is_success() => Ok(body.into()),
                _ => Err(Error::answered(NAME, head.status, &body)),
            }
        })
    }
}
