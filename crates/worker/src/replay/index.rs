//! The package index: its releases, what they hold, and installing them.

use std::path::Path;

use anyhow::{Context, Result};
use casebook_model::{
    Time,
    proof::{Recipe, modules::normalised},
};
use chrono::NaiveDate;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Builder, environment::Environment};
use crate::{folder::Files, sandbox::Task};

/// Given as an argument, so that no package's build can change it, and isolated, so that none can shadow its imports.
const CLIENT: &str = include_str!("../../harness/casebook_index.py");
const RUN: &str = r#"exec python -I -c "$@""#;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Release {
    pub version: String,
    /// Null where the index does not say.
    pub at: Option<Time>,
    pub has_wheel: bool,
    /// It installs on this Python and this system.
    pub is_usable: bool,
    /// Neither a pre-release nor withdrawn.
    pub is_final: bool,
}

impl Release {
    /// `1.2` is `1.2.0`.
    pub fn is(&self, version: &str) -> bool {
        self.version.trim_end_matches(".0") == version.trim_end_matches(".0")
    }
}

/// The modules' files in a release.
#[derive(Deserialize)]
pub struct Listing {
    pub is_wheel: bool,
    pub paths: Vec<String>,
}

/// What to install into a folder of an environment.
#[derive(Clone, Copy)]
pub struct Installation<'a> {
    /// `tree` or `deps`.
    pub into: &'a str,
    /// Arguments of `uv pip install`.
    pub what: &'a [String],
    /// Take every package as it stood at the end of this day.
    pub day: Option<NaiveDate>,
    pub variables: &'a [(&'static str, &'a str)],
}

/// The last that was out at that time or, where that cannot be told, the latest.
pub fn current(releases: &[Release], at: Option<Time>) -> Option<&Release> {
    let was_out = |it: &&Release| it.at.zip(at).is_some_and(|(out, at)| out <= at);
    let finals = || releases.iter().rev().filter(|it| it.is_final);
    finals().find(was_out).or(finals().next()).or(releases.last())
}

impl Builder<'_> {
    fn ask_index<T: DeserializeOwned>(&self, scratch: &Path, question: &[&str]) -> Result<T> {
        let task = Task { compiles: false, ..self.task(scratch, RUN, true)? };
        let answer = self.online(&question.join(" "), task, &[&[CLIENT], question].concat())?;
        serde_json::from_str(&answer).context("the package index gave a strange answer")
    }

    /// Those that this Python can use, the oldest first.
    pub fn releases(&self, name: &str) -> Result<Vec<Release>> {
        Ok(self.all_releases(name)?.into_iter().filter(|it| it.is_usable).collect())
    }

    /// The latest release, if this Python cannot use it.
    pub fn out_of_reach(&self, name: &str) -> Result<Option<Release>> {
        Ok(current(&self.all_releases(name)?, None).filter(|it| !it.is_usable).cloned())
    }

    /// They are looked up once an hour.
    fn all_releases(&self, name: &str) -> Result<Vec<Release>> {
        let hour = chrono::Utc::now().timestamp() / 3_600;
        let key = (
            "all releases",
            normalised(name),
            &self.python()?.executable,
            self.replayer.sandbox.index_settings(),
            hour,
        );
        Ok(self.replayer.cache.built(&key, |scratch| self.ask_index(scratch, &["releases", name]))?.1)
    }

    pub fn listing(&self, name: &str, version: &str) -> Result<Listing> {
        self.ask_index(self.replayer.cache.scratch()?.path(), &["files", name, version])
    }

    /// The docs and tests of a release, which its wheel leaves out. They are only unpacked.
    pub fn extras(&self, name: &str, version: &str) -> Result<Environment> {
        self.unpacked("extras", name, version)
    }

    /// All of a release's source archive. It is empty if there is none.
    pub fn source(&self, name: &str, version: &str) -> Result<Environment> {
        self.unpacked("source", name, version)
    }

    fn unpacked(&self, part: &str, name: &str, version: &str) -> Result<Environment> {
        let key = (part, normalised(name), version, self.replayer.sandbox.index_settings());
        let unpack = |scratch: &Path| {
            let tree = format!("{}/tree", self.replayer.sandbox.inside(scratch));
            self.ask_index::<u32>(scratch, &[part, name, version, &tree]).map(|_| Files::list(scratch))
        };
        let (entry, paths) = self.replayer.cache.built(&key, unpack)?;
        let (files, version) =
            (Files { scratch: entry.folder.clone(), paths }, format!("the source of {name} {version}"));
        Ok(Environment { entry, files, version, recipe: Recipe::default(), notes: Vec::new() })
    }

    /// Wheels are tried first, since they run no code as they are installed. Gives a note if the day was given up.
    pub fn install(&self, scratch: &Path, it: Installation<'_>) -> Result<Option<String>> {
        let target = format!("--target={}/{}", self.replayer.sandbox.inside(scratch), it.into);
        let attempt = |day: Option<NaiveDate>, is_binary: bool| {
            let until = day.map(|day| format!("--exclude-newer={day}T23:59:59Z"));
            let options = [Some(target.as_str()), until.as_deref(), is_binary.then_some("--only-binary=:all:")];
            let arguments: Vec<&str> =
                options.into_iter().flatten().chain(it.what.iter().map(String::as_str)).collect();
            let variables = it.variables.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
            let task = Task { variables, compiles: !is_binary, ..self.task(scratch, RUN, true)? };
            let title = format!("uv pip install {}", arguments.join(" "));
            self.online(&title, task, &[&[CLIENT, "install"], &arguments[..]].concat()).map(drop)
        };
        let is_project = it.what.iter().any(|it| it.starts_with('.'));
        let on =
            |day| if is_project { attempt(day, false) } else { attempt(day, true).or_else(|_| attempt(day, false)) };
        match (on(it.day), it.day) {
            (Err(_), Some(day)) => {
                on(None).map(|()| Some(format!("The dependencies of {day} did not install, so today's were taken")))
            }
            (outcome, _) => outcome.map(|()| None),
        }
    }
}
