//! What all of a worker's jobs share: its settings, its sandbox and its cache.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use casebook_model::proof::{
    Recipe,
    language::{PYPI, PackageRegistry},
    modules,
    order::RunContext,
};

use crate::{
    cache::Cache,
    environment::{Builder, FailedBuilds, Origin},
    languages::python::Interpreters,
    process::Limits,
    sandbox::{Isolation, Sandbox, proxy::AllowedHost},
};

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

impl Settings {
    /// For one test. `usual_time` holds unless the user or the repo has set another.
    pub(crate) fn test_limits(&self, recipe: &Recipe, usual_time: Duration) -> Limits {
        let repos_time = recipe.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        Limits { time: self.timeout.or(repos_time).unwrap_or(usual_time), memory_mib: self.memory_mib }
    }

    /// A whole suite gets ten times as long as one test.
    pub(crate) fn suite_limits(&self, recipe: &Recipe, usual_time: Duration) -> Limits {
        let one_test = self.test_limits(recipe, usual_time);
        Limits { time: one_test.time * 10, ..one_test }
    }
}

/// Its jobs are `replay` and `check_setup` in `proof/`, `rerun` in `rerun/`, and `locate` in `languages/`.
pub struct Replayer {
    pub(crate) settings: Settings,
    pub(crate) sandbox: Sandbox,
    pub(crate) cache: Cache,
    pub(crate) interpreters: Interpreters,
    pub(crate) failed_builds: FailedBuilds,
}

impl Replayer {
    /// Fails if there is no sandbox, unless the settings do without.
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self {
            sandbox: Sandbox::new(settings.isolation, settings.allowed_hosts.clone())?,
            cache: Cache::open(&settings.cache, settings.cache_gib)?,
            settings,
            interpreters: Interpreters::default(),
            failed_builds: FailedBuilds::default(),
        })
    }

    /// For one job on the code from `origin`.
    pub(crate) fn builder<'a>(&'a self, context: &'a RunContext, origin: Option<&Origin>) -> Builder<'a> {
        let mut builder = Builder::new(self, context.python.as_deref());
        if let Some(Origin::Package(package)) = origin
            && PackageRegistry::of(package).0 == PYPI
        {
            builder.fit_python_to(&modules::normalised(package));
        }
        builder
    }
}

impl Drop for Replayer {
    /// What was in use could not be removed until now.
    fn drop(&mut self) {
        self.interpreters = Interpreters::default();
        self.cache.trim();
    }
}
