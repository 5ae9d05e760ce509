//! Where the code that a finding is about comes from.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use casebook_model::{
    findings::claim::Claim,
    proof::{
        Recipe,
        language::{KnownLanguage, PYPI, PackageRegistry},
        modules,
        order::{ReplayOrder, RunContext},
        setup::SetupOrder,
        split_package,
    },
};

use crate::languages::commands::has_commands;

/// Where the code under test comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// `NAME`, `crate:NAME` or `npm:NAME`, perhaps with `==VERSION`.
    Package(String),
    Git {
        url: String,
        revision: Option<String>,
    },
    Folder(PathBuf),
    /// The text of each file, by its path.
    Files(BTreeMap<String, String>),
    /// A module of Python's own library.
    Standard(String),
}

impl Origin {
    /// Fails if nobody has said where the finding's code is.
    pub fn of(order: &ReplayOrder, given: Option<Self>) -> Result<Self> {
        Subject::from(order).origin(given)
    }
}

/// A finding with its repo's settings: what a replay and a setup check both start from.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub repo: &'a str,
    pub revision: Option<&'a str>,
    pub claim: &'a Claim,
    pub recipe: &'a Recipe,
    pub context: &'a RunContext,
}

impl<'a> From<&'a ReplayOrder> for Subject<'a> {
    fn from(ReplayOrder { repo, revision, claim, recipe, context, .. }: &'a ReplayOrder) -> Self {
        Self { repo, revision: revision.as_deref(), claim, recipe, context }
    }
}

impl<'a> From<&'a SetupOrder> for Subject<'a> {
    fn from(SetupOrder { repo, revision, claim, recipe, context }: &'a SetupOrder) -> Self {
        Self { repo, revision: revision.as_deref(), claim, recipe, context }
    }
}

impl Subject<'_> {
    /// The origin that is `given`, or else the repo's, at the finding's revision where none is named.
    pub fn origin(&self, given: Option<Origin>) -> Result<Origin> {
        let is_given = given.is_some();
        let origin = given.or_else(|| self.known_origin()).with_context(|| {
            format!(
                "it is not known where the code of `{}` is; approve a proposed source, or set one in the repo's settings",
                self.repo
            )
        })?;

        match origin {
            Origin::Git { url, revision: None } => Ok(Origin::Git { url, revision: self.revision.map(Into::into) }),
            Origin::Package(package) => {
                let package = self.in_own_registry(package, is_given)?;
                let (name, extras, pinned) = split_package(&package).map_err(anyhow::Error::msg)?;
                let reported = self.reported_version();
                // The user's word outranks the finding's, which outranks the repo's settings.
                let version = if is_given { pinned.or(reported) } else { reported.or(pinned) };
                Ok(Origin::Package(version.map_or(package.clone(), |version| format!("{name}{extras}=={version}"))))
            }
            other => Ok(other),
        }
    }

    /// A name that the user gives with no prefix is in the registry of the finding's language. One in the settings was
    /// approved for its own registry alone.
    fn in_own_registry(&self, package: String, is_given: bool) -> Result<String> {
        let Some(own) = KnownLanguage::of_claim(self.claim).and_then(KnownLanguage::registry) else {
            return Ok(package);
        };
        let (registry, name) = PackageRegistry::of(&package);
        if registry != PYPI || own == PYPI || has_commands(self.recipe) {
            return Ok(package);
        }
        let prefixed = format!("{}{name}", own.prefix);
        ensure!(
            is_given,
            "the repo's source is `{name}` on PyPI, but the finding is in {}; for the one on {}, set `{prefixed}`",
            own.language.label(),
            own.name
        );
        Ok(prefixed)
    }

    fn known_origin(&self) -> Option<Origin> {
        if let Some(url) = &self.recipe.git {
            return Some(Origin::Git { url: url.clone(), revision: None });
        }
        if let Some(package) = &self.recipe.package {
            return Some(Origin::Package(package.clone()));
        }
        if !self.context.files.is_empty() {
            return Some(Origin::Files(self.context.files.clone()));
        }
        modules::standard_module(self.claim).map(|module| Origin::Standard(module.to_owned()))
    }

    /// The finding's revision, if it is a release's number and not a commit.
    fn reported_version(&self) -> Option<&str> {
        let revision = self.revision?.trim_start_matches('v');
        let is_version = revision.contains('.') && revision.starts_with(|c: char| c.is_ascii_digit());
        is_version.then_some(revision)
    }
}
