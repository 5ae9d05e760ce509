//! `casebook serve`

use std::{io::IsTerminal, net::SocketAddr, time::Duration};

use anyhow::{Context, Result};
use casebook_service::{Mailer, Service};
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

use super::own_worker::OwnWorker;
use crate::{limits::Limits, observe::REQUEST_LOG};

/// How long requests and the job in hand have to finish, once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(25);

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(long, env = "CASEBOOK_LISTEN", default_value = "127.0.0.1:3000", value_name = "ADDRESS")]
    listen: String,
    /// The address under which others reach this server, for maintainers' links and announcements
    #[arg(long, env = "CASEBOOK_PUBLIC_URL", value_name = "URL", value_parser = casebook_http::url)]
    public_url: Option<reqwest::Url>,
    /// How often to ask the forge about each open pull request or issue
    #[arg(long, env = "CASEBOOK_POLL_SECONDS", default_value_t = 300, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    poll_seconds: u64,
    /// How long a worker may be silent before its job is given to another worker
    #[arg(long, env = "CASEBOOK_LEASE_SECONDS", default_value_t = 90, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(2..=86_400))]
    lease_seconds: u32,
    /// Also run a replay worker, as a child process, so that findings are proved without being asked
    #[arg(long, env = "CASEBOOK_WORKER")]
    worker: bool,
    /// How many replays that worker does at once
    #[arg(long, env = "CASEBOOK_WORKER_JOBS", default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    worker_jobs: u16,
    /// `json` also logs every request
    #[arg(long, env = "CASEBOOK_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
    /// The relay for mail, such as smtps://USER:PASSWORD@HOST; with a password, use the variable
    #[arg(long, env = "CASEBOOK_SMTP_URL", hide_env_values = true, value_name = "URL", requires_all = ["mail_from", "public_url"])]
    smtp_url: Option<String>,
    /// The sender of mail, such as 'Casebook <casebook@example.org>'
    #[arg(long, env = "CASEBOOK_MAIL_FROM", value_name = "ADDRESS", requires = "smtp_url")]
    mail_from: Option<String>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    judge: super::judge::JudgeFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

fn start_log(format: LogFormat) {
    let requests = if format == LogFormat::Json { "info" } else { "off" };
    let filter = EnvFilter::try_from_env("CASEBOOK_LOG")
        .unwrap_or_else(|_| EnvFilter::new(format!("info,sqlx=error,rmcp=error,{REQUEST_LOG}={requests}")));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

impl Serve {
    pub async fn run(self, mut service: Service) -> Result<()> {
        service = service
            .with_public_url(self.public_url.as_ref().map(|url| url.as_str()))
            .with_lease_seconds(self.lease_seconds)
            .with_poll_interval(Duration::from_secs(self.poll_seconds));
        if let Some(judge) = self.judge.judge()? {
            service = service.with_judge(judge);
        }
        if let Some((url, from)) = self.smtp_url.zip(self.mail_from) {
            service = service.with_mailer(Mailer::new(&url, &from)?);
        }
        start_log(self.log_format);
        if let Err(error) = service.seal_secrets().await {
            tracing::error!("{error}. Until then, any secret that an earlier version stored in the clear stays so");
        }
        let listener = TcpListener::bind(&self.listen)
            .await
            .with_context(|| format!("cannot listen on {}; choose another address with --listen", self.listen))?;
        let mut address = listener.local_addr()?;
        if !address.ip().is_loopback() && !self.limits.behind_proxy {
            tracing::warn!("listening on {address} without TLS; put a TLS proxy in front before others sign in");
        }
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        let home = service.public_url().map_or(format!("http://{address}"), str::to_owned);
        if let Some(secret) = service.access().setup_secret().await? {
            println!("Create the admin with this one-time link: {home}/setup/{secret}");
        }
        println!("Casebook is at http://{address}");

        tokio::task::spawn_blocking(casebook_app::warm_up);
        tokio::task::spawn_blocking(|| casebook_temp::remove_abandoned(&std::env::temp_dir()));
        let app = crate::router(service.clone(), self.limits).into_make_service_with_connect_info::<SocketAddr>();
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
        let worker = service.clone();
        let jobs = tokio::spawn(async move { worker.work().await });
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let requests = tokio::spawn(
            axum::serve(listener, app).with_graceful_shutdown(async { drop(stopped.await) }).into_future(),
        );
        let own_worker = self.worker.then(|| OwnWorker::start(&service, address, self.worker_jobs)).transpose()?;
        stop_requested().await;
        drop(own_worker);
        service.stop_working();
        drop(stop);
        let drained = async {
            let _ = tokio::join!(requests, jobs);
            service.close().await;
        };
        if tokio::time::timeout(DRAIN, drained).await.is_err() {
            // What was not answered is rolled back, and a job is taken up again when its lease lapses.
            tracing::warn!("some work was still unfinished after {} s", DRAIN.as_secs());
            std::process::exit(0);
        }
        Ok(())
    }
}

pub async fn stop_requested() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
