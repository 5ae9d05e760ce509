//! The JSON API under `/api/v1`. It takes bearer tokens and never cookies, so it cannot be forged.

mod batches;
mod campaigns;
mod checks;
mod findings;
mod hooks;
mod imports;
mod inventory;
mod local;
mod mail;
mod offers;
mod paging;
mod problem;
mod removal;
mod replays;
mod reports;
mod review;
mod runs;
mod safeguards;
mod settings;
mod sources;
mod team;
mod upstream;

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::Response,
    routing::{any, get},
};
use casebook_model::access::Actor;
use casebook_service::{Error, Service};
use serde::de::DeserializeOwned;
use utoipa::{
    OpenApi,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::router::OpenApiRouter;

pub use self::{local::Local, problem::Problem, team::NewPassword};

type Reply<T> = Result<Json<T>, Problem>;
type Caller = Extension<Actor>;
type Routes = OpenApiRouter<Service>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Casebook", description = "Runs in; scored, grouped and reviewed findings out. Errors are RFC 9457 problem documents."),
    components(schemas(Problem, casebook_api::upstream::hook::News)),
    security(("token" = []))
)]
struct Document;

/// Those that need a caller.
fn guarded_routes() -> Routes {
    let routes = [
        runs::routes(),
        imports::routes(),
        inventory::routes(),
        findings::routes(),
        review::routes(),
        replays::routes(),
        batches::routes(),
        sources::routes(),
        settings::routes(),
        reports::routes(),
        team::routes(),
        upstream::routes(),
        offers::routes(),
        hooks::routes(),
        campaigns::routes(),
        checks::routes(),
        mail::routes(),
        removal::routes(),
    ];
    routes.into_iter().fold(Routes::new(), Routes::merge)
}

pub fn router(service: Service) -> Router {
    let with_token = middleware::from_fn_with_state(service.clone(), authenticate);
    let routes = guarded_routes().layer(with_token.clone());
    let routes = routes.merge(offers::open_routes()).merge(hooks::open_routes()).merge(mail::open_routes());
    let (router, document) = OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", routes).split_for_parts();
    let document = Json(completed(document));
    router
        .route("/api/v1/openapi.json", get(async move || document).layer(with_token.clone()))
        .route(
            "/api/{*unknown}",
            any(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; see /api/v1/openapi.json"))
                .layer(with_token),
        )
        .layer(middleware::map_response(problem::for_plain_errors))
        .with_state(service)
}

/// Adds what is true of every operation: the token, and the problem document.
fn completed(mut document: openapi::OpenApi) -> openapi::OpenApi {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", scheme);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure =
        ResponseBuilder::new().description("The request failed").content(problem::CONTENT_TYPE, problem).build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
    document
}

pub async fn authenticate(
    State(service): State<Service>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let credentials =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim().to_owned());
    let token = token.ok_or(Error::Unauthenticated("send a token, as `Authorization: Bearer TOKEN`"))?;
    let actor = Actor { seen: safeguards::seen(request.headers()), ..service.access().token_actor(&token).await? };
    request.extensions_mut().insert(actor);
    Ok(safeguards::run_once(&service, &token, request, next).await)
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct InRepo {
    /// Without it, all repos that you can read.
    repo: Option<String>,
}

/// A body within its route's limit, which does not hold for this process's own requests.
struct RawBody(Bytes);

impl<S: Send + Sync> FromRequest<S> for RawBody {
    type Rejection = Problem;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, Problem> {
        if request.extensions().get::<local::IsLocal>().is_some() {
            DefaultBodyLimit::disable().apply(&mut request);
        }
        Bytes::from_request(request, state)
            .await
            .map(Self)
            .map_err(|error| Problem::new(error.status(), error.body_text()))
    }
}

/// A JSON body. A fault in it is named by its path.
struct Body<T>(T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let RawBody(bytes) = RawBody::from_request(request, state).await?;
        let text = str::from_utf8(&bytes)
            .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("the body is not UTF-8: {error}")))?;
        Ok(Self(casebook_formats::native::parse(text).map_err(casebook_service::Error::from)?))
    }
}
