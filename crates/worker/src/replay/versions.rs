//! Choosing the version to test, and the versions that came after and before it.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use casebook_git::LATEST;
use casebook_model::{
    Time,
    proof::{check_git_url, split_package},
};
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

use super::{
    Builder, Origin,
    index::{Release, current},
};

/// How many releases before the latest to look, for a report of unknown date that the latest does not bear out.
const LOOK_BACK: [usize; 4] = [1, 2, 4, 8];
const LOOK_BACK_TIME: TimeDelta = TimeDelta::days(730);

/// One exact state of the code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Code {
    /// With the dependencies of `day`, or else with today's.
    Release {
        name: String,
        extras: String,
        version: String,
        day: Option<NaiveDate>,
    },
    Commit {
        url: String,
        commit: String,
        day: Option<NaiveDate>,
    },
    Folder(PathBuf),
    Files(BTreeMap<String, String>),
    Standard(String),
}

pub struct Choice {
    pub code: Code,
    /// Why, if nobody named this version.
    pub assumed: Option<String>,
    /// Neither a version nor a date was known, so it is simply the latest.
    pub is_undated: bool,
}

impl Code {
    /// The release's number, or the start of the commit's hash.
    pub fn revision(&self) -> Option<&str> {
        match self {
            Self::Release { version, .. } => Some(version),
            Self::Commit { commit, .. } => commit.get(..10),
            _ => None,
        }
    }

    /// Another release of the same package, with the dependencies of its own day.
    fn at_release(&self, release: &Release) -> Self {
        let Self::Release { name, extras, .. } = self.clone() else { return self.clone() };
        Self::Release { name, extras, version: release.version.clone(), day: release.at.map(|at| at.date_naive()) }
    }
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
    /// With no version named, the one that was current when the run was made.
    pub fn choose(&self, origin: &Origin, ran_at: Option<Time>) -> Result<Choice> {
        let day = ran_at.map(|at| at.date_naive());
        Ok(match origin.clone() {
            Origin::Package(package) => {
                let (name, extras, pinned) = split_package(&package).map_err(anyhow::Error::msg)?;
                let code = |version: &str, day| Code::Release {
                    name: name.into(),
                    extras: extras.into(),
                    version: version.into(),
                    day,
                };
                let dated = |it: &Release| day.filter(|_| it.at.is_some() && it.at <= ran_at);
                if let Some(version) = pinned {
                    let releases = if day.is_some() { self.releases(name).unwrap_or_default() } else { Vec::new() };
                    return Ok(Choice::named(code(version, releases.iter().find(|it| it.is(version)).and_then(dated))));
                }
                let releases = self.releases(name)?;
                let python = &self.python()?.version;
                let release = current(&releases, ran_at);
                let release =
                    release.with_context(|| format!("the package index has no `{name}` for Python {python}"))?;
                Choice::assumed(code(&release.version, dated(release)), dated(release))
            }
            Origin::Git { url, revision } => {
                check_git_url(&url).map_err(anyhow::Error::msg)?;
                let git = self.mirror(&url)?.1;
                if let Some(revision) = revision {
                    let commit = git.commit(&revision)?;
                    return Ok(Choice::named(Code::Commit { url, commit, day: None }));
                }
                let before = |at: Time| {
                    git.run(&["rev-list", "-1", "--first-parent", &format!("--before={}", at.to_rfc3339()), LATEST])
                };
                let then = ran_at.map(before).transpose()?.filter(|it| !it.is_empty());
                let day = day.filter(|_| then.is_some());
                Choice::assumed(Code::Commit { commit: then.map_or_else(|| git.commit(LATEST), Ok)?, url, day }, day)
            }
            Origin::Folder(root) => Choice::named(Code::Folder(root)),
            Origin::Files(files) => Choice::named(Code::Files(files)),
            Origin::Standard(module) => Choice::named(Code::Standard(module)),
        })
    }

    /// The latest version of the same code, which may be `code` itself.
    pub fn newest(&self, code: &Code) -> Result<Code> {
        let origin = match code.clone() {
            Code::Release { name, extras, .. } => {
                if let Some(Release { version, .. }) = self.out_of_reach(&name)? {
                    anyhow::bail!(
                        "{name} {version} does not install on Python {}; name another with --python",
                        self.python()?.version
                    );
                }
                Origin::Package(name + &extras)
            }
            Code::Commit { url, .. } => Origin::Git { url, revision: None },
            Code::Folder(_) | Code::Files(_) => return Ok(code.clone()),
            Code::Standard(_) => anyhow::bail!("the latest Python is not known here"),
        };
        let newest = self.choose(&origin, None)?.code;
        let bare = |it: &Code| it.revision().map(|it| it.trim_end_matches(".0").to_owned());
        Ok(if bare(&newest) == bare(code) { code.clone() } else { newest })
    }

    /// The versions after `first` and before `last`, in order.
    pub fn between(&self, first: &Code, last: &Code) -> Result<Vec<Code>> {
        match (first, last) {
            (Code::Release { name, version, .. }, Code::Release { version: newest, .. }) => {
                let releases = self.releases(name)?;
                let place = |version: &String| releases.iter().position(|it| it.is(version));
                let range = place(version).zip(place(newest)).and_then(|(first, last)| releases.get(first + 1..last));
                let range = range.with_context(|| format!("the index lists no {version} before {newest}"))?;
                Ok(range.iter().filter(|it| it.is_final).map(|it| first.at_release(it)).collect())
            }
            (Code::Commit { url, commit, .. }, Code::Commit { commit: newest, .. }) => {
                let git = self.mirror(url)?.1;
                anyhow::ensure!(git.precedes(commit, newest), "the tested commit is not on the default branch");
                let listed = git.run(&["rev-list", "--first-parent", "--reverse", &format!("{commit}..{newest}")])?;
                let commits = listed.lines().filter(|it| it != newest);
                Ok(commits.map(|it| Code::Commit { url: url.clone(), commit: it.into(), day: None }).collect())
            }
            _ => anyhow::bail!("the tested code is no release or commit of the repo's source"),
        }
    }

    /// A few of the releases that were current in the last two years, the nearest to `latest` first.
    pub fn earlier(&self, latest: &Code) -> Vec<Code> {
        let Code::Release { name, .. } = latest else { return Vec::new() };
        let mut releases = self.releases(name).unwrap_or_default();
        releases.retain(|it| it.is_final);
        releases.reverse();
        let since = chrono::Utc::now() - LOOK_BACK_TIME;
        let recent = releases.iter().take_while(|it| it.at.is_none_or(|at| at > since)).count();
        let mut steps = LOOK_BACK.map(|it| it.min(recent)).to_vec();
        steps.dedup();
        let found = steps.into_iter().filter(|it| *it > 0).filter_map(|it| releases.get(it));
        found.filter(|it| it.has_wheel).map(|it| latest.at_release(it)).collect()
    }
}
