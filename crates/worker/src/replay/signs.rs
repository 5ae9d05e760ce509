//! Gathering what speaks for or against a finding beside its failure.

use std::rc::Rc;

use anyhow::Result;
use casebook_model::{
    findings::claim::Claim,
    proof::{
        Contract,
        attempt::TestKind,
        code_context::{BrokenTest, CodeContext, FailureRate, MOST_BROKEN, NearbyTests},
    },
};
use serde::Deserialize;
use serde_json::json;

use super::{
    environment::Environment,
    runner::{Runner, Stage},
};
use crate::corpus::Corpus;

const MOST_TEST_FILES: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ran {
    pub passed: Vec<String>,
    pub failed: Vec<Failed>,
    /// Why a file could not be loaded.
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Failed {
    pub id: String,
    test: BrokenTest,
}

/// All that needs nothing to be run.
pub fn look_up(corpus: &Corpus, claim: &Claim, contract: Option<&Contract>) -> CodeContext {
    let file = contract.map(|it| it.path.as_str());
    let quotes = claim.cited().into_iter();
    let quotes =
        quotes.map(|it| if it.is_hint { corpus.look_up_hint(&it.text, file) } else { corpus.look_up(&it.text, file) });
    let target = claim.target_name().filter(|_| contract.is_some());
    let is_called = contract.is_some_and(|it| it.source.lines().any(|line| line.contains('(')) && it.line > 1);
    CodeContext {
        quotes: quotes.collect(),
        has_docs: corpus.has_manual(),
        mention: target.and_then(|(name, holder)| corpus.mention(name, holder)),
        callers: target.filter(|_| is_called).and_then(|(name, _)| corpus.callers(name)),
        ..CodeContext::default()
    }
}

impl Runner<'_> {
    /// How many of the property's inputs fail, if none stops it.
    pub fn failure_rate(&mut self, stage: &Stage) -> Result<Option<FailureRate>> {
        let failure = self.failures.get(&TestKind::Property).and_then(|it| it.raised.as_ref()?.example.clone());
        let Some((code, example)) = self.codes.get(&TestKind::Property).cloned().zip(failure) else { return Ok(None) };
        let request = json!({ "task": "rate", "code": code, "name": example["test"], "target_file": self.target_file });
        let rate: Option<FailureRate> = self.ask(stage, TestKind::Script, request)?.1;
        Ok(rate.filter(|it| it.tried > 0 && it.failed <= it.tried))
    }

    /// Runs test files of the project's, from the stage's tree or else from `extras`. Time may run out, so the tests
    /// that hold `name` go first.
    pub fn run_files(
        &mut self,
        stage: &Stage,
        (files, extras): (&[&str], Option<&str>),
        name: &str,
        only: Option<Vec<&String>>,
    ) -> Result<Ran> {
        let request = json!({ "task": "nearby", "files": files, "extras": extras, "name": name, "only": only });
        let (done, ran) = self.ask::<Ran>(stage, TestKind::Property, request)?;
        self.builder.log(&format!("{}: the project's tests of {name}", stage.version()), &done.stderr);
        Ok(ran.unwrap_or_default())
    }

    /// Runs the project's test files that name the target with the patch, and without it those of their tests that fail.
    /// `extras` holds the tests that a release leaves out.
    pub fn nearby_tests(
        &mut self,
        corpus: &Corpus,
        (stage, patched): (&Stage, &Stage),
        extras: Option<&Rc<Environment>>,
    ) -> Result<Option<NearbyTests>> {
        let Some((name, _)) = self.subject.claim.target_name() else { return Ok(None) };
        // A patch that changes a test has had its say on what that should expect.
        let files = corpus.tests_naming(name).into_iter().filter(|path| !patched.changes(path));
        let files = Vec::from_iter(files.take(MOST_TEST_FILES));
        if files.is_empty() {
            return Ok(None);
        }
        let extras = extras.and_then(|it| self.place_of(it, &[]));
        let mut run =
            |stage: &Stage, only: Option<Vec<&String>>| self.run_files(stage, (&files, extras.as_deref()), name, only);
        let Ran { passed, mut failed, .. } = run(patched, None)?;
        if !failed.is_empty() {
            let before = run(stage, Some(failed.iter().map(|it| &it.id).collect()))?;
            failed.retain(|it| before.passed.contains(&it.id));
        }
        let broken = Vec::from_iter(failed.into_iter().take(MOST_BROKEN).map(|it| it.test));
        Ok((passed.len() + broken.len() > 0).then_some(NearbyTests { passed: passed.len() as u32, broken }))
    }
}
