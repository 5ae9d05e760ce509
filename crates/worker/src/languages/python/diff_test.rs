//! A regression test that is a diff of the project's own test files, as a fix branch has it.

use std::{ops::Range, time::Instant};

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::{
    pattern,
    proof::{
        attempt::{Attempt, Ending, TestKind},
        failure::Weighed,
    },
    text::{Pattern, clipped},
};

use super::{
    Python,
    test_run::{Selection, TestRun},
};
use crate::{
    environment::Variant,
    languages::{FindingTests, PlacedTest, Seed},
    process::Finished,
};

/// A test function with its decorators.
struct Function {
    /// Such as `TestA::test_b`.
    id: String,
    lines: Range<usize>,
}

pub fn placed(diff: &str, code: &Variant) -> Result<PlacedTest> {
    let test = PlacedTest::of_diff(diff, &code.environment)?;
    let ids_in = |file: &FileChange| -> Vec<String> {
        changed_functions(file).iter().map(|function| format!("{}::{}", file.path, function.id)).collect()
    };
    Ok(PlacedTest { ids: test.files().flat_map(ids_in).collect(), ..test })
}

pub fn run(
    python: &mut Python,
    tests: &FindingTests<'_>,
    variant: &Variant,
    diff: &str,
    seeds: &[Seed],
) -> Result<Vec<Attempt>> {
    tests.repeat(variant, TestKind::Regression, seeds, |_| {
        let test = match placed(diff, variant) {
            Ok(test) if !test.ids.is_empty() => test,
            Ok(_) => return Ok(broken("its diff changes no file with test functions".into())),
            Err(why) => return Ok(broken(format!("{why:#}"))),
        };
        let began = Instant::now();
        let selection = Selection { only: &test.ids, ..Selection::default() };
        let run = TestRun::of(python, tests, &variant.merged_with(test.files()), selection)?;

        let weighed = match run.failed.iter().find(|case| !case.in_set_up) {
            Some(case) => Weighed::new(Ending::Failed, clipped(&case.why, 200)),
            None if run.failed.is_empty() && run.passed() > 0 => Weighed::new(Ending::Passed, None),
            None => {
                let why = run.unloaded.values().next().or(run.failed.first().map(|case| &case.why));
                Weighed::new(Ending::Broken, clipped(why.unwrap_or(&run.last_words), 200))
            }
        };
        let output: String = run.failed.iter().map(|case| format!("{}: {}\n", case.id, case.why)).collect();
        Ok((weighed, Finished { duration: began.elapsed(), ..Finished::unstarted(output) }))
    })
}

fn broken(why: String) -> (Weighed, Finished) {
    (Weighed::new(Ending::Broken, clipped(&why, 200)), Finished::unstarted(why))
}

pub fn asserts_result(test: &PlacedTest) -> bool {
    static ASSERTION: Pattern = pattern!(r"^\s*assert |\.assert[A-Z_]|\braises\(");
    test.files().any(|file| {
        let lines: Vec<&str> = file.after.as_deref().unwrap_or_default().lines().collect();
        let mut bodies = changed_functions(file).into_iter().flat_map(|function| &lines[function.lines]);
        bodies.any(|line| ASSERTION.is_match(line))
    })
}

/// All of the file's, if the change is to a list of cases that stands outside them.
fn changed_functions(file: &FileChange) -> Vec<Function> {
    let text = if file.path.ends_with(".py") { file.after.as_deref().unwrap_or_default() } else { "" };
    let lines: Vec<&str> = text.lines().collect();
    let runs = file.changed_lines().into_iter().flat_map(|run| run.new);
    let added: Vec<usize> = runs.filter(|line| lines.get(*line).is_some_and(|text| !text.trim().is_empty())).collect();

    let (changed, others): (Vec<Function>, Vec<Function>) =
        functions(&lines).into_iter().partition(|function| added.iter().any(|line| function.lines.contains(line)));
    if changed.is_empty() { others } else { changed }
}

/// Each lasts until the next definition that is indented no further.
fn functions(lines: &[&str]) -> Vec<Function> {
    static DEFINITION: Pattern = pattern!(r"^(\s*)(?:@|(?:async )?(def|class) (\w+))");
    let mut found: Vec<Function> = Vec::new();
    let mut class = None;
    let mut first_decorator = None;
    let mut indent_of_open_test = None;
    for (number, line) in lines.iter().enumerate() {
        let Some(parts) = DEFINITION.captures(line) else { continue };
        let indent = parts[1].len();
        if indent_of_open_test.is_some_and(|open| indent > open) {
            continue;
        }
        if let (Some(_), Some(last)) = (indent_of_open_test.take(), found.last_mut()) {
            last.lines.end = number;
        }

        let Some(name) = parts.get(3).map(|name| name.as_str()) else {
            first_decorator.get_or_insert(number);
            continue;
        };
        let start = first_decorator.take().unwrap_or(number);
        if indent == 0 {
            class = (&parts[2] == "class").then_some(name);
        }
        if &parts[2] == "def" && name.starts_with("test") {
            let id = class.map_or(name.into(), |class| format!("{class}::{name}"));
            found.push(Function { id, lines: start..lines.len() });
            indent_of_open_test = Some(indent);
        }
    }
    found
}
