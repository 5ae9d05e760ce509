//! What would be sent upstream: a patch and one regression test. Each edit is a new version.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Time, finding::Claim};

const MAX_TEXT: usize = 200_000;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    /// A diff. Its headers and line numbers may be wrong or missing.
    pub patch: Option<String>,
    pub test: Option<RegressionTest>,
}

/// One plain test: a fixed input and the expected result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RegressionTest {
    /// The new file that holds it, such as `tests/test_split_remainder.py`.
    pub path: String,
    pub code: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FixVersion {
    /// 0 is the report's own.
    pub version: u32,
    pub fix: Fix,
    /// Null for the report's own.
    pub by: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
}

impl FixVersion {
    pub fn reported(claim: &Claim) -> Self {
        let fix = Fix { patch: claim.patch.clone(), test: claim.regression_test.clone() };
        Self { version: 0, fix, by: None, at: None }
    }
}

/// Checks a path that is to be created inside a repo.
pub fn check_path(path: &str) -> Result<(), String> {
    let is_plain = |part: &str| {
        part.chars().all(|c| c.is_alphanumeric() || "._-+@".contains(c))
            && !part.chars().all(|c| c == '.')
            && !part.to_lowercase().starts_with(".git")
    };
    if path.len() <= 300 && path.split('/').all(is_plain) {
        return Ok(());
    }
    Err(format!("`{}` is not a plain path inside the repo", crate::text::clipped(path, 80)))
}

fn tidied(text: &str) -> String {
    format!("{}\n", text.replace("\r\n", "\n").replace('\0', "␀").trim_end_matches('\n'))
}

impl RegressionTest {
    pub fn validate(&mut self) -> Result<(), String> {
        (self.path, self.code) = (self.path.trim().to_owned(), tidied(&self.code));
        if self.path.is_empty() || self.code.trim().is_empty() || self.code.len() > MAX_TEXT {
            return Err("a regression test needs a path, and code of at most 200 kB".into());
        }
        check_path(&self.path)
    }
}

/// The property-testing library that the code uses, if any. Upstream gets no such machinery.
pub fn machinery(code: &str) -> Option<&str> {
    static MACHINERY: crate::text::Pattern = crate::pattern!(
        r#"(?m)^\s*(?:from|import|use|extern crate)\s+(hypothesis|proptest|quickcheck|arbitrary|atheris)\b|\b(proptest|quickcheck)(?:!|::)|["'](?:@?(fast-check)[/\w]*|pgregory\.net/(rapid))["']"#
    );
    MACHINERY.captures(code)?.iter().skip(1).flatten().next().map(|name| name.as_str())
}

impl Fix {
    /// Tidies what a browser posts, then names what cannot be pinned.
    pub fn validate(&mut self) -> Result<(), String> {
        self.patch = self.patch.take().filter(|it| !it.trim().is_empty()).map(|it| tidied(&it));
        if let Some(patch) = &self.patch
            && (patch.len() > MAX_TEXT || !patch.lines().any(|line| line.starts_with(['+', '-'])))
        {
            return Err("the patch must be a diff of at most 200 kB, with lines that start with + or -".into());
        }
        let Some(test) = &mut self.test else { return Ok(()) };
        test.validate()?;
        match machinery(&test.code) {
            Some(name) => Err(format!("the regression test uses {name}; pin the failing input in a plain test")),
            None => Ok(()),
        }
    }
}
