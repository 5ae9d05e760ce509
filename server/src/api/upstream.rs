//! Summaries, descriptions, the outbox, and what was filed.

use axum::{
    Json,
    extract::{OriginalUri, Path, Query, State},
    response::IntoResponse,
};
use casebook_api::upstream::Outgoing;
use casebook_model::{
    findings::challenge::Challenge,
    ids::FindingId,
    upstream::writing::{Description, MaintainerSummary},
};
use casebook_service::{Done, Export, FollowUpRequest, IssueText, LinkRequest, Preview, Service, WaiverRequest};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Body, Caller, Problem, Reply, Routes, paging};

type Id = Path<FindingId>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(outbox))
        .routes(routes!(set_pitch))
        .routes(routes!(set_description))
        .routes(routes!(waive, withdraw_waiver))
        .routes(routes!(reply))
        .routes(routes!(preview))
        .routes(routes!(export_submission))
        .routes(routes!(issue_text))
        .routes(routes!(ask_on_forge))
        .routes(routes!(follow_up))
        .routes(routes!(link_submission, unlink_submission))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct OutboxQuery {
    /// Without it, all repos that you can read.
    repo: Option<String>,
    /// 1 to 5,000. Without it or `after`, all are sent.
    limit: Option<usize>,
    /// From the `Link` header of the page before.
    after: Option<String>,
}

/// List what is held, with the reasons, and what has gone upstream
#[utoipa::path(get, path = "/outbox", tag = "upstream", params(OutboxQuery),
    responses((status = 200, body = Vec<Outgoing>, headers(("Link" = String, description = "`rel=\"next\"`, if there are more")))))]
async fn outbox(
    State(service): State<Service>,
    caller: Caller,
    OriginalUri(uri): OriginalUri,
    Query(OutboxQuery { repo, limit, after }): Query<OutboxQuery>,
) -> Result<impl IntoResponse, Problem> {
    let limit = paging::limit(limit, after.is_some())?.unwrap_or(usize::MAX);
    let page = service.upstream().outbox_page(&caller, repo.as_deref(), after.as_deref(), limit).await?;
    Ok((paging::link(&uri, page.next), Json(page.lines)))
}

/// Write the summary that a maintainer will see
#[utoipa::path(put, path = "/findings/{id}/pitch", tag = "upstream", params(("id" = i64, Path)), request_body = MaintainerSummary,
    responses((status = 200, body = Done)))]
async fn set_pitch(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(pitch): Body<MaintainerSummary>,
) -> Reply<Done> {
    Ok(Json(service.write_ups().set_summary(&caller, id, pitch).await?))
}

/// Let a fix go out although it has not passed a challenge
///
/// The waiver lapses if the fix is edited, or if a new replay gives that challenge another result. The answer is 409 if
/// the challenge has passed.
#[utoipa::path(put, path = "/findings/{id}/waivers/{challenge}", tag = "upstream",
    params(("id" = i64, Path), ("challenge" = Challenge, Path)), request_body = WaiverRequest, responses((status = 200, body = Done)))]
async fn waive(
    State(service): State<Service>,
    caller: Caller,
    Path((id, challenge)): Path<(FindingId, Challenge)>,
    Body(request): Body<WaiverRequest>,
) -> Reply<Done> {
    Ok(Json(service.upstream().waive(&caller, id, challenge, request).await?))
}

/// Withdraw a waiver
#[utoipa::path(delete, path = "/findings/{id}/waivers/{challenge}", tag = "upstream",
    params(("id" = i64, Path), ("challenge" = Challenge, Path)), responses((status = 200, body = Done)))]
async fn withdraw_waiver(
    State(service): State<Service>,
    caller: Caller,
    Path((id, challenge)): Path<(FindingId, Challenge)>,
) -> Reply<Done> {
    Ok(Json(service.upstream().withdraw_waiver(&caller, id, challenge).await?))
}

/// Write the description of the pull request or issue
#[utoipa::path(put, path = "/findings/{id}/description", tag = "upstream", params(("id" = i64, Path)), request_body = Description,
    responses((status = 200, body = Done)))]
async fn set_description(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<Description>,
) -> Reply<Done> {
    Ok(Json(service.write_ups().set_description(&caller, id, it).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReplyRequest {
    /// Markdown.
    body: String,
    /// The `by` of the question. The default is whoever asked last.
    to: Option<String>,
}

/// Reply to a maintainer's question
#[utoipa::path(post, path = "/findings/{id}/replies", tag = "upstream", params(("id" = i64, Path)), request_body = ReplyRequest,
    responses((status = 200, body = Done)))]
async fn reply(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<ReplyRequest>,
) -> Reply<Done> {
    Ok(Json(service.write_ups().reply(&caller, id, &it.body, it.to.as_deref()).await?))
}

/// See what would go out, and what holds it
#[utoipa::path(get, path = "/findings/{id}/preview", tag = "upstream", params(("id" = i64, Path)), responses((status = 200, body = Preview)))]
async fn preview(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Preview> {
    Ok(Json(service.upstream().preview(&caller, id).await?))
}

/// Get the `git am` patch and its text, in a repo with no forge
///
/// If anything else holds it, the answer is 409.
#[utoipa::path(get, path = "/findings/{id}/export", tag = "upstream", params(("id" = i64, Path)), responses((status = 200, body = Export)))]
async fn export_submission(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Export> {
    Ok(Json(service.upstream().export_submission(&caller, id).await?))
}

/// Link a pull request or issue that was filed elsewhere, or record the outcome of one
#[utoipa::path(post, path = "/findings/{id}/submissions", tag = "upstream", params(("id" = i64, Path)), request_body = LinkRequest,
    responses((status = 200, body = Done)))]
async fn link_submission(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<LinkRequest>,
) -> Reply<Done> {
    Ok(Json(service.upstream().link_submission(&caller, id, &it).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct UnlinkQuery {
    url: String,
}

/// Take back the link to a pull request or issue that was filed elsewhere
#[utoipa::path(delete, path = "/findings/{id}/submissions", tag = "upstream", params(("id" = i64, Path), UnlinkQuery),
    responses((status = 200, body = Done)))]
async fn unlink_submission(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Query(it): Query<UnlinkQuery>,
) -> Reply<Done> {
    Ok(Json(service.upstream().unlink_submission(&caller, id, &it.url).await?))
}

/// Get a short report that a person can file as an issue
#[utoipa::path(get, path = "/findings/{id}/issue", tag = "upstream", params(("id" = i64, Path)), responses((status = 200, body = IssueText)))]
async fn issue_text(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<IssueText> {
    Ok(Json(service.upstream().issue_text(&caller, id).await?))
}

/// Ask on the forge whether the fix is wanted
///
/// The preview's `question` has the text. If anything holds it, the answer is 409.
#[utoipa::path(post, path = "/findings/{id}/question", tag = "upstream", params(("id" = i64, Path)), responses((status = 200, body = Done)))]
async fn ask_on_forge(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Done> {
    Ok(Json(service.upstream().ask_on_forge(&caller, id).await?))
}

/// Reply on the forge, rebase, push a new version to the pull request, or withdraw it
///
/// It is done in the background. Until then, or if it fails, it is among the submission's `follow_ups`.
#[utoipa::path(post, path = "/findings/{id}/follow-ups", tag = "upstream", params(("id" = i64, Path)), request_body = FollowUpRequest,
    responses((status = 200, body = Done)))]
async fn follow_up(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(it): Body<FollowUpRequest>,
) -> Reply<Done> {
    Ok(Json(service.upstream().follow_up(&caller, id, it).await?))
}
