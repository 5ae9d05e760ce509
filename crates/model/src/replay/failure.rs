//! Whether a failure is the one that a report claims. An exit code alone never decides.

use serde::Deserialize;

use super::{Check, Ending};
use crate::{
    finding::{BugType, Claim},
    pattern,
    text::{Pattern, clipped, search_words},
};

/// An ending, and the words that explain it.
pub type Weighed = (Ending, Option<String>);

/// A Python exception, as the harness saw it.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Raised {
    pub name: String,
    pub message: String,
    /// The module that defines its class.
    pub module: String,
    /// It is a failed `assert`, or pytest's or unittest's equivalent.
    pub is_assertion: bool,
    /// A line of the test itself raised it.
    pub in_test: bool,
    /// It came up through the code under test.
    pub in_code: bool,
    /// The exception that was being handled.
    pub during: Option<Box<Raised>>,
}

impl Raised {
    fn lacks_name(&self) -> bool {
        self.in_test && (OWN_FAULTS.contains(&self.name.as_str()) || self.message.starts_with("module '"))
    }

    fn is_wrong_call(&self) -> bool {
        static ARGUMENTS: Pattern =
            pattern!(r"\(\) (missing \d+ required|takes .* given|got (an unexpected|multiple))");
        self.in_test && self.name == "TypeError" && ARGUMENTS.is_match(&self.message)
    }

    /// `except Exception: assert False` must not pass off the test's own slip as a failure.
    fn slip(&self) -> Option<&Self> {
        let cause = self.during.as_deref()?;
        if cause.lacks_name() || cause.is_wrong_call() { Some(cause) } else { cause.slip() }
    }
}

/// What the harness saw of one Python script or test file.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Observed {
    pub raised: Vec<Raised>,
    /// Why it could not be run at all.
    pub unrunnable: Option<String>,
    pub imported_code: bool,
    pub has_assertions: bool,
    /// A script's non-zero `sys.exit`.
    pub exit: Option<String>,
}

static EXCEPTION: Pattern = pattern!(r"\b[A-Z]\w*(Error|Exception)\b");
const OWN_FAULTS: &[&str] = &["NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError"];

fn told(claim: &Claim) -> String {
    let texts = [&claim.summary, &claim.failing_input, &claim.argument, &claim.output, &claim.script];
    texts.into_iter().flatten().fold(claim.title.clone(), |all, text| all + "\n" + text)
}

fn weigh_raised(it: &Raised, claim: &Claim) -> Ending {
    let told = told(claim);
    let name = it.name.to_lowercase();
    let is_named = search_words(&told).any(|word| word == name);

    match it.name.as_str() {
        "MemoryError" => Ending::Stopped,
        "DeadlineExceeded" => Ending::FailedOtherwise,
        // A report can be about a name that the package fails to export.
        "ImportError" | "AttributeError" if it.lacks_name() && claim.headline().contains(&it.name) => {
            Ending::FailedOtherwise
        }
        _ if it.lacks_name() => Ending::Broken,
        _ if it.is_wrong_call() && is_named => Ending::FailedOtherwise,
        "ModuleNotFoundError" if !is_named => Ending::Broken,
        _ if it.is_assertion => Ending::Failed,
        // pytest's own complaint, as of a test that it cannot call.
        "Failed" => Ending::Broken,
        _ if it.module.starts_with("hypothesis") || it.module.starts_with("_pytest") => Ending::Broken,
        _ if is_named => Ending::Failed,
        _ if it.in_code && claim.types.contains(&BugType::Crash) && !EXCEPTION.is_match(&told) => Ending::Failed,
        "TypeError" | "AttributeError" if !it.in_code => Ending::Broken,
        // It may have come of using what the code returned.
        _ => Ending::FailedOtherwise,
    }
}

