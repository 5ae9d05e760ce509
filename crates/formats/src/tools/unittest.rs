//! The terminal output of Python's unittest.

use casebook_model::{findings::property::Outcome, pattern, text::Pattern};

use super::{Content, Execution, Form, hypothesis, total};

static CLOSING: Pattern = pattern!(r"(?m)^Ran \d+ tests? in [\d.]+s$");
static VERDICT: Pattern = pattern!(r"(?m)^FAILED \(.*\)$");
static FAULT_COUNT: Pattern = pattern!(r"(?:\(|, )(?:failures|errors|unexpected successes)=(\d+)");
static RULE: Pattern = pattern!(r"(?m)^={70}$");
static HEADING: Pattern = pattern!(r"^\s*(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.<>]+)\)");
static HEADED_FAILURE: Pattern = pattern!(r"(?m)^={70}\n(?:FAIL|ERROR): \S+ \(");
/// With `-v`. A test's docstring comes between its name and its outcome.
static LISTED: Pattern =
    pattern!(r"(?m)^(\w+) \(([\w.]+)\)(?:\n.*)?? \.\.\. (ok|skipped|expected failure|FAIL|ERROR)\b");
const DASHES: &str = "----------------------------------------------------------------------";
const FIXTURES: [&str; 4] = ["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];

pub fn is_output(text: &str) -> bool {
    CLOSING.is_match(text) || HEADED_FAILURE.is_match(text)
}

pub fn text(text: &str) -> Content {
    let mut content = Content::new(Form::Text);
    if !is_output(text) {
        return content;
    }
    for (_, [test, path, word]) in LISTED.captures_iter(text).map(|it| it.extract()) {
        let mut execution = Execution::new(&node_id(test, path), Outcome::Passed);
        match word {
            "ok" => {}
            "skipped" => execution.end(Outcome::Skipped, ""),
            "expected failure" => execution.fail_as_expected(),
            // Its block below tells of it.
            _ => continue,
        }
        content.executions.push(execution);
    }
    let read = RULE.split(text).skip(1).filter(|block| read_failure(block, &mut content)).count();

    let stated = VERDICT.find_iter(text).map(|line| total(&FAULT_COUNT, line.as_str())).fold(0, usize::saturating_add);
    content.reconcile("unittest", stated, read);
    if !CLOSING.is_match(text) {
        content.cut_off("unittest");
    }
    if content.executions.is_empty() {
        content.tool = Some("unittest".into());
        content.warnings.push("it names no test; run unittest with -v".into());
    }
    content
}

/// False if the block tells of no failure.
fn read_failure(block: &str, content: &mut Content) -> bool {
    let Some((_, [kind, test, path])) = HEADING.captures(block).map(|it| it.extract()) else { return false };
    let traceback = block.split(DASHES).nth(1).unwrap_or_default();
    if path.starts_with("unittest.loader.") || FIXTURES.contains(&test) {
        content.broke(test, traceback.trim().lines().last().unwrap_or_default());
        return true;
    }

    let name = node_id(test, path);
    // Each subtest that fails has a block of its own.
    if content.executions.last().is_none_or(|last| last.result.name != name) {
        content.executions.push(Execution::new(&name, Outcome::Failed));
    }
    if let Some(execution) = content.executions.last_mut() {
        match kind {
            "UNEXPECTED SUCCESS" => execution.end(Outcome::Error, "it passes, and is marked as expected to fail"),
            _ => hypothesis::judge(execution, traceback),
        }
    }
    true
}

/// The name that pytest gives the test: `pkg/test_a.py::Class::test` for `pkg.test_a.Class.test`.
fn node_id(test: &str, path: &str) -> String {
    // Before Python 3.11, the path ends with the class.
    let class_path = path.strip_suffix(&format!(".{test}")).unwrap_or(path);
    match class_path.rsplit_once('.') {
        Some((module, class)) => format!("{}.py::{class}::{test}", module.replace('.', "/")),
        None => format!("{class_path}::{test}"),
    }
}
