//! What Go's rapid logs in a test.

use casebook_model::{
    findings::{cases::Cases, claim::BugType, property::Outcome},
    pattern,
    sums::sum,
    text::Pattern,
};

use super::{Execution, found, go, quoted};

static PASSED: Pattern = pattern!(r"\[rapid\] OK, passed (\d+) tests");
static FAILED: Pattern = pattern!(r"\[rapid\] (failed|panic) after (\d+) tests: ?(.*)");
static STARVED: Pattern = pattern!(r"\[rapid\] (only generated (\d+) valid tests from (\d+) total)");
static DRAW: Pattern = pattern!(r"\[rapid\] draw (.+?): (.*)");
static SEED: Pattern = pattern!(r"-rapid\.seed=(\d+)");
static FAIL_FILE: Pattern = pattern!(r#"-rapid\.failfile="([^"]*)""#);

/// `None` for a test that does not use rapid.
pub fn judge(name: &str, output: &str) -> Option<Execution> {
    let mut execution = Execution::new(name, Outcome::Passed);
    // A test can hold several checks.
    let earlier = sum(PASSED.captures_iter(output).map(|it| it[1].parse().ok()));
    let flaky = output.contains("[rapid] flaky test").then_some((
        "flaky",
        "",
        "flaky: rapid could not reproduce its own failure",
    ));
    let failure = FAILED.captures(output).map(|it| it.extract().1.into()).or(flaky);
    if let Some((how, tests, message)) = failure {
        execution.result.cases = Cases {
            passed: tests.parse().ok().and_then(|tests| sum([earlier, Some(tests)])),
            failed: Some(1),
            discarded: None,
        };
        // An assertion library logs its message, and then fails the test without one.
        let claim = if message.is_empty() || message.starts_with("(*T).Fail") {
            go::fail_as_logged(&mut execution, message, output)
        } else {
            execution.fail(message, output, "go")
        };
        let draws: Vec<String> =
            DRAW.captures_iter(output).map(|draw| format!("{}={}", &draw[1], draw[2].trim())).collect();
        claim.failing_input = (!draws.is_empty()).then(|| casebook_model::text::clipped(&draws.join(", "), 20_000));
        claim.seed = found(&SEED, output).map(str::to_owned);
        let flag = claim
            .seed
            .as_ref()
            .map(|seed| format!("seed={seed}"))
            .or_else(|| Some(format!("failfile={}", quoted(found(&FAIL_FILE, output)?))));
        claim.replay_command = flag.map(|flag| format!("go test -run {} -rapid.{flag}", quoted(&format!("^{name}$"))));
        if how == "panic" {
            claim.types = vec![BugType::Crash];
        }
    } else if let Some((_, [why, valid, all])) = STARVED.captures(output).map(|it| it.extract()) {
        let valid = valid.parse::<i64>().ok();
        let all = all.parse::<i64>().ok();
        execution.result.cases = Cases {
            passed: sum([earlier, valid]),
            failed: Some(0),
            discarded: all.zip(valid).map(|(all, valid)| all - valid),
        };
        execution.end(Outcome::GaveUp, why);
    } else {
        execution.result.cases = Cases { passed: Some(earlier?), failed: Some(0), discarded: None };
    }
    Some(execution)
}
