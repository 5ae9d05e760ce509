//! Answering, regrouping and undoing.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use casebook_model::{
    findings::review::{Reason, VerdictKind},
    ids::{ActionId, EventId, FindingId},
};
use casebook_service::{DecisionRequest, Done, RatingRequest, Service, VerdictRequest};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Body, Caller, Reply, Routes};

type Id = Path<FindingId>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(give_verdict, reopen))
        .routes(routes!(give_verdicts))
        .routes(routes!(decide))
        .routes(routes!(rate))
        .routes(routes!(comment))
        .routes(routes!(assign))
        .routes(routes!(merge))
        .routes(routes!(split))
        .routes(routes!(move_to_repo))
        .routes(routes!(move_misplaced))
        .routes(routes!(undo))
}

/// Give a verdict, which covers the finding's group
///
/// If someone else has given another, the answer is 409 and names theirs.
#[utoipa::path(post, path = "/findings/{id}/verdict", tag = "review", params(("id" = i64, Path)), request_body = VerdictRequest,
    responses((status = 200, body = Done)))]
async fn give_verdict(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(request): Body<VerdictRequest>,
) -> Reply<Done> {
    Ok(Json(service.review().give_verdict(&caller, id, &request).await?))
}

/// Take the verdict off a finding's group, whoever gave it
#[utoipa::path(delete, path = "/findings/{id}/verdict", tag = "review", params(("id" = i64, Path)), responses((status = 200, body = Done)))]
async fn reopen(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Done> {
    Ok(Json(service.review().reopen(&caller, id).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BulkVerdict {
    /// 1 to 500.
    findings: Vec<FindingId>,
    verdict: VerdictKind,
    reason: Option<Reason>,
    note: Option<String>,
    #[serde(default)]
    replaces: Vec<EventId>,
}

/// Give one verdict on many groups
///
/// Groups on which someone else has given another verdict are left, and named in `notices`.
#[utoipa::path(post, path = "/verdicts", tag = "review", request_body = BulkVerdict, responses((status = 200, body = Done)))]
async fn give_verdicts(State(service): State<Service>, caller: Caller, Body(bulk): Body<BulkVerdict>) -> Reply<Done> {
    let BulkVerdict { findings, verdict, reason, note, replaces } = bulk;
    Ok(Json(
        service.review().give_verdicts(&caller, &findings, &VerdictRequest { verdict, reason, note, replaces }).await?,
    ))
}

/// Accept or decline, as a maintainer
#[utoipa::path(post, path = "/findings/{id}/decision", tag = "review", params(("id" = i64, Path)), request_body = DecisionRequest,
    responses((status = 200, body = Done)))]
async fn decide(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(request): Body<DecisionRequest>,
) -> Reply<Done> {
    Ok(Json(service.review().decide(&caller, id, &request).await?))
}

/// Override one dimension of the score
#[utoipa::path(post, path = "/findings/{id}/rating", tag = "review", params(("id" = i64, Path)), request_body = RatingRequest,
    responses((status = 200, body = Done)))]
async fn rate(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(request): Body<RatingRequest>,
) -> Reply<Done> {
    Ok(Json(service.review().rate(&caller, id, &request).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Comment {
    /// Markdown.
    body: String,
}

/// Comment
#[utoipa::path(post, path = "/findings/{id}/comments", tag = "review", params(("id" = i64, Path)), request_body = Comment,
    responses((status = 200, body = Done)))]
async fn comment(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(comment): Body<Comment>,
) -> Reply<Done> {
    Ok(Json(service.review().comment(&caller, id, &comment.body).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Assignee {
    /// A member's name, or null for nobody.
    member: Option<String>,
}

/// Assign the finding's group
#[utoipa::path(post, path = "/findings/{id}/assignee", tag = "review", params(("id" = i64, Path)), request_body = Assignee,
    responses((status = 200, body = Done)))]
async fn assign(State(service): State<Service>, caller: Caller, Path(id): Id, Body(to): Body<Assignee>) -> Reply<Done> {
    Ok(Json(service.review().assign(&caller, id, to.member.as_deref()).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Merge {
    /// Its whole group joins this finding's.
    finding: FindingId,
}

/// Merge two groups
#[utoipa::path(post, path = "/findings/{id}/merge", tag = "review", params(("id" = i64, Path)), request_body = Merge,
    responses((status = 200, body = Done)))]
async fn merge(State(service): State<Service>, caller: Caller, Path(id): Id, Body(other): Body<Merge>) -> Reply<Done> {
    Ok(Json(service.review().merge(&caller, id, other.finding).await?))
}

/// Give a finding a group of its own
#[utoipa::path(post, path = "/findings/{id}/split", tag = "review", params(("id" = i64, Path)), responses((status = 200, body = Done)))]
async fn split(State(service): State<Service>, caller: Caller, Path(id): Id) -> Reply<Done> {
    Ok(Json(service.review().split(&caller, id).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Move {
    repo: String,
}

/// Move a finding, with its group, to another repo
#[utoipa::path(post, path = "/findings/{id}/move", tag = "review", params(("id" = i64, Path)), request_body = Move,
    responses((status = 200, body = Done)))]
async fn move_to_repo(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Id,
    Body(to): Body<Move>,
) -> Reply<Done> {
    Ok(Json(service.review().move_to_repo(&caller, id, &to.repo).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Among {
    /// A search. Only its groups move.
    #[serde(default)]
    q: String,
}

/// Move every open group that is plainly in the wrong repo
#[utoipa::path(post, path = "/misplaced/move", tag = "review", params(Among), responses((status = 200, body = Done)))]
async fn move_misplaced(State(service): State<Service>, caller: Caller, Query(among): Query<Among>) -> Reply<Done> {
    Ok(Json(service.review().move_misplaced(&caller, &among.q, None).await?))
}

/// Undo one of your own actions, or a merge that replay made
#[utoipa::path(post, path = "/actions/{id}/undo", tag = "review", params(("id" = i64, Path)), responses((status = 200, body = Done)))]
async fn undo(State(service): State<Service>, caller: Caller, Path(id): Path<ActionId>) -> Reply<Done> {
    Ok(Json(service.review().undo(&caller, id).await?))
}
