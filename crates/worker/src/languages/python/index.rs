//! The package index: its releases, what they hold, and installing them.

use std::{path::Path, rc::Rc};

use anyhow::{Context, Result, bail, ensure};
use casebook_model::proof::{
    Recipe,
    modules::{normalised, provides, top},
    sources::Wanted,
};
use chrono::NaiveDate;
use serde::{Deserialize, de::DeserializeOwned};

use super::{installed::own_files, project};
use crate::{
    cache::Entry,
    environment::{Builder, Environment, Fetched, PackageVersion, Release, Variant, current},
    folder::Files,
    languages::registry::{Examined, Registry},
    sandbox::Task,
};

/// Given as an argument, so that no package's build can change it, and isolated, so that none can shadow its imports.
const CLIENT: &str = include_str!("../../../harness/casebook_index.py");
const RUN_CLIENT: &str = r#"exec python -I -c "$@""#;

/// PyPI, or whichever index the user has set up for pip.
pub struct PackageIndex;

impl Registry for PackageIndex {
    fn why_missing(&self, builder: &Builder<'_>, name: &str) -> Result<String> {
        Ok(format!("PyPI has no `{name}` for Python {}", builder.python()?.version))
    }

    fn releases(&self, builder: &Builder<'_>, name: &str) -> Result<Vec<Release>> {
        Ok(all_releases(builder, name)?.into_iter().filter(|release| release.is_usable).collect())
    }

    fn ensure_latest_is_usable(&self, builder: &Builder<'_>, name: &str) -> Result<()> {
        if let Some(Release { version, .. }) = unusable_latest(builder, name)? {
            let python = &builder.python()?.version;
            bail!("{name} {version} does not install on Python {python}; name another with --python");
        }
        Ok(())
    }

    fn install(
        &self,
        builder: &Builder<'_>,
        scratch: &Path,
        package: &PackageVersion,
        recipe: &Recipe,
    ) -> Result<Fetched> {
        let PackageVersion { name, extras, version, day } = package;
        let mut what = vec![format!("{name}{extras}=={version}")];
        what.extend_from_slice(&recipe.requirements);

        let installation = Installation { into: "tree", what: &what, day: *day, variables: &[] };
        let note = installation.run(builder, scratch).with_context(|| format!("cannot install {}", what.join(" ")))?;
        Ok(Fetched {
            version: format!("{} {version}", name.to_lowercase()),
            paths: own_files(scratch, name),
            notes: Vec::from_iter(note),
        })
    }

    fn docs_and_tests(&self, builder: &Builder<'_>, name: &str, version: &str) -> Result<Option<Environment>> {
        let key = ("extras", normalised(name), version, builder.replayer.sandbox.index_settings());
        let (entry, paths) =
            builder.replayer.cache.built(&key, |scratch| unpack(builder, scratch, "extras", name, version))?;
        Ok(Some(source_environment(entry, paths, name, version)))
    }

    fn project(&self, builder: &Builder<'_>, package: &PackageVersion, patched: &Variant) -> Result<Rc<Environment>> {
        let installed = &patched.environment;
        let PackageVersion { name, version, .. } = package;
        let (entry, paths) = builder.replayer.cache.built(&("project", &installed.entry.folder), |scratch| {
            let paths = unpack(builder, scratch, "source", name, version)?;
            if !paths.is_empty() {
                project::complete_release(builder, scratch, &paths, installed)?;
            }
            Ok(paths)
        })?;
        ensure!(!paths.is_empty(), "{} has no source archive", installed.version);
        Ok(Rc::new(Environment { recipe: installed.recipe.clone(), ..source_environment(entry, paths, name, version) }))
    }

    fn examine(&self, builder: &Builder<'_>, package: &PackageVersion, wanted: &Wanted) -> Result<Examined> {
        let PackageVersion { name, version, .. } = package;
        let scratch = builder.replayer.cache.scratch()?;
        let Listing { is_wheel, paths } = ask_index(builder, scratch.path(), &["files", name, version])?;

        let Some(path) = wanted.paths.iter().find(|path| provides(&paths, is_wheel, path)) else {
            let module = wanted.paths.first().map_or("", |path| top(path));
            return Ok(Examined::Wrong(format!("`{name}` {version} on PyPI has no module `{module}`.")));
        };
        let why = format!("Found `{name}` {version} on PyPI, which has the module `{}`.", top(path));
        Ok(Examined::Right { why, builds: !is_wheel })
    }
}

