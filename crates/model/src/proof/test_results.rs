//! What the test runners of Rust, JavaScript and Go said of each test, and whether that is the failure which a report
//! claims.

use super::{
    attempt::Ending,
    failure::{UNINSTALLED, Weighed, told},
};
use crate::{
    findings::claim::{BugType, Claim},
    pattern,
    text::{Pattern, clipped},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestResult {
    /// With the modules or groups that hold it.
    pub name: String,
    pub ending: TestEnding,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestEnding {
    Passed,
    Skipped,
    /// One line, whose first word tells the kind of failure: `failure`, `panic`, or the name of an error.
    Failed(String),
}

impl TestResult {
    pub fn failure(&self) -> Option<&str> {
        if let TestEnding::Failed(why) = &self.ending { Some(why) } else { None }
    }

    pub fn has_passed(&self) -> bool {
        self.ending == TestEnding::Passed
    }
}

/// The faults of a test that is written for other code than it meets, or that never gets an input to try.
static OWN_FAULT: Pattern = pattern!(
    r"^(ReferenceError|SyntaxError)|is not a (function|constructor)|Too many (local|global) rejects|too many pre-condition failures|only generated \d+ valid tests|Unable to generate enough tests"
);
static COMPLAINT: Pattern =
    pattern!(r"(?m)^error(\[E\d+\])?: .*|^\S+\.go:\d+:\d+: .*|^go: .*|\b\w*Error( \[\w+\])?: .*");

/// Whether the test itself found a result wrong, as against a crash.
pub fn is_assertion(why: &str) -> bool {
    why.starts_with("failure") || why.starts_with("AssertionError")
}

/// `results` are those of the finding's own tests, and `output` is all that was printed.
pub fn weigh_results(results: &[TestResult], output: &str, claim: &Claim) -> Weighed {
    let failures = results.iter().filter_map(TestResult::failure);
    let order = [Ending::Failed, Ending::Lacking, Ending::FailedOtherwise, Ending::Broken];
    let weighed = failures.map(|why| Weighed::new(weigh_failure(why, claim), clipped(why, 200)));
    if let Some(best) = weighed.min_by_key(|it| order.iter().position(|ending| *ending == it.ending)) {
        return best;
    }
    if results.iter().any(TestResult::has_passed) {
        return Weighed::new(Ending::Passed, None);
    }

    let first = |pattern: &Pattern| pattern.find(output).map(|found| clipped(found.as_str().trim(), 200));
    match first(&UNINSTALLED) {
        Some(lack) => Weighed::new(Ending::Lacking, lack),
        None => Weighed::new(Ending::Broken, first(&COMPLAINT).unwrap_or("no test ran".into())),
    }
}

fn weigh_failure(why: &str, claim: &Claim) -> Ending {
    let told = told(claim);
    let kind = why.split([':', ' ']).next().unwrap_or_default();
    let is_own_fault = OWN_FAULT.find(why).is_some_and(|fault| !told.contains(fault.as_str()));
    let is_claimed_crash = claim.types.contains(&BugType::Crash) || told.contains(kind) || told.contains("throw");

    if UNINSTALLED.is_match(why) {
        Ending::Lacking
    } else if is_own_fault && !why.starts_with("AssertionError") {
        Ending::Broken
    } else if is_assertion(why) || is_claimed_crash {
        Ending::Failed
    } else {
        Ending::FailedOtherwise
    }
}
