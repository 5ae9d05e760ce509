//! A finding's tests, and how every language turns runs of them into attempts.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use anyhow::Result;
use casebook_model::{
    findings::regression_test::RegressionTest,
    pattern,
    proof::{
        attempt::{Attempt, Ending, TestKind},
        failure::{Raised, Weighed, failed_tests},
    },
    text::Pattern,
};

use crate::{
    environment::{Builder, Subject, Variant},
    process::{Finished, Limits},
};

// How many bytes of a long output are shown, from its start and from its end.
const SHOWN_HEAD: usize = 1_500;
const SHOWN_TAIL: usize = 4_500;

/// `None` for a test that draws no inputs.
pub type Seed = Option<u32>;
/// Those of the challenge "More inputs". No patch was written against them.
pub const FRESH_SEEDS: Range<u32> = 1_001..1_011;

pub struct FindingTests<'a> {
    pub builder: &'a Builder<'a>,
    pub subject: Subject<'a>,
    /// The code of each test, with any missing imports supplied.
    pub codes: BTreeMap<TestKind, String>,
    /// The regression test that came with the fix.
    pub pinned: Option<&'a RegressionTest>,
    /// The file that defines the target, if the language has loaded it from there.
    pub target_file: Option<String>,
}

impl<'a> FindingTests<'a> {
    pub fn new(builder: &'a Builder<'a>, subject: Subject<'a>, pinned: Option<&'a RegressionTest>) -> Self {
        let given = [
            (TestKind::Script, subject.claim.script.clone()),
            (TestKind::Property, subject.claim.property_test.clone()),
            (TestKind::Regression, pinned.map(|test| test.code.clone())),
        ];
        let codes = given.into_iter().filter_map(|(check, code)| Some((check, code?))).collect();
        Self { builder, subject, codes, pinned, target_file: None }
    }

    /// The plain test that would go upstream, if there is one.
    pub fn regression_kind(&self) -> Option<TestKind> {
        [TestKind::Regression, TestKind::Derived].into_iter().find(|kind| self.codes.contains_key(kind))
    }

    pub fn limits(&self, variant: &Variant, check: TestKind, usual_time: Duration) -> Limits {
        let settings = &self.builder.replayer.settings;
        let recipe = &variant.environment.recipe;
        match check {
            TestKind::Suite => settings.suite_limits(recipe, usual_time),
            _ => settings.test_limits(recipe, usual_time),
        }
    }

    /// Calls `run_once` for each seed, until more runs could tell nothing new.
    pub fn repeat(
        &self,
        variant: &Variant,
        check: TestKind,
        seeds: &[Seed],
        mut run_once: impl FnMut(u32) -> Result<(Weighed, Finished)>,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for &seed in seeds {
            let (weighed, finished) = run_once(seed.unwrap_or(0))?;
            let attempt = attempt_of(check, seed, weighed, &finished);
            let ending = attempt.ending;
            attempts.push(attempt);

            let on_seed = seed.map(|seed| format!(" on seed {seed}")).unwrap_or_default();
            let title = format!("{}: {} {}{on_seed}", variant.version(), check.label(), ending.label());
            self.builder.log(&title, &finished.stderr);

            let is_answered = ending == Ending::Failed && check == TestKind::Property && !variant.is_reported;
            if is_answered || matches!(ending, Ending::Stopped | Ending::Lacking) {
                break;
            }
        }
        Ok(attempts)
    }
}

fn attempt_of(check: TestKind, seed: Seed, weighed: Weighed, finished: &Finished) -> Attempt {
    let Weighed { ending, why, raised, lacks, .. } = match &finished.stopped {
        Some(limit) => Weighed::new(Ending::Stopped, limit.clone()),
        None => weighed,
    };
    Attempt {
        check,
        seed,
        ending,
        why,
        duration_ms: finished.duration.as_millis().try_into().unwrap_or(u32::MAX),
        failed_tests: if check == TestKind::Suite { failed_tests(&finished.stderr) } else { Vec::new() },
        output: shown(&finished.stderr),
        cause: raised.as_ref().map(Raised::cause),
        lacks,
        mismatch: raised.and_then(|raised| raised.mismatch),
    }
}

/// Without the sandbox's folders in its paths, and without its middle if it is long.
fn shown(output: &str) -> String {
    static OUR_FOLDERS: Pattern = pattern!(r"(\.\./)*/?(code|stage/patched)/\d+/(tree|deps)/|/scratch/tmp\w+/work/");
    let output = OUR_FOLDERS.replace_all(output.trim_end(), "").replace('\0', "␀");
    if output.len() <= SHOWN_HEAD + SHOWN_TAIL {
        return output;
    }
    let head = &output[..output.floor_char_boundary(SHOWN_HEAD)];
    let tail = &output[output.ceil_char_boundary(output.len() - SHOWN_TAIL)..];
    format!("{head}\n[…]\n{tail}")
}
