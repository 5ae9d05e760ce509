//! Putting a regression test where the project would have it, and trying it there.

use anyhow::{Context, Result, bail, ensure};
use casebook_formats::patch::{FileChange, Tree};
use casebook_model::{
    findings::regression_test::{RegressionTest, is_diff},
    proof::attempt::TestKind,
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Python, diff_test,
    polishing::Assertion,
    style::{self, Part},
    survey::Survey,
    test_files::{self, Subject},
    test_run::{Selection, TestRun},
};
use crate::languages::{Change, FindingTests, PlacedTest, TestInPlace};

/// How many of the project's test files are tried.
const MOST_CANDIDATES: usize = 3;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Placing {
    /// The whole file, and the ids within it of the tests that were added.
    Placed {
        text: String,
        ids: Vec<String>,
    },
    Refused(String),
}

/// A file that the test may go into.
struct Place {
    path: String,
    /// `None` for a new file.
    text: Option<String>,
    /// For a new file: the text of a test file beside it, whose manner it follows.
    model: Option<String>,
}

pub fn place_test(
    python: &mut Python,
    tests: &FindingTests<'_>,
    change: &Change,
    test: RegressionTest,
) -> Result<PlacedTest> {
    let survey = python.survey(tests, change)?;
    let source = &change.unpatched.environment.files;
    let subject = Subject::of(tests, change);

    let mut obstacle = None;
    for path in candidate_files(&survey, &subject, change, tests.pinned) {
        let why = match survey.why_unloaded(&path) {
            Some(why) => format!("that file does not load, which the repo's `requirements` may mend: {why}"),
            None => {
                let place = Place { text: source.read(&path), path: path.clone(), model: None };
                match put(python, tests, change, &test.code, place)? {
                    Ok(placed) => return Ok(placed),
                    Err(why) => why,
                }
            }
        };
        obstacle.get_or_insert(format!("The test could not go into `{path}`: {why}"));
    }

    let path = match tests.pinned {
        Some(pinned) => pinned.path.clone(),
        None => test_files::new_file_for(&survey.corpus, &source.paths, &subject),
    };
    let model = test_files::model_for(&survey.corpus, &path).map(str::to_owned);
    let placed = put(python, tests, change, &test.code, Place { path, text: None, model })?;
    Ok(PlacedTest { obstacle, ..placed.map_err(anyhow::Error::msg)? })
}

/// The likeliest first. One that the patch changes is left out, since the two diffs would clash.
fn candidate_files(
    survey: &Survey,
    subject: &Subject<'_>,
    change: &Change,
    pinned: Option<&RegressionTest>,
) -> Vec<String> {
    let named = pinned.filter(|test| change.unpatched.environment.files.paths.contains(&test.path));
    let mut files = match named {
        Some(test) => vec![test.path.clone()],
        None => {
            let reaching: Vec<&str> = survey.reaching().into_iter().map(|function| function.file()).collect();
            test_files::candidates(&survey.corpus, subject, &reaching)
        }
    };
    files.retain(|path| !change.patched.touches(path));
    files.truncate(MOST_CANDIDATES);
    files
}

/// The test in that place, or else why it cannot go there.
fn put(
    python: &mut Python,
    tests: &FindingTests<'_>,
    change: &Change,
    code: &str,
    place: Place,
) -> Result<Result<PlacedTest, String>> {
    let request = json!({
        "task": if place.text.is_some() { "join" } else { "new_file" },
        "text": place.text.as_ref().or(place.model.as_ref()),
        "code": code,
        "target": Subject::of(tests, change).name(),
        "is_derived": tests.pinned.is_none(),
    });
    let answer = python.ask(tests, &change.patched, TestKind::Property, request)?;
    tests.builder.log(&format!("Putting the test into {}", place.path), &answer.finished.stderr);
    let (text, ids) = match answer.result {
        Some(Placing::Placed { text, ids }) => (text, ids),
        Some(Placing::Refused(why)) => return Ok(Err(why)),
        None => return Ok(Err("the test could not be rewritten".into())),
    };

    let mut file = FileChange { path: place.path, before: place.text, after: Some(text) };
    if let Some(tidied) = style::tidy(python, tests, &change.unpatched, &file, Part::Test)? {
        file.after = Some(tidied.text);
    }
    let ids = ids.iter().map(|id| format!("{}::{id}", file.path)).collect();
    Ok(Ok(PlacedTest { ids, ..PlacedTest::in_file(file) }))
}

pub fn try_in_place(
    python: &mut Python,
    tests: &FindingTests<'_>,
    change: &Change,
    test: &PlacedTest,
) -> Result<TestInPlace> {
    let path = &test.file.path;
    ensure!(!test.ids.is_empty(), "the regression test has no function that pytest would run");
    let ours = Selection { only: &test.ids, ..Selection::default() };

    let with_patch = TestRun::of(python, tests, &change.with_test(&change.patched), ours)?;
    if with_patch.failed.iter().any(|case| !case.in_set_up) {
        return Ok(TestInPlace::Fault("it does not pass there with the patch".into()));
    }
    if with_patch.passed() == 0 {
        // A person can vouch for a test by pinning it, but nobody has read a derived one.
        if with_patch.functions.is_empty() || tests.pinned.is_some() || test.file.before.is_none() {
            let why = with_patch.unloaded.values().next().or(with_patch.failed.first().map(|case| &case.why));
            bail!("the test does not run in `{path}`: {}", why.unwrap_or(&with_patch.last_words));
        }
        return Ok(TestInPlace::Fault("its set-up fails there, or it is skipped".into()));
    }

    let without_patch = TestRun::of(python, tests, &change.with_test(&change.unpatched), ours)?;
    if without_patch.failed.is_empty() && without_patch.unloaded.is_empty() {
        return Ok(TestInPlace::Fault("it does not fail there without the patch".into()));
    }

    let fails_assertion = without_patch.failed.iter().any(|case| case.why.starts_with("AssertionError"));
    let code = tests.regression_kind().and_then(|kind| tests.codes.get(&kind));
    if code.is_some_and(|code| is_diff(code)) {
        return Ok(TestInPlace::Holds { asserts_result: fails_assertion || diff_test::asserts_result(test) });
    }
    let answer =
        python.ask(tests, &change.patched, TestKind::Regression, json!({ "task": "assertions", "code": code }))?;
    let assertion: Assertion = answer.result.context("the test's assertions could not be followed")?;
    Ok(TestInPlace::Holds { asserts_result: assertion.checks_result(fails_assertion) })
}
