//! vitest's terminal output and JSON report. Jest's JSON has the same shape.

use std::collections::HashMap;

use casebook_model::{Time, pattern, property::Outcome, text::Pattern};
use serde_json::Value;

use super::{Content, Execution, Form, fast_check::judge};
use crate::{ReadError, files::digest, json};

static BANNER: Pattern = pattern!(r"(?m)^ *(RUN|DEV) +v\d+\.\d|^ *Test Files +\d");
static LINE: Pattern = pattern!(r"^( +)([✓√×✗↓❯]) (.+?)(?: (\d+)ms)?(?: \[.*\])?$");
static FILE: Pattern = pattern!(r"^(?:\|\S+\| )?(\S+\.[cm]?[jt]sx?)(?: \(\d+ tests?.*\)| > (.+))$");
static SUITE: Pattern = pattern!(r"^(.+) \(\d+\)$");
static FAIL: Pattern = pattern!(r"^ *FAIL +(?:\|\S+\| )?(\S+) > (.+)$");

pub struct Test {
    pub file: String,
    /// With its suites, joined by ` > `.
    pub name: String,
    pub outcome: Outcome,
    pub error: String,
    pub milliseconds: Option<f64>,
}

/// Names leave out the file, which each reporter spells differently, unless two files share a name.
pub fn executions(tests: &[Test]) -> Vec<Execution> {
    let mut first_file = HashMap::new();
    let shared: Vec<&String> = tests
        .iter()
        .filter(|it| *first_file.entry(&it.name).or_insert(&it.file) != &it.file)
        .map(|it| &it.name)
        .collect();
    let mut timings: Vec<String> =
        tests.iter().filter_map(|it| Some(format!("{} {}", it.name, it.milliseconds?.round()))).collect();
    timings.sort();
    let likeness = (!timings.is_empty()).then(|| format!("~timings:{}", digest(&timings.join("\n"))));
    let execution = |test: &Test| {
        let file = test.file.rsplit(['/', '\\']).next().filter(|_| shared.contains(&&test.name));
        let mut execution = judge(
            &file.map_or_else(|| test.name.clone(), |file| format!("{file} > {}", test.name)),
            test.outcome,
            &test.error,
        );
        execution.result.marks.extend(likeness.clone());
        execution
    };
    tests.iter().map(execution).collect()
}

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
                    tests.push(Test {
                        file: file.into(),
                        name: name.into(),
                        outcome: Outcome::Failed,
                        error: String::new(),
                        milliseconds: None,
                    });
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
    let mut content = Content::of(Form::Text, executions(&tests));
    if tests.is_empty() {
        content.tool = Some("vitest".into());
        content.warnings.push("it names no test; run vitest with --reporter=verbose, junit or json".into());
    }
    content
}

/// The tree of tests above the failures.
fn listed(text: &str) -> Vec<Test> {
    let (mut tests, mut file, mut suites) = (Vec::new(), "", Vec::<(usize, &str)>::new());
    for line in
        text.lines().map(str::trim_end).take_while(|line| !line.starts_with('⎯')).filter_map(|line| LINE.captures(line))
    {
        let (indent, mut name) = (line[1].len(), line.get(3).map_or("", |it| it.as_str()));
        suites.retain(|suite| suite.0 < indent);
        if let Some(heading) = FILE.captures(name) {
            (file, name) = (heading.get(1).map_or("", |it| it.as_str()), heading.get(2).map_or("", |it| it.as_str()));
        } else if let Some(suite) = SUITE.captures(name).filter(|_| line.get(4).is_none()).and_then(|it| it.get(1)) {
            suites.push((indent, suite.as_str()));
            continue;
        }
        let outcome = match &line[2] {
            "✓" | "√" => Outcome::Passed,
            "↓" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        if !name.is_empty() && &line[2] != "❯" {
            let name = suites.iter().map(|suite| suite.1).chain([name]).collect::<Vec<_>>().join(" > ");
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
    for file in json::items(&value["testResults"]) {
        let path = json::text(&file["name"]).unwrap_or_default();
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
            let error = crate::decode::without_ansi(&errors.join("\n")).into_owned();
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
    Ok(Some(Content {
        at,
        tool: tests.is_empty().then(|| "vitest".into()),
        ..Content::of(Form::Json, executions(&tests))
    }))
}
