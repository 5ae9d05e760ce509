//! Where a command does its work: on a database, or through a server.

use anyhow::Result;
use casebook_model::{
    access::Actor,
    finding::FindingRow,
    ids::TokenId,
    property::PropertyRow,
    report::{Audit, Filter, Report},
    run::{Receipt, Upload},
    spend::Price,
    team::Token,
};
use casebook_service::{
    AuditRequest, BudgetReceipt, BudgetRequest, NewToken, PriceList, PricesLoaded, Service, TokenRequest,
};
use reqwest::Method;

use super::remote::Remote;
use crate::api::{NewPassword, Problem};

#[derive(Clone)]
pub enum Backend {
    Local(Service, Actor),
    Remote(Remote),
}

impl Backend {
    pub fn local(service: Service) -> Self {
        Self::Local(service, Actor::operator())
    }

    /// For each upload, its receipt or why it was refused. An error is about none in particular.
    pub async fn upload(&self, uploads: Vec<Upload>, dry_run: bool) -> Result<Vec<Result<Receipt, String>>> {
        let remote = match self {
            Self::Local(service, actor) => {
                let outcomes = service.upload_all(actor, uploads, dry_run).await?;
                return Ok(outcomes.into_iter().map(|outcome| outcome.map_err(|error| error.to_string())).collect());
            }
            Self::Remote(remote) => remote,
        };
        let mut outcomes = Vec::new();
        for upload in uploads {
            let request = match &upload {
                Upload::Run(run) => remote.request(Method::POST, &["runs"]).json(run),
                Upload::Loose(loose) => remote.request(Method::POST, &["findings"]).json(loose),
            };
            outcomes.push(match remote.json(request.query(&[("dry_run", dry_run)])).await {
                Ok(receipt) => Ok(receipt),
                Err(error) => match error.downcast::<Problem>()? {
                    problem if matches!(problem.status, 403 | 409 | 413 | 422) => Err(problem.detail),
                    problem => return Err(problem.into()),
                },
            });
        }
        Ok(outcomes)
    }

    pub async fn findings(&self, query: &str, grouped: bool) -> Result<Vec<FindingRow>> {
        match self {
            Self::Local(service, actor) => Ok(service.all_findings(actor, query, grouped).await?),
            Self::Remote(remote) => remote.get("findings", &[("q", query), ("grouped", &grouped.to_string())]).await,
        }
    }

    pub async fn properties(&self, repo: Option<&str>) -> Result<Vec<PropertyRow>> {
        match self {
            Self::Local(service, actor) => Ok(service.properties(actor, repo).await?),
            Self::Remote(remote) => remote.get("properties", &[("repo", repo)]).await,
        }
    }

    pub async fn report(&self, filter: &Filter) -> Result<Report> {
        match self {
            Self::Local(service, actor) => Ok(service.report(actor, filter).await?),
            Self::Remote(remote) => remote.get("report", filter).await,
        }
    }

    pub async fn start_audit(&self, request: AuditRequest) -> Result<Audit> {
        match self {
            Self::Local(service, actor) => Ok(service.start_audit(actor, request).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["audits"]).json(&request)).await,
        }
    }

    pub async fn set_budget(&self, request: BudgetRequest) -> Result<BudgetReceipt> {
        match self {
            Self::Local(service, actor) => Ok(service.set_budget(actor, request).await?),
            Self::Remote(remote) => remote.post(&["budgets"], &request).await,
        }
    }

    pub async fn export_to_propcheck(&self, repo: &str, store: Vec<u8>) -> Result<String> {
        match self {
            Self::Local(service, actor) => Ok(service.export_to_propcheck(actor, repo, &store).await?),
            Self::Remote(remote) => {
                let request =
                    remote.request(Method::POST, &["properties", "propcheck"]).query(&[("repo", repo)]).body(store);
                Ok(remote.send(request).await?.text().await?)
            }
        }
    }

    pub async fn prices(&self) -> Result<PriceList> {
        match self {
            Self::Local(service, actor) => Ok(service.prices(actor).await?),
            Self::Remote(remote) => remote.get("prices", &()).await,
        }
    }

    pub async fn set_price(&self, price: Price) -> Result<PricesLoaded> {
        match self {
            Self::Local(service, actor) => Ok(service.set_price(actor, price).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["prices"]).json(&price)).await,
        }
    }

    pub async fn load_prices(&self, file: Vec<u8>) -> Result<PricesLoaded> {
        match self {
            Self::Local(service, actor) => Ok(service.load_prices(actor, &file).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["prices", "litellm"]).body(file)).await,
        }
    }

    pub async fn create_token(&self, request: &TokenRequest) -> Result<NewToken> {
        match self {
            Self::Local(service, actor) => Ok(service.create_token(actor, request).await?),
            Self::Remote(remote) => remote.json(remote.request(Method::POST, &["tokens"]).json(request)).await,
        }
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        match self {
            Self::Local(service, actor) => Ok(service.tokens(actor).await?),
            Self::Remote(remote) => remote.get("tokens", &()).await,
        }
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<()> {
        match self {
            Self::Local(service, actor) => Ok(service.revoke_token(actor, id).await?),
            Self::Remote(remote) => {
                remote.send(remote.request(Method::DELETE, &["tokens", &id.to_string()])).await.map(drop)
            }
        }
    }

    pub async fn reset_password(&self, name: &str) -> Result<String> {
        match self {
            Self::Local(service, actor) => Ok(service.reset_password(actor, name).await?),
            Self::Remote(remote) => remote
                .json(remote.request(Method::POST, &["members", name, "password"]))
                .await
                .map(|it: NewPassword| it.password),
        }
    }
}
