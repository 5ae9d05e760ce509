//! Choosing the version to test, and the versions that came after and before it.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use casebook_git::LATEST;
use casebook_model::{
    Time,
    proof::{check_git_url, split_package},
};
use chrono::{NaiveDate, TimeDelta};
use serde::{Deserialize, Serialize};

use super::{Builder, Origin};
use crate::languages;

/// How many releases before the latest to look, for a report of unknown date that the latest does not bear out.
const LOOK_BACK: [usize; 4] = [1, 2, 4, 8];
const LOOK_BACK_TIME: TimeDelta = TimeDelta::days(730);

/// One exact state of the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Code {
    Release(PackageVersion),
    /// With the dependencies of `day`, or else with today's.
    Commit {
        url: String,
        commit: String,
        day: Option<NaiveDate>,
    },
    Folder(PathBuf),
    Files(BTreeMap<String, String>),
    Standard(String),
}

impl Code {
    /// The release's number, or the start of the commit's hash.
    pub fn revision(&self) -> Option<&str> {
        match self {
            Self::Release(package) => Some(&package.version),
            Self::Commit { commit, .. } => commit.get(..10),
            _ => None,
        }
    }

    /// The day whose dependencies it gets, unless those are today's.
    pub fn day(&self) -> Option<NaiveDate> {
        match self {
            Self::Release(PackageVersion { day, .. }) | Self::Commit { day, .. } => *day,
            _ => None,
        }
    }
}

/// One version of a package, as it is to be installed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PackageVersion {
    pub name: String,
    pub extras: String,
    pub version: String,
    /// It gets the dependencies of this day, or else today's.
    pub day: Option<NaiveDate>,
}

impl PackageVersion {
    /// Another release of the same package, with the dependencies of its own day.
    fn at(&self, release: &Release) -> Code {
        let day = release.at.map(|at| at.date_naive());
        Code::Release(Self { version: release.version.clone(), day, ..self.clone() })
    }
}

/// What a registry says of one version of a package.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Release {
    pub version: String,
    /// Null where the registry does not say.
    pub at: Option<Time>,
    /// It installs without a build of its own.
    pub is_prebuilt: bool,
    /// It installs with this toolchain and on this system.
    pub is_usable: bool,
    /// Neither a pre-release nor withdrawn.
    pub is_final: bool,
}

impl Release {
    /// `1.2` is `1.2.0`.
    pub fn is(&self, version: &str) -> bool {
        self.version.trim_end_matches(".0") == version.trim_end_matches(".0")
    }

    fn was_out_at(&self, time: Time) -> bool {
        self.at.is_some_and(|out| out <= time)
    }

    /// The day of the run, if this release is known to have been out by then.
    fn day_of_run(&self, ran_at: Option<Time>) -> Option<NaiveDate> {
        ran_at.filter(|at| self.was_out_at(*at)).map(|at| at.date_naive())
    }
}

/// The last that was out at that time or, where that cannot be told, the latest.
pub fn current(releases: &[Release], at: Option<Time>) -> Option<&Release> {
    let finals = || releases.iter().rev().filter(|release| release.is_final);
    let at_that_time = at.and_then(|at| finals().find(|release| release.was_out_at(at)));
    at_that_time.or(finals().next()).or(releases.last())
}

pub struct Choice {
    pub code: Code,
    /// Why, if nobody named this version.
    pub assumed: Option<String>,
    /// Neither a version nor a date was known, so it is simply the latest.
    pub is_undated: bool,
}

impl Choice {
    fn named(code: Code) -> Self {
        Self { code, assumed: None, is_undated: false }
    }

    /// `day` is that of the run, if the code was chosen by it.
    fn assumed(code: Code, day: Option<NaiveDate>) -> Self {
        let revision = code.revision().unwrap_or_default();
        let why = match day {
            Some(day) => format!("it was current on {day}, the day of the run"),
            None => "it is the latest, and the run's date does not tell".into(),
        };
        let assumed = Some(format!("No version is recorded, so {revision} was assumed: {why}"));
        Self { code, assumed, is_undated: day.is_none() }
    }
}

