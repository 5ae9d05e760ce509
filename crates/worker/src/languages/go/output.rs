//! Reading what `go test -v` and `go vet` print.

use casebook_model::{
    pattern,
    proof::test_results::{TestEnding, TestResult},
    text::Pattern,
};

use crate::process::Finished;

static EVENT: Pattern = pattern!(r"(?m)^\s*(?:=== RUN +(\S+)|--- (PASS|FAIL|SKIP): (\S+))|^(?:ok|FAIL) *\t(\S+)");

pub fn results(output: &str, has_succeeded: bool) -> Vec<TestResult> {
    let mut results: Vec<TestResult> = Vec::new();
    let mut first_of_package = 0;
    // The outermost test that has begun and not ended, and where its output starts.
    let mut running: Option<(&str, usize)> = None;
    let mut start = 0;
    for event in EVENT.captures_iter(output) {
        let part = |index| event.get(index).map(|part| part.as_str());
        if let Some(name) = part(1).filter(|name| !name.contains('/')) {
            start = event.get_match().start();
            running = Some((name, start));
        } else if let Some((word, name)) = part(2).zip(part(3)) {
            running = running.filter(|(running, _)| *running != name);
            let ending = match word {
                "PASS" => TestEnding::Passed,
                "SKIP" => TestEnding::Skipped,
                _ => failure(&output[start..]),
            };
            results.push(TestResult { name: name.into(), ending });
        } else if let Some(package) = part(4) {
            results.extend(
                running.take().map(|(name, start)| TestResult { name: name.into(), ending: failure(&output[start..]) }),
            );
            for result in &mut results[first_of_package..] {
                result.name = format!("{package} {}", result.name);
            }
            first_of_package = results.len();
        }
    }

    // A fatal error, such as a stack overflow, ends the program before the test's result.
    if !has_succeeded && let Some((name, start)) = running {
        results.push(TestResult { name: name.into(), ending: failure(&output[start..]) });
    }
    results
}

/// From the output of one test, and whatever follows it.
fn failure(output: &str) -> TestEnding {
    static PANIC: Pattern =
        pattern!(r"(?m)(?:^|: )(?:panic|fatal error|\[rapid\] panic after \d+ tests): (.*?)(?: \[recovered.*)?$");
    static MESSAGE: Pattern = pattern!(r"(?m)^\s+\S+\.go:\d+: \s*(.*)");
    static NEXT_TEST: Pattern = pattern!(r"\n=== RUN +[^/\s]+\n");
    let own = NEXT_TEST.find(output).map_or(output, |next| &output[..next.start()]);
    TestEnding::Failed(match PANIC.captures(own) {
        Some(panic) => format!("panic: {}", &panic[1]),
        None => format!(
            "failure: {}",
            MESSAGE.captures(own).map_or("the test gives no reason".into(), |it| it[1].to_owned())
        ),
    })
}

/// Those of `go vet`.
pub fn complaints(finished: &Finished) -> Option<Vec<String>> {
    static COMPLAINT: Pattern = pattern!(r"(?m)^(?:vet: )?(?:\./)?(\S+\.go):\d+:\d+: (.*)");
    let found: Vec<String> =
        COMPLAINT.captures_iter(&finished.stderr).map(|it| format!("{}: {}", &it[1], &it[2])).collect();
    (finished.has_succeeded() || !found.is_empty()).then_some(found)
}
