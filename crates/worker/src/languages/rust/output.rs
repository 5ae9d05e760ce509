//! Reading what Rust's tests and clippy print.

use casebook_model::{
    pattern,
    proof::test_results::{TestEnding, TestResult},
    text::Pattern,
};

use crate::process::Finished;

static TARGET: Pattern = pattern!(r"^\s+(?:Running (?:unittests )?(\S+)|(Doc-tests) )");
/// A test of the docs is named for its line, which a patch may move.
static TEST: Pattern = pattern!(r"^test (.+?)(?: \(line \d+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (\w*)");

pub fn results(output: &str, has_succeeded: bool) -> Vec<TestResult> {
    let mut results = Vec::new();
    let mut target = "";
    for line in output.lines() {
        if let Some(found) = TARGET.captures(line) {
            target = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
        }
        let Some(found) = TEST.captures(line) else { continue };
        let name = &found[1];
        let ending = match &found[2] {
            "ok" => TestEnding::Passed,
            "ignored" => TestEnding::Skipped,
            "FAILED" => TestEnding::Failed(why_failed(output, name)),
            // The test has printed into its own line, or has ended the whole program.
            _ if has_succeeded => TestEnding::Passed,
            _ if output.contains("has overflowed its stack") => TestEnding::Failed("panic: stack overflow".into()),
            _ => TestEnding::Failed(why_failed(output, name)),
        };
        results.push(TestResult { name: format!("{target} {name}").trim_start().into(), ending });
    }
    results
}

fn why_failed(output: &str, name: &str) -> String {
    static MESSAGE: Pattern = pattern!(
        r"Test (?:failed|aborted): (.*?)\.?\n|panicked at .*\n(.*)|(?m)^Error: (.*)|^note: (test did not panic.*)"
    );
    static CRASH: Pattern = pattern!(
        r"attempt to |out of (bounds|range)|called `\w+::unwrap|overflow|unreachable|not (yet )?implemented|char boundary|already (mutably )?borrowed"
    );
    let own_part = output.split_once(&format!("---- {name} ")).map_or(output, |(_, rest)| rest);
    let own_part = own_part.split("\n---- ").next().unwrap_or(own_part);

    let last = MESSAGE.captures_iter(own_part).last().and_then(|found| found.iter().skip(1).flatten().next());
    let message = last.map_or("it ended abruptly", |found| {
        found.as_str().trim_start_matches("Test failed: ").trim().trim_matches('"')
    });
    let kind = if last.is_none() || CRASH.is_match(message) { "panic" } else { "failure" };
    format!("{kind}: {message}")
}

/// clippy's, in its short format.
pub fn complaints(finished: &Finished) -> Option<Vec<String>> {
    static COMPLAINT: Pattern = pattern!(r"(?m)^(\S+):\d+:\d+: (?:warning|error)(?:\[\w+\])?: (.*)");
    let found = COMPLAINT.captures_iter(&finished.stderr).map(|found| format!("{}: {}", &found[1], &found[2]));
    let found: Vec<String> = found.collect();
    (finished.has_succeeded() || !found.is_empty()).then_some(found)
}
