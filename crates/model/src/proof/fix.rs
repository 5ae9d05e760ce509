//! What would be sent upstream: a patch and one regression test. Each edit is a new version.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Evidence, language::KnownLanguage};
use crate::{
    Time,
    findings::{
        claim::Claim,
        regression_test::{MAX_TEXT, RegressionTest, property_library, tidied},
    },
    mistake::{InField, Mistake},
    text::search_words,
};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    /// A diff. Its headers and line numbers may be wrong or missing.
    pub patch: Option<String>,
    pub test: Option<RegressionTest>,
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

/// A name for a finding's test, from the first words of its title.
pub fn test_name(claim: &Claim) -> String {
    let words = search_words(&claim.title).filter(|word| word.is_ascii()).take(7);
    words.fold("test".to_owned(), |name, word| if name.len() + word.len() < 60 { name + "_" + &word } else { name })
}

/// A start on a regression test, where replay has written none: the script, or else the failing input.
pub fn draft_test(claim: &Claim) -> Option<RegressionTest> {
    let name = test_name(claim);
    let input: String =
        claim.failing_input.iter().flat_map(|it| it.lines()).map(|it| format!("    // {it}\n")).collect();
    let imports = |start: &str| -> String {
        let lines = claim.property_test.iter().flat_map(|it| it.lines());
        let lines = lines.filter(|it| it.starts_with(start) && property_library(it).is_none());
        lines.map(|it| format!("{it}\n")).collect()
    };
    let script = claim.script.as_deref().filter(|it| property_library(it).is_none());
    let (path, code) = match KnownLanguage::of_claim(claim)? {
        KnownLanguage::Rust => {
            let head = format!("#[test]\nfn {name}()");
            let bare = || format!("{}\n{head} {{\n{input}}}\n", imports("use "));
            (format!("tests/{name}.rs"), script.map_or_else(bare, |it| it.replacen("fn main()", &head, 1)))
        }
        KnownLanguage::JavaScript => {
            let bare = || format!("{}\ntest(\"{name}\", () => {{\n{input}}});\n", imports("import "));
            let is_typed = claim.language.as_deref().is_some_and(|name| name.starts_with(['t', 'T']));
            let ending = if is_typed { "ts" } else { "js" };
            (format!("test/{name}.test.{ending}"), script.map_or_else(bare, str::to_owned))
        }
        KnownLanguage::Go => {
            let code = format!(
                "{}\nimport \"testing\"\n\nfunc TestRegression(t *testing.T) {{\n{input}}}\n",
                imports("package ")
            );
            (format!("{}_test.go", name.trim_start_matches("test_")), code)
        }
        KnownLanguage::Python => return None,
    };
    Some(RegressionTest { path, code: code.trim_start().into() })
}

impl Fix {
    /// What an editor starts from: the patch as replay placed it, and a derived or drafted test where none is pinned.
    pub fn to_edit(&self, claim: &Claim, evidence: Option<&Evidence>) -> Self {
        let written_by_replay = evidence.and_then(|it| it.derived_test.clone().or(it.test_draft.clone()));
        Self {
            patch: evidence.and_then(Evidence::clean_patch).map(str::to_owned).or(self.patch.clone()),
            test: self.test.clone().or(written_by_replay).or_else(|| draft_test(claim)),
        }
    }

    /// Tidies what a browser posts, then names what cannot be pinned.
    pub fn validate(&mut self) -> Result<(), Mistake> {
        self.patch = self.patch.take().filter(|it| !it.trim().is_empty()).map(|it| tidied(&it));
        if let Some(patch) = &self.patch
            && (patch.len() > MAX_TEXT || !patch.lines().any(|line| line.starts_with(['+', '-'])))
        {
            return Err("the patch must be a diff of at most 200 kB, with lines that start with + or -")
                .in_field("patch");
        }
        self.test.as_mut().map_or(Ok(()), RegressionTest::validate_plain)
    }
}
