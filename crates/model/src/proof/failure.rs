//! Whether a failure is the one that a report claims. An exit code alone never decides.

use serde::Deserialize;

use super::{
    attempt::{Cause, Ending, Mismatch, TestKind},
    modules::distribution_of,
};
use crate::{
    findings::claim::{BugType, Claim},
    pattern,
    text::{Pattern, clipped, search_words},
};

/// An ending, and what explains it.
#[derive(Debug, Clone)]
pub struct Weighed {
    pub ending: Ending,
    pub why: Option<String>,
    /// The exception that decided it.
    pub raised: Option<Raised>,
    /// A script caught that exception, and went on.
    pub was_caught: bool,
    /// The module that is missing.
    pub lacks: Option<String>,
}

impl Weighed {
    pub fn new(ending: Ending, why: impl Into<Option<String>>) -> Self {
        Self { ending, why: why.into(), raised: None, was_caught: false, lacks: None }
    }

    fn lacking(module: &str) -> Self {
        let top = clipped(module.split('.').next().unwrap_or_default(), 100);
        Self { lacks: Some(top.clone()), ..Self::new(Ending::Lacking, format!("the module `{top}` is not installed")) }
    }
}

/// A Python exception, as the harness saw it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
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
    /// A `raise` in the code under test raised it.
    pub is_deliberate: bool,
    /// It came while the tests were collected or set up, so that none ran.
    pub outside_test: bool,
    /// The module for want of which it was raised, or its stated cause was.
    pub missing_module: Option<String>,
    /// A program that was to be run is not there.
    pub lacks_program: bool,
    /// The lines of the test's file that it came through.
    pub lines: Vec<u32>,
    /// The values on which the test failed, for the harness to make a plain test of.
    pub example: Option<serde_json::Value>,
    pub mismatch: Option<Mismatch>,
    /// The exception that was being handled.
    pub during: Option<Box<Raised>>,
}

impl Raised {
    pub fn cause(&self) -> Cause {
        match (self.in_code, self.is_deliberate) {
            (false, _) if self.is_assertion => Cause::Assertion,
            (false, _) => Cause::Test,
            (true, true) => Cause::Refusal,
            (true, false) => Cause::Crash,
        }
    }

    /// It, and those that were being handled.
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.during.as_deref())
    }

    fn words(&self) -> String {
        let line = clipped(self.message.lines().next().unwrap_or_default(), 200);
        format!("{}: {line}", self.name).trim_end_matches([':', ' ']).into()
    }

    fn lacks_name(&self) -> bool {
        self.in_test && (OWN_FAULTS.contains(&self.name.as_str()) || self.message.starts_with("module '"))
    }

    fn is_wrong_call(&self) -> bool {
        static ARGUMENTS: Pattern =
            pattern!(r"\(\) (missing \d+ required|takes .* given|got (an unexpected|multiple))");
        self.in_test && self.name == "TypeError" && ARGUMENTS.is_match(&self.message)
    }

    /// The exception that the test expects was raised, but its message does not match the test's pattern.
    fn has_other_wording(&self) -> bool {
        self.is_assertion && self.message.starts_with("Regex pattern did not match")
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
    /// What a script caught.
    pub caught: Vec<Raised>,
    /// The module for want of which every test was skipped.
    pub skipped_for: Option<String>,
    /// Why it could not be run at all.
    pub unrunnable: Option<String>,
    pub imported_code: bool,
    pub has_assertions: bool,
    /// A script's non-zero `sys.exit`.
    pub exit: Option<String>,
}

static EXCEPTION: Pattern = pattern!(r"\b[A-Z]\w*(Error|Exception)\b");
const OWN_FAULTS: &[&str] = &["NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError"];

pub(super) fn told(claim: &Claim) -> String {
    let texts = [&claim.summary, &claim.failing_input, &claim.argument, &claim.output, &claim.script];
    texts.into_iter().flatten().fold(claim.title.clone(), |all, text| all + "\n" + text)
}

