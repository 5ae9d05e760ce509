//! The calls behind `replay`, `sources` and `check-setup`.

use anyhow::Result;
use casebook_model::{
    ids::{BatchId, FindingId},
    replay::{
        Evidence, Replay, ReplayOrder,
        batch::{Batch, BatchRequest},
        setup::{SetupCheck, SetupOrder, SetupReport},
        sources::{Guess, SourceSearch},
    },
};
use casebook_service::{Answered, ProposalAnswer, Sources};
use reqwest::Method;

use super::Backend;

impl Backend {
    pub(super) async fn replay_order(&self, id: FindingId) -> Result<ReplayOrder> {
        match self {
            Self::Local(service, actor) => Ok(service.replay_order(actor, id).await?),
            Self::Remote(remote) => remote.read(&["findings", &id.to_string(), "replay-order"]).await,
        }
    }

    pub(super) async fn add_replay(&self, id: FindingId, evidence: Evidence) -> Result<Replay> {
        match self {
            Self::Local(service, actor) => Ok(service.add_replay(actor, id, evidence).await?),
            Self::Remote(remote) => remote.post(&["findings", &id.to_string(), "replays"], &evidence).await,
        }
    }

    pub(super) async fn start_batch(&self, request: &BatchRequest) -> Result<Batch> {
        match self {
            Self::Local(service, actor) => Ok(service.start_batch(actor, request).await?),
            Self::Remote(remote) => remote.post(&["replay-batches"], request).await,
        }
    }

    pub(super) async fn batch(&self, id: BatchId) -> Result<Batch> {
        match self {
            Self::Local(service, actor) => Ok(service.batch(actor, id).await?),
            Self::Remote(remote) => remote.read(&["replay-batches", &id.to_string()]).await,
        }
    }

    pub(super) async fn stop_batch(&self, id: BatchId) -> Result<()> {
        match self {
            Self::Local(service, actor) => Ok(service.stop_batch(actor, id).await?),
            Self::Remote(remote) => {
                remote.send(remote.request(Method::POST, &["replay-batches", &id.to_string(), "stop"])).await.map(drop)
            }
        }
    }

    pub(super) async fn sources(&self, repo: Option<&str>) -> Result<Sources> {
        match self {
            Self::Local(service, actor) => Ok(service.sources(actor, repo).await?),
            Self::Remote(remote) => remote.get("sources", &[("repo", repo)]).await,
        }
    }

    pub(super) async fn source_search(&self, repo: &str) -> Result<SourceSearch> {
        match self {
            Self::Local(service, actor) => Ok(service.source_search(actor, repo).await?),
            Self::Remote(remote) => remote.read(&["repos", repo, "source-search"]).await,
        }
    }

    pub(super) async fn propose_sources(&self, repo: &str, guesses: &[Guess]) -> Result<Sources> {
        match self {
            Self::Local(service, actor) => Ok(service.propose_sources(actor, repo, guesses).await?),
            Self::Remote(remote) => remote.post(&["repos", repo, "source-search"], &guesses).await,
        }
    }

    pub(super) async fn answer_proposals(&self, answer: &ProposalAnswer) -> Result<Answered> {
        match self {
            Self::Local(service, actor) => Ok(service.answer_proposals(actor, answer).await?),
            Self::Remote(remote) => remote.post(&["sources", "answers"], answer).await,
        }
    }

    pub(super) async fn setup_order(&self, repo: &str) -> Result<SetupOrder> {
        match self {
            Self::Local(service, actor) => Ok(service.setup_order(actor, repo).await?),
            Self::Remote(remote) => remote.read(&["repos", repo, "setup-order"]).await,
        }
    }

    pub(super) async fn add_setup_check(&self, repo: &str, report: &SetupReport) -> Result<SetupCheck> {
        match self {
            Self::Local(service, actor) => Ok(service.add_setup_check(actor, repo, report.clone()).await?),
            Self::Remote(remote) => remote.post(&["repos", repo, "setup-check"], report).await,
        }
    }
}