/// Puts a part of a release's source archive in the `tree` of `scratch`, and gives its paths.
fn unpack(builder: &Builder<'_>, scratch: &Path, part: &str, name: &str, version: &str) -> Result<Vec<String>> {
    let tree = format!("{}/tree", builder.replayer.sandbox.inside(scratch));
    ask_index::<u32>(builder, scratch, &[part, name, version, &tree])?;
    Ok(Files::list(scratch))
}

fn source_environment(entry: Entry, paths: Vec<String>, name: &str, version: &str) -> Environment {
    Environment {
        files: Files { scratch: entry.folder.clone(), paths },
        entry,
        version: format!("the source of {name} {version}"),
        recipe: Recipe::default(),
        notes: Vec::new(),
        is_release: true,
        day: None,
    }
}

fn ask_index<T: DeserializeOwned>(builder: &Builder<'_>, scratch: &Path, question: &[&str]) -> Result<T> {
    let task = Task { compiles: false, ..builder.task(scratch, RUN_CLIENT, true)? };
    let answer = builder.online(&question.join(" "), task, &[&[CLIENT], question].concat())?;
    serde_json::from_str(&answer).context("the package index gave a strange answer")
}

/// They are looked up once an hour.
fn all_releases(builder: &Builder<'_>, name: &str) -> Result<Vec<Release>> {
    let hour = chrono::Utc::now().timestamp() / 3_600;
    let index = builder.replayer.sandbox.index_settings();
    let key = ("all releases", normalised(name), &builder.python()?.executable, index, hour);
    let (_, releases) =
        builder.replayer.cache.built(&key, |scratch| ask_index(builder, scratch, &["releases", name]))?;
    Ok(releases)
}

/// The latest release, if this Python cannot use it.
pub fn unusable_latest(builder: &Builder<'_>, name: &str) -> Result<Option<Release>> {
    Ok(current(&all_releases(builder, name)?, None).filter(|latest| !latest.is_usable).cloned())
}

/// The modules' files in a release.
#[derive(Deserialize)]
struct Listing {
    is_wheel: bool,
    paths: Vec<String>,
}

/// The one way in which code under test and its dependencies are installed: by uv, in the sandbox.
#[derive(Clone, Copy)]
pub struct Installation<'a> {
    /// The environment's folder to fill, such as `tree` or `deps`.
    pub into: &'a str,
    /// Arguments of `uv pip install`.
    pub what: &'a [String],
    /// Take every package as it stood at the end of this day.
    pub day: Option<NaiveDate>,
    pub variables: &'a [(&'static str, &'a str)],
}

impl Installation<'_> {
    /// Gives a note if the day was given up.
    pub fn run(self, builder: &Builder<'_>, scratch: &Path) -> Result<Option<String>> {
        let Err(error) = self.run_wheels_first(builder, scratch) else { return Ok(None) };
        let Some(day) = self.day else { return Err(error) };
        Self { day: None, ..self }.run_wheels_first(builder, scratch)?;
        Ok(Some(format!("The dependencies of {day} did not install, so today's were taken")))
    }

    /// Wheels run no code as they are installed. A project in the tree has none.
    fn run_wheels_first(self, builder: &Builder<'_>, scratch: &Path) -> Result<()> {
        let is_project = self.what.iter().any(|argument| argument.starts_with('.'));
        if !is_project && self.run_uv(builder, scratch, true).is_ok() {
            return Ok(());
        }
        self.run_uv(builder, scratch, false)
    }

    fn run_uv(self, builder: &Builder<'_>, scratch: &Path, only_wheels: bool) -> Result<()> {
        let mut options = vec![format!("--target={}/{}", builder.replayer.sandbox.inside(scratch), self.into)];
        if let Some(day) = self.day {
            options.push(format!("--exclude-newer={day}T23:59:59Z"));
        }
        if only_wheels {
            options.push("--only-binary=:all:".into());
        }
        options.extend_from_slice(self.what);

        let mut arguments = vec![CLIENT, "install"];
        arguments.extend(options.iter().map(String::as_str));
        let variables = self.variables.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        let task = Task { variables, compiles: !only_wheels, ..builder.task(scratch, RUN_CLIENT, true)? };
        builder.online(&format!("uv pip install {}", options.join(" ")), task, &arguments)?;
        Ok(())
    }
}
