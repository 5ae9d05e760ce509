//! One reported bug: what it claims, and how lists show it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::regression_test::RegressionTest;
use crate::{
    pattern,
    text::{Pattern, code_spans, without_ansi},
};

words! {
    /// As the report states it.
    Severity {
        Low "low" "Low",
        Medium "medium" "Medium",
        High "high" "High",
        Critical "critical" "Critical",
    }
}

words! {
    BugType {
        Crash "crash" "Crash",
        Logic "logic" "Logic",
        Contract "contract" "Contract",
        Other "other" "Other",
    }
}

/// What a report says. All of it is untrusted text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Claim {
    #[schema(required)]
    pub title: String,
    /// The function or module at fault, such as `numpy.random.wald`.
    pub target: Option<String>,
    pub severity: Option<Severity>,
    pub types: Vec<BugType>,
    /// Markdown.
    pub summary: Option<String>,
    /// The smallest input that fails.
    pub failing_input: Option<String>,
    /// A program that shows the bug without a test framework.
    pub script: Option<String>,
    pub property_test: Option<String>,
    /// The language of the script and the test, such as `python`.
    pub language: Option<String>,
    /// A unified diff.
    pub patch: Option<String>,
    /// One plain test to send upstream with the patch.
    pub regression_test: Option<RegressionTest>,
    /// Markdown about the fix.
    pub fix: Option<String>,
    /// Markdown: why this is a bug.
    pub argument: Option<String>,
    /// The name of the property that failed.
    pub property: Option<String>,
    pub seed: Option<String>,
    pub replay_command: Option<String>,
    /// What the failing test printed.
    pub output: Option<String>,
    /// For a finding that a tool made: what tells this failure from others of the same target, such as
    /// the exception and the failing line. Such findings are grouped by target and signature alone.
    pub signature: Option<String>,
    /// With `signature`: the signature that this failure has in output that shows less, such as pytest's with
    /// `--tb=no`. A failure that has only that signature joins this one's group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub general_signature: Option<String>,
    /// With `signature`: the package, suite or file that holds the test, where `target` does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// With `signature`: the tool's own name for the bug, as `KIND:VALUE`. Between two of one kind, it decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// For a finding from a commit: what its `Assisted-by` trailers say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assisted_by: Option<String>,
    /// The commit that brought the bug in: its id, and then its subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub introduced_by: Option<String>,
}

static PATH: Pattern = pattern!(r"^[A-Za-z_][\w-]*((\.|::|/)[A-Za-z_][\w-]*)*");

impl Claim {
    /// Title and summary: what a reader takes the report to be about.
    pub fn headline(&self) -> String {
        format!("{}\n{}", self.title, self.summary.as_deref().unwrap_or_default())
    }

    /// Whether two failures of one test are the same, as far as their signatures tell.
    pub fn has_signature_of(&self, other: &Self) -> bool {
        let is_general =
            |ours: &Self, theirs: &Self| ours.signature.is_some() && ours.signature == theirs.general_signature;
        self.signature == other.signature || is_general(self, other) || is_general(other, self)
    }

    /// The dotted paths that the target names, the main one first.
    pub fn target_paths(&self) -> Vec<&str> {
        let target = self.target.as_deref().unwrap_or_default();
        let spans: Vec<&str> =
            if target.contains('`') { code_spans(target).collect() } else { target.split(", ").collect() };
        spans.into_iter().filter_map(|span| Some(PATH.find(span.trim())?.as_str())).take(8).collect()
    }

    /// The top-level package of the target, if it names one.
    pub fn package(&self) -> Option<String> {
        // A tool names a test or a file, not a package.
        if self.signature.is_some() {
            return None;
        }
        package_of(self.target_paths().first()?)
    }

    /// In the order of [`Self::texts`].
    #[rustfmt::skip]
    pub const TEXT_NAMES: [&str; 14] = [
        "target", "summary", "failing_input", "argument", "fix", "patch", "script", "property_test", "property", "output",
        "language", "seed", "replay_command", "signature",
    ];

    /// The optional texts that are searched and go into its key, in a fixed order.
    pub fn texts(&self) -> [&Option<String>; 14] {
        let Self {
            title: _,
            general_signature: _,
            scope: _,
            fingerprint: _,
            assisted_by: _,
            introduced_by: _,
            severity: _,
            regression_test: _,
            types: _,
            target,
            summary,
            failing_input,
            script,
            property_test,
            language,
            patch,
            fix,
            argument,
            property,
            seed,
            replay_command,
            output,
            signature,
        } = self;
        [
            target,
            summary,
            failing_input,
            argument,
            fix,
            patch,
            script,
            property_test,
            property,
            output,
            language,
            seed,
            replay_command,
            signature,
        ]
    }

    /// Takes colours out of what lists show, makes blank texts absent, and replaces NUL, which PostgreSQL cannot store as text.
    pub fn tidy(&mut self) {
        let Self {
            title,
            general_signature: _,
            scope: _,
            fingerprint: _,
            assisted_by: _,
            introduced_by: _,
            severity: _,
            regression_test: _,
            types,
            target,
            summary,
            failing_input,
            script,
            property_test,
            language,
            patch,
            fix,
            argument,
            property,
            seed,
            replay_command,
            output,
            signature,
        } = self;
        for text in [Some(&mut *title), target.as_mut(), summary.as_mut()]
            .into_iter()
            .flatten()
            .filter(|it| it.contains('\x1b'))
        {
            *text = without_ansi(text).into_owned();
        }
        *title = title.replace(char::is_control, " ").trim().to_owned();
        types.sort();
        types.dedup();
        for text in [
            target,
            summary,
            failing_input,
            argument,
            fix,
            patch,
            script,
            property_test,
            property,
            output,
            language,
            seed,
            replay_command,
            signature,
        ] {
            *text = text.take().filter(|it| !it.trim().is_empty()).map(|it| it.replace('\0', "␀"));
        }
    }
}

/// `numpy` for `numpy.random.wald`, spelt so that it compares equal to a repo's name.
pub fn package_of(path: &str) -> Option<String> {
    let first = PATH.find(path)?.as_str().split(['.', ':', '/']).next()?;
    Some(first.to_lowercase().replace('-', "_").chars().take(200).collect())
}
