//! Figures and activity.

use axum::{
    Json,
    extract::{Query, State},
};
use casebook_model::{figures::Report, ids::EventId};
use casebook_service::{Activity, Service};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{Caller, Reply, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_report)).routes(routes!(list_activity))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct InRepo {
    repo: Option<String>,
}

/// Get cost and yield, in all and per repo
#[utoipa::path(get, path = "/report", tag = "reports", params(InRepo), responses((status = 200, body = Report)))]
async fn get_report(State(service): State<Service>, caller: Caller, Query(filter): Query<InRepo>) -> Reply<Report> {
    Ok(Json(service.report(&caller, filter.repo.as_deref()).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Older {
    /// Include the uploads of runs.
    #[serde(default)]
    runs: bool,
    /// The `next` of the page before.
    before: Option<i64>,
}

/// List events, 100 at a time
#[utoipa::path(get, path = "/activity", tag = "reports", params(Older), responses((status = 200, body = Activity)))]
async fn list_activity(State(service): State<Service>, caller: Caller, Query(page): Query<Older>) -> Reply<Activity> {
    Ok(Json(service.activity(&caller, page.runs, page.before.map(EventId)).await?))
}
