//! Reading what JavaScript's test runners print: jest's JSON, and the TAP of all others.

use casebook_model::{
    pattern,
    proof::test_results::{TestEnding, TestResult},
    text::{Pattern, without_ansi},
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestRun {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    full_name: String,
    status: String,
    #[serde(default)]
    failure_messages: Vec<String>,
}

pub fn results(output: &str, has_succeeded: bool) -> Vec<TestResult> {
    let jest =
        output.lines().filter(|line| line.starts_with("{\"num")).find_map(|line| serde_json::from_str(line).ok());
    match jest {
        Some(JestRun { test_results }) => {
            test_results.into_iter().flat_map(|file| file.assertion_results).map(of_jest).collect()
        }
        None => of_tap(&without_ansi(output), has_succeeded),
    }
}

fn of_jest(test: JestTest) -> TestResult {
    let ending = match test.status.as_str() {
        "passed" => TestEnding::Passed,
        "failed" => failure(&without_ansi(&test.failure_messages.concat())).unwrap_or(unexplained()),
        _ => TestEnding::Skipped,
    };
    TestResult { name: test.full_name, ending }
}

/// tape has a line for each assertion, under a comment that names its test.
fn of_tap(output: &str, has_succeeded: bool) -> Vec<TestResult> {
    static LINE: Pattern =
        pattern!(r"(?m)^[ \t]*(?:(ok|not ok) \d+ ?(?:- )?(.*?)(?: # ((?i:skip|todo))\b.*| # time=.*)?|# (.*))$");
    static SUMMARY: Pattern = pattern!(r"^((tests|pass|fail|skip|todo) +\d+|ok)$");
    let has_test_comments = !output.contains("# Subtest: ");

    let lines: Vec<regex::Captures<'_>> = LINE.captures_iter(output).collect();
    let mut results: Vec<TestResult> = Vec::new();
    let mut comment = None;
    for (index, line) in lines.iter().enumerate() {
        if let Some(text) = line.get(4).map(|text| text.as_str()) {
            comment = Some(text).filter(|text| has_test_comments && !SUMMARY.is_match(text));
            continue;
        }
        let details =
            &output[line.get_match().end()..lines.get(index + 1).map_or(output.len(), |next| next.get_match().start())];
        let ending = match (&line[1], line.get(3)) {
            (_, Some(_)) => TestEnding::Skipped,
            ("ok", None) => TestEnding::Passed,
            _ => failure(details).or_else(|| failure(output)).unwrap_or(unexplained()),
        };
        let name = comment.map_or(line[2].replace("\\#", "#").replace("\\\\", "\\"), str::to_owned);
        let result = TestResult { name, ending };
        if !details.contains("type: 'suite'") && (comment.is_none() || results.last() != Some(&result)) {
            results.push(result);
        }
    }

    // An exception ends tape's whole run, in the test that it named last.
    if !has_succeeded && let Some(name) = comment {
        results.push(TestResult { name: name.into(), ending: failure(output).unwrap_or(unexplained()) });
    }
    results
}

fn unexplained() -> TestEnding {
    TestEnding::Failed("Error: the runner does not say why".into())
}

/// From TAP's details, or from an error as Node.js prints it.
fn failure(details: &str) -> Option<TestEnding> {
    static NAME: Pattern = pattern!(r#"(?m)^\s*name: ['"]?(\w*Error)"#);
    static MESSAGE: Pattern = pattern!(r#"(?m)^\s*(?:error|message): (?:[|>]-?\n\s*)?['"]?(.+?)['"]?$"#);
    static PRINTED: Pattern = pattern!(r"(?m)^\s*(\w*Error)(?: \[\w+\])?: (.*)");
    static ASSERTION: Pattern = pattern!(r"(?m)^\s*operator: (\w+)|^Error: (expect\(.*)|^\s*assertion: (\w+)");

    let message = MESSAGE.captures(details).map(|found| found[1].to_owned());
    let why = match (NAME.captures(details), ASSERTION.captures(details), PRINTED.captures(details)) {
        (Some(name), ..) => format!("{}: {}", &name[1], message.unwrap_or_default()),
        (None, Some(assertion), _) => {
            format!("AssertionError: {}", assertion.iter().skip(1).flatten().next()?.as_str())
        }
        (None, None, Some(printed)) => format!("{}: {}", &printed[1], &printed[2]),
        (None, None, None) => format!("Error: {}", message?),
    };
    Some(TestEnding::Failed(why.replace("AssertError", "AssertionError")))
}
