//! A repo's settings. A `/` in its name is written `%2F`.

use axum::{
    Json,
    extract::{Path, State},
};
use casebook_api::repos::settings::{RepoSettings, Section};
use casebook_model::{
    ingest::ci::CiSettings,
    proof::Recipe,
    upstream::{forge::ForgeSettings, policy::Policy, proposed_settings::ProposedSettings},
};
use casebook_service::Service;
use utoipa_axum::routes;

use super::{
    Body, Caller, Problem, Reply, Routes,
    safeguards::{Versioned, versioned},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_settings))
        .routes(routes!(proposed_settings))
        .routes(routes!(set_recipe))
        .routes(routes!(set_policy))
        .routes(routes!(set_forge))
        .routes(routes!(set_ci))
        .routes(routes!(lift_stop))
}

/// Get a repo's settings
#[utoipa::path(get, path = "/repos/{repo}/settings", tag = "settings", params(("repo" = String, Path)), responses((status = 200, body = RepoSettings)))]
async fn get_settings(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
) -> Result<Versioned<RepoSettings>, Problem> {
    let settings = service.repos().settings(&caller, &repo).await?;
    Ok(versioned(&Section::ALL.iter().map(|it| settings.version(*it)).collect::<Vec<_>>(), settings))
}

/// Get the forge and the address of the rules that the repo's source suggests
#[utoipa::path(get, path = "/repos/{repo}/settings/proposed", tag = "settings", params(("repo" = String, Path)), responses((status = 200, body = ProposedSettings)))]
async fn proposed_settings(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
) -> Reply<ProposedSettings> {
    Ok(Json(service.upstream().proposed_settings(&caller, &repo).await?))
}

/// Say where a repo's code is, and how its tests are run
#[utoipa::path(put, path = "/repos/{repo}/settings/replay", tag = "settings", params(("repo" = String, Path)), request_body = Recipe,
    responses((status = 200, body = RepoSettings)))]
async fn set_recipe(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(recipe): Body<Recipe>,
) -> Reply<RepoSettings> {
    Ok(Json(service.sources().set_recipe(&caller, &repo, &recipe).await?))
}

/// Say what the project is willing to receive
///
/// What is left out takes its default. While a maintainer's `stop` holds, any `channel` but `nothing` is refused.
#[utoipa::path(put, path = "/repos/{repo}/settings/policy", tag = "settings", params(("repo" = String, Path)), request_body = Policy,
    responses((status = 200, body = RepoSettings)))]
async fn set_policy(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(policy): Body<Policy>,
) -> Reply<RepoSettings> {
    Ok(Json(service.repos().set_policy(&caller, &repo, &policy).await?))
}

#[derive(serde::Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
struct LiftRequest {
    /// Why sending may go on. It is kept in the history.
    reason: String,
}

/// Lift a maintainer's request that nothing more be sent
///
/// The policy still says to send nothing, until you change it.
#[utoipa::path(post, path = "/repos/{repo}/lift-stop", tag = "settings", params(("repo" = String, Path)), request_body = LiftRequest,
    responses((status = 200, body = RepoSettings)))]
async fn lift_stop(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(request): Body<LiftRequest>,
) -> Reply<RepoSettings> {
    Ok(Json(service.offers().lift_stop(&caller, &repo, &request.reason).await?))
}

/// Say where the repo is hosted, and as whom to send
///
/// The token and the repo are tried first. If the forge refuses either, the answer is 422.
#[utoipa::path(put, path = "/repos/{repo}/settings/forge", tag = "settings", params(("repo" = String, Path)), request_body = ForgeSettings,
    responses((status = 200, body = RepoSettings)))]
async fn set_forge(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(forge): Body<ForgeSettings>,
) -> Reply<RepoSettings> {
    Ok(Json(service.upstream().set_forge(&caller, &repo, forge).await?))
}

/// Say which branch is the default
#[utoipa::path(put, path = "/repos/{repo}/settings/ci", tag = "settings", params(("repo" = String, Path)),
    request_body = CiSettings, responses((status = 200, body = RepoSettings)))]
async fn set_ci(
    State(service): State<Service>,
    caller: Caller,
    Path(repo): Path<String>,
    Body(settings): Body<CiSettings>,
) -> Reply<RepoSettings> {
    Ok(Json(service.repos().set_ci(&caller, &repo, &settings).await?))
}