/// The exceptions that a report of a crash says it crashes with, and not those that it would have instead.
fn crashes(claim: &Claim) -> Vec<String> {
    static WANTED: Pattern = pattern!(r"(?i)\b(instead of|rather than|should (raise|be)|expected)\b[^.,\n]*");
    let texts = [Some(claim.headline()), claim.output.clone(), claim.failing_input.clone()];
    let told = WANTED.replace_all(&texts.into_iter().flatten().collect::<Vec<_>>().join("\n"), "").into_owned();
    let is_target = |name: &&str| claim.target.as_ref().is_some_and(|it| it.contains(name));
    if !claim.types.contains(&BugType::Crash) || EXCEPTION.find_iter(&told).all(|it| is_target(&it.as_str())) {
        return Vec::new();
    }
    // Not every exception's name ends in `Error`.
    let words =
        told.split(|c: char| !c.is_alphanumeric()).filter(|it| it.chars().filter(|c| c.is_uppercase()).count() > 1);
    words.filter(|name| !is_target(name)).map(str::to_owned).collect()
}

/// What our environment lacks, if that is why it was raised. `own` are the top-level modules under test.
fn lack(it: &Raised, claim: &Claim, own: &[String]) -> Option<Weighed> {
    static WITHHELD: Pattern = pattern!(
        r"Network is unreachable|name resolution|Name or service not known|Read-only file system|cannot open shared object|No \S+ executable found|command not found|installed and available on PATH|No package metadata was found"
    );
    let headline = claim.headline();
    let is_import = |it: &&Raised| ["ImportError", "ModuleNotFoundError"].contains(&it.name.as_str());
    let unclaimed = || it.chain().filter(is_import).filter(|it| !(it.in_code && headline.contains(&it.name)));
    let is_foreign = |module: &&str| !own.iter().any(|top| module.split('.').next() == Some(top));
    // Code often tries an import and carries on, so one that was merely being handled explains only another.
    let missing = if is_import(&it) || it.is_assertion {
        Vec::from_iter(unclaimed().filter_map(|raised| raised.missing_module.as_deref()))
    } else {
        Vec::new()
    };
    let withheld = it.chain().find(|it| it.lacks_program || WITHHELD.is_match(&it.message));
    let unloadable = unclaimed().next().filter(|first| first.in_code && is_import(&it));
    let other = withheld.or(unloadable).map(|it| Weighed::new(Ending::Lacking, it.words()));
    let stated = if is_import(&it) { None } else { it.missing_module.as_deref() };
    missing.into_iter().chain(stated).rfind(is_foreign).map(Weighed::lacking).or(other)
}

