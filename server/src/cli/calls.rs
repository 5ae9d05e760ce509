//! The commands' calls to the API, with their types.

use casebook_api::{
    access::Token,
    campaigns::{Campaign, Schedule},
    findings::FindingRow,
    inbox::Inbox,
    ingest::{PropertyRow, Pruning},
    proof::{Batch, BatchRequest},
    repos::{
        removal::Consequences,
        settings::{RepoSettings, Section},
    },
    upstream::Outgoing,
};
use casebook_client::{Client, Result};
use casebook_model::{
    ids::{BatchId, FindingId, TargetId, TokenId},
    ingest::run::{Receipt, Upload},
    proof::{
        Evidence, Replay,
        checker::CheckerTask,
        order::ReplayOrder,
        setup::{SetupCheck, SetupOrder, SetupReport},
        sources::{Guess, SourceSearch},
        suite::SuiteUpload,
    },
    reports::{Audit, Filter, Report},
    spend::price::Price,
    upstream::proposed_settings::ProposedSettings,
};
use casebook_service::{
    Answered, AuditRequest, BudgetReceipt, BudgetRequest, CheckBatchRequest, Export, ImportKey, ImportPage, IssueText,
    NewToken, PriceList, PricesLoaded, ProposalAnswer, PruneRequest, Queued, Removal, RerunRequest, Sources,
    TargetAction, TargetsRequest, TokenRequest,
};
use serde_json::{Value, json};

use super::answers::{DecisionCommand, VerdictCommand};
use crate::api::NewPassword;

#[derive(Clone)]
pub struct Api(pub Client);

/// What a command shows of a `Done`.
#[derive(serde::Deserialize)]
pub struct Told {
    pub summary: String,
    pub notices: Vec<String>,
}

impl Api {
    pub async fn upload(&self, upload: &Upload, import: &ImportKey, dry_run: bool) -> Result<Receipt> {
        let call = match upload {
            Upload::Run(run) => self.0.post(&["runs"]).json(run),
            Upload::Loose(loose) => self.0.post(&["findings"]).json(loose),
        };
        call.query(&(("dry_run", dry_run), ("import", import))).read().await
    }

    pub async fn inbox(&self) -> Result<Inbox> {
        self.0.get(&["inbox"]).read().await
    }

    pub async fn plan_pruning(&self, request: &PruneRequest) -> Result<Pruning> {
        self.0.get(&["prune"]).query(request).read().await
    }

    pub async fn prune(&self, request: &PruneRequest) -> Result<Pruning> {
        self.0.post(&["prune"]).json(request).read().await
    }

    pub async fn imports(&self) -> Result<ImportPage> {
        self.0.get(&["imports"]).read().await
    }

    pub async fn rename_repo(&self, repo: &str, name: &str) -> Result<()> {
        self.0.put(&["repos", repo, "name"]).json(&json!({ "name": name })).send().await.map(drop)
    }

    /// Does it, given the consequences that were shown. Otherwise it only asks for them.
    pub async fn mend(&self, removal: &Removal, shown: Option<&Consequences>) -> Result<Consequences> {
        let call = |path: &[&str]| match shown {
            Some(it) => self.0.post(path).json(&json!({ "confirm": it.version })),
            None => self.0.get(path),
        };
        let call = match removal {
            Removal::Delete { repo } => call(&["repos", repo, "deletion"]),
            Removal::Merge { repo, into } => call(&["repos", repo, "merge", into]),
            Removal::UndoImport(id) => call(&["imports", &id.to_string(), "undo"]),
            Removal::Sample => call(&["sample", "deletion"]),
        };
        call.read().await
    }

    pub async fn campaigns(&self, only: Option<String>) -> Result<Vec<Campaign>> {
        match only {
            Some(name) => Ok(vec![self.0.get(&["campaigns", &name]).read().await?]),
            None => self.0.get(&["campaigns"]).read().await,
        }
    }

