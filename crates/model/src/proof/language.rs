//! The languages that Casebook proves with no settings.

use crate::findings::claim::Claim;

words! {
    KnownLanguage {
        Python "python" "Python",
        Rust "rust" "Rust",
        /// With TypeScript.
        JavaScript "javascript" "JavaScript",
        Go "go" "Go",
    }
}

/// Where the packages of a language are published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PackageRegistry {
    pub language: KnownLanguage,
    pub name: &'static str,
    /// What stands before the name of one of its packages, in settings and flags.
    pub prefix: &'static str,
}

pub const PYPI: PackageRegistry = PackageRegistry { language: KnownLanguage::Python, name: "PyPI", prefix: "" };
const CRATES_IO: PackageRegistry =
    PackageRegistry { language: KnownLanguage::Rust, name: "crates.io", prefix: "crate:" };
const NPM: PackageRegistry = PackageRegistry { language: KnownLanguage::JavaScript, name: "npm", prefix: "npm:" };

impl PackageRegistry {
    /// The registry of a package such as `npm:ms`, and the name that it has there.
    pub fn of(package: &str) -> (Self, &str) {
        let prefixed = [CRATES_IO, NPM].into_iter().find_map(|it| Some((it, package.strip_prefix(it.prefix)?)));
        prefixed.unwrap_or((PYPI, package))
    }
}

impl KnownLanguage {
    /// A report that names no language is in Python.
    pub fn of_claim(claim: &Claim) -> Option<Self> {
        match claim.language.as_deref().unwrap_or("python").trim().to_lowercase().as_str() {
            name if name.starts_with("py") => Some(Self::Python),
            "rust" | "rs" => Some(Self::Rust),
            "javascript" | "js" | "mjs" | "cjs" | "node" | "nodejs" | "typescript" | "ts" => Some(Self::JavaScript),
            "go" | "golang" => Some(Self::Go),
            _ => None,
        }
    }

    pub fn of_path(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Some(Self::JavaScript),
            "go" => Some(Self::Go),
            _ => None,
        }
    }

    /// Go's modules come from their git repos.
    pub fn registry(self) -> Option<PackageRegistry> {
        [PYPI, CRATES_IO, NPM].into_iter().find(|registry| registry.language == self)
    }
}
