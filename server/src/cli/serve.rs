//! `casebook serve`

use std::{io::IsTerminal, net::SocketAddr};

use anyhow::{Context, Result};
use casebook_service::Service;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(long, env = "CASEBOOK_LISTEN", default_value = "127.0.0.1:3000", value_name = "ADDRESS")]
    listen: String,
}

impl Serve {
    pub async fn run(self, service: Service) -> Result<()> {
        let filter = EnvFilter::try_from_env("CASEBOOK_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=error"));
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .with_ansi(std::io::stderr().is_terminal())
            .init();
        let listener = TcpListener::bind(&self.listen)
            .await
            .with_context(|| format!("cannot listen on {}; choose another address with --listen", self.listen))?;
        let mut address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            tracing::warn!("listening on {address} without TLS; put a TLS proxy in front before others sign in");
        }
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        if let Some(secret) = service.setup_secret().await? {
            println!("Create the admin with this one-time link: http://{address}/setup/{secret}");
        }
        println!("Casebook is at http://{address}");

        tokio::task::spawn_blocking(casebook_app::warm_up);
        let app = crate::router(service.clone()).into_make_service_with_connect_info::<SocketAddr>();
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, app).with_graceful_shutdown(stop_requested()).await?;
        service.close().await;
        Ok(())
    }
}

async fn stop_requested() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
