//! crates.io, or the mirror that takes its place in the user's cargo settings.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use casebook_model::{
    Time,
    proof::{Recipe, language::PackageRegistry},
};
use reqwest::{StatusCode, Url, redirect::Policy};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{
    environment::{Builder, Fetched, PackageVersion, Release},
    languages::registry::{Registry, listed_releases, listed_version, unpack_release},
};

const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(120);

pub struct CratesIo;

/// A line of a crate's file in the index.
#[derive(Deserialize)]
struct IndexLine {
    name: String,
    vers: String,
    cksum: String,
    #[serde(default)]
    yanked: bool,
    pubtime: Option<Time>,
}

#[derive(Deserialize)]
struct IndexSettings {
    dl: String,
}

impl Registry for CratesIo {
    fn releases(&self, builder: &Builder<'_>, name: &str) -> Result<Vec<Release>> {
        let release = |line: IndexLine| Release {
            is_final: !line.yanked && !line.vers.split('+').next().unwrap_or_default().contains('-'),
            version: line.vers,
            at: line.pubtime,
            is_prebuilt: true,
            is_usable: true,
        };
        listed_releases(builder, name, |_| Ok(index_lines(builder, name)?.into_iter().map(release).collect()))
    }

    fn install(&self, builder: &Builder<'_>, scratch: &Path, package: &PackageVersion, _: &Recipe) -> Result<Fetched> {
        let version = listed_version(builder, package)?;
        let line = index_lines(builder, &package.name)?.into_iter().find(|line| line.vers == version);
        let line = line.with_context(|| format!("the index no longer lists {version}"))?;

        let index = index(builder)?;
        let settings = get(index.join("config.json")?)?.context("the index of crates has no config.json")?;
        let settings: IndexSettings =
            serde_json::from_slice(&settings).context("the index's config.json is malformed")?;
        let mut url = Url::parse(&download_url(&settings.dl, &line))?;
        if url.origin() == index.origin() {
            let _ = url.set_username(index.username()).and(url.set_password(index.password()));
        }

        let archive = get(url)?.with_context(|| format!("the registry has no archive of {} {version}", line.name))?;
        ensure!(hex::encode(Sha256::digest(&archive)) == line.cksum, "{} {version} has the wrong checksum", line.name);
        unpack_release(&archive[..], scratch, format!("{} {version}", line.name))
    }
}

fn index(builder: &Builder<'_>) -> Result<Url> {
    let address = builder.replayer.sandbox.crate_index().strip_prefix("sparse+");
    let address =
        address.context("cargo's mirror of crates.io is a git index, and only a `sparse+` one can be read")?;
    Url::parse(&format!("{}/", address.trim_end_matches('/'))).context("the address of cargo's mirror is wrong")
}

/// Empty for a crate that is not there.
fn index_lines(builder: &Builder<'_>, package: &str) -> Result<Vec<IndexLine>> {
    let name = PackageRegistry::of(package).1.to_lowercase();
    let file = get(index(builder)?.join(&format!("{}/{name}", index_folder(&name)))?)?.unwrap_or_default();
    let lines = serde_json::Deserializer::from_slice(&file).into_iter();
    lines.collect::<Result<_, _>>().context("the index of crates gave a strange answer")
}

fn index_folder(name: &str) -> String {
    let letters = |start, count| name.chars().skip(start).take(count).collect::<String>();
    match name.len() {
        length @ (1 | 2) => length.to_string(),
        3 => format!("3/{}", letters(0, 1)),
        _ => format!("{}/{}", letters(0, 2), letters(2, 2)),
    }
}

fn download_url(template: &str, IndexLine { name, vers, cksum, .. }: &IndexLine) -> String {
    if !template.contains('{') {
        return format!("{}/{name}/{vers}/download", template.trim_end_matches('/'));
    }
    template
        .replace("{crate}", name)
        .replace("{version}", vers)
        .replace("{prefix}", &index_folder(name))
        .replace("{lowerprefix}", &index_folder(&name.to_lowercase()))
        .replace("{sha256-checksum}", cksum)
}

/// `None` if the registry does not have it.
fn get(url: Url) -> Result<Option<Vec<u8>>> {
    let host = url.host_str().unwrap_or_default().to_owned();
    let request = async {
        let client = casebook_http::client(&url).redirect(Policy::limited(5)).timeout(TIME_LIMIT).build()?;
        let reply = client.get(url).send().await;
        let reply = reply.map_err(|error| anyhow!("cannot reach {host}: {}", casebook_http::cause(error)))?;
        if [StatusCode::NOT_FOUND, StatusCode::GONE].contains(&reply.status()) {
            return Ok(None);
        }
        ensure!(reply.status().is_success(), "{host} answers {}", reply.status());
        Ok(Some(casebook_http::body(reply).await?))
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(request)
}
