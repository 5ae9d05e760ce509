//! The HTTP proxy itself: tunnels for HTTPS, and plain requests, to the allowed hosts alone.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, ensure};
use axum::{
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use casebook_model::campaigns::work::{MAX_REFUSED_HOSTS, RefusedHost};
use hyper_util::{
    client::{
        legacy::connect::{HttpConnector, proxy::Tunnel},
        proxy::matcher::{Intercept, Matcher},
    },
    rt::TokioIo,
};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};
use tower::ServiceExt;

use super::{AllowedHost, hosts::Destination, sockets::SandboxSockets};

pub struct Forwarder {
    pub allowed: Vec<AllowedHost>,
    pub sockets: SandboxSockets,
    /// The proxy that the worker's own variables name, if any.
    users_proxy: Matcher,
    refused: Mutex<Vec<RefusedHost>>,
}

/// Adds a refusal to a list of them, unless that is full. True if it is the first of its host.
pub fn note_refusal(all: &mut Vec<RefusedHost>, refusal: RefusedHost) -> bool {
    if let Some(known) = all.iter_mut().find(|known| known.host == refusal.host) {
        known.requests = known.requests.saturating_add(refusal.requests);
        return false;
    }
    let has_room = all.len() < MAX_REFUSED_HOSTS;
    if has_room {
        all.push(refusal);
    }
    has_room
}

impl Forwarder {
    pub fn new(allowed: Vec<AllowedHost>, sockets: SandboxSockets) -> Self {
        Self { allowed, sockets, users_proxy: Matcher::from_env(), refused: Mutex::default() }
    }

    pub fn refused(&self) -> Vec<RefusedHost> {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The name is not even looked up, since a lookup can carry data out too.
    fn refuse(&self, destination: &Destination) -> Response {
        let host = destination.flag_value();
        let message = format!("Casebook's sandbox refused {destination}. `--allow-host {host}` would allow it.\n");

        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if note_refusal(&mut refused, RefusedHost { host, requests: 1 }) {
            eprint!("warning: {message}");
        }
        (StatusCode::FORBIDDEN, message).into_response()
    }

    /// A server that the task itself has started, such as one of a project's tests.
    async fn connect_inside(&self, destination: &Destination) -> Option<TcpStream> {
        if !destination.is_loopback() {
            return None;
        }
        let address = destination.host.parse().unwrap_or(Ipv4Addr::LOCALHOST);
        self.sockets.borrow().await.ok()?.connect(SocketAddr::from((address, destination.port))).await.ok()
    }

    async fn forward_outside(&self, mut request: Request, destination: &Destination) -> Result<Response> {
        let is_tunnel = request.method() == Method::CONNECT;
        let url: Uri = format!("{}://{destination}", if is_tunnel { "https" } else { "http" }).parse()?;
        let Some(proxy) = self.users_proxy.intercept(&url) else {
            return forward(request, TcpStream::connect(destination.to_string()).await?).await;
        };

        ensure!(proxy.uri().scheme_str() == Some("http"), "the worker's own proxy must be an http:// one");
        if is_tunnel {
            return forward(request, tunnel_through(&proxy, url).await?).await;
        }
        if let Some(password) = proxy.basic_auth() {
            request.headers_mut().insert(header::PROXY_AUTHORIZATION, password.clone());
        }
        // Some proxies go by this header, and not by the URL that was checked.
        request.headers_mut().insert(header::HOST, destination.to_string().parse()?);
        send(request, HttpConnector::new().oneshot(proxy.uri().clone()).await?.into_inner()).await
    }
}

pub async fn handle(State(forwarder): State<Arc<Forwarder>>, request: Request) -> Response {
    let Some(destination) = Destination::of(request.uri()) else {
        return (StatusCode::BAD_REQUEST, "This is a proxy. It takes CONNECT, or a whole http:// URL.\n")
            .into_response();
    };

    let outcome = if let Some(server) = forwarder.connect_inside(&destination).await {
        forward(request, server).await
    } else if forwarder.allowed.iter().any(|allowed| allowed.allows(&destination)) {
        forwarder.forward_outside(request, &destination).await
    } else {
        return forwarder.refuse(&destination);
    };
    outcome.unwrap_or_else(|error| {
        (StatusCode::BAD_GATEWAY, format!("Casebook's proxy cannot reach {destination}: {error:#}\n")).into_response()
    })
}

async fn tunnel_through(proxy: &Intercept, url: Uri) -> Result<TcpStream> {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), HttpConnector::new());
    if let Some(password) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(password.clone());
    }
    Ok(tunnel.oneshot(url).await?.into_inner())
}

/// Joins the task to the server that it asked for.
async fn forward(mut request: Request, mut server: TcpStream) -> Result<Response> {
    if request.method() == Method::CONNECT {
        tokio::spawn(async move {
            if let Ok(client) = hyper::upgrade::on(request).await {
                let _ = copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
            }
        });
        return Ok(Response::default());
    }

    // A server is sent the path alone.
    let path = request.uri().path_and_query().context("the URL has no path")?.clone();
    *request.uri_mut() = path.into();
    send(request, server).await
}

async fn send(request: Request, server: TcpStream) -> Result<Response> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(server)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Body::new))
}

/// Joins each connection to a port in the sandbox to the same port of this machine.
pub async fn pass_on_port(listener: TcpListener, destination: Destination) {
    while let Ok((mut client, _)) = listener.accept().await {
        let address = destination.to_string();
        tokio::spawn(async move {
            if let Ok(mut server) = TcpStream::connect(address).await {
                let _ = copy_bidirectional(&mut client, &mut server).await;
            }
        });
    }
}
