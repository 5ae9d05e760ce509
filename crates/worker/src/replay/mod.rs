//! Replaying findings, re-running suites, and checking and finding repos' code.
//!
//! Start at `proof`, which takes one finding through all its steps. `versions` chooses the code, `environment`
//! builds it, and `runner` runs checks on it: Python in a `session`, and other languages on a `bench`.

mod affected;
mod bench;
mod bisect;
mod builder;
mod contract;
mod derive;
mod environment;
mod exchange;
mod fitting;
mod index;
mod locate;
mod project;
mod proof;
mod python;
mod releases;
mod rerun;
mod runner;
mod session;
mod setup;
mod signs;
mod suite_bench;
mod test_files;
mod versions;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use casebook_model::{
    findings::claim::Claim,
    proof::{
        Evidence, Recipe, modules,
        order::{ReplayOrder, RunContext},
        setup::SetupOrder,
        split_package,
    },
};

use self::{builder::Builder, python::Pythons};
use crate::{
    cache::Cache,
    sandbox::{Isolation, Sandbox, proxy::AllowedHost},
};

/// Where the code under test comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// `NAME` or `NAME==VERSION`.
    Package(String),
    Git {
        url: String,
        revision: Option<String>,
    },
    Folder(PathBuf),
    /// The text of each file, by its path.
    Files(BTreeMap<String, String>),
    /// A module of Python's own library.
    Standard(String),
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub isolation: Isolation,
    /// Beyond the package registries, for installs and agents.
    pub allowed_hosts: Vec<AllowedHost>,
    pub cache: PathBuf,
    pub cache_gib: f64,
    /// Without it, the one that the run used, or else `python3`.
    pub python: Option<String>,
    /// Overrides the repo's.
    pub timeout: Option<Duration>,
    pub memory_mib: u64,
    pub skip_latest: bool,
}

pub struct Replayer {
    settings: Settings,
    sandbox: Sandbox,
    cache: Cache,
    pythons: Pythons,
    /// The builds that failed lately, so that a repo's findings do not each wait for the same failure.
    failed_builds: Mutex<HashMap<String, (Instant, String)>>,
}

/// What a replay and a setup check both start from.
#[derive(Clone, Copy)]
struct Subject<'a> {
    repo: &'a str,
    revision: Option<&'a str>,
    claim: &'a Claim,
    recipe: &'a Recipe,
    context: &'a RunContext,
}

impl<'a> From<&'a ReplayOrder> for Subject<'a> {
    fn from(ReplayOrder { repo, revision, claim, recipe, context, .. }: &'a ReplayOrder) -> Self {
        Self { repo, revision: revision.as_deref(), claim, recipe, context }
    }
}

impl<'a> From<&'a SetupOrder> for Subject<'a> {
    fn from(SetupOrder { repo, revision, claim, recipe, context }: &'a SetupOrder) -> Self {
        Self { repo, revision: revision.as_deref(), claim, recipe, context }
    }
}

impl Subject<'_> {
    /// The origin that is `given`, or else the repo's, at the finding's revision where none is named.
    fn origin(&self, given: Option<Origin>) -> Result<Origin> {
        let known = || {
            let files = Some(self.context.files.clone()).filter(|it| !it.is_empty()).map(Origin::Files);
            let git = self.recipe.git.clone().map(|url| Origin::Git { url, revision: None });
            let module = self.claim.target_paths().first().map(|it| modules::top(it).to_owned());
            let is_standard = |it: &String| {
                self.claim.package().is_some() && modules::is_standard(it) && !it.starts_with(char::is_uppercase)
            };
            let standard = module.filter(is_standard).map(Origin::Standard);
            git.or(self.recipe.package.clone().map(Origin::Package)).or(files).or(standard)
        };
        Ok(match given.clone().or_else(known) {
            Some(Origin::Git { url, revision }) => {
                Origin::Git { url, revision: revision.or(self.revision.map(Into::into)) }
            }
            Some(Origin::Package(package)) => {
                let (name, extras, pinned) = split_package(&package).map_err(anyhow::Error::msg)?;
                let is_version = |it: &&str| it.contains('.') && it.starts_with(|c: char| c.is_ascii_digit());
                let reported = self.revision.map(|it| it.trim_start_matches('v')).filter(is_version);
                let version = if given.is_some() { pinned.or(reported) } else { reported.or(pinned) };
                Origin::Package(version.map_or(package.clone(), |version| format!("{name}{extras}=={version}")))
            }
            Some(origin) => origin,
            None => bail!(
                "it is not known where the code of `{}` is; approve a proposed source, or set one in the repo's settings",
                self.repo
            ),
        })
    }
}

impl Origin {
    /// Fails if nobody has said where the finding's code is.
    pub fn of(order: &ReplayOrder, given: Option<Self>) -> Result<Self> {
        Subject::from(order).origin(given)
    }
}

impl Replayer {
    /// Fails if there is no sandbox, unless the settings do without.
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self {
            sandbox: Sandbox::new(settings.isolation, settings.allowed_hosts.clone())?,
            cache: Cache::open(&settings.cache, settings.cache_gib)?,
            settings,
            pythons: Pythons::default(),
            failed_builds: Mutex::default(),
        })
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.cache
    }

    fn builder<'a>(&'a self, context: &'a RunContext, origin: Option<&Origin>) -> Builder<'a> {
        let mut builder = Builder::new(self, context.python.as_deref());
        if let Some(Origin::Package(package)) = origin {
            builder.fit_python_to(&modules::normalised(package));
        }
        builder
    }

    /// A failure to replay is evidence too, with `error` set.
    pub fn replay(&self, order: &ReplayOrder, given: Option<Origin>) -> Evidence {
        let origin = Origin::of(order, given);
        let builder = self.builder(&order.context, origin.as_ref().ok());
        let evidence = origin.and_then(|origin| proof::gather(&builder, order, &origin));
        let evidence = evidence.unwrap_or_else(|error| Evidence::failed(order.fix_version, format!("{error:#}")));
        Evidence { sandboxed: self.sandbox.isolates(), log: builder.into_log(), ..evidence }
    }
}

impl Drop for Replayer {
    /// What was in use could not be removed until now.
    fn drop(&mut self) {
        self.pythons = Pythons::default();
        self.cache.trim();
    }
}
