//! Request ids, the request log, and Prometheus metrics. They name routes, never paths, which may hold secrets.

use std::{
    fmt::Write,
    sync::{Arc, atomic::AtomicU64},
    time::Instant,
};

use axum::{
    Extension,
    extract::{MatchedPath, Request, State},
    http::{HeaderValue, Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use casebook_model::{access::Actor, findings::review::Stage, jobs::JobKind};
use casebook_service::{Error, Gauges, Service, new_secret};
use procfs_core::{FromRead, process::Status};
use prometheus_client::{
    encoding::text::encode_registry,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};
use tracing::Instrument;

use crate::api::Problem;

/// The `tracing` target of the line that each request gets.
pub const REQUEST_LOG: &str = "casebook::request";

type Labels = Vec<(&'static str, String)>;

pub struct Traffic {
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Traffic {
    pub fn new() -> Arc<Self> {
        let buckets = || Histogram::new([0.005, 0.025, 0.1, 0.5, 2.5, 10.0]);
        Arc::new(Self { requests: Family::default(), seconds: Family::new_with_constructor(buckets) })
    }
}

pub async fn watch(State(traffic): State<Arc<Traffic>>, request: Request, next: Next) -> Response {
    let is_plain =
        |id: &&str| (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let id = casebook_http::header(request.headers(), "x-request-id")
        .filter(is_plain)
        .map_or_else(|| new_secret()[..16].into(), str::to_owned);
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let known = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE];
    let method = if known.contains(request.method()) { request.method().to_string() } else { "other".into() };
    let span = tracing::error_span!("request", request_id = id);
    let began = Instant::now();
    let mut response = next.run(request).instrument(span.clone()).await;
    let status = response.status().as_u16();
    let seconds = began.elapsed().as_secs_f64();
    span.in_scope(|| tracing::info!(target: REQUEST_LOG, method, route, status, seconds, "answered"));
    let mut labels = vec![("method", method), ("route", route)];
    traffic.seconds.get_or_create(&labels).observe(seconds);
    labels.push(("status", status.to_string()));
    traffic.requests.get_or_create(&labels).inc();
    response
        .headers_mut()
        .extend(HeaderValue::from_str(&id).map(|id| (header::HeaderName::from_static("x-request-id"), id)));
    response
}

fn resident_bytes() -> Option<f64> {
    Some(Status::from_file("/proc/self/status").ok()?.vmrss? as f64 * 1024.0)
}

pub async fn metrics(
    State((service, traffic)): State<(Service, Arc<Traffic>)>,
    caller: Extension<Actor>,
) -> Result<Response, Problem> {
    let Gauges { totals, jobs } = service.gauges(&caller).await?;
    let mut registry = Registry::default();
    let mut gauge = |name: &str, help: &str, values: Vec<(Labels, f64)>| {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        values.into_iter().for_each(|(labels, value)| _ = family.get_or_create(&labels).set(value));
        registry.register(name, help, family);
    };
    let alone = |value: Option<f64>| value.map(|value| (Labels::new(), value)).into_iter().collect();
    let groups = |stage: &Stage| {
        (vec![("stage", stage.to_string())], totals.stages.get(stage).map_or(0.0, |count| *count as f64))
    };
    let states = |kind: &JobKind| {
        let (_, pending, failed) = jobs.iter().copied().find(|it| it.0 == *kind).unwrap_or((*kind, 0, 0));
        [("pending", pending), ("failed", failed)]
            .map(|(state, count)| (vec![("kind", kind.to_string()), ("state", state.into())], count as f64))
    };
    gauge("casebook_runs", "Runs that are stored", alone(Some(totals.runs as f64)));
    gauge("casebook_findings", "Findings that are stored", alone(Some(totals.findings as f64)));
    gauge("casebook_cost_usd", "All known cost", alone(totals.cost_usd.map(|cost| cost.dollars())));
    gauge("casebook_groups", "Groups at each stage", Stage::ALL.iter().map(groups).collect());
    gauge("casebook_jobs", "Background jobs", JobKind::ALL.iter().flat_map(states).collect());
    gauge("process_resident_memory_bytes", "This server's memory", alone(resident_bytes()));
    registry.register("casebook_requests", "Requests that this server has answered", traffic.requests.clone());
    registry.register("casebook_request_seconds", "The time until an answer began", traffic.seconds.clone());
    let mut text = String::new();
    encode_registry(&mut text, &registry)
        .and_then(|()| writeln!(text, "# EOF"))
        .map_err(|error| Error::Internal(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