    pub async fn findings(&self, query: &str, grouped: bool) -> Result<Vec<FindingRow>> {
        self.0.get(&["findings"]).query(&[("q", query), ("grouped", &grouped.to_string())]).read().await
    }

    pub async fn properties(&self, repo: Option<&str>) -> Result<Vec<PropertyRow>> {
        self.0.get(&["properties"]).query(&[("repo", repo)]).read().await
    }

    pub async fn export_to_propcheck(&self, repo: &str, store: Vec<u8>) -> Result<Vec<u8>> {
        self.0.post(&["properties", "propcheck"]).query(&[("repo", repo)]).bytes(store).send().await
    }

    pub async fn report(&self, filter: &Filter) -> Result<Report> {
        self.0.get(&["report"]).query(filter).read().await
    }

    pub async fn start_audit(&self, request: AuditRequest) -> Result<Audit> {
        self.0.post(&["audits"]).json(&request).read().await
    }

    pub async fn set_budget(&self, request: BudgetRequest) -> Result<BudgetReceipt> {
        self.0.post(&["budgets"]).json(&request).read().await
    }

    pub async fn prices(&self) -> Result<PriceList> {
        self.0.get(&["prices"]).read().await
    }

    pub async fn set_price(&self, price: Price) -> Result<PricesLoaded> {
        self.0.post(&["prices"]).json(&price).read().await
    }

    pub async fn load_prices(&self, file: Vec<u8>) -> Result<PricesLoaded> {
        self.0.post(&["prices", "litellm"]).bytes(file).read().await
    }

