//! Go's rapid, in the output of `go test`, with `-v`, `-json` or neither.

use std::collections::HashMap;

use casebook_model::{
    figures::{Cases, sum},
    finding::BugType,
    pattern,
    property::Outcome,
    text::Pattern,
};
use serde_json::Value;

use super::{Content, Execution, Form, found, quoted};

static TEST: Pattern = pattern!(r"^\s*(?:=== (?:RUN|CONT|NAME)|--- (?:PASS|FAIL|SKIP):) +(\S+)");
static PASSED: Pattern = pattern!(r"\[rapid\] OK, passed (\d+) tests");
static FAILED: Pattern = pattern!(r"\[rapid\] (failed|panic) after (\d+) tests: ?(.*)");
static STARVED: Pattern = pattern!(r"\[rapid\] (only generated (\d+) valid tests from (\d+) total)");
static DRAW: Pattern = pattern!(r"\[rapid\] draw (.+?): (.*)");
static SEED: Pattern = pattern!(r"-rapid\.seed=(\d+)");
static FAIL_FILE: Pattern = pattern!(r#"-rapid\.failfile="([^"]*)""#);

/// The text that `go test -json` wraps, with each line put under its test.
pub fn text_of_events(events: &[Value]) -> Option<String> {
    let lines = events
        .iter()
        .filter(|event| event["Action"] == "output")
        .filter_map(|event| Some(format!("=== NAME {}\n{}", event["Test"].as_str()?, event["Output"].as_str()?)));
    Some(lines.collect::<String>()).filter(|text| !text.is_empty())
}

pub fn text(text: &str) -> Content {
    if !text.contains("[rapid]") {
        return Content::new(Form::Text);
    }
    let (mut tests, mut places, mut current) = (Vec::<(&str, String)>::new(), HashMap::new(), None);
    for line in text.lines() {
        if let Some(name) = found(&TEST, line) {
            // With -count, or in another package, a name starts over.
            if line.starts_with("=== RUN") || !places.contains_key(name) {
                places.insert(name, tests.len());
                tests.push((name, String::new()));
            }
            current = places.get(name).copied();
        } else if !line.starts_with([' ', '\t']) && !line.contains("[rapid]") && !line.starts_with("To ") {
            current = current.filter(|_| !["ok", "FAIL", "PASS"].iter().any(|end| line.starts_with(end)));
        } else if let Some(at) = current {
            tests[at].1.extend([line, "\n"]);
        }
    }
    Content::of(Form::Text, tests.iter().filter_map(|(name, output)| judge(name, output)).collect())
}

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
        let claim = execution.fail(message, output, "go");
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
        let (valid, all) = (valid.parse::<i64>().ok(), all.parse::<i64>().ok());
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
