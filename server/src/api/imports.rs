//! Uploading files as tools wrote them.

use axum::{
    Json,
    extract::{DefaultBodyLimit, FromRequest, Multipart, Query, Request, State},
    http::header,
};
use casebook_app::upload::{MAX_UPLOAD, Received};
use casebook_service::{Error, ImportSummary, Service};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Caller, Problem, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(import_files)).layer(DefaultBodyLimit::max(MAX_UPLOAD))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct ImportOptions {
    /// Needed where the files do not name their repo. Where they name another, it wins, with a warning.
    repo: Option<String>,
    revision: Option<String>,
    /// For a run in CI.
    branch: Option<String>,
    campaign: Option<String>,
    /// For transcripts that do not name their model.
    model: Option<String>,
    /// The file's name, when the body is one file.
    name: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

/// Import files of any format that Casebook reads
///
/// Send several as `multipart/form-data`, or one file or archive as the body. Files that are sent
/// together form one run. If nothing can be imported the answer is 422; otherwise see `skipped`.
#[utoipa::path(post, path = "/imports", tag = "runs", params(ImportOptions),
    request_body(content(("multipart/form-data"), ("application/octet-stream"))), responses((status = 200, body = ImportSummary)))]
async fn import_files(
    State(service): State<Service>,
    caller: Caller,
    Query(given): Query<ImportOptions>,
    request: Request,
) -> Reply<ImportSummary> {
    service.ingest().check_uploader(&caller)?;
    let mut files = receive(request, given.name.as_deref().unwrap_or("upload")).await?;
    let named = [
        ("repo", given.repo),
        ("revision", given.revision),
        ("branch", given.branch),
        ("campaign", given.campaign),
        ("model", given.model),
    ];
    files.fields.extend(named.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    let summary = service.ingest().import_folder(&caller, files.root(), files.options()?, given.dry_run).await?;
    if [summary.runs, summary.findings, summary.inventory] == [Default::default(); 3] && !summary.skipped.is_empty() {
        let causes: Vec<String> =
            summary.skipped.iter().take(10).map(|note| format!("{}: {}", note.file, note.message)).collect();
        return Err(Error::Invalid(causes.join("\n")).into());
    }
    Ok(Json(summary))
}

async fn receive(request: Request, name: &str) -> Result<Received, Problem> {
    if request.headers().get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"multipart/")) {
        let parts = Multipart::from_request(request, &())
            .await
            .map_err(|error| Problem::new(error.status(), error.body_text()))?;
        return Ok(Received::multipart(parts, |_| Ok(())).await?);
    }
    let mut files = Received::empty()?;
    files.save_body(name, request.into_body()).await?;
    Ok(files)
}