fn weigh_raised(it: &Raised, check: TestKind, claim: &Claim) -> Ending {
    let told = told(claim);
    let crashes = crashes(claim);
    let name = it.name.to_lowercase();
    let is_only_crash = claim.types == [BugType::Crash] && !crashes.is_empty();
    let is_named = if is_only_crash { crashes.contains(&it.name) } else { search_words(&told).any(|it| it == name) };
    // An assertion shows a crash only if the test turns the one into the other.
    let code = if check == TestKind::Script { &claim.script } else { &claim.property_test };
    let tells_of = |crash: &String| {
        it.chain().any(|it| it.name == *crash || (EXCEPTION.is_match(crash) && it.message.contains(crash)))
            || code.as_ref().is_some_and(|code| code.lines().any(|line| catches(line, crash)))
    };

    match it.name.as_str() {
        "MemoryError" if !is_named => Ending::Stopped,
        "DeadlineExceeded" => Ending::FailedOtherwise,
        // A report can be about a name that the package fails to export.
        "ImportError" | "AttributeError" if it.lacks_name() && claim.headline().contains(&it.name) => {
            Ending::FailedOtherwise
        }
        _ if it.lacks_name() || (it.outside_test && !(is_named && it.in_code)) => Ending::Broken,
        _ if it.is_wrong_call() && is_named => Ending::FailedOtherwise,
        "ModuleNotFoundError" if !is_named => Ending::Broken,
        _ if it.is_assertion && is_only_crash && check != TestKind::Regression && !crashes.iter().any(tells_of) => {
            Ending::FailedOtherwise
        }
        _ if it.has_other_wording() && !claim.headline().to_lowercase().contains("message") => Ending::FailedOtherwise,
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

fn catches(line: &str, exception: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("except")
        && (line.contains(exception) || line.contains(" Exception") || line.starts_with("except:"))
}

/// `own` are the top-level modules of the code under test.
pub fn weigh_python(check: TestKind, seen: &Observed, claim: &Claim, own: &[String]) -> Weighed {
    if let Some(why) = &seen.unrunnable {
        return seen.skipped_for.as_deref().map_or(Weighed::new(Ending::Broken, why.clone()), Weighed::lacking);
    }
    let weigh = |it: &Raised| {
        lack(it, claim, own).unwrap_or_else(|| {
            let it = it.slip().unwrap_or(it);
            Weighed { raised: Some(it.clone()), ..Weighed::new(weigh_raised(it, check, claim), it.words()) }
        })
    };
    let crashes = crashes(claim);
    let caught = seen.caught.iter().filter(|it| it.in_code && crashes.contains(&it.name)).map(|it| Weighed {
        why: Some(format!("{}, which it catches", it.words())),
        was_caught: true,
        ..weigh(it)
    });
    // Hypothesis can report several failures; one that is as claimed is enough.
    let order = [Ending::Failed, Ending::Lacking, Ending::FailedOtherwise, Ending::Stopped, Ending::Broken];
    let all = seen.raised.iter().map(weigh).chain(caught.filter(|it| it.ending == Ending::Failed));
    if let Some(it) = all.min_by_key(|it| order.iter().position(|ending| *ending == it.ending)) {
        return match it.ending {
            Ending::Failed | Ending::FailedOtherwise if !seen.imported_code => Weighed::new(
                Ending::Broken,
                it.why.map(|what| format!("{what}, but it never imports the code under test")),
            ),
            _ => it,
        };
    }
    let mut swallowed = seen.caught.iter().filter_map(|it| lack(it, claim, own));
    if let Some(lack) = swallowed.find(|it| it.lacks.as_deref().is_none_or(|it| distribution_of(it).is_some())) {
        return lack;
    }
    match (check, &seen.exit) {
        (_, Some(code)) => {
            Weighed::new(Ending::FailedOtherwise, format!("it exits with {code}, which alone shows nothing"))
        }
        (TestKind::Script, _) if !seen.imported_code => {
            Weighed::new(Ending::Printed, "it never imports the code under test".to_owned())
        }
        (TestKind::Script, _) if !seen.has_assertions => Weighed::new(Ending::Printed, None),
        _ => Weighed::new(Ending::Passed, None),
    }
}

/// A program or a package that is not installed, as the shell, Node.js, cargo and go say it.
pub(super) static UNINSTALLED: Pattern = pattern!(
    r"(?m)^(/bin/)?sh: .*not found$|Cannot find (package|module) '[^./'][^']*'|no matching package named `[^`]+`|attempting to make an HTTP request, but --offline.*|no required module provides package \S+|cannot find module providing package \S+"
);
static UNBUILT: Pattern = pattern!(
    r"(?m)^error\[E\d+\].*|^error: could not compile.*|\bTypeError: .* is not a function|\b(ReferenceError|SyntaxError|ERR_MODULE_NOT_FOUND|Cannot find module)\b.*|Too many (local|global) rejects|Failed to run property, too many pre-condition failures"
);
static FAILURE: Pattern = pattern!(
    r"(?m)Test failed: .*|Property failed after .*|\bAssertionError\b.*|panicked at .*\n?.*|^--- FAIL: .*|\[rapid\] (failed|panic) after .*"
);
static RAN_NOTHING: Pattern = pattern!(r"(?m)^running 0 tests|^(#|ℹ) pass 0$|No tests? (files )?found|no tests to run");
static RAN_SOME: Pattern = pattern!(r"(?m)^running [1-9]");

/// For a configured command, whose output is all there is to go by.
pub fn weigh_command(check: TestKind, exit_code: Option<i32>, output: &str, claim: &Claim) -> Weighed {
    let (ending, why) = command_ending(check, exit_code, output, claim);
    Weighed::new(ending, why)
}

fn command_ending(check: TestKind, exit_code: Option<i32>, output: &str, claim: &Claim) -> (Ending, Option<String>) {
    let words = |found: regex::Match<'_>| Some(clipped(&found.as_str().replace('\n', " "), 200));
    if exit_code == Some(0) {
        let code = claim.script.as_deref().unwrap_or_default();
        return match check {
            TestKind::Script if !code.contains("assert") && !code.contains("expect(") => (Ending::Printed, None),
            TestKind::Script | TestKind::Suite => (Ending::Passed, None),
            _ if RAN_NOTHING.is_match(output) && !RAN_SOME.is_match(output) => {
                (Ending::Broken, Some("no test ran".into()))
            }
            _ => (Ending::Passed, None),
        };
    }
    if let Some(lack) = UNINSTALLED.find(output)
        && !FAILURE.is_match(output)
        && failed_tests(output).is_empty()
    {
        return (Ending::Lacking, words(lack));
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
        _ if check == TestKind::Suite => (Ending::Failed, Some(exit)),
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
