//! The Model Context Protocol, for agents that people drive. Each tool is a few calls to the API, and has its caller's rights.

mod replies;
mod requests;
mod tools;

use std::sync::Arc;

use anyhow::Result;
use axum::{
    Extension, Router,
    extract::{Request, State},
    middleware,
    response::IntoResponse,
    routing::post,
};
use casebook_client::Client;
use casebook_model::access::Actor;
use casebook_service::Service;
use rmcp::{
    ServiceExt,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use self::tools::Tools;
use crate::api::{self, Local};

const LARGEST_REQUEST: usize = 16 << 20;

/// Returns once stdin is closed.
pub async fn serve_on_stdio(client: Client) -> Result<()> {
    Tools::new(client).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

pub fn router(service: Service) -> Router {
    let with_token = middleware::from_fn_with_state(service.clone(), api::authenticate);
    Router::new().route("/mcp", post(answer).route_layer(with_token)).with_state(Local::new(service))
}

/// There are no sessions, so any server can answer any request. The token, which no browser adds by itself, does
/// what a list of hosts would.
async fn answer(State(api): State<Local>, Extension(caller): Extension<Actor>, request: Request) -> impl IntoResponse {
    let client = Client::new(api.for_caller(caller));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(LARGEST_REQUEST)
        .disable_allowed_hosts();
    let tools = move || Ok(Tools::new(client.clone()));
    StreamableHttpService::new(tools, Arc::new(NeverSessionManager::default()), config).handle(request).await
}
