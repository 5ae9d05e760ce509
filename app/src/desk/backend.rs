//! What stands behind the desk's server functions.

use std::sync::{Arc, OnceLock};

use axum::{
    Json,
    extract::Request as HttpRequest,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use casebook_islands::desk::{Caller, Id, List, ListRequest, Pane, Refusal, Remedy, Request, Saved, api::Backend};
use casebook_model::{ids::FindingId, version::Version};
use casebook_service::RequestKey;
use leptos::{prelude::*, reactive::computed::ScopedFuture};
use server_fn::{ServerFn, axum::AxumServerFnBackend};

use super::{
    Listing,
    perform::{made, next_page, perform},
};
use crate::{
    failure::Failure,
    form::{Feedback, Typed, refuse_foreign},
    kit::sentence,
    to::Href,
    visit::{Guest, Visit},
};

/// Far more than a note and a full selection need.
const MAX_REQUEST: usize = 2 << 20;

pub fn refusal(failure: &Failure) -> Refusal {
    let remedy = match (failure.unseen(), failure.status.as_u16()) {
        (Some(it), _) => Remedy::See { version: it.version.0.clone(), sides: it.sides.clone() },
        (None, 401 | 429..) => Remedy::Retry,
        (None, _) => Remedy::None,
    };
    Refusal { message: sentence(&failure.message), remedy, pane: None }
}

/// Runs a server function for whoever is signed in. Another site cannot send JSON, so no token is needed.
pub async fn serve<F: ServerFn<Server = AxumServerFnBackend>>(guest: Guest, request: HttpRequest) -> Response {
    let (parts, body) = request.into_parts();
    let admitted = async {
        refuse_foreign(&parts.headers, "application/json")?;
        let visit = guest.signed_in().await?;
        Ok((visit, axum::body::to_bytes(body, MAX_REQUEST).await.map_err(Failure::invalid)?))
    };
    let (visit, body) = match admitted.await {
        Ok(admitted) => admitted,
        Err(failure) => {
            let body = Json(refusal(&failure));
            return (failure.status, body).into_response();
        }
    };
    let backend = Arc::new(Desk { visit, status: OnceLock::new() });
    let owner = Owner::new();
    let call = owner.with(|| {
        provide_context::<Arc<dyn Backend>>(backend.clone());
        ScopedFuture::new(F::run_on_server(HttpRequest::from_parts(parts, body.into())))
    });
    let mut response = call.await;
    // server_fn gives every error the status 500. One that we did not raise is about the arguments.
    if response.status().is_server_error() {
        *response.status_mut() = backend.status.get().copied().unwrap_or(StatusCode::BAD_REQUEST);
    }
    response
}

struct Desk {
    visit: Visit,
    status: OnceLock<StatusCode>,
}

impl Desk {
    /// The visit, as if it were to the caller's page.
    fn visit(&self, caller: Caller) -> Result<Visit, Failure> {
        if self.visit.actor.user().map(|it| it.0) != Some(caller.user) {
            let why = format!(
                "this browser is signed in as {} now; sign in as yourself again, then retry",
                self.visit.actor.name
            );
            return Err(Failure::new(StatusCode::UNAUTHORIZED, why));
        }
        let mut visit = self.visit.at(Href::local(&caller.address).ok_or_else(|| Failure::invalid("that is no page"))?);
        visit.guest.key = caller.key;
        Ok(visit)
    }

    fn refuse(&self, failure: Failure) -> Refusal {
        self.status.get_or_init(|| failure.status);
        refusal(&failure)
    }
}

async fn load_pane(visit: &Visit, id: Id) -> Result<Arc<Pane>, Failure> {
    let detail = visit.service().findings().detail(&visit.actor, FindingId(id)).await?;
    Ok(Listing::of(visit)?.pane(detail))
}

async fn save(mut visit: Visit, Request { command, seen, .. }: Request) -> Result<Saved, Failure> {
    visit.actor.seen = Some(seen.into_iter().map(Version).collect());
    let listing = Listing::of(&visit)?;
    let repos = visit.service().repos().list(&visit.actor).await?;
    let done = perform(&visit, &command).await?;
    let made = done.findings.iter().flat_map(|row| made(&visit.actor, &command.action, row));
    Ok(Saved {
        summary: [vec![done.summary], done.notices].concat().join(". ").replace("..", "."),
        action: done.action.map(|id| id.0),
        rows: listing.rows(&done.findings, &repos),
        next_page: next_page(&command).map(|page| page.to_string()),
        made: made.map(|it| it.0).collect(),
    })
}

#[async_trait::async_trait]
impl Backend for Desk {
    async fn pane(&self, caller: Caller, id: Id) -> Result<Arc<Pane>, Refusal> {
        async { load_pane(&self.visit(caller)?, id).await }.await.map_err(|it| self.refuse(it))
    }

    async fn list(&self, caller: Caller, request: ListRequest) -> Result<List, Refusal> {
        let list = async {
            let visit = self.visit(caller)?;
            Ok(Listing::of(&visit)?.load(request, &visit.service().repos().list(&visit.actor).await?).await?.list)
        };
        list.await.map_err(|it| self.refuse(it))
    }

    async fn act(&self, caller: Caller, request: Request) -> Result<Saved, Refusal> {
        let key = RequestKey::new(&(caller.user, &request.key));
        let mut visit = self.visit(caller).map_err(|it| self.refuse(it))?;
        let form = Typed(request.form.clone());
        let finding = request.command.findings.first().copied();
        let failure = match visit.service().once(key, save(visit.clone(), request)).await {
            Ok(saved) => return Ok(saved),
            Err(failure) => failure,
        };
        let mut pane = None;
        if let Some(id) = finding
            && !form.0.is_empty()
            && failure.unseen().is_none()
        {
            visit.guest.feedback = Some(Arc::new(Feedback::keeping(form, Some(failure.clone()))));
            pane = load_pane(&visit, id).await.ok();
        }
        Err(Refusal { pane, ..self.refuse(failure) })
    }
}
