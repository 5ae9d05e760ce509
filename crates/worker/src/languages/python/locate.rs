//! Looking for the distribution that provides a repo's modules. Archives are listed, and nothing in them is executed.

use anyhow::Result;
use casebook_model::proof::{
    code_source::CodeSource,
    modules::{provides, top},
    sources::{Guess, SourceSearch, Wanted},
    split_package,
};

use super::index::listing;
use crate::{
    Replayer,
    environment::{Origin, current},
};

impl Replayer {
    /// One guess for each module that is wanted. Fails if the index cannot be read, which is no answer.
    pub fn locate(&self, search: &SourceSearch) -> Result<Vec<Guess>> {
        search.wanted.iter().map(|wanted| guess(self, search, wanted)).collect()
    }
}

fn guess(replayer: &Replayer, search: &SourceSearch, wanted: &Wanted) -> Result<Guess> {
    let guess = |source: Option<CodeSource>, why: String, builds: bool| {
        let requirements =
            if matches!(source, Some(CodeSource::Package(_))) { wanted.requirements.clone() } else { Vec::new() };
        Guess { module: wanted.module.clone(), source, requirements, why, builds }
    };
    if let Some(module) = wanted.standard() {
        return Ok(guess(Some(CodeSource::Standard(module.into())), format!("`{module}` comes with Python."), false));
    }
    let mut misses = Vec::new();
    for name in &wanted.candidates {
        split_package(name).map_err(anyhow::Error::msg)?;
        let builder = replayer.builder(&search.context, Some(&Origin::Package(name.clone())));
        let releases = builder.releases(name)?;
        let Some(release) = current(&releases, search.context.ran_at) else {
            misses.push(format!("PyPI has no `{name}` for Python {}.", builder.python()?.version));
            continue;
        };
        let version = &release.version;
        let listing = listing(&builder, name, version)?;
        let Some(path) = wanted.paths.iter().find(|path| provides(&listing.paths, listing.is_wheel, path)) else {
            let module = wanted.paths.first().map_or("", |path| top(path));
            misses.push(format!("`{name}` {version} does not hold `{module}`."));
            continue;
        };
        let why = format!(
            "The {} of {version} holds `{}`.",
            if listing.is_wheel { "wheel" } else { "source archive" },
            top(path)
        );
        return Ok(guess(Some(CodeSource::Package(name.clone())), why, !listing.is_wheel));
    }
    Ok(guess(None, misses.join(" "), false))
}
