//! The one plain test that goes upstream with a patch.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    invalid::Invalid,
    mistake::{InField, Mistake},
    text::clipped,
};

pub(crate) const MAX_TEXT: usize = 200_000;

/// One plain test: a fixed input and the expected result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RegressionTest {
    /// A new file, such as `tests/test_split_remainder.py`, or one of the project's. Replay adds the test to one of the
    /// project's files where it can, and to this one if it exists.
    pub path: String,
    /// The test with its imports, or a diff that starts with `diff --git` and adds it to the project's files.
    pub code: String,
}

/// Whether a test's code is a change to the project's files, as that of a fix branch is.
pub fn is_diff(code: &str) -> bool {
    code.starts_with("diff --git ")
}

/// Checks a path that is to be created inside a repo.
pub fn check_path(path: &str) -> Result<(), Invalid> {
    let is_plain = |part: &str| {
        part.chars().all(|c| c.is_alphanumeric() || "._-+@".contains(c))
            && !part.chars().all(|c| c == '.')
            && !part.to_lowercase().starts_with(".git")
    };
    if path.len() <= 300 && path.split('/').all(is_plain) {
        return Ok(());
    }
    Err(Invalid::Path { path: clipped(path, 80) })
}

pub(crate) fn tidied(text: &str) -> String {
    format!("{}\n", text.replace("\r\n", "\n").replace('\0', "␀").trim_end_matches('\n'))
}

impl RegressionTest {
    pub fn validate(&mut self) -> Result<(), Mistake> {
        self.path = self.path.trim().to_owned();
        self.code = tidied(&self.code);
        if self.path.is_empty() || self.code.trim().is_empty() || self.code.len() > MAX_TEXT {
            let field = if self.path.is_empty() { "path" } else { "code" };
            return Err("a regression test needs a path, and code of at most 200 kB").in_field(field);
        }
        check_path(&self.path).in_field("path")
    }

    /// Also refuses a test that would bring a property-testing library upstream.
    pub fn validate_plain(&mut self) -> Result<(), Mistake> {
        self.validate()?;
        let added: String = self.code.split_inclusive('\n').filter_map(|line| line.strip_prefix('+')).collect();
        match property_library(if is_diff(&self.code) { &added } else { &self.code }) {
            Some(name) => {
                Err(format!("the regression test uses {name}; pin the failing input in a plain test")).in_field("code")
            }
            None => Ok(()),
        }
    }
}

/// The property-testing library that the code uses, if any. Upstream gets no such machinery.
pub fn property_library(code: &str) -> Option<&str> {
    static MACHINERY: crate::text::Pattern = crate::pattern!(
        r#"(?m)^\s*(?:from|import|use|extern crate)\s+(hypothesis|proptest|quickcheck|arbitrary|atheris)\b|\b(proptest|quickcheck)(?:!|::)|["'](?:@?(fast-check)[/\w]*|pgregory\.net/(rapid)|(testing/quick))["']"#
    );
    MACHINERY.captures(code)?.iter().skip(1).flatten().next().map(|name| name.as_str())
}
