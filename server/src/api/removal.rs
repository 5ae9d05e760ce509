//! Renaming, merging and deleting repos, undoing imports, and removing the sample. GET shows what would go, and POST does it.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use casebook_api::repos::removal::Consequences;
use casebook_model::{ids::ImportId, repo::Repo, version::Version};
use casebook_service::{ImportPage, Removal, Service};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Body, Caller, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(rename_repo))
        .routes(routes!(preview_delete_repo, delete_repo))
        .routes(routes!(preview_merge_repo, merge_repo))
        .routes(routes!(list_imports))
        .routes(routes!(preview_undo_import, undo_import))
        .routes(routes!(preview_delete_sample, delete_sample))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    /// The `version` that GET gave. If more or less would go now, the answer is 409.
    confirm: Version,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewName {
    name: String,
}

/// Rename a repo; its old name still leads to it
#[utoipa::path(put, path = "/repos/{repo}/name", tag = "mending", params(("repo" = String, Path)), request_body = NewName, responses((status = 200, body = Repo)))]
async fn rename_repo(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(it): Body<NewName>,
) -> Reply<Repo> {
    Ok(Json(service.repos().rename_repo(&caller, &repo, &it.name).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Older {
    /// The `next` of the page before.
    before: Option<i64>,
}

/// List the imports that can be undone, 20 at a time
#[utoipa::path(get, path = "/imports", tag = "mending", params(Older), responses((status = 200, body = ImportPage)))]
async fn list_imports(State(service): State<Service>, caller: Caller, Query(page): Query<Older>) -> Reply<ImportPage> {
    Ok(Json(service.repos().imports(&caller, page.before.map(ImportId)).await?))
}

/// See what deleting a repo would remove
#[utoipa::path(get, path = "/repos/{repo}/deletion", tag = "mending", params(("repo" = String, Path)), responses((status = 200, body = Consequences)))]
async fn preview_delete_repo(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().consequences(&caller, &Removal::Delete { repo }).await?))
}

/// Delete a repo
#[utoipa::path(post, path = "/repos/{repo}/deletion", tag = "mending", params(("repo" = String, Path)),
    request_body = Confirmation, responses((status = 200, body = Consequences)))]
async fn delete_repo(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(it): Body<Confirmation>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().remove(&caller, &Removal::Delete { repo }, &it.confirm).await?))
}

/// See what merging a repo into another would do
#[utoipa::path(get, path = "/repos/{repo}/merge/{into}", tag = "mending", params(("repo" = String, Path), ("into" = String, Path)), responses((status = 200, body = Consequences)))]
async fn preview_merge_repo(
    State(service): State<Service>,
    caller: Caller,
    Path((repo, into)): Path<(String, String)>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().consequences(&caller, &Removal::Merge { repo, into }).await?))
}

/// Merge a repo into another
#[utoipa::path(post, path = "/repos/{repo}/merge/{into}", tag = "mending", params(("repo" = String, Path), ("into" = String, Path)),
    request_body = Confirmation, responses((status = 200, body = Consequences)))]
async fn merge_repo(
    State(service): State<Service>,
    caller: Caller,
    Path((repo, into)): Path<(String, String)>,
    Body(it): Body<Confirmation>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().remove(&caller, &Removal::Merge { repo, into }, &it.confirm).await?))
}

/// See what undoing an import would remove
#[utoipa::path(get, path = "/imports/{id}/undo", tag = "mending", params(("id" = i64, Path)), responses((status = 200, body = Consequences)))]
async fn preview_undo_import(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<ImportId>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().consequences(&caller, &Removal::UndoImport(id)).await?))
}

/// Undo an import
#[utoipa::path(post, path = "/imports/{id}/undo", tag = "mending", params(("id" = i64, Path)),
    request_body = Confirmation, responses((status = 200, body = Consequences)))]
async fn undo_import(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<ImportId>,
    Body(it): Body<Confirmation>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().remove(&caller, &Removal::UndoImport(id), &it.confirm).await?))
}

/// See what removing the sample would remove
#[utoipa::path(get, path = "/sample/deletion", tag = "mending", responses((status = 200, body = Consequences)))]
async fn preview_delete_sample(State(service): State<Service>, caller: Caller) -> Reply<Consequences> {
    Ok(Json(service.repos().consequences(&caller, &Removal::Sample).await?))
}

/// Remove the sample, if nobody has worked on it since you looked
#[utoipa::path(post, path = "/sample/deletion", tag = "mending", request_body = Confirmation, responses((status = 200, body = Consequences)))]
async fn delete_sample(
    State(service): State<Service>,
    caller: Caller,
    Body(it): Body<Confirmation>,
) -> Reply<Consequences> {
    Ok(Json(service.repos().remove(&caller, &Removal::Sample, &it.confirm).await?))
}
