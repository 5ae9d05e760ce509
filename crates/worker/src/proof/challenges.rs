//! Trying to break the exact change that would be sent. A step that fails leaves its challenge as "could not run".

use anyhow::{Context, Result, bail, ensure};
use casebook_model::{
    findings::replay_summary::Doubt,
    proof::{
        assess::Assessment,
        attempt::{Attempt, TestAttempts, TestKind},
        challenges::{
            ChallengeEvidence, MOST_LISTED, MoreInputs, ProjectTests, TestReview, Tried,
            comparison::{Comparison, steady_calls},
        },
        code_context::{MOST_BROKEN, NearbyTests},
        trial::Trial,
    },
    text::clipped,
};

use super::Proof;
use crate::{
    environment::{Code, Variant},
    languages::{Change, FRESH_SEEDS, TestInPlace},
};

fn tried<T>(outcome: Result<T>) -> Tried<T> {
    match outcome {
        Ok(seen) => Tried::Ran(seen),
        Err(why) => Tried::NotRun(clipped(&format!("{why:#}"), 600)),
    }
}

impl Proof<'_> {
    /// On the latest version, if that was tested.
    pub(super) fn finish_and_challenge(&mut self) -> Result<()> {
        let version = self.deciding_version();
        if !Assessment::of(&self.evidence, true).mends_live_bug() {
            if matches!(version.code, Code::Commit { .. } | Code::Folder(_)) {
                self.read_project(&version.code, &version.environment.files)?;
            }
            return Ok(());
        }

        let patched = self.apply_patch(&version.environment).patched;
        let patched =
            patched.with_context(|| format!("the patch does not apply to {}", version.environment.version))?;
        let built = Change { unpatched: Variant::unpatched(&version.environment), patched, test: None };
        self.polish_derived_test(&built)?;

        let evidence = match self.fit_to_project(&version.code, &built) {
            Ok(change) => ChallengeEvidence {
                real_test: tried(self.review_test(&change)),
                project_tests: tried(self.run_project_tests(&change)),
                more_inputs: tried(self.try_more_inputs(&change)),
                same_elsewhere: tried(self.compare_behaviour(&change)),
                nothing_spare: tried(self.take_out_each_hunk(&change)),
                project_style: tried(self.runner.language.lint(&self.runner.tests, &change)),
            },
            Err(why) => {
                let why = clipped(&format!("The fix was not fitted to the project's source: {why:#}"), 600);
                ChallengeEvidence {
                    more_inputs: tried(self.try_more_inputs(&built)),
                    same_elsewhere: tried(self.compare_behaviour(&built)),
                    nothing_spare: tried(self.take_out_each_hunk(&built)),
                    ..ChallengeEvidence::not_run(&why)
                }
            }
        };
        self.evidence.challenges = Some(evidence);
        Ok(())
    }

    fn try_more_inputs(&mut self, change: &Change) -> Result<MoreInputs> {
        if let Some(seen) = self.runner.language.try_more_inputs(&self.runner.tests, &change.patched)? {
            return Ok(seen);
        }

        let seeds: Vec<_> = FRESH_SEEDS.map(Some).collect();
        let attempts = self.runner.run(&change.patched, TestKind::Property, &seeds)?;
        ensure!(!attempts.is_empty(), "the report has no property test");
        let failure = match attempts.iter().find(|attempt| !attempt.has_passed()) {
            Some(attempt @ Attempt { seed, why, .. }) if attempt.has_failed() => {
                Some(format!("on seed {}: {}", seed.unwrap_or_default(), why.as_deref().unwrap_or("see the log")))
            }
            Some(attempt) => bail!("the property did not run: {}", attempt.why.as_deref().unwrap_or_default()),
            None => None,
        };
        Ok(MoreInputs { seeds: attempts.len() as u32, cases: None, failure })
    }

    fn compare_behaviour(&mut self, change: &Change) -> Result<Comparison> {
        let (language, tests) = (&mut self.runner.language, &self.runner.tests);
        let old = language.observe_calls(tests, change, &change.unpatched)?;
        if let (Some(hint), Some(signs)) = (&old.broken_hint, &mut self.evidence.signs) {
            signs.doubts.push(Doubt::OutsideTypeHints);
            self.evidence.notes.push(format!("The failing input is outside the type hints: {}", clipped(hint, 300)));
        }
        let new = language.observe_calls(tests, change, &change.patched)?;

        let mut comparison = Comparison::of(&old.calls, &new.calls);
        if comparison.changed > 0 {
            let again = language.observe_calls(tests, change, &change.unpatched)?;
            comparison = Comparison::of(&steady_calls(old.calls, &again.calls), &new.calls);
        }
        let compared = comparison.same + comparison.mended + comparison.changed;
        ensure!(compared > 0, "no call of the changed functions could be repeated and compared");
        Ok(comparison)
    }

    fn run_project_tests(&mut self, change: &Change) -> Result<ProjectTests> {
        if change.unpatched.environment.recipe.suite.is_some() {
            return self.run_suite_command(change);
        }

        let mut run = self.runner.language.run_project_tests(&self.runner.tests, change)?;
        if let Some(other) = &run.broken_by_test {
            self.fault_test(change, &format!("`{other}` would fail"));
        }
        let broken = run.broken.iter().take(MOST_LISTED).map(|test| test.name.clone()).collect();
        run.broken.truncate(MOST_BROKEN);
        if let Some(signs) = &mut self.evidence.signs {
            signs.nearby_tests = Some(NearbyTests { passed: run.passed, broken: run.broken });
        }
        Ok(ProjectTests { is_whole_suite: run.is_whole_suite, passed: Some(run.passed), broken })
    }

    fn run_suite_command(&mut self, change: &Change) -> Result<ProjectTests> {
        let mut seen = ProjectTests { is_whole_suite: true, passed: None, broken: Vec::new() };
        let after = self.results_on(&change.with_test(&change.patched), &[TestKind::Suite])?;
        if after.passes(TestKind::Suite) {
            return Ok(seen);
        }

        let before: TestAttempts = self.results_on(&change.unpatched, &[TestKind::Suite])?;
        let trial = Trial { before: &before, patch: None, after: Some(&after) };
        let (is_worse, names) =
            trial.broken_tests().context("the repo's `suite` command fails without the patch too")?;
        if is_worse {
            seen.broken = if names.is_empty() { vec!["the whole suite".into()] } else { names };
            seen.broken.truncate(MOST_LISTED);
        }
        Ok(seen)
    }

    fn review_test(&mut self, change: &Change) -> Result<TestReview> {
        let test = change.test.as_ref().context("no regression test holds")?;
        match self.runner.language.try_test_in_place(&self.runner.tests, change, test)? {
            TestInPlace::Holds { asserts_result } => match &test.obstacle {
                Some(why) if asserts_result => bail!("{why}"),
                _ => Ok(TestReview { path: test.file.path.clone(), asserts_result }),
            },
            TestInPlace::Fault(why) => {
                self.fault_test(change, &why);
                bail!(why)
            }
        }
    }

    /// Notes that the regression test does not hold in its file. The first reason stays.
    fn fault_test(&mut self, change: &Change, why: &str) {
        if let (Some(fitting), Some(test)) = (&mut self.evidence.fitting, &change.test) {
            fitting.test_fault.get_or_insert(format!("The test does not hold in `{}`: {why}.", test.file.path));
        }
    }
}
