//! Searching and reading findings.

use axum::{
    Json,
    extract::{OriginalUri, Path, Query, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use casebook_api::{access::SavedView, findings::FindingRow};
use casebook_model::{
    findings::claim::Claim,
    ids::{FindingId, ViewId},
};
use casebook_service::{Alike, Error, FindingDetail, FindingPage, PageRequest, Service, sarif};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    Body, Caller, Problem, Reply, Routes,
    paging::{self, MAX_PAGE},
    safeguards::{Versioned, versioned},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_findings))
        .routes(routes!(export_sarif))
        .routes(routes!(get_finding))
        .routes(routes!(get_finding_source))
        .routes(routes!(find_alike))
        .routes(routes!(list_views, save_view))
        .routes(routes!(remove_view))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Search {
    /// A search, such as `repo:numpy score:>=12 is:unreviewed "round trip"`.
    #[serde(default, alias = "query")]
    q: String,
    /// One finding per group, as the queue shows them.
    #[serde(default)]
    grouped: bool,
    /// The size of a page. Without it, all matches come at once.
    #[param(minimum = 1, maximum = 5000)]
    limit: Option<usize>,
    /// Taken from the `Link` header of the page before.
    after: Option<String>,
}

/// Search findings, the best first
#[utoipa::path(get, path = "/findings", tag = "findings", params(Search),
    responses((status = 200, body = Vec<FindingRow>, headers(("Link" = String, description = "`rel=\"next\"`, if there are more")))))]
async fn list_findings(
    State(service): State<Service>,
    caller: Caller,
    OriginalUri(uri): OriginalUri,
    Query(search): Query<Search>,
) -> Result<Response, Problem> {
    let Search { q, grouped, limit, after } = search;
    let Some(limit) = paging::limit(limit, after.is_some())? else {
        return streamed(service, caller.0, PageRequest { query: q, grouped, after, limit: MAX_PAGE }).await;
    };
    let page = service.findings().list(&caller, &PageRequest { query: q, grouped, after, limit }).await?;
    Ok((paging::link(&uri, page.next), Json(page.rows)).into_response())
}

/// All matches as one JSON list, of which one page at a time is in memory.
async fn streamed(
    service: Service,
    actor: casebook_model::access::Actor,
    request: PageRequest,
) -> Result<Response, Problem> {
    let first = service.findings().list(&actor, &request).await?;
    let chunks = futures_util::stream::try_unfold((Some(first), "["), move |(page, before)| {
        let service = service.clone();
        let actor = actor.clone();
        let request = request.clone();
        async move {
            let Some(FindingPage { rows, next }) = page else { return Ok::<_, Error>(None) };
            let list = serde_json::to_string(&rows).map_err(|error| Error::Internal(error.to_string()))?;
            let before = if rows.is_empty() { before.trim_matches(',') } else { before };
            let chunk = [before, &list[1..list.len() - 1], if next.is_some() { "" } else { "]" }].concat();
            let page = if next.is_some() {
                Some(service.findings().list(&actor, &PageRequest { after: next, ..request }).await?)
            } else {
                None
            };
            Ok(Some((chunk, (page, ","))))
        }
    });
    // Compression may ask again after the end.
    let body = axum::body::Body::from_stream(futures_util::StreamExt::fuse(chunks));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Export {
    /// A search.
    #[serde(default)]
    q: String,
    /// One finding per group.
    #[serde(default)]
    grouped: bool,
}

/// Get findings as SARIF 2.1.0
#[utoipa::path(get, path = "/findings.sarif", tag = "findings", params(Export), responses((status = 200, content_type = "application/sarif+json")))]
async fn export_sarif(
    State(service): State<Service>,
    caller: Caller,
    Query(it): Query<Export>,
) -> Result<Response, Problem> {
    let log = sarif::log(&service.findings().findings_to_export(&caller, &it.q, it.grouped).await?, &it.q);
    Ok(([(header::CONTENT_TYPE, "application/sarif+json")], log.to_string()).into_response())
}

/// Get all about one finding
#[utoipa::path(get, path = "/findings/{id}", tag = "findings", params(("id" = i64, Path)), responses((status = 200, body = FindingDetail)))]
async fn get_finding(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<FindingId>,
) -> Result<Versioned<FindingDetail>, Problem> {
    let detail = service.findings().detail(&caller, id).await?;
    Ok(versioned(&detail.versions(), detail))
}

/// Download a finding's report, byte for byte
#[utoipa::path(get, path = "/findings/{id}/source", tag = "findings", params(("id" = i64, Path)),
    responses((status = 200, content_type = "application/octet-stream")))]
async fn get_finding_source(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<FindingId>,
) -> Result<Response, Problem> {
    Ok(casebook_app::attachment(service.findings().finding_source(&caller, id).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ViewRequest {
    /// List every finding, and not one for each group.
    #[serde(default)]
    each: bool,
    name: String,
    query: String,
}

/// List your saved views
#[utoipa::path(get, path = "/views", tag = "findings", responses((status = 200, body = Vec<SavedView>)))]
async fn list_views(State(service): State<Service>, caller: Caller) -> Reply<Vec<SavedView>> {
    Ok(Json(service.findings().views(&caller).await?))
}

/// Save a view, replacing yours of the same name
#[utoipa::path(post, path = "/views", tag = "findings", request_body = ViewRequest, responses((status = 200, body = SavedView)))]
async fn save_view(State(service): State<Service>, caller: Caller, Body(view): Body<ViewRequest>) -> Reply<SavedView> {
    Ok(Json(service.findings().save_view(&caller, &view.name, &view.query, view.each).await?))
}

/// Remove a saved view
#[utoipa::path(delete, path = "/views/{id}", tag = "findings", params(("id" = i64, Path)), responses((status = 204)))]
async fn remove_view(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<ViewId>,
) -> Result<StatusCode, Problem> {
    service.findings().remove_view(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ask whether a failure is known
///
/// It gives up to five findings that are like it, and stores nothing.
#[utoipa::path(post, path = "/repos/{repo}/alike", tag = "findings", params(("repo" = String, Path)), request_body = Claim,
    responses((status = 200, body = Vec<Alike>)))]
async fn find_alike(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(claim): Body<Claim>,
) -> Reply<Vec<Alike>> {
    Ok(Json(service.findings().alike(&caller, &repo, claim).await?))
}
