//! Where a repo's code comes from.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{check_git_url, language::PackageRegistry, split_package};
use crate::{invalid::Invalid, pattern, text::Pattern};

/// Where a repo's code comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CodeSource {
    /// A URL to clone.
    Git(String),
    /// `NAME` on PyPI, `crate:NAME` or `npm:NAME`. Its revisions are its versions.
    Package(String),
    /// A module of Python's own library.
    Standard(String),
}

impl CodeSource {
    pub fn validate(&self) -> Result<(), Invalid> {
        static MODULE: Pattern = pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$");
        match self {
            Self::Git(url) => check_git_url(url),
            Self::Package(name) if split_package(name)?.2.is_some() => Err(Invalid::VersionInPackage),
            Self::Standard(name) if !MODULE.is_match(name) => Err(Invalid::Module { name: name.to_string() }),
            _ => Ok(()),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Git(url) => url.clone(),
            Self::Package(package) => {
                let (registry, name) = PackageRegistry::of(package);
                format!("{name} from {}", registry.name)
            }
            Self::Standard(name) => format!("{name} from Python's own library"),
        }
    }
}

pub fn check_revision(revision: &str) -> Result<(), Invalid> {
    static REVISION: Pattern = pattern!(r"^[A-Za-z0-9_][A-Za-z0-9_./+!@-]{0,199}$");
    if REVISION.is_match(revision) { Ok(()) } else { Err(Invalid::Revision { revision: revision.to_string() }) }
}
