//! Our own execution of a finding's tests: what was observed. [`assess`] says what follows from it.

pub mod assess;
pub mod attempt;
pub mod challenges;
pub mod checker;
pub mod claimed;
pub mod code_context;
pub mod code_source;
pub mod cross_test;
pub mod failure;
mod fitting;
mod fix;
pub mod language;
pub mod modules;
pub mod order;
pub mod project;
mod recipe;
mod reproduction;
pub mod rubric;
pub mod setup;
pub mod source_file;
pub mod sources;
pub mod suite;
pub mod test_results;
pub mod trial;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::{
    attempt::{TestAttempts, TestKind},
    challenges::ChallengeEvidence,
    code_context::CodeContext,
    cross_test::{CrossTest, MOST_DUPLICATE_CANDIDATES},
    project::Project,
    source_file::SourceFile,
};
pub use self::{
    fitting::{FittedTest, Fitting},
    fix::{Fix, FixVersion, draft_test, test_name},
    recipe::{Recipe, check_git_url, split_package},
};
use crate::{Time, findings::regression_test::RegressionTest, ids::ReplayId, invalid::Invalid};

/// The most that the log of one replay or setup check holds.
pub const MAX_LOG: usize = 8 << 20;

/// What became of the diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Placement {
    /// `clean` is a patch that `git apply` takes; `repairs` says how it differs from the diff.
    Applied {
        clean: String,
        repairs: Vec<String>,
    },
    Refused {
        why: String,
    },
}

/// An import that a test lacked and was given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Supplied {
    pub check: TestKind,
    pub line: String,
}

/// The target as it stands in the latest version that has the bug.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub name: String,
    pub path: String,
    pub line: u32,
    pub docstring: Option<String>,
    pub source: String,
    /// Whether the code offers it to users, or keeps it from them. Null if it does neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_exported: Option<bool>,
}

/// All that one replay observed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// The version of patch and regression test that was replayed.
    pub fix_version: u32,
    /// Such as `Python 3.13.5, Hypothesis 6.140.2`.
    pub runtime: Option<String>,
    pub sandboxed: bool,
    /// Why nothing could be run.
    pub error: Option<String>,
    pub before: Option<TestAttempts>,
    /// With the patch.
    pub after: Option<TestAttempts>,
    /// The newest version, without the patch.
    pub latest: Option<TestAttempts>,
    /// Why `latest` is absent.
    pub no_latest: Option<String>,
    /// Null if there is no patch, or if nothing could be run.
    pub patch: Option<Placement>,
    pub supplied: Vec<Supplied>,
    pub contract: Option<Contract>,
    pub notes: Vec<String>,
    /// Why this version was tested, if the finding names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed: Option<String>,
    /// A regression test that replay wrote. It is kept only if it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub derived_test: Option<RegressionTest>,
    /// What could be written of one, where the failing values cannot be. The editor opens with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_draft: Option<RegressionTest>,
    /// The patch on the newest version, where that is another one and still fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_patch: Option<Placement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_after: Option<TestAttempts>,
    /// The first release or commit that no longer fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<String>,
    /// Null if nothing was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signs: Option<CodeContext>,
    /// With the order's candidates for duplicates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<CrossTest>,
    /// Null unless the patch fixes the bug, and fits the project's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fitting: Option<Fitting>,
    /// Null unless the patch fixes a bug that is still there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub challenges: Option<ChallengeEvidence>,
    /// What that source says of contributing. It is stored with the repo, and not given back here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Project>,
    /// Without the patch: the files that it changes or, if none applies, the target's file. They are stored apart, and
    /// read from `/findings/{id}/files`. Over 500 kB in all, none is kept.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<SourceFile>,
    /// All that was printed, at most 8 MiB. It is stored apart, and read from `/replays/{id}/log`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Replay {
    pub id: ReplayId,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub assessment: assess::Assessment,
    pub evidence: Evidence,
    #[serde(default)]
    pub has_log: bool,
}

