//! Limits on a client's rate and on a request's time and size, and whom to take for the client.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use casebook_app::upload::MAX_UPLOAD;
use casebook_http::header as header_text;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::api::Problem;

/// A client may use so many seconds of its rate at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// After so many requests, clients that have rested are forgotten.
const FORGET_EVERY: u64 = 10_000;
/// A request with a body has so many times longer.
const UPLOAD_PATIENCE: u32 = 10;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Limits {
    /// Take the client's address from the end of X-Forwarded-For. Only if nothing but the proxy can connect
    #[arg(long, env = "CASEBOOK_BEHIND_PROXY")]
    pub behind_proxy: bool,
    /// Requests a second from one address, other than this machine's; 0 for no limit
    #[arg(long, env = "CASEBOOK_RATE_LIMIT", default_value_t = Self::default().rate_limit, value_name = "N")]
    pub rate_limit: u32,
    /// The longest that a request may take; one with a body has ten times that
    #[arg(long, env = "CASEBOOK_REQUEST_SECONDS", default_value_t = Self::default().request_seconds, value_name = "SECONDS")]
    pub request_seconds: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { behind_proxy: false, rate_limit: 100, request_seconds: 60.0 }
    }
}

pub struct Limiter {
    limits: Limits,
    /// `None` for no limit.
    rates: Option<DefaultKeyedRateLimiter<IpAddr>>,
    requests: AtomicU64,
}

impl Limiter {
    pub fn new(limits: Limits) -> Arc<Self> {
        let quota = |rate: NonZeroU32| Quota::per_second(rate).allow_burst(rate.saturating_mul(BURST_SECONDS));
        let rates = NonZeroU32::new(limits.rate_limit).map(|rate| RateLimiter::keyed(quota(rate)));
        Arc::new(Self { limits, rates, requests: AtomicU64::default() })
    }

    fn admits(&self, client: IpAddr) -> bool {
        if client.is_loopback() {
            return true;
        }
        let Some(rates) = &self.rates else { return true };
        if self.requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(FORGET_EVERY) {
            rates.retain_recent();
        }
        // One household has a whole /64.
        let client =
            if let IpAddr::V6(address) = client { IpAddr::V6((address.to_bits() >> 64 << 64).into()) } else { client };
        rates.check_key(&client).is_ok()
    }
}

fn refusal(is_api: bool, status: StatusCode, why: String) -> Response {
    let wait = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
    if is_api { (wait, Problem::new(status, why)).into_response() } else { (status, wait, why).into_response() }
}

pub async fn enforce(State(limiter): State<Arc<Limiter>>, mut request: Request, next: Next) -> Response {
    let limits = limiter.limits;
    let is_api = request.uri().path().starts_with("/api/");
    let forwarded =
        if limits.behind_proxy { request.headers().get_all("x-forwarded-for").iter().next_back() } else { None };
    if let Some(client) = forwarded.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse::<IpAddr>().ok()) {
        request.extensions_mut().insert(ConnectInfo(SocketAddr::new(client, 0)));
    }
    if request
        .extensions()
        .get::<ConnectInfo<SocketAddr>>()
        .is_some_and(|peer| !limiter.admits(peer.ip().to_canonical()))
    {
        let why = format!("more than {} requests a second came from your address; slow down", limits.rate_limit);
        return refusal(is_api, StatusCode::TOO_MANY_REQUESTS, why);
    }
    if header_text(request.headers(), "content-length")
        .and_then(|it| it.parse::<usize>().ok())
        .is_some_and(|size| size > MAX_UPLOAD)
    {
        return refusal(
            is_api,
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("no request may hold more than {} MiB", MAX_UPLOAD >> 20),
        );
    }
    let time = Duration::try_from_secs_f64(limits.request_seconds).unwrap_or(Duration::MAX);
    let (time, status) = match *request.method() {
        Method::GET => (time, StatusCode::SERVICE_UNAVAILABLE),
        _ => (time.saturating_mul(UPLOAD_PATIENCE), StatusCode::REQUEST_TIMEOUT),
    };
    let late =
        |_| refusal(is_api, status, format!("the request was given up after {} s; try again", time.as_secs_f64()));
    tokio::time::timeout(time, next.run(request)).await.unwrap_or_else(late)
}