    pub async fn create_token(&self, request: &TokenRequest) -> Result<NewToken> {
        self.0.post(&["tokens"]).json(request).read().await
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.0.get(&["tokens"]).read().await
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<()> {
        self.0.delete(&["tokens", &id.to_string()]).send().await.map(drop)
    }

    pub async fn reset_password(&self, name: &str) -> Result<String> {
        self.0.post(&["members", name, "password"]).read().await.map(|it: NewPassword| it.password)
    }

    pub async fn settings(&self, repo: &str) -> Result<RepoSettings> {
        self.0.get(&["repos", repo, "settings"]).read().await
    }

    pub async fn save_settings(&self, repo: &str, section: Section, value: &Value) -> Result<RepoSettings> {
        self.0.put(&["repos", repo, "settings", section.word()]).json(value).read().await
    }

    pub async fn lift_stop(&self, repo: &str, reason: &str) -> Result<RepoSettings> {
        self.0.post(&["repos", repo, "lift-stop"]).json(&json!({ "reason": reason })).read().await
    }

    pub async fn outbox(&self, repo: Option<&str>) -> Result<Vec<Outgoing>> {
        self.0.get(&["outbox"]).query(&[("repo", repo)]).read().await
    }

    pub async fn proposed_settings(&self, repo: &str) -> Result<ProposedSettings> {
        self.0.get(&["repos", repo, "settings", "proposed"]).read().await
    }

    pub async fn issue_text(&self, id: FindingId) -> Result<IssueText> {
        self.0.get(&["findings", &id.to_string(), "issue"]).read().await
    }

    pub async fn export_submission(&self, id: FindingId) -> Result<Export> {
        self.0.get(&["findings", &id.to_string(), "export"]).read().await
    }

    pub async fn add_targets(&self, request: &TargetsRequest) -> Result<Queued> {
        self.0.post(&["targets"]).json(request).read().await
    }

    pub async fn request_check(&self, id: FindingId, errand: CheckerTask) -> Result<String> {
        let call = self.0.post(&["findings", &id.to_string(), "checks"]).json(&json!({ "errand": errand }));
        call.read().await.map(|it: Told| it.summary)
    }

    pub async fn start_checks(&self, request: &CheckBatchRequest) -> Result<Queued> {
        self.0.post(&["check-batches"]).json(request).read().await
    }

    pub async fn give_verdict(&self, id: FindingId, verdict: &VerdictCommand) -> Result<Told> {
        self.0.post(&["findings", &id.to_string(), "verdict"]).json(verdict).read().await
    }

    pub async fn decide(&self, id: FindingId, decision: &DecisionCommand) -> Result<Told> {
        self.0.post(&["findings", &id.to_string(), "decision"]).json(decision).read().await
    }

    pub async fn move_misplaced(&self, search: Option<&str>) -> Result<String> {
        self.0.post(&["misplaced", "move"]).query(&[("q", search)]).read().await.map(|it: Told| it.summary)
    }

    pub async fn steer_targets(&self, ids: Vec<i64>, action: TargetAction) -> Result<()> {
        self.0.post(&["target-actions"]).json(&json!({ "targets": ids, "action": action })).send().await.map(drop)
    }

    pub async fn brief(&self, id: TargetId) -> Result<Vec<u8>> {
        self.0.get(&["targets", &id.to_string(), "brief"]).send().await
    }

    pub async fn pause_campaign(&self, name: &str, paused: bool) -> Result<()> {
        self.0.put(&["campaigns", name, "pause"]).json(&json!({ "paused": paused })).send().await.map(drop)
    }

    pub async fn rerun_campaign(&self, name: &str, request: &RerunRequest) -> Result<Queued> {
        self.0.post(&["campaigns", name, "reruns"]).json(request).read().await
    }

    pub async fn set_schedule(&self, name: &str, schedule: Option<&Schedule>) -> Result<Campaign> {
        let path = ["campaigns", name, "schedule"];
        schedule.map_or(self.0.delete(&path), |schedule| self.0.put(&path).json(schedule)).read().await
    }

    pub async fn keep_suite(&self, upload: &SuiteUpload, dry_run: bool) -> Result<()> {
        self.0.post(&["suites"]).query(&[("dry_run", dry_run)]).json(upload).send().await.map(drop)
    }

    pub async fn replay_order(&self, id: FindingId) -> Result<ReplayOrder> {
        self.0.get(&["findings", &id.to_string(), "replay-order"]).read().await
    }

    pub async fn add_replay(&self, id: FindingId, evidence: Evidence) -> Result<Replay> {
        self.0.post(&["findings", &id.to_string(), "replays"]).json(&evidence).read().await
    }

    pub async fn start_batch(&self, request: &BatchRequest) -> Result<Batch> {
        self.0.post(&["replay-batches"]).json(request).read().await
    }

    pub async fn batch(&self, id: BatchId) -> Result<Batch> {
        self.0.get(&["replay-batches", &id.to_string()]).read().await
    }

    pub async fn stop_batch(&self, id: BatchId) -> Result<()> {
        self.0.post(&["replay-batches", &id.to_string(), "stop"]).send().await.map(drop)
    }

    pub async fn sources(&self, repo: Option<&str>) -> Result<Sources> {
        self.0.get(&["sources"]).query(&[("repo", repo)]).read().await
    }

    pub async fn source_search(&self, repo: &str) -> Result<SourceSearch> {
        self.0.get(&["repos", repo, "source-search"]).read().await
    }

    pub async fn propose_sources(&self, repo: &str, guesses: &[Guess]) -> Result<Sources> {
        self.0.post(&["repos", repo, "source-search"]).json(guesses).read().await
    }

    pub async fn answer_proposals(&self, answer: &ProposalAnswer) -> Result<Answered> {
        self.0.post(&["sources", "answers"]).json(answer).read().await
    }

    pub async fn setup_order(&self, repo: &str) -> Result<SetupOrder> {
        self.0.get(&["repos", repo, "setup-order"]).read().await
    }

    pub async fn add_setup_check(&self, repo: &str, report: &SetupReport) -> Result<SetupCheck> {
        self.0.post(&["repos", repo, "setup-check"]).json(report).read().await
    }
}
