//! The places where packages are published, and looking there for a repo's code.

use std::{fs, io::Read, path::Path, rc::Rc};

use anyhow::{Context, Result, bail, ensure};
use casebook_model::proof::{
    Recipe,
    code_source::CodeSource,
    language::{KnownLanguage, PackageRegistry},
    sources::{Guess, SourceSearch, Wanted},
    split_package,
};

use super::{javascript, python, rust};
use crate::{
    Replayer,
    corpus::Corpus,
    environment::{Builder, Code, Environment, Fetched, Origin, PackageVersion, Release, Variant, current},
    folder::{self, Files},
};

/// In bytes, of one release.
const LARGEST_UNPACKED: u64 = 512 << 20;

/// Each `name` has its registry's prefix, as in `npm:ms`.
pub trait Registry {
    /// Those that the toolchain can use, the oldest first.
    fn releases(&self, builder: &Builder<'_>, name: &str) -> Result<Vec<Release>>;

    /// For a package with no such release.
    fn why_missing(&self, _builder: &Builder<'_>, name: &str) -> Result<String> {
        let (registry, name) = PackageRegistry::of(name);
        Ok(format!("{} has no `{name}`", registry.name))
    }

    /// Fails, with the cure, if the latest release needs another toolchain.
    fn ensure_latest_is_usable(&self, _builder: &Builder<'_>, _name: &str) -> Result<()> {
        Ok(())
    }

    /// Puts a release in the `tree` of `scratch`.
    fn install(
        &self,
        builder: &Builder<'_>,
        scratch: &Path,
        package: &PackageVersion,
        recipe: &Recipe,
    ) -> Result<Fetched>;

    /// What an installed release leaves out, from its source archive. Nothing is run.
    fn docs_and_tests(&self, _builder: &Builder<'_>, _name: &str, _version: &str) -> Result<Option<Environment>> {
        Ok(None)
    }

    /// A release as its developers have it: its source, with what its tests need. `patched` is the same release.
    fn project(&self, _builder: &Builder<'_>, _package: &PackageVersion, patched: &Variant) -> Result<Rc<Environment>> {
        Ok(patched.environment.clone())
    }

    /// Whether a release is the one that is wanted. Nothing in it is run.
    fn examine(&self, builder: &Builder<'_>, package: &PackageVersion, wanted: &Wanted) -> Result<Examined> {
        let environment = builder.environment(&Code::Release(package.clone()), &Recipe::default())?;
        let corpus = Corpus::of([&environment.files]);
        let (registry, name) = PackageRegistry::of(&package.name);
        let found = format!("`{name}` {} on {}", package.version, registry.name);

        // A package that exports one function may be its own target.
        let is_whole_package = |target: &String| target == "default" || name.ends_with(&target.to_lowercase());
        let right = |why| Examined::Right { why, builds: false };
        Ok(match (wanted.paths.iter().find(|target| corpus.has_in_code(target)), wanted.paths.first()) {
            (Some(target), _) => right(format!("Found {found}, which has `{target}`.")),
            (None, Some(target)) if !is_whole_package(target) => Examined::Wrong(format!("{found} has no `{target}`.")),
            (None, _) => right(format!("Found {found}, by its name alone.")),
        })
    }
}

pub enum Examined {
    /// `builds` as in a [`Guess`].
    Right {
        why: String,
        builds: bool,
    },
    Wrong(String),
}

pub fn registry_of(package: &str) -> Result<&'static dyn Registry> {
    match PackageRegistry::of(package).0.language {
        KnownLanguage::Python => Ok(&python::PackageIndex),
        KnownLanguage::Rust => Ok(&rust::CratesIo),
        KnownLanguage::JavaScript => Ok(&javascript::Npm),
        KnownLanguage::Go => bail!("no package registry is known for `{package}`"),
    }
}

impl Replayer {
    /// One guess for each module that is wanted. Fails if a registry cannot be read, which is no answer.
    pub fn locate(&self, search: &SourceSearch) -> Result<Vec<Guess>> {
        search.wanted.iter().map(|wanted| self.guess(search, wanted)).collect()
    }

    fn guess(&self, search: &SourceSearch, wanted: &Wanted) -> Result<Guess> {
        let module = wanted.module.clone();
        let nothing = Guess { module, source: None, requirements: Vec::new(), why: String::new(), builds: false };
        if let Some(module) = wanted.standard() {
            let source = Some(CodeSource::Standard(module.into()));
            return Ok(Guess { source, why: format!("`{module}` comes with Python."), ..nothing });
        }

        let mut misses = Vec::new();
        for name in &wanted.candidates {
            split_package(name).map_err(anyhow::Error::msg)?;
            let registry = registry_of(name)?;
            let builder = self.builder(&search.context, Some(&Origin::Package(name.clone())));
            let releases = registry.releases(&builder, name)?;
            let named = search
                .revision
                .as_deref()
                .and_then(|it| releases.iter().find(|release| release.is(it.trim_start_matches('v'))));
            let Some(Release { version, .. }) = named.or(current(&releases, search.context.ran_at)).cloned() else {
                misses.push(format!("{}.", registry.why_missing(&builder, name)?));
                continue;
            };

            let package = PackageVersion { name: name.clone(), extras: String::new(), version, day: None };
            match registry.examine(&builder, &package, wanted)? {
                Examined::Wrong(why) => misses.push(why),
                Examined::Right { why, builds } => {
                    let source = Some(CodeSource::Package(name.clone()));
                    return Ok(Guess { source, requirements: wanted.requirements.clone(), why, builds, ..nothing });
                }
            }
        }
        Ok(Guess { why: misses.join(" "), ..nothing })
    }
}

/// The releases of a crate or an npm package, from its versions in any order. They are looked up once an hour.
pub(super) fn listed_releases(
    builder: &Builder<'_>,
    name: &str,
    list: impl FnOnce(&Path) -> Result<Vec<Release>>,
) -> Result<Vec<Release>> {
    let hour = chrono::Utc::now().timestamp() / 3_600;
    let key = ("all releases", name, builder.replayer.sandbox.index_settings(), hour);
    let (_, mut releases) = builder.replayer.cache.built(&key, list)?;
    releases.retain(|release| semver::Version::parse(&release.version).is_ok());
    releases.sort_by_cached_key(|release| semver::Version::parse(&release.version).ok());
    Ok(releases)
}

/// The number of a release as its registry spells it.
pub(super) fn listed_version(builder: &Builder<'_>, package: &PackageVersion) -> Result<String> {
    let (registry, name) = PackageRegistry::of(&package.name);
    let listed = builder.releases(&package.name)?.into_iter().find(|release| release.is(&package.version));
    Ok(listed.with_context(|| format!("{} has no `{name}` {}", registry.name, package.version))?.version)
}

/// Puts the plain files of a `.tar.gz` with one folder around them into the `tree` of `scratch`.
pub(super) fn unpack_release(archive: impl Read, scratch: &Path, version: String) -> Result<Fetched> {
    let mut size = 0;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        size += entry.size();
        ensure!(size <= LARGEST_UNPACKED, "{version} holds more than {} MiB", LARGEST_UNPACKED >> 20);

        let name = entry.path()?.to_string_lossy().replace("/./", "/");
        if let Some((_, path)) = name.split_once('/')
            && entry.header().entry_type().is_file()
        {
            let file = folder::below(scratch, &format!("tree/{path}"))?;
            file.parent().map(fs::create_dir_all).transpose()?;
            entry.unpack(file)?;
        }
    }
    Ok(Fetched { version, paths: Files::list(scratch), notes: Vec::new() })
}
