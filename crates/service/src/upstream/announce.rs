//! Outgoing webhooks. Only admins of all repos manage them, since they make the server call an address.

use std::sync::Arc;

use casebook_api::{
    history::Change,
    upstream::hook::{Hook, HookForm, News, NewsKind},
};
use casebook_forge::{TIME_LIMIT, signature::sign};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{FindingId, HookId, RepoId},
    jobs::JobKind,
    mistake::InField,
    upstream::forge::Secret,
};
use casebook_store::{Endpoint, LeasedJob, NewJob, Store, Subject, Tx};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::gate_input::is_security;
use crate::{
    Error, Result, Service,
    access::{secrets::new_secret, vault::Vault},
    clock::Clock,
    guard,
    history::HistoryService,
    jobs::{JobFailure, ServerJob},
};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HookRequest {
    #[schema(value_type = String)]
    pub url: Secret,
    pub form: HookForm,
    /// Without it, every repo.
    pub repo: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct NewHook {
    pub id: HookId,
    /// The key of the HMAC in `X-Casebook-Signature-256`. It is not shown again.
    #[schema(value_type = String)]
    pub secret: Secret,
}

/// Posts the delivery with this id to its webhook.
pub(crate) struct AnnounceJob(i64);

impl ServerJob for AnnounceJob {
    const KIND: JobKind = JobKind::Announce;
    const AT_ONCE: usize = 4;

    fn from_row(row: &LeasedJob) -> Self {
        Self(row.subject)
    }

    async fn run(self, service: &Service) -> std::result::Result<(), JobFailure> {
        service.hooks().deliver(self.0).await
    }
}

/// Outgoing webhooks.
#[derive(Clone)]
pub struct HookService {
    store: Store,
    clock: Clock,
    vault: Vault,
    public_url: Option<Arc<str>>,
    history: HistoryService,
}

impl Service {
    pub fn hooks(&self) -> HookService {
        HookService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            vault: self.vault.clone(),
            public_url: self.public_url.clone(),
            history: self.history(),
        }
    }
}

impl HookService {
    pub async fn list(&self, actor: &Actor) -> Result<Vec<Hook>> {
        guard::require(actor, Ability::Manage, None)?;
        Ok(self.store.read().await?.hooks().await?)
    }

    pub async fn add_hook(&self, actor: &Actor, HookRequest { url, form, repo }: HookRequest) -> Result<NewHook> {
        guard::require(actor, Ability::Manage, None)?;
        let host = casebook_http::url(url.0.trim()).in_field("url")?.host_str().unwrap_or_default().to_owned();
        let mut db = self.store.write().await?;
        let repo = guard::managed(&mut db, actor, repo.as_deref()).await?;
        let to = Endpoint { url, secret: Secret(new_secret()), form };
        let id = db.add_hook(&self.vault.seal_endpoint(&to)?, &host, repo, &actor.name).await?;
        self.history.record(&mut db, &actor.name, Subject::Team(None), Change::HookAdded { host });
        db.commit().await?;
        Ok(NewHook { id, secret: to.secret })
    }

    pub async fn remove_hook(&self, actor: &Actor, id: HookId) -> Result<()> {
        guard::require(actor, Ability::Manage, None)?;
        let mut db = self.store.write().await?;
        let host = db.remove_hook(id).await?.ok_or_else(|| Error::NotFound(format!("webhook {id}")))?;
        self.history.record(&mut db, &actor.name, Subject::Team(None), Change::HookRemoved { host });
        Ok(db.commit().await?)
    }

    /// Queues the deliveries in the transaction of the change itself, so that neither exists without the other.
    pub(crate) async fn announce(
        &self,
        db: &mut Tx,
        event: NewsKind,
        (repo, finding): (RepoId, Option<FindingId>),
        text: String,
        url: Option<String>,
    ) -> Result<()> {
        let mut title = None;
        if let Some(id) = finding {
            let text = db.finding_text(id).await?;
            let write_up = db.write_up(id).await?;
            title = text.filter(|it| !is_security(&write_up, &it.claim)).map(|it| it.claim.title);
        }
        let name = db.repos(&Scope::Repos(vec![repo])).await?.pop().map(|it| it.name).unwrap_or_default();
        let page = self.public_url.as_ref().zip(finding).map(|(home, id)| format!("{home}/findings/{id}"));
        let news = News { event, at: self.clock.now(), repo: name, finding, title, text, url: url.or(page) };
        for subject in db.add_deliveries(repo, &news).await? {
            db.queue_job(NewJob { kind: JobKind::Announce, subject, repo, finding: None }, self.clock.now()).await?;
        }
        Ok(())
    }

    /// A delivery may arrive twice; its id then is the same.
    async fn deliver(&self, id: i64) -> std::result::Result<(), JobFailure> {
        let Some((to, news)) = self.store.read().await?.delivery(id).await? else { return Ok(()) };
        let to = self.vault.open_endpoint(to).map_err(|error| JobFailure::Retry(error.to_string()))?;
        let body = match to.form {
            HookForm::Json => json!(news),
            HookForm::Slack => json!({ "text": news.for_slack(), "unfurl_links": false }),
        };
        let url = casebook_http::url(to.url.0.trim()).map_err(|error| JobFailure::Fail(error.to_string()))?;
        let body = body.to_string();
        let unreachable =
            |error| JobFailure::Retry(format!("cannot reach the webhook: {}", casebook_http::cause(error)));
        let request = (casebook_http::client(&url).timeout(TIME_LIMIT).build().map_err(unreachable)?.post(url))
            .header("content-type", "application/json")
            .header("x-casebook-event", news.event.word())
            .header("x-casebook-delivery", id)
            .header("x-casebook-signature-256", sign(&to.secret.0, body.as_bytes()));
        let response = request.body(body).send().await.map_err(unreachable)?;
        let refusal = format!("the webhook answered {}", response.status());
        match casebook_http::asked_wait(response.headers()) {
            _ if response.status().is_success() => {}
            Some(wait) => return Err(JobFailure::Wait(wait, refusal)),
            None => return Err(JobFailure::Retry(refusal)),
        }
        let mut db = self.store.write().await?;
        db.remove_delivery(id).await?;
        Ok(db.commit().await?)
    }
}
