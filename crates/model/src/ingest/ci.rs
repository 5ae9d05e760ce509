//! What an upload from CI says of a repo's failures: which are new, which are known, and which are fixed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ids::FindingId,
    text::{clipped, counted, plain, thousands},
};

/// How many failures of each standing are named.
const LISTED: i64 = 50;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CiSettings {
    /// Only a pass on this branch closes a failure.
    pub default_branch: String,
}

impl Default for CiSettings {
    fn default() -> Self {
        Self { default_branch: "main".into() }
    }
}

/// Git's full name for a branch is that branch.
pub fn branch_name(given: &str) -> &str {
    given.strip_prefix("refs/heads/").unwrap_or(given)
}

words! {
    FailureStanding {
        New "new" "New",
        Known "known" "Known",
        Fixed "fixed" "Fixed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedFailure {
    pub standing: FailureStanding,
    /// Null in a dry run.
    pub finding: Option<FindingId>,
    /// For a fixed one, the name of its test.
    pub title: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failures {
    /// Not seen before, seen only on branches other than the default, or back after a fix.
    pub new: i64,
    pub known: i64,
    /// Closed by this upload.
    pub fixed: i64,
    /// Tests and suites that could not run or gave up, and failures that could not be read. CI should fail for these too.
    pub broken: i64,
    /// The first 50 of each standing.
    pub named: Vec<NamedFailure>,
}

/// A code span, in which Markdown, HTML and mentions stay text.
fn literal(text: &str) -> String {
    format!("`{}`", plain(&clipped(text, 200)).replace('`', "'"))
}

impl Failures {
    fn count(&mut self, standing: FailureStanding) -> &mut i64 {
        match standing {
            FailureStanding::New => &mut self.new,
            FailureStanding::Known => &mut self.known,
            FailureStanding::Fixed => &mut self.fixed,
        }
    }

    pub fn add(&mut self, standing: FailureStanding, finding: FindingId, title: &str) {
        *self.count(standing) += 1;
        if *self.count(standing) <= LISTED {
            self.named.push(NamedFailure { standing, finding: Some(finding), title: title.into() });
        }
    }

    pub fn absorb(&mut self, mut other: Self) {
        for &standing in FailureStanding::ALL {
            let room = (LISTED - *self.count(standing)).max(0) as usize;
            self.named.extend(other.named.iter().filter(|it| it.standing == standing).take(room).cloned());
            *self.count(standing) += *other.count(standing);
        }
        self.broken += other.broken;
    }

    /// For the page of a CI job. `home` is the server's address, for links.
    pub fn markdown(&self, home: Option<&str>) -> String {
        let mut text = format!("## Casebook: {self}\n");
        if self.broken > 0 {
            text +=
                &format!("\n**{} could not run or be read.** The job's log says why.\n", counted(self.broken, "test"));
        }
        for (standing, count) in
            FailureStanding::ALL.iter().zip([self.new, self.known, self.fixed]).filter(|it| it.1 > 0)
        {
            text += &format!("\n### {}\n\n", standing.label());
            for it in self.named.iter().filter(|it| it.standing == *standing) {
                let link = home.zip(it.finding).map(|(home, id)| format!(" ([finding {id}]({home}/findings/{id}))"));
                text += &format!("- {}{}\n", literal(&it.title), link.unwrap_or_default());
            }
            if count > LISTED {
                text += &format!("- and {} more\n", thousands(count - LISTED));
            }
        }
        text
    }
}

impl std::fmt::Display for Failures {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} new, {} known, {} fixed", thousands(self.new), thousands(self.known), thousands(self.fixed))
    }
}

words! {
    /// Where a test ran.
    BranchKind {
        Default "default" "The default branch",
        Other "other" "Another branch",
        Unnamed "unnamed" "No branch",
    }
}

impl CiSettings {
    pub fn kind_of(&self, branch: Option<&str>) -> BranchKind {
        match branch {
            None => BranchKind::Unnamed,
            Some(name) if name == self.default_branch => BranchKind::Default,
            Some(_) => BranchKind::Other,
        }
    }
}

/// The name of a test's function: `test_a` for `tests/x.py::Class::test_a[1]`.
pub fn function_of(test: &str) -> &str {
    test.split('[').next().unwrap_or_default().rsplit([':', '/', '.']).next().unwrap_or_default()
}

/// Whether `code` has `name` as a whole word, right before a bracket.
pub fn calls_or_defines(code: &str, name: &str) -> bool {
    let is_whole = |at: usize| !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    !name.is_empty() && code.match_indices(&format!("{name}(")).any(|(at, _)| is_whole(at))
}
