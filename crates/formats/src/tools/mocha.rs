//! Mocha's terminal output and JSON report.

use casebook_model::{findings::property::Outcome, pattern, text::Pattern};
use serde_json::Value;

use super::{
    Content, Form,
    javascript::{self, Suites, Test},
    total,
};
use crate::{ReadError, json};

static EPILOGUE: Pattern = pattern!(r"(?m)^  \d+ passing \(\d+\w+\)$");
static LISTED: Pattern = pattern!(r"^( +)(?:([✓✔√])|(-)|\d+\)) (.+?)(?: \((\d+)ms\))?$");
static FAILURE: Pattern = pattern!(r"(?m)^  \d+\) ");
static FAILING: Pattern = pattern!(r"(?m)^  (\d+) failing$");
static HOOK: Pattern = pattern!(r#""(?:before|after) (?:all|each)" hook|^Uncaught error outside test suite"#);

/// `stated` is the number of failures that mocha gives.
fn content(form: Form, tests: Vec<Test>, stated: usize) -> Content {
    let (broken, tests): (Vec<Test>, Vec<Test>) =
        tests.into_iter().partition(|it| it.outcome == Outcome::Failed && HOOK.is_match(&it.name));
    let mut content = javascript::content(form, "mocha", &tests, &broken, "; run mocha with --reporter spec or json");
    content.reconcile("mocha", stated, content.unsuccessful());
    content
}

pub fn text(text: &str) -> Content {
    if !EPILOGUE.is_match(text) {
        return Content::new(Form::Text);
    }
    let mut tests = Vec::new();
    // Between two epilogues are one run's failures, and the next run's tree.
    for (index, part) in EPILOGUE.split(text).enumerate() {
        let stated = part.lines().take(3).find_map(|line| line.trim().strip_suffix(" failing")?.parse().ok());
        let count = if index > 0 { stated } else { None };
        let blocks: Vec<&str> = FAILURE.splitn(part, count.unwrap_or(0usize).saturating_add(1)).collect();
        tests.extend(blocks.iter().skip(1).map(|block| failure(block)));
        let tree = blocks
            .last()
            .and_then(|last| if blocks.len() > 1 { last.split_once("\n\n\n\n").map(|it| it.1) } else { Some(last) });
        tests.extend(listed(tree.unwrap_or_default()));
    }
    content(Form::Text, tests, total(&FAILING, text))
}

/// Those that did not fail.
fn listed(tree: &str) -> Vec<Test> {
    let mut tests = Vec::new();
    let mut suites = Suites::default();
    for line in tree.lines().filter(|line| line.starts_with("  ")) {
        let Some(it) = LISTED.captures(line) else {
            suites.open(line.len() - line.trim_start().len(), line.trim());
            continue;
        };
        let name = suites.full_name(it[1].len(), &it[4]);
        let outcome = it.get(2).and(Some(Outcome::Passed)).or(it.get(3).and(Some(Outcome::Skipped)));
        tests.extend(outcome.map(|outcome| Test::new("", &name, outcome)));
    }
    tests
}

/// Each suite is on a line of its own, and the test's line ends with a colon.
fn failure(block: &str) -> Test {
    let (titles, error) = block.split_once(":\n").unwrap_or((block, ""));
    let name = titles.lines().map(str::trim).collect::<Vec<_>>().join(" > ");
    let error = error.split("\n\n\n\n").next().unwrap_or_default().trim_start().into();
    Test { error, ..Test::new("", &name, Outcome::Failed) }
}

pub fn document(value: &Value) -> Result<Option<Content>, ReadError> {
    if !value["stats"]["passes"].is_number() || !value["failures"].is_array() {
        return Ok(None);
    }
    let test = |it: &Value, outcome| {
        let [file, name, stack] =
            [&it["file"], &it["fullTitle"], &it["err"]["stack"]].map(|text| text.as_str().unwrap_or_default());
        Test { error: stack.into(), milliseconds: it["duration"].as_f64(), ..Test::new(file, name, outcome) }
    };
    let lists = [("passes", Outcome::Passed), ("failures", Outcome::Failed), ("pending", Outcome::Skipped)];
    let tests =
        lists.into_iter().flat_map(|(list, outcome)| json::items(&value[list]).map(move |it| test(it, outcome)));
    Ok(Some(Content {
        at: value["stats"]["start"].as_str().and_then(json::time),
        ..content(Form::Json, tests.collect(), json::count(&value["stats"]["failures"]).unwrap_or(0) as usize)
    }))
}
