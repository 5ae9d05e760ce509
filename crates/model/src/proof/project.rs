//! What a project's source says of how to contribute to it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{findings::regression_test::check_path, invalid::Invalid, link::check_link, pattern, text::Pattern};

/// The most that is kept of a template, or of the start of a changelog, in bytes.
pub const MOST_TEXT: usize = 12_000;
pub const MOST_TEST_PATHS: usize = 20_000;

pub static CHANGELOG_FILE: Pattern =
    pattern!(r"(?i)^((docs?|doc/source|docs/source)/)?(change_?log|changes|history|news)(\.(md|rst|txt))?$");
pub static CHANGELOG_FOLDER: Pattern =
    pattern!(r"(?i)^([\w.-]+/){0,2}(changelog(\.d)?|changes|news(\.d)?|newsfragments)$");

/// A worker reads it from the code that it replays, and the server from the repo's forge, which has the last word.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    /// The page of its repo, as its manifest gives it.
    pub home: Option<String>,
    pub default_branch: Option<String>,
    /// The path of its guide for contributors.
    pub guide: Option<String>,
    /// For pull requests, in Markdown.
    pub template: Option<String>,
    pub changelog: Option<Changelog>,
    /// The forge does not tell our account who may write to the repo, so no answer given there can be verified.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_maintainers: bool,
    /// The files that a new test could clash with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub test_paths: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Changelog {
    /// `head` is its first lines.
    File { path: String, head: String },
    /// A file for each change, as towncrier has it. `ending` is such as `.bugfix.rst`.
    Fragments { path: String, ending: String },
}

impl Changelog {
    pub fn path(&self) -> &str {
        let (Self::File { path, .. } | Self::Fragments { path, .. }) = self;
        path
    }

    /// An entry goes out with no maintainer's leave, so it must land where nothing runs it.
    fn is_harmless(&self) -> bool {
        static ENDING: Pattern = pattern!(r"^\.(bugfix|fix|fixed|bug)(\.(md|rst|txt))?$");
        check_path(self.path()).is_ok()
            && match self {
                Self::File { path, head } => CHANGELOG_FILE.is_match(path) && head.len() <= MOST_TEXT,
                Self::Fragments { path, ending } => CHANGELOG_FOLDER.is_match(path) && ENDING.is_match(ending),
            }
    }
}

/// Whether a file holds tests or their data, by its path.
pub fn is_test_file(path: &str) -> bool {
    static TEST_FILE: Pattern = pattern!(
        r"(^|/)(__tests__|__snapshots__|[Tt]ests|testdata|proptest-regressions)/|^(packages/[^/]+/)?test/|(^|/)(test_[^/]*|conftest\.py|tests?\.(py|rs|[cm]?[jt]s))$|[._](tests?|spec)\.\w+$"
    );
    TEST_FILE.is_match(path)
}

pub fn check_branch(name: &str) -> Result<(), Invalid> {
    static BRANCH: Pattern = pattern!(r"^\w[\w./+@-]{0,199}$");
    if BRANCH.is_match(name) && !name.contains("..") { Ok(()) } else { Err(Invalid::Branch) }
}

impl Project {
    pub fn validate(&self) -> Result<(), Invalid> {
        self.home.as_deref().map(|url| check_link("`project.home`", url)).transpose()?;
        self.default_branch.as_deref().map(check_branch).transpose()?;
        let is_line = |path: &String| path.len() <= 300 && !path.contains(char::is_control);
        let is_sound = self.changelog.as_ref().is_none_or(Changelog::is_harmless)
            && self.template.as_ref().is_none_or(|it| it.len() <= MOST_TEXT)
            && self.test_paths.len() <= MOST_TEST_PATHS
            && self.test_paths.iter().chain(&self.guide).all(is_line);
        if is_sound { Ok(()) } else { Err(Invalid::Project) }
    }
}
