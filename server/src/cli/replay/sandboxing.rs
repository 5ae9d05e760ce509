//! The flags of every command that runs untrusted code.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use casebook_worker::{AllowedHost, Isolation, Replayer, Settings};

fn size(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it: &f64| *it >= 0.0).ok_or("give a number of GiB, such as 20 or 0.5")
}

/// How untrusted code is run.
#[derive(clap::Args)]
pub struct Sandboxing {
    /// Run agents and reports' code with no sandbox, with all your rights
    #[arg(long)]
    no_sandbox: bool,
    /// Let agents and installs reach this host too, as HOST or HOST:PORT; repeat it for more
    #[arg(long, env = "CASEBOOK_ALLOW_HOST", value_name = "HOST", value_delimiter = ',')]
    allow_host: Vec<AllowedHost>,
    /// The Python to test with  [default: the one that the run used if it is installed, or else python3]
    #[arg(long, env = "CASEBOOK_PYTHON", value_name = "PROGRAM")]
    python: Option<String>,
    /// The longest that one test may run  [default: the repo's setting, or 20 to 120 seconds, by the kind of test]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3_600))]
    timeout: Option<u64>,
    /// The most memory that one test may use; an agent may use twice as much
    #[arg(long, default_value = "4096", value_name = "MIB", value_parser = clap::value_parser!(u64).range(64..=1 << 30))]
    pub memory: u64,
    /// Where fetched code is kept  [default: your cache directory]
    #[arg(long, env = "CASEBOOK_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The most that the cache keeps; the least recently used is removed first
    #[arg(long, env = "CASEBOOK_CACHE_LIMIT", default_value = "20", value_name = "GIB", value_parser = size)]
    cache_limit: f64,
    /// Do not try the latest version
    #[arg(long)]
    no_latest: bool,
}

impl Sandboxing {
    fn cache(&self) -> Result<PathBuf> {
        let usual = || directories::ProjectDirs::from("", "", "casebook").map(|it| it.cache_dir().to_owned());
        self.cache.clone().or_else(usual).context("no home directory is known; give --cache")
    }

    pub fn isolation(&self) -> Isolation {
        if self.no_sandbox { Isolation::None } else { Isolation::Bubblewrap }
    }

    pub fn replayer(self) -> Result<Arc<Replayer>> {
        if self.no_sandbox {
            eprintln!("warning: there is no sandbox, so untrusted code runs with all your rights");
        }
        let settings = Settings {
            isolation: self.isolation(),
            cache: self.cache()?,
            allowed_hosts: self.allow_host,
            cache_gib: self.cache_limit,
            python: self.python,
            timeout: self.timeout.map(Duration::from_secs),
            memory_mib: self.memory,
            skip_latest: self.no_latest,
        };
        Ok(Arc::new(Replayer::new(settings)?))
    }
}
