//! The npm registry, or whichever the user has set up. npm itself asks it, in the sandbox.

use std::{collections::BTreeMap, fs::File, path::Path, rc::Rc};

use anyhow::{Context, Result, bail, ensure};
use casebook_formats::patch::Tree;
use casebook_model::{
    pattern,
    proof::{Recipe, language::PackageRegistry, project::is_test_file},
    text::{Pattern, clipped},
};
use semver::Version;
use serde::Deserialize;
use serde_json::Value;

use super::{Node, package::MANIFEST};
use crate::{
    environment::{Builder, Environment, Fetched, PackageVersion, Release, Variant},
    folder::{self, Files},
    languages::{
        registry::{Registry, listed_releases, listed_version, unpack_release},
        source_text::quoted,
        workbench::{Shell, Tools},
    },
};

pub struct Npm;

/// What `npm view` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    /// A list or, if there is only one, that one.
    versions: Value,
    time: BTreeMap<String, Value>,
    #[serde(rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    error: Option<Value>,
}

fn fetch(builder: &Builder<'_>, scratch: &Path, script: &str) -> Result<String> {
    Node.version()?;
    Shell::preparing(builder, &Node, scratch, "").fetch(script)
}

impl Registry for Npm {
    fn releases(&self, builder: &Builder<'_>, package: &str) -> Result<Vec<Release>> {
        listed_releases(builder, package, |scratch| {
            let name = quoted(PackageRegistry::of(package).1);
            let printed =
                fetch(builder, scratch, &format!("npm view --json {name} name versions time dist-tags; true"))?;
            let listing: Listing = serde_json::from_str(&printed).context("npm gave a strange answer")?;
            match &listing.error {
                Some(error) if error["code"] == "E404" => Ok(Vec::new()),
                Some(error) => bail!("npm cannot list {name}: {}", error["summary"].as_str().unwrap_or_default()),
                None => Ok(listing.releases()),
            }
        })
    }

    fn install(&self, builder: &Builder<'_>, scratch: &Path, package: &PackageVersion, _: &Recipe) -> Result<Fetched> {
        let name = PackageRegistry::of(&package.name).1;
        let version = listed_version(builder, package)?;
        let download = builder.replayer.cache.scratch()?;
        let wanted = quoted(&format!("{name}@{version}"));
        fetch(builder, download.path(), &format!("npm pack --silent --loglevel=error {wanted} && mv ./*.tgz release"))?;
        unpack_release(
            File::open(folder::below(download.path(), "tree/release")?)?,
            scratch,
            format!("{name} {version}"),
        )
    }

    fn project(&self, _builder: &Builder<'_>, _package: &PackageVersion, patched: &Variant) -> Result<Rc<Environment>> {
        static OUTPUT: Pattern = pattern!(r"^(dist|build|out|cjs|esm?|umd|lib\w*)/.*\.[cm]?js$");
        static BUILDS: Pattern =
            pattern!(r#""(build|compile)[\w:-]*"\s*:|"(typescript|rollup|@babel/cli|tsup|tshy)"\s*:"#);
        let files = &patched.environment.files;
        let is_built = files.read(MANIFEST).is_some_and(|manifest| BUILDS.is_match(&manifest));
        let has_source = patched.changes.iter().any(|file| file.path.starts_with("src/"));
        // A project that keeps its code in `lib` may still build a bundle of it.
        let is_output = |path: &str| {
            let has_sibling = |ending: &str| files.paths.contains(&format!("{}{ending}", path.trim_end_matches(".js")));
            OUTPUT.is_match(path) && (!path.starts_with("lib/") || has_sibling(".d.ts") || has_sibling(".js.map"))
        };

        if let Some(file) = patched.changes.iter().find(|file| is_built && !has_source && is_output(&file.path)) {
            bail!(
                "`{}` is built output, so the patch shows the bug but cannot go upstream; {}",
                file.path,
                cure(files)
            );
        }
        ensure!(files.paths.iter().any(|path| is_test_file(path)), "the release holds no tests; {}", cure(files));
        Ok(patched.environment.clone())
    }
}

fn cure(release: &Files) -> String {
    let manifest: Value = release.read(MANIFEST).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let named = manifest["repository"].as_str().or(manifest["repository"]["url"].as_str());
    let hint = named.map(|name| format!(" (its package.json names {})", clipped(name, 100))).unwrap_or_default();
    format!("put the project's git URL into the repo's replay settings{hint}")
}

impl Listing {
    /// One after the version that is tagged `latest` is not what users get.
    fn releases(&self) -> Vec<Release> {
        let latest = self.tags.get("latest").and_then(|version| Version::parse(version).ok());
        let versions = self.versions.as_array().map_or(std::slice::from_ref(&self.versions), Vec::as_slice);
        let release = |text: &str| {
            let version = Version::parse(text).ok()?;
            Some(Release {
                version: text.into(),
                at: self.time.get(text).and_then(Value::as_str).and_then(|time| time.parse().ok()),
                is_prebuilt: true,
                is_usable: true,
                is_final: version.pre.is_empty() && latest.as_ref().is_none_or(|latest| version <= *latest),
            })
        };
        versions.iter().filter_map(Value::as_str).filter_map(release).collect()
    }
}
