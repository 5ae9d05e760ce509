//! Making a finding's own Python runnable, and running it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use casebook_formats::patch::Tree;
use casebook_model::proof::{
    Contract, Supplied,
    attempt::{Attempt, Ending, TestKind},
    challenges::MoreInputs,
    code_context::FailureRate,
    failure::{Observed, Weighed, weigh_python},
};
use casebook_model::text::clipped;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Python, import_paths::own_modules};
use crate::{
    environment::{Environment, Subject, Variant},
    languages::{FRESH_SEEDS, FindingTests, Inspection, Seed, definition_search},
};

/// "More inputs" draws ten times a property's cases: so many times on each of so many seeds.
const MORE_SEEDS: usize = 2;
const MORE_TIMES: u32 = 5;
const MORE_SECONDS: u32 = 30;

#[derive(Deserialize)]
struct Counted {
    #[serde(flatten)]
    observed: Observed,
    #[serde(default)]
    cases: u32,
    is_complete: Option<bool>,
}

#[derive(Deserialize)]
struct Inspected {
    codes: Vec<(TestKind, String)>,
    supplied: Vec<Supplied>,
    contract: Option<Contract>,
}

/// Supplies the imports that the code lacks, and finds the target.
pub fn inspect(python: &mut Python, tests: &mut FindingTests<'_>, variant: &Variant) -> Result<Inspection> {
    let claim = tests.subject.claim;
    let mut inspection = Inspection { runtime: Some(tests.builder.tools()?.runtime.clone()), ..Inspection::default() };
    if let Some(version) = tests.builder.missing_python_of_run() {
        inspection.notes.push(format!("The run used Python {version}, which is not installed here"));
    }

    let targets = if claim.signature.is_some() { Vec::new() } else { claim.target_paths() };
    let request = json!({ "task": "inspect", "codes": Vec::from_iter(&tests.codes), "targets": targets });
    // A target that hangs or crashes on import shows again in the tests themselves.
    if let Some(found) = python.ask::<Inspected>(tests, variant, TestKind::Property, request)?.result {
        tests.codes = found.codes.into_iter().collect();
        tests.target_file = found.contract.as_ref().map(|contract| contract.path.clone());
        inspection.supplied = found.supplied;
        inspection.contract = found.contract;
    }
    if inspection.contract.is_none() {
        inspection.contract = definition_search::search(claim, &variant.environment.files);
    }
    Ok(inspection)
}

/// `None` if the finding has no such test.
fn request_to_run(tests: &FindingTests<'_>, variant: &Variant, check: TestKind) -> Option<Value> {
    let code = tests.codes.get(&check);
    let named_test = if code.is_some() { None } else { Some(NamedTest::find(tests.subject, &variant.environment)?) };
    let task = if check == TestKind::Script { "script" } else { "test" };
    Some(json!({ "task": task, "code": code, "own_test": named_test, "target_file": tests.target_file }))
}

pub fn run_test(
    python: &mut Python,
    tests: &FindingTests<'_>,
    variant: &Variant,
    check: TestKind,
    seeds: &[Seed],
) -> Result<Vec<Attempt>> {
    let Some(mut request) = request_to_run(tests, variant, check) else { return Ok(Vec::new()) };
    let claim = tests.subject.claim;
    let own = own_modules(&variant.environment, claim);
    let mut turn = 0;
    tests.repeat(variant, check, seeds, |seed| {
        // Shrinking is slow, and one small example of the claimed failure is enough.
        let has_example = python.failures.get(&check).is_some_and(|failure| failure.ending == Ending::Failed);
        let shrinks = variant.is_reported && !has_example;
        request["seed"] = json!(seed);
        request["shrink"] = json!(shrinks);

        let answer = python.ask_in_turn::<Observed>(turn, tests, variant, check, request.clone())?;
        turn += 1;
        let weighed = match answer.result {
            Some(observed) => weigh_python(check, &observed, claim, &own),
            None => Weighed::new(Ending::FailedOtherwise, "the interpreter ended abruptly".to_owned()),
        };
        if shrinks && matches!(weighed.ending, Ending::Failed | Ending::FailedOtherwise) {
            python.failures.insert(check, weighed.clone());
        }
        Ok((weighed, answer.finished))
    })
}

