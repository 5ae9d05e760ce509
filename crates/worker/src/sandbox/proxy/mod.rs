//! A sandbox's only way out. Each task that is online has a proxy of its own, which runs in the worker.
//!
//! It listens in the sandbox's network, through `sockets`, for three kinds of thing:
//! - `forwarder` is the HTTP proxy that `HTTPS_PROXY` names. It connects to allowed `hosts`, and notes the others.
//! - A `gateway` stands in for one server, and adds a secret that the task must not hold: a key, or a password.
//! - An allowed port of this machine is the same port in the sandbox, since many programs use no proxy for `localhost`.

mod forwarder;
pub mod gateway;
mod hosts;
pub mod private_registry;
mod sockets;

use std::{
    collections::BTreeMap,
    io::{self, PipeWriter, Write},
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, OnceLock},
};

use anyhow::{Result, bail};
use axum::handler::Handler;
use casebook_model::campaigns::work::RefusedHost;
use command_fds::FdMapping;
use tokio::{net::TcpListener, runtime::Runtime};

use self::{forwarder::Forwarder, sockets::SandboxSockets};
pub use self::{forwarder::note_refusal, gateway::Gateway, hosts::AllowedHost, sockets::lend_sockets};

/// Where the sandbox sees this program.
pub const CASEBOOK_INSIDE: &str = "/run/casebook";
/// Runs first in the sandbox. It starts the lender of sockets on descriptor 8, and waits on 9 until the proxy listens.
pub const OPENING_SCRIPT: &str = "(/run/casebook lend-sockets <&8 >/dev/null 3>&- 4>&- 5>&- 8<&- 9<&- &)
exec 8<&-; read -r _ <&9 || exit 125; exec 9<&-";

/// Our listeners keep off 127.0.0.1, which is left to the servers that a project's tests start.
const ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);
const PORT: u16 = 24_128;
/// Nothing in the sandbox may listen on a lower one.
const LOWEST_PORT: u16 = 1024;

/// It stops, with all its connections, when this is dropped.
pub struct Proxy {
    runtime: Option<Runtime>,
    forwarder: Arc<Forwarder>,
    failure: Arc<OnceLock<io::Error>>,
}

impl Proxy {
    /// The sandbox must run [`OPENING_SCRIPT`], with the files that this adds to `descriptors`.
    pub fn start(hosts: Vec<AllowedHost>, gateways: Vec<Gateway>, descriptors: &mut Vec<FdMapping>) -> Result<Self> {
        let (sockets, lender_end) = SandboxSockets::new()?;
        let (ready_reader, mut ready) = io::pipe()?;
        descriptors.push(FdMapping { parent_fd: lender_end.into(), child_fd: 8 });
        descriptors.push(FdMapping { parent_fd: ready_reader.into(), child_fd: 9 });

        let forwarder = Arc::new(Forwarder::new(hosts, sockets));
        let failure = Arc::new(OnceLock::new());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        runtime.spawn({
            let forwarder = forwarder.clone();
            let failure = failure.clone();
            async move {
                if let Err(error) = open(forwarder, gateways, &mut ready).await {
                    failure.get_or_init(|| error);
                }
            }
        });
        Ok(Self { runtime: Some(runtime), forwarder, failure })
    }

    /// The variables that send programs through it.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, Gateway::url(PORT)));
        let exceptions = ["NO_PROXY", "no_proxy"].map(|name| (name, ADDRESS.to_string()));
        [proxies.as_slice(), &exceptions, &[("NODE_USE_ENV_PROXY", "1".into())]].concat()
    }

    pub fn refused(&self) -> Vec<RefusedHost> {
        self.forwarder.refused()
    }

    /// Fails if it could not listen, in which case the task never ran.
    pub fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(error) => bail!("the sandbox's proxy did not start: {error}"),
            None => Ok(()),
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Starts every listener, and then lets the task begin.
async fn open(forwarder: Arc<Forwarder>, gateways: Vec<Gateway>, ready: &mut PipeWriter) -> io::Result<()> {
    let listener = listen(&forwarder.sockets, ADDRESS, PORT).await?;
    tokio::spawn(axum::serve(listener, forwarder::handle.with_state(forwarder.clone())).into_future());

    for gateway in gateways {
        let listener = listen(&forwarder.sockets, ADDRESS, gateway.port).await?;
        tokio::spawn(axum::serve(listener, gateway.routes).into_future());
    }

    let local = forwarder.allowed.iter().filter_map(AllowedHost::local_port);
    let by_port = BTreeMap::from_iter(local.map(|destination| (destination.port, destination)));
    for (port, destination) in by_port.range(LOWEST_PORT..) {
        let listener = listen(&forwarder.sockets, Ipv4Addr::LOCALHOST, *port).await?;
        tokio::spawn(forwarder::pass_on_port(listener, destination.clone()));
    }
    ready.write_all(b"\n")
}

async fn listen(sockets: &SandboxSockets, address: Ipv4Addr, port: u16) -> io::Result<TcpListener> {
    let socket = sockets.borrow().await?;
    socket.bind(SocketAddr::from((address, port)))?;
    socket.listen(256)
}
