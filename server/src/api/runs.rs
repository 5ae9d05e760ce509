//! Uploading and reading runs.

use axum::{
    Json,
    extract::{Path, Query, Request, State},
    http::{StatusCode, header},
    response::Response,
};
use casebook_api::ingest::Pruning;
use casebook_formats::{ReadError, native};
use casebook_model::{
    access::Actor,
    ids::RunId,
    ingest::{
        run::{LooseFindings, Receipt, Run, Upload},
        source::Source,
    },
    reports::Filter,
};
use casebook_service::{Error, ImportKey, PruneRequest, RunDetail, RunPage, Service};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes};

pub(super) const MAX_UPLOAD: usize = 64 << 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(upload_run, list_runs))
        .routes(routes!(upload_findings))
        .routes(routes!(get_run))
        .routes(routes!(plan_pruning, prune))
        .routes(routes!(get_run_file))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UploadOptions {
    /// Say what would change, and change nothing.
    #[serde(default)]
    dry_run: bool,
    /// Any text of your own. Your uploads with the same are one import, and are undone together.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    import: ImportKey,
}

type Stored = Result<(StatusCode, Json<Receipt>), Problem>;

async fn store(
    service: &Service,
    actor: &Actor,
    request: Request,
    UploadOptions { dry_run, import }: UploadOptions,
    read: fn(Vec<u8>) -> Result<Upload, ReadError>,
) -> Stored {
    service.ingest().check_uploader(actor)?;
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("an upload holds at most {} MiB", MAX_UPLOAD >> 20));
    let length =
        request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if length.is_some_and(|length| length > MAX_UPLOAD) {
        return Err(too_large());
    }
    // Large bodies take turns, so that many at once cannot use up the memory.
    static MEGABYTES: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(16);
    let _room = MEGABYTES.acquire_many(length.map_or(8, |length| (length >> 20).min(16) as u32)).await;
    let bytes = axum::body::to_bytes(request.into_body(), MAX_UPLOAD).await.map_err(|_| too_large())?;
    let warning = casebook_formats::decode::warning(&bytes).map(|it| format!("the body: {it}"));
    let mut receipt =
        service.ingest().upload_within(actor, read(bytes.into()).map_err(Error::from)?, &import, dry_run).await?;
    receipt.warnings.extend(warning);
    let is_new = !dry_run && receipt.runs.new + receipt.findings.new > 0;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(receipt)))
}

/// Upload a run
///
/// It is stored whole or not at all. Sending it again is safe: that fills in what was unknown, and changes nothing else.
#[utoipa::path(post, path = "/runs", tag = "runs", params(UploadOptions), request_body = Run,
    responses((status = 201, body = Receipt, description = "Stored"), (status = 200, body = Receipt, description = "Known already")))]
async fn upload_run(
    State(service): State<Service>,
    caller: Caller,
    Query(options): Query<UploadOptions>,
    request: Request,
) -> Stored {
    let read = |bytes| native::run(Source { name: "run.json".into(), bytes }).map(|run| Upload::Run(Box::new(run)));
    store(&service, &caller, request, options, read).await
}

/// Upload findings whose run is not known
#[utoipa::path(post, path = "/findings", tag = "runs", params(UploadOptions), request_body = LooseFindings,
    responses((status = 201, body = Receipt, description = "Stored"), (status = 200, body = Receipt, description = "Known already")))]
async fn upload_findings(
    State(service): State<Service>,
    caller: Caller,
    Query(options): Query<UploadOptions>,
    request: Request,
) -> Stored {
    store(&service, &caller, request, options, |bytes| native::loose_findings(&bytes).map(Upload::Loose)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Older {
    /// The `next` of the page before.
    before: Option<i64>,
}

/// List runs, 100 at a time
#[utoipa::path(get, path = "/runs", tag = "runs", params(Filter, Older), responses((status = 200, body = RunPage)))]
async fn list_runs(
    State(service): State<Service>,
    caller: Caller,
    Query(filter): Query<Filter>,
    Query(page): Query<Older>,
) -> Reply<RunPage> {
    Ok(Json(service.ingest().runs(&caller, &filter, page.before.map(RunId)).await?))
}

/// Get one run
#[utoipa::path(get, path = "/runs/{id}", tag = "runs", params(("id" = i64, Path)), responses((status = 200, body = RunDetail)))]
async fn get_run(State(service): State<Service>, caller: Caller, Path(id): Path<RunId>) -> Reply<RunDetail> {
    Ok(Json(service.ingest().run(&caller, id).await?))
}

/// Download one of a run's files, byte for byte
#[utoipa::path(get, path = "/runs/{id}/files/{sha256}", tag = "runs", params(("id" = i64, Path), ("sha256" = String, Path)),
    responses((status = 200, content_type = "application/octet-stream")))]
async fn get_run_file(
    State(service): State<Service>,
    caller: Caller,
    Path((id, sha256)): Path<(RunId, String)>,
) -> Result<Response, Problem> {
    Ok(casebook_app::attachment(service.ingest().run_source(&caller, id, &sha256).await?))
}

/// See which files a prune would drop
#[utoipa::path(get, path = "/prune", tag = "mending", params(PruneRequest), responses((status = 200, body = Pruning)))]
async fn plan_pruning(
    State(service): State<Service>,
    caller: Caller,
    Query(request): Query<PruneRequest>,
) -> Reply<Pruning> {
    Ok(Json(service.ingest().plan_pruning(&caller, &request).await?))
}

/// Drop the files of old runs in which every test passed
///
/// Their results, and so every sum, stay. Runs with a failure, a finding or an agent's spend are left as they are.
#[utoipa::path(post, path = "/prune", tag = "mending", request_body = PruneRequest, responses((status = 200, body = Pruning)))]
async fn prune(State(service): State<Service>, caller: Caller, Body(request): Body<PruneRequest>) -> Reply<Pruning> {
    Ok(Json(service.ingest().prune(&caller, &request).await?))
}