pub fn try_more_inputs(python: &mut Python, tests: &FindingTests<'_>, patched: &Variant) -> Result<Option<MoreInputs>> {
    let mut request = request_to_run(tests, patched, TestKind::Property).context("the report has no property test")?;
    // Hypothesis runs a state machine through a test class, whose cases cannot be counted.
    if request.to_string().contains("RuleBasedStateMachine") {
        return Ok(None);
    }
    request["shrink"] = json!(true);
    request["more"] = json!({ "times": MORE_TIMES, "seconds": MORE_SECONDS });

    let claim = tests.subject.claim;
    let mut cases = 0;
    for seed in FRESH_SEEDS.take(MORE_SEEDS) {
        request["seed"] = json!(seed);
        let answer = python.ask::<Counted>(tests, patched, TestKind::Property, request.clone())?;
        tests.builder.log(&format!("{}: more inputs, on seed {seed}", patched.version()), &answer.finished.stderr);
        let Some(counted) = answer.result else {
            bail!("the property did not end: {}", answer.finished.stopped.as_deref().unwrap_or("it crashed"));
        };
        cases += counted.cases;

        let weighed =
            weigh_python(TestKind::Property, &counted.observed, claim, &own_modules(&patched.environment, claim));
        let why = weighed.why.clone().unwrap_or_default();
        match weighed.ending {
            Ending::Failed | Ending::FailedOtherwise => {
                let failure = format!("{}: {why}", input_of(&weighed).unwrap_or(format!("on seed {seed}")));
                return Ok(Some(MoreInputs { seeds: MORE_SEEDS as u32, cases: Some(cases), failure: Some(failure) }));
            }
            Ending::Passed | Ending::Printed => {}
            Ending::Broken | Ending::Stopped | Ending::Lacking => bail!("the property does not run: {why}"),
        }
        ensure!(counted.is_complete != Some(false), "the property is too slow for ten times its cases");
        ensure!(cases > 0, "the report's test draws no inputs");
    }
    Ok(Some(MoreInputs { seeds: MORE_SEEDS as u32, cases: Some(cases), failure: None }))
}

/// Such as ``for `cents=1, people=2` ``.
fn input_of(failure: &Weighed) -> Option<String> {
    let values = failure.raised.as_ref()?.example.as_ref()?["values"].as_object()?;
    let values: Vec<String> =
        values.iter().filter_map(|(name, text)| Some(format!("{name}={}", text.as_str()?))).collect();
    (!values.is_empty()).then(|| format!("for `{}`", clipped(&values.join(", ").replace('`', "'"), 300)))
}

impl Python {
    /// The name of the test function that failed, of those in the report's property.
    pub(super) fn failing_property(&self) -> Option<String> {
        let example = self.failures.get(&TestKind::Property)?.raised.as_ref()?.example.as_ref()?;
        example["test"].as_str().map(str::to_owned)
    }
}

pub fn failure_rate(python: &mut Python, tests: &FindingTests<'_>, variant: &Variant) -> Result<Option<FailureRate>> {
    let Some(name) = python.failing_property() else { return Ok(None) };
    let Some(code) = tests.codes.get(&TestKind::Property) else { return Ok(None) };

    let request = json!({ "task": "rate", "code": code, "name": name, "target_file": tests.target_file });
    let rate = python.ask::<FailureRate>(tests, variant, TestKind::Script, request)?.result;
    Ok(rate.filter(|rate| rate.tried > 0 && rate.failed <= rate.tried))
}

/// The text in which a test stands.
pub fn source_of(tests: &FindingTests<'_>, check: TestKind, environment: &Environment) -> Option<String> {
    match tests.codes.get(&check) {
        Some(code) => Some(code.clone()),
        None if check == TestKind::Property => {
            let mut named = NamedTest::find(tests.subject, environment)?;
            named.files.remove(&named.file)
        }
        None => None,
    }
}

/// The test that a finding names but does not bring: one of the repo's, or of its campaign's suite.
#[derive(Serialize)]
struct NamedTest {
    file: String,
    name: String,
    /// Written over the tree, so that a patch which weakens the test fixes nothing.
    files: BTreeMap<String, String>,
}

impl NamedTest {
    fn find(subject: Subject<'_>, environment: &Environment) -> Option<Self> {
        let claim = subject.claim;
        let name = claim.property.as_deref()?.split('[').next()?.rsplit([':', '.']).next()?;
        let definition = format!("def {name}(");
        let defines_it = |(path, text): &(String, String)| path.ends_with(".py") && text.contains(&definition);

        let mut files = subject.context.suite.as_ref().map(|suite| suite.files.clone()).unwrap_or_default();
        let mut candidates: Vec<(String, String)> = files.clone().into_iter().filter(defines_it).collect();
        if candidates.is_empty() {
            let tree = &environment.files;
            let test_files = tree.paths.iter().filter(|path| path.ends_with(".py") && path.contains("test"));
            candidates =
                test_files.filter_map(|path| Some((path.clone(), tree.read(path)?))).filter(defines_it).collect();
        }

        // Of several, only the one whose path the finding gives will do.
        if candidates.len() > 1 {
            candidates.retain(|(path, _)| claim.property.iter().chain(&claim.target).any(|given| given.contains(path)));
        }
        let (file, text) = candidates.into_iter().next()?;
        files.insert(file.clone(), text);
        Some(Self { file, name: name.into(), files })
    }
}
