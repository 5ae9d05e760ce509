//! Properties and prices.

use axum::{
    Json,
    extract::{DefaultBodyLimit, OriginalUri, Path, Query, State},
    http::header,
    response::IntoResponse,
};
use casebook_api::{ingest::PropertyRow, versions};
use casebook_app::upload::MAX_SIDE_FILE;
use casebook_model::{ids::PropertyId, spend::price::Price};
use casebook_service::{PriceList, PricesLoaded, PropertyChange, PropertyDetail, PropertyPage, Service};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Body, Caller, Problem, RawBody, Reply, Routes, paging,
    safeguards::{Versioned, versioned},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(export_to_propcheck))
        .routes(routes!(load_prices))
        .layer(DefaultBodyLimit::max(MAX_SIDE_FILE))
        .routes(routes!(list_properties))
        .routes(routes!(get_property, change_property))
        .routes(routes!(list_prices, set_price))
        .routes(routes!(remove_price))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct PropertyQuery {
    /// Without it, all repos that you can read.
    repo: Option<String>,
    /// True for only the plain tests, and false for only the others.
    plain: Option<bool>,
    /// 1 to 5,000. Without it or `after`, all are sent.
    limit: Option<usize>,
    /// From the `Link` header of the page before.
    after: Option<i64>,
}

/// List properties
#[utoipa::path(get, path = "/properties", tag = "properties", params(PropertyQuery),
    responses((status = 200, body = Vec<PropertyRow>, headers(("Link" = String, description = "`rel=\"next\"`, if there are more")))))]
async fn list_properties(
    State(service): State<Service>,
    caller: Caller,
    OriginalUri(uri): OriginalUri,
    Query(PropertyQuery { repo, plain, limit, after }): Query<PropertyQuery>,
) -> Result<impl IntoResponse, Problem> {
    let page = match paging::limit(limit, after.is_some())? {
        Some(limit) => {
            service.ingest().property_page(&caller, repo.as_deref(), plain, after.map(PropertyId), limit).await?
        }
        None => {
            let mut rows = service.ingest().properties(&caller, repo.as_deref()).await?;
            rows.retain(|it| plain.is_none_or(|plain| it.plain == plain));
            PropertyPage { rows, next: None }
        }
    };
    Ok((paging::link(&uri, page.next), Json(page.rows)))
}

/// Get a property with its history of results
#[utoipa::path(get, path = "/properties/{id}", tag = "properties", params(("id" = i64, Path)), responses((status = 200, body = PropertyDetail)))]
async fn get_property(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<PropertyId>,
) -> Result<Versioned<PropertyDetail>, Problem> {
    let detail = service.ingest().property(&caller, id).await?;
    Ok(versioned(&[versions::property(&detail.property)], detail))
}

/// Change a property, which marks it as human-verified
#[utoipa::path(post, path = "/properties/{id}", tag = "properties", params(("id" = i64, Path)), request_body = PropertyChange,
    responses((status = 200, body = PropertyRow)))]
async fn change_property(
    State(service): State<Service>,
    caller: Caller,
    Path(id): Path<PropertyId>,
    Body(change): Body<PropertyChange>,
) -> Reply<PropertyRow> {
    Ok(Json(service.ingest().change_property(&caller, id, change).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfRepo {
    repo: String,
}

/// Write a repo's human-verified statuses into propcheck's store
#[utoipa::path(post, path = "/properties/propcheck", tag = "properties", params(OfRepo),
    request_body(content = Object, description = "`.propcheck/properties.json`"), responses((status = 200, body = Object)))]
async fn export_to_propcheck(
    State(service): State<Service>,
    caller: Caller,
    Query(of): Query<OfRepo>,
    RawBody(store): RawBody,
) -> Result<impl IntoResponse, Problem> {
    Ok((
        [(header::CONTENT_TYPE, "application/json")],
        service.ingest().export_to_propcheck(&caller, &of.repo, &store).await?,
    ))
}

/// List prices, in dollars per million tokens
#[utoipa::path(get, path = "/prices", tag = "prices", responses((status = 200, body = PriceList)))]
async fn list_prices(State(service): State<Service>, caller: Caller) -> Reply<PriceList> {
    Ok(Json(service.prices().list(&caller).await?))
}

/// Set one model's price
#[utoipa::path(post, path = "/prices", tag = "prices", request_body = Price, responses((status = 200, body = PricesLoaded)))]
async fn set_price(State(service): State<Service>, caller: Caller, Body(price): Body<Price>) -> Reply<PricesLoaded> {
    Ok(Json(service.prices().set_price(&caller, price).await?))
}

/// Remove one model's price
#[utoipa::path(delete, path = "/prices/models/{model}", tag = "prices", params(("model" = String, Path)), responses((status = 200, body = PricesLoaded)))]
async fn remove_price(
    State(service): State<Service>,
    caller: Caller,
    Path(model): Path<String>,
) -> Reply<PricesLoaded> {
    Ok(Json(service.prices().remove_price(&caller, &model).await?))
}

/// Load LiteLLM's price file; prices that were set here stay
#[utoipa::path(post, path = "/prices/litellm", tag = "prices", request_body = Object, responses((status = 200, body = PricesLoaded)))]
async fn load_prices(State(service): State<Service>, caller: Caller, RawBody(file): RawBody) -> Reply<PricesLoaded> {
    Ok(Json(service.prices().load_prices(&caller, &file).await?))
}
