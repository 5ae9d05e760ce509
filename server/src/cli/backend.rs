//! Where a command does its work: on a database, or through a server.

use anyhow::Result;
use casebook_model::{
    access::Actor,
    figures::Report,
    finding::FindingRow,
    ids::TokenId,
    run::{Receipt, Upload},
    stored::PropertyRow,
    team::Token,
};
use casebook_service::{NewToken, Service, TokenRequest};
use reqwest::Method;

use super::remote::Remote;
use crate::api::{NewPassword, Problem};

pub enum Backend {
    Local(Service, Actor),
    Remote(Remote),
}

/// Whether an error is about one upload, so that the others are still worth trying.
pub fn is_refusal(error: &anyhow::Error) -> bool {
    let local = error.downcast_ref::<casebook_service::Error>().map(casebook_service::Error::status);
    matches!(local.or(error.downcast_ref::<Problem>().map(|problem| problem.status)), Some(403 | 409 | 413 | 422))
}

impl Backend {
    pub fn local(service: Service) -> Self {
        Self::Local(service, Actor::operator())
    }

    pub async fn upload(&self, upload: Upload, dry_run: bool) -> Result<Receipt> {
        let options = [("dry_run", dry_run)];
        match (self, upload) {
            (Self::Local(service, actor), upload) => Ok(service.upload(actor, upload, dry_run).await?),
            (Self::Remote(remote), Upload::Run(run)) => {
                remote.json(remote.request(Method::POST, &["runs"]).query(&options).json(&run)).await
            }
            (Self::Remote(remote), Upload::Loose(loose)) => {
                remote.json(remote.request(Method::POST, &["findings"]).query(&options).json(&loose)).await
            }
        }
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

    pub async fn report(&self, repo: Option<&str>) -> Result<Report> {
        match self {
            Self::Local(service, actor) => Ok(service.report(actor, repo).await?),
            Self::Remote(remote) => remote.get("report", &[("repo", repo)]).await,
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
