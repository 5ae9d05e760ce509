//! Where a repo's code comes from, and how its tests are run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    findings::regression_test::check_path,
    invalid::Invalid,
    mistake::{InField, Mistake},
    pattern,
    text::Pattern,
};

/// Python, Rust, JavaScript and Go need only a source. Commands run in the sandbox, through `sh`, in the repo's root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// A URL to clone. A finding is replayed at its revision, or else on the default branch.
    pub git: Option<String>,
    /// `NAME` on PyPI, `crate:NAME` or `npm:NAME`, perhaps with `==VERSION`. A finding's revision is taken as its version.
    pub package: Option<String>,
    /// More PyPI packages that the tests need.
    pub requirements: Vec<String>,
    /// Fetches and builds dependencies. It alone has the network, and runs before any report's code is there.
    pub prepare: Option<String>,
    /// Where a finding's property test or regression test is written.
    pub test_file: Option<String>,
    /// Runs `test_file`, with the seed in `CASEBOOK_SEED`.
    pub test: Option<String>,
    pub script_file: Option<String>,
    /// Runs `script_file`.
    pub script: Option<String>,
    /// Runs the repo's own test that is named in `CASEBOOK_PROPERTY`, for a finding that brings no code.
    pub property: Option<String>,
    /// Runs the repo's own tests, before and after the patch.
    pub suite: Option<String>,
    /// The longest that one test may run.
    pub timeout_seconds: Option<u32>,
}

static PACKAGE: Pattern =
    pattern!(r"^((?:crate:|npm:(?:@[\w.-]+/)?)?[A-Za-z0-9][\w.-]*)(\[[\w,.-]+\])?(?:==([A-Za-z0-9][\w.+!-]*))?$");
static REQUIREMENT: Pattern = pattern!(r"^[A-Za-z0-9][\w.-]*(\[[\w,.-]+\])?([<>=!~][\w<>=!~.,*+-]*)?$");

/// The name, the extras and the version of `NAME[EXTRAS]==VERSION`. The name keeps its registry's prefix.
pub fn split_package(text: &str) -> Result<(&str, &str, Option<&str>), Invalid> {
    let parts = PACKAGE.captures(text).ok_or_else(|| Invalid::Package { text: text.to_string() })?;
    let part = |index| parts.get(index).map(|it| it.as_str());
    Ok((part(1).unwrap_or_default(), part(2).unwrap_or_default(), part(3)))
}

pub fn check_git_url(url: &str) -> Result<(), Invalid> {
    static URL: Pattern = pattern!(r"^((https?|ssh|git|file)://\S+|[\w.-]+@[\w.-]+:\S+|/[^\x00-\x1f]+)$");
    static SECRET: Pattern = pattern!(r"^(https?://[^/]*|\w+://[^/]*:[^/]*)@");
    if SECRET.is_match(url) {
        Err(Invalid::SecretInGitUrl)
    } else if !URL.is_match(url) || url.len() > 500 {
        Err(Invalid::GitUrl { url: url.to_string() })
    } else {
        Ok(())
    }
}

impl Recipe {
    pub fn has_source(&self) -> bool {
        self.git.is_some() || self.package.is_some()
    }

    pub fn validate(&self) -> Result<(), Mistake> {
        self.git.as_deref().map(check_git_url).transpose().in_field("git")?;
        self.package.as_deref().map(split_package).transpose().in_field("package")?;
        if self.git.is_some() && self.package.is_some() {
            return Err("give `git` or `package`, not both").in_field("package");
        }
        if let Some(bad) = self.requirements.iter().find(|it| !REQUIREMENT.is_match(it)) {
            return Err(format!("`{bad}` is not a requirement such as `numpy` or `numpy>=2`")).in_field("requirements");
        }
        for (name, file_name, file, command) in [
            ("test", "test_file", &self.test_file, &self.test),
            ("script", "script_file", &self.script_file, &self.script),
        ] {
            if file.is_some() != command.is_some() {
                return Err(format!("`{name}` and `{file_name}` go together")).in_field(if file.is_some() {
                    name
                } else {
                    file_name
                });
            }
            file.as_deref().map(check_path).transpose().in_field(file_name)?;
        }
        if self.timeout_seconds.is_some_and(|seconds| !(1..=3_600).contains(&seconds)) {
            return Err("`timeout_seconds` is a number from 1 to 3600").in_field("timeout_seconds");
        }
        Ok(())
    }

    /// This recipe, with its gaps filled from the one in the repo's own `casebook.toml`.
    pub fn or(self, other: Self) -> Self {
        Self {
            requirements: [self.requirements, other.requirements].concat(),
            prepare: self.prepare.or(other.prepare),
            test_file: self.test_file.or(other.test_file),
            test: self.test.or(other.test),
            script_file: self.script_file.or(other.script_file),
            script: self.script.or(other.script),
            property: self.property.or(other.property),
            suite: self.suite.or(other.suite),
            timeout_seconds: self.timeout_seconds.or(other.timeout_seconds),
            ..self
        }
    }
}
