//! `casebook sources` and `casebook check-setup`

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use casebook_model::{
    ids::ProposalId,
    proof::{
        setup::StepResult,
        sources::{Proposal, ProposalState},
    },
};
use casebook_service::{
    ProposalAnswer,
    export::{Table, number, text},
};
use casebook_worker::Replayer;

use super::{Api, Format, Sandboxing, aligned, emit, plain, with_replayer};

#[derive(clap::Args)]
pub struct SourcesCommand {
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// First look on PyPI, crates.io and npm for the repos that have no source, as a worker would. Nothing is installed
    #[arg(long)]
    find: bool,
    /// Approve these proposals, so that replays install what they name
    #[arg(long, num_args = 1.., value_name = "ID")]
    approve: Vec<i64>,
    /// Dismiss these proposals
    #[arg(long, num_args = 1.., value_name = "ID")]
    dismiss: Vec<i64>,
    #[arg(long, default_value = "table")]
    format: Format,
    #[command(flatten)]
    sandboxing: Sandboxing,
}

#[derive(clap::Args)]
pub struct CheckSetup {
    repo: String,
    /// Also write the whole log to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[arg(long, default_value = "table")]
    format: Format,
    #[command(flatten)]
    sandboxing: Sandboxing,
}

/// Stores what is found as proposals. Gives the reason if the search itself failed, which need hold up no other.
pub async fn look_for_sources(api: &Api, replayer: &Arc<Replayer>, repo: &str) -> Result<Option<String>> {
    let search = api.source_search(repo).await?;
    let found = if search.wanted.is_empty() {
        Ok(Vec::new())
    } else {
        with_replayer(replayer, move |it| it.locate(&search)).await?
    };
    match found {
        Ok(guesses) => Ok(api.propose_sources(repo, &guesses).await.map(|_| None)?),
        Err(error) => {
            let why = format!("cannot look for the source of `{repo}`: {error:#}");
            eprintln!("warning: {}", plain(&why));
            Ok(Some(why))
        }
    }
}

impl SourcesCommand {
    pub async fn run(self, api: &Api) -> Result<()> {
        let known = api.sources(self.repo.as_deref()).await?;
        for (ids, approve) in [(self.approve, true), (self.dismiss, false)].into_iter().filter(|it| !it.0.is_empty()) {
            let proposals: Vec<ProposalId> = ids.into_iter().map(ProposalId).collect();
            let is_answerable = |id: &&ProposalId| {
                known.proposals.iter().any(|it| it.id == **id && it.state != ProposalState::NotFound)
            };
            if let Some(id) = proposals.iter().find(|id| !is_answerable(id)) {
                bail!("no proposal that can be answered has the id {id}; see `casebook sources`");
            }
            api.answer_proposals(&ProposalAnswer { proposals, approve }).await?;
        }
        if self.find {
            let replayer = self.sandboxing.replayer()?;
            let failed = known.searches.into_iter().map(|job| job.repo);
            for repo in
                self.repo.clone().map_or_else(|| known.unsearched.into_iter().chain(failed).collect(), |it| vec![it])
            {
                look_for_sources(api, &replayer, &repo).await?;
            }
        }
        let sources = api.sources(self.repo.as_deref()).await?;
        let cells = |it: &Proposal| {
            let words = [
                it.repo.clone(),
                it.guess.module.clone(),
                it.state.to_string(),
                it.guess.describe(),
                it.guess.why.clone(),
            ];
            [number(Some(it.id))].into_iter().chain(words.map(|word| text(Some(word)))).collect()
        };
        let table = || Table::new("id repo module state source why", sources.proposals.iter().map(cells));
        for (repos, what) in [
            (&sources.unsearched, "Not looked for yet; give --find"),
            (&sources.unknown, "No report names a module to look for"),
        ] {
            if !repos.is_empty() {
                eprintln!("{what}: {}", plain(&repos.join(", ")));
            }
        }
        emit(self.format, &sources, table, || aligned(&table()))
    }
}

impl CheckSetup {
    pub async fn run(self, api: &Api) -> Result<()> {
        let order = api.setup_order(&self.repo).await?;
        let report = with_replayer(&self.sandboxing.replayer()?, move |it| it.check_setup(&order)).await?;
        let check = api.add_setup_check(&self.repo, &report).await?;
        if let Some(file) = &self.log {
            std::fs::write(file, &report.log).with_context(|| format!("cannot write {}", file.display()))?;
        }
        let cells = |it: &StepResult| {
            [it.step.word(), if it.passed { "passed" } else { "failed" }, &it.detail].map(|it| text(Some(it))).into()
        };
        let table = || Table::new("step result detail", check.steps.iter().map(cells));
        emit(self.format, &check, table, || aligned(&table()))?;
        let failed = check.steps.iter().find(|it| !it.passed).map(|it| it.step.word());
        ensure!(
            failed.is_none(),
            "the step `{}` failed; --log FILE keeps all that it printed",
            failed.unwrap_or_default()
        );
        Ok(())
    }
}
