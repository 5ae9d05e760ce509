//! `casebook replay`

mod bulk;
mod sandboxing;
pub mod setup;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use casebook_api::proof::BatchRequest;
use casebook_model::{
    findings::replay_summary::ReplayOutcome,
    ids::FindingId,
    invalid::Invalid,
    proof::{Replay, check_git_url, split_package},
    text::counted,
};
use casebook_service::export::{Table, number, text};
use casebook_worker::{Origin, tell, with_replayer};
use serde::Serialize;

use self::bulk::Bulk;
pub use self::sandboxing::Sandboxing;
use super::{
    calls::Api,
    output::{Format, aligned, emit, plain},
};

#[derive(clap::Args)]
pub struct Command {
    /// The numbers of the reports to replay. Without any, --query chooses them
    #[arg(value_name = "FINDING_ID")]
    findings: Vec<i64>,
    /// Replay one report of each finding that this search matches, then its other reports until one is ready  [default: is:confirmed, then is:open]
    #[arg(long, allow_hyphen_values = true)]
    query: Option<String>,
    /// Only this many findings, from the top of the search
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Also replay the findings that have been replayed before
    #[arg(long)]
    again: bool,
    /// How many replays to do at once
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Where a repo has no source, look for it on PyPI, crates.io or npm, and approve what is found. That installs a stranger's code
    #[arg(long, conflicts_with = "origin")]
    guess_sources: bool,
    /// Take the code from PyPI, crates.io or npm, by the finding's language  [default: where the repo's settings say]
    #[arg(long, group = "origin", value_name = "NAME==VERSION")]
    package: Option<String>,
    /// Take the code from a folder, which is copied and left unchanged
    #[arg(long, group = "origin", value_name = "DIR")]
    source: Option<PathBuf>,
    /// Take the code from a git repository
    #[arg(long, group = "origin", value_name = "URL")]
    git: Option<String>,
    /// With --git  [default: the finding's revision, or the default branch]
    #[arg(long, requires = "git", value_name = "REV")]
    revision: Option<String>,
    #[arg(long, default_value = "table")]
    format: Format,
    #[command(flatten)]
    sandboxing: Sandboxing,
}

#[derive(Serialize)]
struct Replayed {
    finding: FindingId,
    #[serde(flatten)]
    replay: Replay,
}

fn table(all: &[Replayed]) -> Table {
    let cells = |Replayed { finding, replay }: &Replayed| {
        let it = replay.assessment.summary(replay.id, &replay.evidence);
        let fixed_in = it.fixed_in.or((it.fixed_in_latest != Some(true)).then(String::new));
        vec![
            number(Some(finding)),
            text(it.version),
            text(Some(it.outcome)),
            text(Some(it.patch)),
            text(it.fixed_in_latest),
            text(fixed_in),
            text(Some(it.regression_test)),
            text(Some(it.proved)),
            text(Some(it.ready)),
        ]
    };
    Table::new(
        "finding version outcome patch fixed_in_latest fixed_in regression_test proved ready",
        all.iter().map(cells),
    )
}

/// A folder is given by its full path, so that a worker finds it from anywhere.
pub fn git_url(given: &str) -> Result<String> {
    let url = std::fs::canonicalize(given).map_or(given.into(), |path| path.display().to_string());
    match check_git_url(&url) {
        Err(Invalid::GitUrl { .. }) => bail!("`{given}` is no git URL, and no folder that exists"),
        checked => Ok(checked.map(|()| url)?),
    }
}

impl Command {
    fn origin(&self) -> Result<Option<Origin>> {
        Ok(if let Some(package) = &self.package {
            split_package(package).map_err(anyhow::Error::msg)?;
            Some(Origin::Package(package.clone()))
        } else if let Some(folder) = &self.source {
            let found = folder.canonicalize().ok().filter(|it| it.is_dir());
            Some(Origin::Folder(found.with_context(|| format!("{} is not a folder", folder.display()))?))
        } else if let Some(url) = &self.git {
            Some(Origin::Git { url: git_url(url)?, revision: self.revision.clone() })
        } else {
            None
        })
    }

    pub async fn run(self, api: &Api) -> Result<()> {
        let given = self.origin()?;
        let bulk = Bulk::new(api, self.sandboxing.replayer()?, given, self.guess_sources, self.jobs.into());
        let ids: Vec<FindingId> = self.findings.into_iter().map(FindingId).collect();
        let mut all = bulk.named(&ids).await?;
        let failed = all.iter().filter(|it| it.replay.assessment.outcome == ReplayOutcome::Error).count();
        let mut shortfall =
            (failed > 0).then(|| format!("{} could not be replayed", counted(failed as i64, "finding")));
        if ids.is_empty() || self.query.is_some() || self.top.is_some() {
            let request = BatchRequest {
                query: self.query,
                top: self.top,
                again: self.again,
                is_own: true,
                findings: Vec::new(),
            };
            shortfall = bulk.batch(&request, &mut all).await?.or(shortfall);
        }
        emit(self.format, &all, || table(&all), || if all.is_empty() { String::new() } else { aligned(&table(&all)) })?;
        shortfall.map_or(Ok(()), |why| bail!(why))
    }
}