impl Contract {
    /// The head of its definition, on one line. Empty for a whole module.
    pub fn signature(&self) -> String {
        let lines: Vec<&str> = self.source.lines().map(str::trim).skip_while(|line| line.starts_with('@')).collect();
        match lines.iter().position(|line| line.ends_with([':', '{'])) {
            Some(end) if self.line > 1 => {
                lines[..=end].join(" ").replace("( ", "(").replace(", )", ")").replace(" )", ")")
            }
            _ => String::new(),
        }
    }
}

impl Replay {
    /// Only then does it say anything of that version's patch and test.
    pub fn is_of(&self, fix_version: u32) -> bool {
        self.evidence.fix_version == fix_version
    }
}

impl Evidence {
    pub fn failed(fix_version: u32, error: impl ToString) -> Self {
        Self { fix_version, error: Some(error.to_string()), ..Self::default() }
    }

    pub fn validate(&mut self) -> Result<(), Invalid> {
        self.derived_test.as_mut().map(RegressionTest::validate_plain).transpose()?;
        self.test_draft.as_mut().map(RegressionTest::validate).transpose()?;
        self.signs.as_ref().map(CodeContext::validate).transpose()?;
        self.fitting.as_mut().map(Fitting::validate).transpose()?;
        self.challenges.as_ref().map(ChallengeEvidence::validate).transpose()?;
        self.project.as_ref().map(Project::validate).transpose()?;
        let mut sides = [&self.before, &self.after, &self.latest, &self.latest_after].into_iter().flatten();
        let is_unplaced = |(after, patch): (&Option<TestAttempts>, &Option<Placement>)| {
            after.is_some() && patch.as_ref().and_then(Placement::clean).is_none()
        };
        if self.before.is_some() == self.error.is_some() {
            Err(Invalid::BeforeOrError)
        } else if [(&self.after, &self.patch), (&self.latest_after, &self.latest_patch)].into_iter().any(is_unplaced) {
            Err(Invalid::AfterWithoutPatch)
        } else if sides.any(|side| side.attempts.len() > 40) {
            Err(Invalid::TooManyAttempts)
        } else if self.exchanges.len() > MOST_DUPLICATE_CANDIDATES {
            Err(Invalid::TooManyCrossTests)
        } else if self.log.len() > MAX_LOG {
            Err(Invalid::LargeLog)
        } else {
            self.fixed_in.as_deref().map_or(Ok(()), code_source::check_revision)
        }
    }

    /// The patch as it would go upstream: placed on the latest version, where that was done.
    pub fn placement(&self) -> Option<&Placement> {
        self.latest_patch.as_ref().filter(|it| it.clean().is_some()).or(self.patch.as_ref())
    }

    pub fn clean_patch(&self) -> Option<&str> {
        self.placement()?.clean()
    }

    /// The patch as a maintainer is shown it, and as it is sent.
    pub fn outgoing_patch(&self) -> Option<&str> {
        self.clean_patch().map(|clean| self.fitting.as_ref().map_or(clean, |it| &it.patch))
    }

    /// Likewise the test, which is the `pinned` one or else the derived one.
    pub fn outgoing_test(&self, pinned: Option<&RegressionTest>) -> Option<FittedTest> {
        let test = pinned.or(self.derived_test.as_ref())?.clone();
        Some(self.fitting.as_ref().and_then(|it| it.test.clone()).unwrap_or(FittedTest::as_written(test)))
    }

    /// The modules that checks could not import.
    pub fn lacking(&self) -> impl Iterator<Item = &str> {
        self.before.iter().flat_map(|side| &side.attempts).filter_map(|it| it.lacks.as_deref())
    }
}

impl Placement {
    pub fn clean(&self) -> Option<&str> {
        if let Self::Applied { clean, .. } = self { Some(clean) } else { None }
    }
}
