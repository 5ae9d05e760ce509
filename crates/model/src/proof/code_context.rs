//! What replay learns beside the failure: what the code's own words promise, whether the behaviour is meant, and how
//! far the bug reaches.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{findings::replay_summary::Doubt, invalid::Invalid};

pub const MOST_QUOTES: usize = 8;
/// How many tests that the patch breaks are shown.
pub const MOST_BROKEN: usize = 5;
pub const MOST_CALL_SITES: usize = 10;
const LONGEST_PASSAGE: usize = 8_000;

words! {
    PassageKind {
        Docstring "docstring" "docstring",
        Docs "docs" "docs",
        TypeHint "type_hint" "type hint",
        Comment "comment" "comment",
        Code "code" "code",
        Test "test" "test",
    }
}

/// Some lines of the latest version that has the bug.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Passage {
    pub kind: PassageKind,
    pub path: String,
    pub line: u32,
    pub text: String,
}

/// Words that a report or a check says are the project's own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    pub text: String,
    /// Null if the tested version does not hold them.
    pub passage: Option<Passage>,
}

/// A line that calls the target, among its neighbours.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CallSite {
    pub path: String,
    pub line: u32,
    /// The line with which `text` begins.
    pub first_line: u32,
    pub text: String,
}

/// How a property test fared when no failure stopped it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FailureRate {
    pub failed: u32,
    pub tried: u32,
}

/// The project's tests that ran with the patch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NearbyTests {
    pub passed: u32,
    /// The first five that pass without the patch, and fail with it.
    pub broken: Vec<BrokenTest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BrokenTest {
    pub name: String,
    pub passage: Passage,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CodeContext {
    /// What the report quotes.
    pub quotes: Vec<Quote>,
    /// Whether the version comes with a manual. Without one, a quote from it cannot be found.
    pub has_docs: bool,
    /// Where the manual names the target.
    pub mention: Option<Passage>,
    /// How many lines outside tests call something of the target's name.
    pub callers: Option<u32>,
    /// The first ten of those lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub call_sites: Vec<CallSite>,
    pub failure_rate: Option<FailureRate>,
    /// Null if none could be run.
    pub nearby_tests: Option<NearbyTests>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
}

impl Passage {
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }

    fn is_short(&self) -> bool {
        self.path.len() + self.text.len() <= LONGEST_PASSAGE
    }
}

impl Quote {
    /// Where it stands among words that are meant for the code's readers. A line of code promises nothing.
    pub fn promise(&self) -> Option<&Passage> {
        self.passage.as_ref().filter(|it| it.kind < PassageKind::Code)
    }
}

pub fn check_quotes(quotes: &[Quote]) -> Result<(), Invalid> {
    let is_short = |it: &Quote| it.text.len() <= LONGEST_PASSAGE && it.passage.iter().all(Passage::is_short);
    if quotes.len() <= MOST_QUOTES && quotes.iter().all(is_short) { Ok(()) } else { Err(Invalid::Quotes) }
}

impl CodeContext {
    pub fn broken_tests(&self) -> &[BrokenTest] {
        self.nearby_tests.as_ref().map_or(&[], |it| &it.broken)
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        let mut passages = self.mention.iter().chain(self.broken_tests().iter().map(|it| &it.passage));
        let is_possible = self.failure_rate.is_none_or(|it| it.failed <= it.tried);
        let has_few_calls = self.call_sites.len() <= MOST_CALL_SITES
            && self.call_sites.iter().all(|site| site.path.len() + site.text.len() <= LONGEST_PASSAGE);
        if self.broken_tests().len() > MOST_BROKEN || !passages.all(Passage::is_short) || !is_possible || !has_few_calls
        {
            return Err(Invalid::CodeContext);
        }
        check_quotes(&self.quotes)
    }
}
