//! The challenge "The project's tests": running them on the exact change, and finding out what broke those that fail.

use anyhow::{Result, bail, ensure};
use casebook_model::proof::code_context::{BrokenTest, Passage, PassageKind};

use super::{
    Python,
    survey::{Survey, quickest},
    test_run::{FailedCase, Selection, TestFunction, TestRun},
};
use crate::{
    environment::Variant,
    languages::{Change, FindingTests, ProjectTestRun},
};

/// In seconds: for tests that do not reach the change, but lie near it or beside the new test.
const FOR_NEIGHBOURS: f64 = 5.0;
/// How many failures are looked into.
const MOST_SUSPECTS: usize = 20;

pub fn run_on_change(python: &mut Python, tests: &FindingTests<'_>, change: &Change) -> Result<ProjectTestRun> {
    let survey = python.survey(tests, change)?;
    ensure_tests_can_tell(&survey, change)?;

    let only = if survey.is_quick_suite { Vec::new() } else { near_change(&survey, change) };
    ensure!(survey.is_quick_suite || !only.is_empty(), "the suite is too slow, and no test is near the change");
    let selection = Selection { only: &only, skip: &survey.failing(), is_survey: false };
    let exact = change.with_test(&change.patched);
    let run = TestRun::of(python, tests, &exact, selection)?;

    let is_new = |id: &str| change.test.as_ref().is_some_and(|test| test.ids.iter().any(|new| new == id));
    let passed = run.functions.iter().filter(|function| !is_new(&function.id)).map(|function| function.passed).sum();
    let mut seen = ProjectTestRun { is_whole_suite: survey.is_quick_suite, passed, ..ProjectTestRun::default() };
    seen.broken = newly_unloaded(&survey, &run);

    let suspects: Vec<&FailedCase> =
        run.failed.iter().filter(|case| !is_new(case.function())).take(MOST_SUSPECTS).collect();
    if !suspects.is_empty() {
        let functions: Vec<String> = suspects.iter().map(|case| case.function().to_owned()).collect();
        let alone = Selection { only: &functions, ..selection };
        let unpatched = TestRun::of(python, tests, &change.unpatched, alone)?;
        let patched = TestRun::of(python, tests, &change.patched, alone)?;
        let new = suspects.into_iter().filter(|case| !unpatched.has_failed(&case.id));
        let (by_fix, unexplained): (Vec<_>, Vec<_>) = new.partition(|case| patched.has_failed(&case.id));
        seen.broken.extend(by_fix.into_iter().map(broken_test));

        // Those that pass alone depend on what ran before them, or else on chance.
        if seen.broken.is_empty() && !unexplained.is_empty() {
            let again = TestRun::of(python, tests, &exact, selection)?;
            if let Some(case) = unexplained.into_iter().find(|case| again.has_failed(&case.id)) {
                if TestRun::of(python, tests, &change.patched, selection)?.has_failed(&case.id) {
                    seen.broken.push(broken_test(case));
                } else {
                    seen.broken_by_test = Some(case.id.clone());
                }
            }
        }
    }

    if seen.broken.is_empty() {
        ensure!(run.has_started, "pytest does not start with the change: {}", run.last_words);
        ensure!(run.is_complete, "the tests did not end in time");
    }
    Ok(seen)
}

pub fn breaks_one(python: &mut Python, tests: &FindingTests<'_>, change: &Change, variant: &Variant) -> Result<bool> {
    let survey = python.survey(tests, change)?;
    let only = quickest(survey.reaching(), FOR_NEIGHBOURS);
    if only.is_empty() {
        return Ok(false);
    }
    let run =
        TestRun::of(python, tests, variant, Selection { only: &only, skip: &survey.failing(), is_survey: false })?;
    Ok(!run.failed.is_empty() || !newly_unloaded(&survey, &run).is_empty())
}

/// A pass says nothing if the tests that would notice are missing, or do not run here.
fn ensure_tests_can_tell(survey: &Survey, change: &Change) -> Result<()> {
    if survey.corpus.python_tests().next().is_none() {
        let is_archive = change.unpatched.environment.files.paths.iter().any(|path| path == "PKG-INFO");
        ensure!(
            !is_archive,
            "the source archive holds no tests; put the project's git URL into the repo's replay settings"
        );
        return Ok(());
    }

    let needed = if survey.reaching().is_empty() { &survey.near_files } else { &survey.own_files };
    if let Some((file, why)) = needed.iter().find_map(|file| Some((file, survey.why_unloaded(file)?))) {
        bail!("`{file}` does not load, which the repo's `requirements` may mend: {why}");
    }
    ensure!(!survey.passing().is_empty(), "no test passes here, even without the patch: {}", survey.first_trouble());
    Ok(())
}

/// All the tests that reach the change, the new test, and some of their neighbours.
fn near_change(survey: &Survey, change: &Change) -> Vec<String> {
    let new_file = change.test.as_ref().map(|test| test.file.path.as_str());
    let is_neighbour = |function: &&TestFunction| {
        Some(function.file()) == new_file || survey.near_files.iter().any(|file| file == function.file())
    };

    let mut only: Vec<String> = survey.reaching().iter().map(|function| function.id.clone()).collect();
    only.extend(quickest(survey.passing().into_iter().filter(is_neighbour).collect(), FOR_NEIGHBOURS));
    only.extend(change.test.iter().flat_map(|test| test.ids.clone()));
    only
}

fn newly_unloaded(survey: &Survey, run: &TestRun) -> Vec<BrokenTest> {
    let passing = survey.passing();
    let new = run.unloaded.iter().filter(|(file, _)| passing.iter().any(|function| function.file() == *file));
    new.map(|(file, why)| BrokenTest { name: file.clone(), passage: in_place_of_source(file, why) }).collect()
}

fn broken_test(case: &FailedCase) -> BrokenTest {
    let file = case.id.split("::").next().unwrap_or_default();
    let passage = case.passage.clone().unwrap_or_else(|| in_place_of_source(file, &case.why));
    BrokenTest { name: case.id.clone(), passage }
}

fn in_place_of_source(file: &str, why: &str) -> Passage {
    Passage { kind: PassageKind::Test, path: file.into(), line: 1, text: why.into() }
}
