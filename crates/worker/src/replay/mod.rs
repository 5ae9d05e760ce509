//! Replaying one finding: before its patch, after it, and on the latest version.

mod bench;
mod contract;
mod environment;
mod python;
mod rerun;

use std::{path::PathBuf, sync::OnceLock, time::Duration};

use anyhow::{Context, Result, bail};
use casebook_formats::patch::{self, FileChange};
use casebook_model::replay::{Attempt, Check, Ending, Evidence, Placement, ReplayOrder, Side, split_package};

pub(crate) use self::environment::{installed_version, without_passwords};
use self::{
    bench::{Bench, own_python_test},
    environment::Environment,
    python::Python,
};
use crate::{
    cache::Cache,
    sandbox::{Isolation, Sandbox},
};

const SEEDS: [u32; 3] = [0, 1, 2];

/// Where the code under test comes from.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum Origin {
    /// `NAME` or `NAME==VERSION`.
    Package(String),
    /// Without a revision, the default branch.
    Git {
        url: String,
        revision: Option<String>,
    },
    Folder(PathBuf),
    /// A module of Python's own library.
    Standard(String),
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub isolation: Isolation,
    pub cache: PathBuf,
    pub python: String,
    /// Overrides the repo's.
    pub timeout: Option<Duration>,
    pub memory_mib: u64,
    pub skip_latest: bool,
}

pub struct Replayer {
    settings: Settings,
    sandbox: Sandbox,
    cache: Cache,
    python: Option<Python>,
    /// Our Python tools, and their versions in words.
    tools: OnceLock<(PathBuf, String)>,
}

/// The code of each check, with any missing imports supplied.
type Codes = Vec<(Check, String)>;

/// Whether no check could import `package`. That says nothing against the report.
fn lacks(side: &Side, package: &str) -> bool {
    let missing = format!("no module named '{package}'");
    let says_so = |it: &Attempt| {
        it.ending == Ending::Broken && it.why.as_ref().is_some_and(|why| why.to_lowercase().contains(&missing))
    };
    let checks = || side.attempts.iter().filter(|it| it.check != Check::Suite);
    checks().any(says_so) && checks().all(|it| it.ending == Ending::Broken)
}

impl Replayer {
    /// Fails if there is no sandbox, unless the settings do without.
    pub fn new(settings: Settings) -> Result<Self> {
        let python = Python::find(&settings.python);
        let sandbox = Sandbox::new(settings.isolation, python.as_ref().map(|it| it.prefix.as_path()))?;
        Ok(Self { cache: Cache::open(&settings.cache)?, settings, sandbox, python, tools: OnceLock::new() })
    }

    /// The origin that is `given`, or else the repo's, at the finding's revision where none is named.
    pub fn origin(&self, order: &ReplayOrder, given: Option<Origin>) -> Result<Origin> {
        let configured = || {
            let git = order.recipe.git.clone().map(|url| Origin::Git { url, revision: None });
            git.or(order.recipe.package.clone().map(Origin::Package))
        };
        let standard = || {
            let module =
                order.claim.package().filter(|it| self.python.as_ref().is_some_and(|python| python.has_module(it)));
            module.map(Origin::Standard)
        };
        Ok(match given.clone().or_else(configured).or_else(standard) {
            Some(Origin::Git { url, revision }) => Origin::Git { url, revision: revision.or(order.revision.clone()) },
            Some(Origin::Package(package)) => {
                let (name, extras, pinned) = split_package(&package).map_err(anyhow::Error::msg)?;
                let is_version = |it: &&str| it.contains('.') && it.starts_with(|c: char| c.is_ascii_digit());
                let reported = order.revision.as_deref().map(|it| it.trim_start_matches('v')).filter(is_version);
                let version = if given.is_some() { pinned.or(reported) } else { reported.or(pinned) };
                Origin::Package(version.map_or(package.clone(), |version| format!("{name}{extras}=={version}")))
            }
            Some(origin) => origin,
            None => bail!(
                "it is not known where the code of `{}` is; give --package, --source or --git, or set that in the repo's settings",
                order.repo
            ),
        })
    }

    /// A failure to replay is evidence too, with `error` set.
    pub fn replay(&self, order: &ReplayOrder, origin: &Origin) -> Evidence {
        let evidence = self.gather(order, origin);
        let evidence = evidence.unwrap_or_else(|error| Evidence::failed(order.fix_version, format!("{error:#}")));
        Evidence { sandboxed: self.sandbox.isolates(), ..evidence }
    }

