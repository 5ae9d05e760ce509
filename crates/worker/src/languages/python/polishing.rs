//! Choosing the best of the plain tests that a report's failures give, and having the harness polish it.

use anyhow::Result;
use casebook_model::proof::{
    attempt::{Attempt, Cause, Ending, TestKind},
    failure::Raised,
    test_name,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Python,
    derive::{Rewriting, rewrite},
    running::{run_test, source_of},
};
use crate::{
    environment::Variant,
    languages::{FindingTests, PolishedTest},
};

/// The best that a test checks.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assertion {
    None,
    Type,
    Value,
}

impl Assertion {
    /// Checking a type is enough only if the bug is a wrong type, which shows in that this is the check that fails.
    pub fn checks_result(self, fails_without_patch: bool) -> bool {
        self == Self::Value || (self == Self::Type && fails_without_patch)
    }
}

#[derive(Deserialize)]
struct Polished {
    code: String,
    assertion: Assertion,
}

struct Candidate {
    test: PolishedTest,
    asserts_result: bool,
}

struct Polisher<'a, 'b> {
    python: &'a mut Python,
    tests: &'a mut FindingTests<'b>,
    unpatched: &'a Variant,
    patched: &'a Variant,
}

/// A test that asserts a result comes first, and then a short one.
pub fn polish_test(
    python: &mut Python,
    tests: &mut FindingTests<'_>,
    unpatched: &Variant,
    patched: &Variant,
) -> Result<Option<PolishedTest>> {
    let Some(derived) = tests.codes.get(&TestKind::Derived).cloned() else { return Ok(None) };
    let mut polisher = Polisher { python, tests, unpatched, patched };
    let candidates = polisher.candidates(&derived);
    polisher.tests.codes.insert(TestKind::Derived, derived);

    let best = candidates?.into_iter().min_by_key(|it| (!it.asserts_result, it.test.code.len()));
    Ok(best.map(|it| it.test))
}

impl Polisher<'_, '_> {
    fn candidates(&mut self, derived: &str) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::from_iter(self.polish(derived)?);
        if candidates.iter().any(|it| it.asserts_result) {
            return Ok(candidates);
        }

        // The smallest failing input often takes a path through the property on which nothing is checked.
        for code in self.other_tests()? {
            if code != derived {
                candidates.extend(self.polish(&code)?);
            }
            if candidates.iter().any(|it| it.asserts_result) {
                break;
            }
        }
        Ok(candidates)
    }

    /// From the property's other failing inputs, and from the script.
    fn other_tests(&mut self) -> Result<Vec<String>> {
        let mut rewritings = Vec::new();
        for example in self.other_examples()? {
            let raised = Raised { example: Some(example), ..Raised::default() };
            rewritings.push(rewrite(self.python, self.tests, self.unpatched, TestKind::Property, &raised, false)?);
        }
        if let Some(failure) = self.python.failures.get(&TestKind::Script).cloned()
            && let (Ending::Failed, Some(raised)) = (failure.ending, &failure.raised)
        {
            let was_caught = failure.was_caught;
            rewritings.push(rewrite(self.python, self.tests, self.unpatched, TestKind::Script, raised, was_caught)?);
        }

        let code_of = |rewriting| if let Rewriting::Test { code, .. } = rewriting { Some(code) } else { None };
        Ok(rewritings.into_iter().filter_map(code_of).collect())
    }

    fn other_examples(&mut self) -> Result<Vec<Value>> {
        let Some(name) = self.python.failing_property() else { return Ok(Vec::new()) };
        let code = source_of(self.tests, TestKind::Property, &self.unpatched.environment);
        let request = json!({ "task": "examples", "code": code, "name": name, "target_file": self.tests.target_file });
        Ok(self.python.ask(self.tests, self.unpatched, TestKind::Script, request)?.result.unwrap_or_default())
    }

    /// `None` unless the polished test holds.
    fn polish(&mut self, code: &str) -> Result<Option<Candidate>> {
        let claim = self.tests.subject.claim;
        let title = code.contains(&test_name(claim)).then_some(&claim.title);
        let request = json!({ "task": "polish", "code": code, "title": title });
        let answer = self.python.ask::<Polished>(self.tests, self.patched, TestKind::Derived, request)?;
        let Some(Polished { code, assertion }) = answer.result else {
            self.tests.builder.log("A derived test could not be polished", &answer.finished.stderr);
            return Ok(None);
        };
        self.tests.builder.log("Polished a derived test", &code);

        self.tests.codes.insert(TestKind::Derived, code.clone());
        let unpatched = run_test(self.python, self.tests, self.unpatched, TestKind::Derived, &[None])?;
        let patched = run_test(self.python, self.tests, self.patched, TestKind::Derived, &[None])?;
        if !unpatched.iter().any(Attempt::has_failed) || !patched.iter().all(Attempt::has_passed) {
            return Ok(None);
        }
        let fails_assertion = unpatched.iter().any(|attempt| attempt.cause == Some(Cause::Assertion));
        let asserts_result = assertion.checks_result(fails_assertion);
        Ok(Some(Candidate { test: PolishedTest { code, unpatched, patched }, asserts_result }))
    }
}