impl Builder<'_> {
    /// Those that can be installed here, the oldest first.
    pub fn releases(&self, name: &str) -> Result<Vec<Release>> {
        languages::registry_of(name)?.releases(self, name)
    }

    /// With no version named, the one that was current when the run was made.
    pub fn choose(&self, origin: &Origin, ran_at: Option<Time>) -> Result<Choice> {
        match origin.clone() {
            Origin::Package(package) => self.choose_release(&package, ran_at),
            Origin::Git { url, revision } => self.choose_commit(url, revision.as_deref(), ran_at),
            Origin::Folder(root) => Ok(Choice::named(Code::Folder(root))),
            Origin::Files(files) => Ok(Choice::named(Code::Files(files))),
            Origin::Standard(module) => Ok(Choice::named(Code::Standard(module))),
        }
    }

    fn choose_release(&self, package: &str, ran_at: Option<Time>) -> Result<Choice> {
        let (name, extras, pinned) = split_package(package).map_err(anyhow::Error::msg)?;
        let code = |version: &str, day| {
            Code::Release(PackageVersion { name: name.into(), extras: extras.into(), version: version.into(), day })
        };

        if let Some(version) = pinned {
            let releases = if ran_at.is_some() { self.releases(name).unwrap_or_default() } else { Vec::new() };
            let listed = releases.iter().find(|release| release.is(version));
            return Ok(Choice::named(code(version, listed.and_then(|release| release.day_of_run(ran_at)))));
        }

        let releases = self.releases(name)?;
        let Some(release) = current(&releases, ran_at) else {
            bail!("{}", languages::registry_of(name)?.why_missing(self, name)?);
        };
        let day = release.day_of_run(ran_at);
        Ok(Choice::assumed(code(&release.version, day), day))
    }

    fn choose_commit(&self, url: String, revision: Option<&str>, ran_at: Option<Time>) -> Result<Choice> {
        check_git_url(&url).map_err(anyhow::Error::msg)?;
        let git = &self.mirror(&url)?.git;
        if let Some(revision) = revision {
            return Ok(Choice::named(Code::Commit { url, commit: git.commit(revision)?, day: None }));
        }

        if let Some(at) = ran_at {
            let before = format!("--before={}", at.to_rfc3339());
            let commit = git.run(&["rev-list", "-1", "--first-parent", &before, LATEST])?;
            if !commit.is_empty() {
                let day = Some(at.date_naive());
                return Ok(Choice::assumed(Code::Commit { url, commit, day }, day));
            }
        }
        Ok(Choice::assumed(Code::Commit { url, commit: git.commit(LATEST)?, day: None }, None))
    }

    /// The latest version of the same code, which may be `code` itself.
    pub fn newest(&self, code: &Code) -> Result<Code> {
        let origin = match code {
            Code::Release(PackageVersion { name, extras, .. }) => {
                languages::registry_of(name)?.ensure_latest_is_usable(self, name)?;
                Origin::Package(format!("{name}{extras}"))
            }
            Code::Commit { url, .. } => Origin::Git { url: url.clone(), revision: None },
            Code::Folder(_) | Code::Files(_) => return Ok(code.clone()),
            Code::Standard(_) => bail!("the latest Python is not known here"),
        };
        let newest = self.choose(&origin, None)?.code;
        let bare_revision = |code: &Code| code.revision().map(|revision| revision.trim_end_matches(".0").to_owned());
        Ok(if bare_revision(&newest) == bare_revision(code) { code.clone() } else { newest })
    }

    /// The versions after `first` and before `last`, in order.
    pub fn between(&self, first: &Code, last: &Code) -> Result<Vec<Code>> {
        match (first, last) {
            (Code::Release(first), Code::Release(last)) => self.releases_between(first, last),
            (Code::Commit { url, commit: first, .. }, Code::Commit { commit: last, .. }) => {
                self.commits_between(url, first, last)
            }
            _ => bail!("the tested code is no release or commit of the repo's source"),
        }
    }

    fn releases_between(&self, first: &PackageVersion, last: &PackageVersion) -> Result<Vec<Code>> {
        let releases = self.releases(&first.name)?;
        let position = |package: &PackageVersion| releases.iter().position(|release| release.is(&package.version));
        let between = position(first).zip(position(last)).and_then(|(start, end)| releases.get(start + 1..end));
        let between =
            between.with_context(|| format!("the index lists no {} before {}", first.version, last.version))?;
        Ok(between.iter().filter(|release| release.is_final).map(|release| first.at(release)).collect())
    }

    fn commits_between(&self, url: &str, first: &str, last: &str) -> Result<Vec<Code>> {
        let git = &self.mirror(url)?.git;
        ensure!(git.precedes(first, last), "the tested commit is not on the default branch");
        let listed = git.run(&["rev-list", "--first-parent", "--reverse", &format!("{first}..{last}")])?;
        let commits = listed.lines().filter(|commit| *commit != last);
        Ok(commits.map(|commit| Code::Commit { url: url.into(), commit: commit.into(), day: None }).collect())
    }

    /// A few of the releases that were current in the last two years, the nearest to `latest` first.
    pub fn earlier(&self, latest: &Code) -> Vec<Code> {
        let Code::Release(latest) = latest else { return Vec::new() };
        let mut releases = self.releases(&latest.name).unwrap_or_default();
        releases.retain(|release| release.is_final);
        releases.reverse();

        let since = chrono::Utc::now() - LOOK_BACK_TIME;
        let recent = releases.iter().take_while(|release| release.at.is_none_or(|at| at > since)).count();
        let mut steps_back = LOOK_BACK.map(|steps| steps.min(recent)).to_vec();
        steps_back.dedup();

        let found = steps_back.into_iter().filter(|steps| *steps > 0).filter_map(|steps| releases.get(steps));
        found.filter(|release| release.is_prebuilt).map(|release| latest.at(release)).collect()
    }
}