    fn gather(&self, order: &ReplayOrder, origin: &Origin) -> Result<Evidence> {
        order.recipe.validate().map_err(anyhow::Error::msg)?;
        let environment = self.environment_for(origin, order)?;
        let mut evidence =
            Evidence { fix_version: order.fix_version, notes: environment.notes.clone(), ..Evidence::default() };
        let given = [
            (Check::Script, order.claim.script.clone()),
            (Check::Property, order.claim.property_test.clone()),
            (Check::Regression, order.fix.test.as_ref().map(|test| test.code.clone())),
        ];
        let mut codes: Codes = given.into_iter().filter_map(|(check, code)| Some((check, code?))).collect();
        if environment.is_python {
            evidence.runtime = Some(self.tools()?.1.clone());
            (evidence.supplied, evidence.contract) = Bench::new(self, &environment, order, &[])?.inspect(&mut codes)?;
        }
        evidence.contract = evidence.contract.or_else(|| contract::search(&order.claim, &environment.files));

        let hint = evidence.contract.as_ref().map(|contract| contract.path.as_str());
        let applied = order.fix.patch.as_deref().map(|diff| patch::apply(diff, &environment.files, hint));
        let changes = applied.as_ref().and_then(|it| it.as_ref().ok()).map(|it| &it.changes[..]);
        let side = |changes: &[FileChange], version: String, with_suite: bool| {
            let mut attempts = self.attempts(&environment, order, &codes, changes)?;
            if with_suite && environment.recipe.suite.is_some() {
                attempts.extend(Bench::new(self, &environment, order, changes)?.attempt(Check::Suite, None)?);
            }
            anyhow::Ok(Side { version, attempts })
        };
        let before = side(&[], environment.version.clone(), changes.is_some())?;
        if !codes.is_empty() && before.attempts.iter().all(|it| it.check == Check::Suite) {
            bail!("the repo has no command for the report's code; set `script` or `test` in its settings");
        }
        if let Some(package) = order.claim.package().filter(|it| lacks(&before, it)) {
            bail!("{} has no module `{package}`, so it is not the code that the finding is about", before.version);
        }
        evidence.after =
            changes.map(|changes| side(changes, format!("{} + patch", environment.version), true)).transpose()?;
        evidence.patch = applied.as_ref().map(|applied| match applied {
            Ok(it) => Placement::Applied { clean: it.git_patch(), repairs: it.repairs.clone() },
            Err(why) => Placement::Refused { why: why.clone() },
        });
        match self.latest(order, origin, &codes, &before) {
            Ok(latest) => evidence.latest = Some(latest),
            Err(why) => evidence.no_latest = Some(format!("{why:#}")),
        }
        Ok(Evidence { before: Some(before), ..evidence })
    }

    fn latest(&self, order: &ReplayOrder, origin: &Origin, codes: &Codes, before: &Side) -> Result<Side> {
        if self.settings.skip_latest {
            bail!("it was not asked for");
        }
        let known =
            if matches!(origin, Origin::Folder(_)) { self.origin(order, None).ok() } else { Some(origin.clone()) };
        let newest = match known.context("the repo's settings name no git URL or package")? {
            Origin::Git { url, .. } => Origin::Git { url, revision: None },
            Origin::Package(package) => Origin::Package(package.split("==").next().unwrap_or_default().into()),
            Origin::Folder(_) | Origin::Standard(_) => bail!("no newer version of this code is known"),
        };
        let environment = self.environment_for(&newest, order)?;
        let attempts = match environment.version == before.version {
            true => before.attempts.iter().filter(|it| it.check != Check::Suite).cloned().collect(),
            false => self.attempts(&environment, order, codes, &[])?,
        };
        Ok(Side { version: environment.version, attempts })
    }

    fn attempts(
        &self,
        environment: &Environment,
        order: &ReplayOrder,
        codes: &Codes,
        changes: &[FileChange],
    ) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for check in [Check::Script, Check::Property, Check::Regression] {
            let code = codes.iter().find(|it| it.0 == check).map(|it| it.1.as_str());
            if code.is_none() && (check != Check::Property || order.claim.property.is_none()) {
                continue;
            }
            // A patch that weakens the repo's test fixes nothing.
            let own = (code.is_none() && environment.is_python)
                .then(|| own_python_test(&order.claim, &environment.files))
                .flatten();
            let is_test = |it: &&FileChange| own.as_ref().is_some_and(|id| id.split("::").next() == Some(&it.path));
            let changes: Vec<FileChange> = changes.iter().filter(|it| !is_test(it)).cloned().collect();
            // A bench for each, so that nothing that one check leaves behind can sway another.
            let bench = Bench::new(self, environment, order, &changes)?.with_code(check, code)?;
            let seeds = if check == Check::Property { SEEDS.map(Some).to_vec() } else { vec![None] };
            for seed in seeds {
                attempts.extend(bench.attempt(check, seed)?);
                if attempts.last().is_some_and(|it| it.ending == Ending::Stopped) {
                    break;
                }
            }
        }
        Ok(attempts)
    }
}
