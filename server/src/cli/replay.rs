//! `casebook replay`

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use casebook_model::{
    ids::FindingId,
    replay::{Evidence, Replay, ReplayOrder, ReplayOutcome, assess::Assessment, check_git_url, split_package},
    text::counted,
};
use casebook_service::export::{Table, number, text};
use casebook_worker::{Isolation, Origin, Replayer, Settings, agent::Checkouts};
use reqwest::Method;
use serde::Serialize;

use super::{
    backend::Backend,
    output::{Format, aligned, emit, plain},
};

/// How a report's code is run.
#[derive(clap::Args)]
pub struct Sandboxing {
    /// Run reports' code with no sandbox, with all your rights
    #[arg(long)]
    no_sandbox: bool,
    /// The Python to test with
    #[arg(long, env = "CASEBOOK_PYTHON", default_value = "python3", value_name = "PROGRAM")]
    python: String,
    /// The longest that one test may run  [default: the repo's setting, or 20 to 120 by its kind]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3_600))]
    timeout: Option<u64>,
    /// The most memory that one test may use
    #[arg(long, default_value = "4096", value_name = "MIB", value_parser = clap::value_parser!(u64).range(64..=1 << 30))]
    memory: u64,
    /// Where fetched code is kept  [default: your cache directory]
    #[arg(long, env = "CASEBOOK_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Do not try the latest version
    #[arg(long)]
    no_latest: bool,
}

impl Sandboxing {
    fn cache(&self) -> Result<PathBuf> {
        let usual = || directories::ProjectDirs::from("", "", "casebook").map(|it| it.cache_dir().to_owned());
        self.cache.clone().or_else(usual).context("no home directory is known; give --cache")
    }

    pub fn checkouts(&self) -> Result<Checkouts> {
        Checkouts::new(&self.cache()?, &self.python)
    }

    pub fn replayer(self) -> Result<Arc<Replayer>> {
        if self.no_sandbox {
            eprintln!("warning: there is no sandbox, so reports' code runs with all your rights");
        }
        let settings = Settings {
            isolation: if self.no_sandbox { Isolation::None } else { Isolation::Bubblewrap },
            cache: self.cache()?,
            python: self.python,
            timeout: self.timeout.map(Duration::from_secs),
            memory_mib: self.memory,
            skip_latest: self.no_latest,
        };
        Ok(Arc::new(Replayer::new(settings)?))
    }
}

#[derive(clap::Args)]
pub struct Command {
    #[arg(required = true, value_name = "FINDING_ID")]
    findings: Vec<i64>,
    /// Take the code from PyPI  [default: where the repo's settings say]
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

pub async fn gather(replayer: &Arc<Replayer>, order: ReplayOrder, origin: Origin) -> Result<Evidence> {
    let replayer = replayer.clone();
    Ok(tokio::task::spawn_blocking(move || replayer.replay(&order, &origin)).await?)
}

pub fn tell(finding: FindingId, it: &Assessment) {
    let fixed = if it.fixed_in_latest == Some(true) { " It is fixed in the latest version." } else { "" };
    eprintln!("{}", plain(&format!("#{finding}: {}{fixed} Patch: {}", it.why, it.patch_why)));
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
            let url = std::fs::canonicalize(url).map_or(url.clone(), |path| path.display().to_string());
            check_git_url(&url).map_err(anyhow::Error::msg)?;
            Some(Origin::Git { url, revision: self.revision.clone() })
        } else {
            None
        })
    }

    pub async fn run(self, backend: &Backend) -> Result<()> {
        let given = self.origin()?;
        let replayer = self.sandboxing.replayer()?;
        // A mistyped id is told before anything slow begins.
        let mut orders = Vec::new();
        for id in self.findings {
            let order = backend.replay_order(FindingId(id)).await?;
            orders.push((replayer.origin(&order, given.clone())?, order));
        }
        let mut all = Vec::new();
        for (origin, order) in orders {
            let finding = order.finding;
            let replay = backend.add_replay(finding, gather(&replayer, order, origin).await?).await?;
            tell(finding, &replay.assessment);
            all.push(Replayed { finding, replay });
        }
        let cells = |Replayed { finding, replay: Replay { assessment: it, evidence, .. } }: &Replayed| {
            let version = evidence.before.as_ref().map(|side| &side.version);
            vec![
                number(Some(finding)),
                text(version),
                text(Some(it.outcome)),
                text(Some(it.patch)),
                text(it.fixed_in_latest),
            ]
        };
        let table = || Table::new("finding version outcome patch fixed_in_latest", all.iter().map(cells));
        emit(self.format, &all, table, || aligned(&table()))?;
        match all.iter().filter(|it| it.replay.assessment.outcome == ReplayOutcome::Error).count() {
            0 => Ok(()),
            failed => bail!("{} could not be replayed", counted(failed as i64, "finding")),
        }
    }
}

impl Backend {
    async fn replay_order(&self, id: FindingId) -> Result<ReplayOrder> {
        match self {
            Self::Local(service, actor) => Ok(service.replay_order(actor, id).await?),
            Self::Remote(remote) => {
                remote.json(remote.request(Method::GET, &["findings", &id.to_string(), "replay-order"])).await
            }
        }
    }

    async fn add_replay(&self, id: FindingId, evidence: Evidence) -> Result<Replay> {
        match self {
            Self::Local(service, actor) => Ok(service.add_replay(actor, id, evidence).await?),
            Self::Remote(remote) => remote.post(&["findings", &id.to_string(), "replays"], &evidence).await,
        }
    }
}