pub fn weigh_python(check: Check, seen: &Observed, claim: &Claim) -> Weighed {
    if let Some(why) = &seen.unrunnable {
        return (Ending::Broken, Some(why.clone()));
    }
    // Hypothesis can report several failures; one that is as claimed is enough.
    let order = [Ending::Failed, Ending::FailedOtherwise, Ending::Stopped, Ending::Broken];
    let weighed = seen.raised.iter().map(|it| it.slip().unwrap_or(it)).map(|it| (weigh_raised(it, claim), it));
    if let Some((ending, it)) = weighed.min_by_key(|(ending, _)| order.iter().position(|it| it == ending)) {
        let what = format!("{}: {}", it.name, clipped(it.message.lines().next().unwrap_or_default(), 200));
        let what = what.trim_end_matches([':', ' ']);
        return match ending {
            Ending::Failed | Ending::FailedOtherwise if !seen.imported_code => {
                (Ending::Broken, Some(format!("{what}, but it never imports the code under test")))
            }
            _ => (ending, Some(what.into())),
        };
    }
    match (check, &seen.exit) {
        (_, Some(code)) => (Ending::FailedOtherwise, Some(format!("it exits with {code}, which alone shows nothing"))),
        (Check::Script, _) if !seen.imported_code => {
            (Ending::Printed, Some("it never imports the code under test".into()))
        }
        (Check::Script, _) if !seen.has_assertions => (Ending::Printed, None),
        _ => (Ending::Passed, None),
    }
}

static UNBUILT: Pattern = pattern!(
    r"(?m)^error\[E\d+\].*|^error: could not compile.*|\bTypeError: .* is not a function|\b(ReferenceError|SyntaxError|ERR_MODULE_NOT_FOUND|Cannot find module)\b.*|^sh: .*not found$|Too many (local|global) rejects|Failed to run property, too many pre-condition failures"
);
static FAILURE: Pattern = pattern!(
    r"(?m)Test failed: .*|Property failed after .*|\bAssertionError\b.*|panicked at .*\n?.*|^--- FAIL: .*|\[rapid\] (failed|panic) after .*"
);
static RAN_NOTHING: Pattern = pattern!(r"(?m)^running 0 tests|^(#|ℹ) pass 0$|No tests? (files )?found|no tests to run");
static RAN_SOME: Pattern = pattern!(r"(?m)^running [1-9]");

/// For a configured command, whose output is all there is to go by.
pub fn weigh_command(check: Check, exit_code: Option<i32>, output: &str, claim: &Claim) -> Weighed {
    let words = |found: regex::Match<'_>| Some(clipped(&found.as_str().replace('\n', " "), 200));
    if exit_code == Some(0) {
        let code = claim.script.as_deref().unwrap_or_default();
        return match check {
            Check::Script if !code.contains("assert") && !code.contains("expect(") => (Ending::Printed, None),
            Check::Script | Check::Suite => (Ending::Passed, None),
            _ if RAN_NOTHING.is_match(output) && !RAN_SOME.is_match(output) => {
                (Ending::Broken, Some("no test ran".into()))
            }
            _ => (Ending::Passed, None),
        };
    }
    let exit = exit_code.map_or("it was killed by a signal".into(), |code| format!("it exits with {code}"));
    let told = told(claim);
    let named = EXCEPTION.find_iter(output).find(|name| told.contains(name.as_str()));
    // A test that got to run may meet one of these in the code under test, as its report says.
    let is_claimed = |fault: &str| {
        FAILURE.is_match(output)
            && ["SyntaxError", "is not a function"].iter().any(|it| fault.contains(it) && told.contains(it))
    };
    match (UNBUILT.find_iter(output).find(|it| !is_claimed(it.as_str())), FAILURE.find(output).or(named)) {
        _ if check == Check::Suite => (Ending::Failed, Some(exit)),
        (Some(fault), _) => (Ending::Broken, words(fault)),
        (None, Some(failure)) => (Ending::Failed, words(failure)),
        (None, None) => (Ending::FailedOtherwise, Some(format!("{exit}, which alone shows nothing"))),
    }
}

/// The tests that pytest, unittest, cargo, go or a TAP reporter names as failed.
pub fn failed_tests(output: &str) -> Vec<String> {
    static FAILED: Pattern = pattern!(
        r"(?m)^(?:FAILED|ERROR) (\S+::\S+|\S+\.py)|^(?:FAIL|ERROR): (\w+ \(.*\))|^test (\S+) \.\.\. FAILED|^\s*not ok \d+ - (.+)|^\s*--- FAIL: (\S+)"
    );
    let names = FAILED.captures_iter(output).filter_map(|it| it.iter().skip(1).flatten().next());
    let names: std::collections::BTreeSet<String> = names.map(|name| clipped(name.as_str(), 200)).collect();
    names.into_iter().take(500).collect()
}
