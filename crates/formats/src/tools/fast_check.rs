//! fast-check's failure messages, and its `RunDetails` objects.

use casebook_model::{
    findings::{cases::Cases, property::Outcome},
    pattern,
    text::{Pattern, clipped, search_words},
};
use serde_json::Value;

use super::{Content, Execution, Form, found, number};
use crate::{ReadError, json};

static FAILED_AFTER: Pattern = pattern!(r"Property failed after (\d+) tests");
static COUNTEREXAMPLE: Pattern = pattern!(r"(?s)Counterexample: (.*?)\n\s*Shrunk \d+ time");
static SEED: Pattern = pattern!(r"\{ seed: (-?\d+)");
static PARAMETERS: Pattern = pattern!(r#"(\{ seed: -?\d+, path: "[\d:]*"[\w:, ]* \})"#);
static GAVE_UP: Pattern = pattern!(
    r"(Failed to run property, too many pre-condition failures encountered|Property interrupted after \d+ tests)"
);
static RAN: Pattern = pattern!(r"Ran (\d+) time");
static SKIPPED: Pattern = pattern!(r"Skipped (\d+) time");
static CAUSE: Pattern = pattern!(r"(?m)(?:^\s*(?:(?:Caused by: )+|Cause:\n\s*|Got (?:error: )?)|\[cause\]: \[?)(.+)");
/// What differs between reporters and between seeds: an error's code, and the values in its message.
static DETAIL: Pattern =
    pattern!(r#" \[\w+\]|[\[{].*[\]}]|"[^"]*"|'[^']*'|\b(?:true|false|null|undefined|NaN|Infinity)\b|\S*\d\S*"#);
static SEED_IN_NAME: Pattern = pattern!(r" \(with seed=-?\d+\)");

/// The signature of a failure whose reporter does not give its cause.
const ANY_CAUSE: &str = "property failed";

pub fn is_output(text: &str) -> bool {
    FAILED_AFTER.is_match(text) || GAVE_UP.is_match(text)
}

fn signature(cause: &str) -> String {
    let without_detail = DETAIL.replace_all(cause, " ");
    let words = Vec::from_iter(search_words(&without_detail).take(20));
    // Some versions of fast-check leave out the name of a plain `Error`.
    format!("{ANY_CAUSE}: {}", words.join(" ").trim_start_matches("error "))
}

/// Reads the error of one JavaScript test, which need not be a property.
pub fn judge(name: &str, outcome: Outcome, error: &str) -> Execution {
    let mut execution = Execution::new(&SEED_IN_NAME.replace(name, ""), outcome);
    if outcome != Outcome::Failed {
        return execution;
    }
    if let Some(why) = found(&GAVE_UP, error) {
        let passed = number(&RAN, error);
        execution.result.cases = Cases { passed, failed: passed.and(Some(0)), discarded: number(&SKIPPED, error) };
        let seed = found(&SEED, error).map(|seed| format!(" (seed {seed})")).unwrap_or_default();
        execution.end(Outcome::GaveUp, &format!("{why}{seed}"));
    } else if let Some(tests) = number(&FAILED_AFTER, error) {
        // The number includes the case that failed.
        execution.result.cases = Cases { passed: Some((tests - 1).max(0)), failed: Some(1), discarded: None };
        let cause = found(&CAUSE, error);
        let claim = execution.fail(cause.unwrap_or_default(), error, "js");
        claim.signature = Some(cause.map_or(ANY_CAUSE.into(), signature));
        claim.general_signature = cause.map(|_| ANY_CAUSE.into());
        claim.failing_input = found(&COUNTEREXAMPLE, error).map(|input| clipped(input, 20_000));
        claim.seed = found(&SEED, error).map(str::to_owned);
        claim.replay_command = found(&PARAMETERS, error).map(|parameters| format!("fc.assert(property, {parameters})"));
    } else {
        execution.fail(error, error, "js");
    }
    execution
}

/// A `RunDetails` object with a `name` added, as a custom reporter can write it.
pub fn run_details(value: &Value) -> Result<Option<Content>, ReadError> {
    let Some((runs, failed)) = json::count(&value["numRuns"]).zip(value["failed"].as_bool()) else { return Ok(None) };
    let name = value["name"].as_str().ok_or(ReadError::UnnamedRunDetails)?;
    let path = value["counterexamplePath"].as_str();
    let mut execution = match (failed, path) {
        (false, _) => Execution::new(name, Outcome::Passed),
        (true, None) => Execution::new(name, Outcome::GaveUp),
        (true, Some(path)) => {
            let seed = &value["seed"];
            let input = &value["counterexample"];
            let shrinks = &value["numShrinks"];
            let parameters = format!("{{ seed: {seed}, path: \"{path}\", endOnFailure: true }}");
            judge(
                name,
                Outcome::Failed,
                &format!(
                    "Property failed after {runs} tests\n{parameters}\nCounterexample: {input}\nShrunk {shrinks} time(s)"
                ),
            )
        }
    };
    let failures = execution.failures.len() as i64;
    execution.result.cases = Cases {
        passed: Some(runs.saturating_sub(failures)),
        failed: Some(failures),
        discarded: json::count(&value["numSkips"]),
    };
    Ok(Some(Content::of(Form::Json, vec![execution])))
}
