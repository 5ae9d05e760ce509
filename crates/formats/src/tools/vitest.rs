//! vitest's terminal output and JSON report. Jest's JSON has the same shape.

use casebook_model::{
    Time,
    findings::property::Outcome,
    pattern,
    text::{Pattern, without_ansi},
};
use serde_json::Value;

use super::{
    Content, Form, found,
    javascript::{self, Suites, Test},
    total,
};
use crate::{ReadError, json};

static BANNER: Pattern = pattern!(r"(?m)^ *(RUN|DEV) +v\d+\.\d|^ *Test Files +\d");
static LINE: Pattern = pattern!(r"^( +)([✓√×✗↓❯]) (.+?)(?: (\d+)ms)?(?: \[.*\])?$");
static FILE: Pattern = pattern!(r"^(?:\|\S+\| )?(\S+\.[cm]?[jt]sx?)(?: \(\d+ tests?.*\)| > (.+))$");
static SUITE: Pattern = pattern!(r"^(.+) \(\d+\)$");
static BROKEN: Pattern = pattern!(r"(?m)^ *FAIL +(?:\|\S+\| )?(\S+) \[ \S+ \]\n(.*)");
static UNHANDLED: Pattern = pattern!(r"(?m)^⎯+ (?:Unhandled Rejection|Uncaught Exception|Startup Error) ⎯+\n(.*)");
static SUMMARY: Pattern = pattern!(r"(?m)^ *Test Files +\d");
static FAILED_TESTS: Pattern = pattern!(r"(?m)^ *Tests +(\d+) failed");
static FAILED_OTHERWISE: Pattern = pattern!(r"(?m)^ *(?:Test Files +\d+ failed|Errors +\d+ errors?)");
static FAIL: Pattern = pattern!(r"^ *FAIL +(?:\|\S+\| )?(\S+) > (.+)$");

pub fn text(text: &str) -> Content {
    if !BANNER.is_match(text) {
        return Content::new(Form::Text);
    }
    let mut tests = listed(text);
    let mut current: Vec<usize> = Vec::new();
    let mut in_heading = false;
    for line in text.lines().map(str::trim_end) {
        if let Some((_, [file, name])) = FAIL.captures(line).map(|it| it.extract()) {
            let at = tests
                .iter()
                .position(|it| it.file == file && it.name == name && it.error.is_empty())
                .unwrap_or_else(|| {
                    tests.push(Test::new(file, name, Outcome::Failed));
                    tests.len() - 1
                });
            // Tests with the same error share one block.
            current.retain(|_| in_heading);
            current.push(at);
        } else if line.starts_with('⎯') {
            current.clear();
        } else {
            current.iter().for_each(|&at| tests[at].error.extend([line, "\n"]));
        }
        in_heading = FAIL.is_match(line);
    }
    let broken = |name: &str, error: &str| Test { error: error.into(), ..Test::new(name, name, Outcome::Error) };
    let files = BROKEN.captures_iter(text).map(|it| broken(&it[1], &it[2]));
    let broken: Vec<Test> = files.chain(found(&UNHANDLED, text).map(|error| broken("vitest", error))).collect();
    let advice = "; run vitest with --reporter=verbose, junit or json";
    let mut content = javascript::content(Form::Text, "vitest", &tests, &broken, advice);
    let stated = total(&FAILED_TESTS, text).max(usize::from(FAILED_OTHERWISE.is_match(text)));
    content.reconcile("vitest", stated, content.unsuccessful());
    if !SUMMARY.is_match(text) && broken.is_empty() {
        content.cut_off("vitest");
    }
    content
}

/// The tree of tests above the failures.
fn listed(text: &str) -> Vec<Test> {
    let mut tests = Vec::new();
    let mut file = "";
    let mut suites = Suites::default();
    for line in
        text.lines().map(str::trim_end).take_while(|line| !line.starts_with('⎯')).filter_map(|line| LINE.captures(line))
    {
        let indent = line[1].len();
        let mut name = line.get(3).map_or("", |it| it.as_str());
        if let Some(heading) = FILE.captures(name) {
            suites = Suites::default();
            file = heading.get(1).map_or("", |it| it.as_str());
            name = heading.get(2).map_or("", |it| it.as_str());
        } else if line.get(4).is_none()
            && let Some(suite) = SUITE.captures(name).and_then(|it| it.get(1))
        {
            suites.open(indent, suite.as_str());
            continue;
        }
        let outcome = match &line[2] {
            "✓" | "√" => Outcome::Passed,
            "↓" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        if !name.is_empty() && &line[2] != "❯" {
            let name = suites.full_name(indent, name);
            let milliseconds = line.get(4).and_then(|it| it.as_str().parse().ok());
            tests.push(Test { file: file.into(), name, outcome, error: String::new(), milliseconds });
        }
    }
    tests
}

pub fn document(value: &Value) -> Result<Option<Content>, ReadError> {
    if !value["testResults"].is_array() {
        return Ok(None);
    }
    let mut tests = Vec::new();
    let mut broken = Vec::new();
    for file in json::items(&value["testResults"]) {
        let path = json::text(&file["name"]).unwrap_or_default();
        if file["status"] == "failed" && json::items(&file["assertionResults"]).all(|test| test["status"] != "failed") {
            let error = without_ansi(file["message"].as_str().unwrap_or_default()).into_owned();
            broken.push(Test { error, ..Test::new(&path, &path, Outcome::Error) });
        }
        for test in json::items(&file["assertionResults"]) {
            let titles: Vec<&str> =
                json::items(&test["ancestorTitles"]).chain([&test["title"]]).filter_map(Value::as_str).collect();
            let outcome = match test["status"].as_str().unwrap_or_default().trim().to_lowercase().as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                "skipped" | "pending" | "todo" | "disabled" => Outcome::Skipped,
                _ => {
                    return Err(ReadError::TestStatus { test: titles.join(" > "), status: test["status"].to_string() });
                }
            };
            let errors: Vec<&str> = json::items(&test["failureMessages"]).filter_map(Value::as_str).collect();
            let error = without_ansi(&errors.join("\n")).into_owned();
            tests.push(Test {
                file: path.clone(),
                name: titles.join(" > "),
                outcome,
                error,
                milliseconds: test["duration"].as_f64(),
            });
        }
    }
    let at = json::count(&value["startTime"]).and_then(Time::from_timestamp_millis);
    let mut content = javascript::content(Form::Json, "vitest", &tests, &broken, "");
    let stated = json::count(&value["numFailedTests"]).unwrap_or(0).max(i64::from(value["success"] == false));
    content.reconcile("the test runner", stated as usize, content.unsuccessful());
    Ok(Some(Content { at, ..content }))
}
