//! Making a plain regression test from a failure.

use anyhow::Result;
use casebook_model::{
    findings::regression_test::RegressionTest,
    mistake::Mistake,
    proof::{
        attempt::{Attempt, TestKind},
        test_name,
    },
};
use serde::Deserialize;
use serde_json::json;

use super::runner::{Runner, Stage};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Test { name: String, code: String },
    Refused(String),
}

/// A test that fails as its source did, and the attempts that show it.
pub struct Derived {
    pub test: RegressionTest,
    pub attempts: Vec<Attempt>,
}

/// A new file among the project's tests.
pub fn path_for(name: &str, paths: &[String]) -> String {
    let has = |folder: &str| paths.iter().any(|it| it.starts_with(&format!("{folder}/")));
    let folder = if has("test") && !has("tests") { "test" } else { "tests" };
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(80).collect();
    let path = format!("{folder}/{name}.py");
    if paths.contains(&path) { format!("{folder}/{name}_regression.py") } else { path }
}

/// Why no regression test was derived.
#[derive(Debug, thiserror::Error)]
pub enum Underivable {
    #[error("the failure raised no exception")]
    NoException,
    #[error("its code could not be rewritten")]
    NotRewritten,
    #[error("with its values written out, it does not fail every time in the same way")]
    FailsOtherwise,
    /// In the harness's words.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    NotPlain(Mistake),
}

impl Runner<'_> {
    /// From the failure of `source` on this stage, or else why there is none. It becomes the check `Derived`.
    pub fn derive(&mut self, stage: &Stage, source: TestKind, times: usize) -> Result<Result<Derived, Underivable>> {
        let failure = self.failures.get(&source).and_then(|it| Some((it.raised.clone()?, it.was_caught)));
        let Some(((raised, was_caught), code)) = failure.zip(self.source_of(source, &stage.environment)) else {
            return Ok(Err(Underivable::NoException));
        };
        let name = test_name(self.subject.claim);
        let request = json!({
            "task": "derive", "code": code, "example": raised.example, "lines": raised.lines, "was_caught": was_caught, "name": name,
        });
        let (done, answer) = self.ask(stage, TestKind::Property, request)?;
        let mut test = match answer {
            Some(Answer::Test { name, code }) => {
                RegressionTest { path: path_for(&name, &stage.environment.files.paths), code }
            }
            Some(Answer::Refused(why)) => return Ok(Err(Underivable::Refused(why))),
            None => {
                self.builder.log("Deriving a test", &done.stderr);
                return Ok(Err(Underivable::NotRewritten));
            }
        };
        self.builder.log(&format!("Derived from the {}: {}", source.label().to_lowercase(), test.path), &test.code);
        if let Err(why) = test.validate_plain() {
            return Ok(Err(Underivable::NotPlain(why)));
        }
        self.codes.insert(TestKind::Derived, test.code.clone());
        let attempts = self.run(stage, TestKind::Derived, &vec![None; times])?;
        let is_alike =
            self.failures.remove(&TestKind::Derived).and_then(|it| it.raised).is_some_and(|it| it.name == raised.name);
        if !is_alike || !attempts.iter().all(Attempt::has_failed) {
            self.codes.remove(&TestKind::Derived);
            return Ok(Err(Underivable::FailsOtherwise));
        }
        Ok(Ok(Derived { test, attempts }))
    }
}
