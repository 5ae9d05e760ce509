//! The desk's server functions. `app` routes them, and gives them a [`Backend`] through context.

use std::sync::Arc;

use leptos::prelude::*;
use server_fn::{
    codec::{Json, JsonEncoding},
    error::{FromServerFnError, ServerFnErrorErr},
};

use super::{Caller, Id, List, ListRequest, Pane, Refusal, Remedy, Request, Saved};

#[cfg(feature = "ssr")]
#[async_trait::async_trait]
pub trait Backend: Send + Sync {
    async fn pane(&self, caller: Caller, id: Id) -> Result<Arc<Pane>, Refusal>;
    async fn list(&self, caller: Caller, request: ListRequest) -> Result<List, Refusal>;
    async fn act(&self, caller: Caller, request: Request) -> Result<Saved, Refusal>;
}

#[cfg(feature = "ssr")]
fn backend() -> Arc<dyn Backend> {
    expect_context()
}

#[server(prefix = "/desk", endpoint = "pane", input = Json, server = server_fn::axum::AxumServerFnBackend)]
pub async fn load_pane(caller: Caller, id: Id) -> Result<Arc<Pane>, Refusal> {
    backend().pane(caller, id).await
}

#[server(prefix = "/desk", endpoint = "list", input = Json, server = server_fn::axum::AxumServerFnBackend)]
pub async fn load_list(caller: Caller, request: ListRequest) -> Result<List, Refusal> {
    backend().list(caller, request).await
}

#[server(prefix = "/desk", endpoint = "act", input = Json, server = server_fn::axum::AxumServerFnBackend)]
pub async fn act(caller: Caller, request: Request) -> Result<Saved, Refusal> {
    backend().act(caller, request).await
}

impl FromServerFnError for Refusal {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        let message = match error {
            ServerFnErrorErr::Request(_) => "The server cannot be reached.",
            ServerFnErrorErr::Args(_) => "The server did not understand the request. Reload the page.",
            _ => "The server is busy, or its answer cannot be read.",
        };
        Self { message: message.into(), remedy: Remedy::Retry, pane: None }
    }
}
