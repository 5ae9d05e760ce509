//! The first steps: finding the target, and running the report's own tests on the version that it is about.

use anyhow::{Result, bail};
use casebook_model::proof::attempt::{Ending, TestAttempts, TestKind};

use super::{Proof, REPEATS, failing_tests};
use crate::environment::Variant;

impl Proof<'_> {
    pub(super) fn inspect_target(&mut self, reported: &Variant) -> Result<()> {
        let inspection = self.runner.language.inspect(&mut self.runner.tests, reported)?;
        self.evidence.runtime = inspection.runtime;
        self.evidence.contract = inspection.contract;
        self.evidence.supplied = inspection.supplied;
        self.evidence.notes.extend(inspection.notes);
        Ok(())
    }

    pub(super) fn reproduce(&mut self, reported: &Variant) -> Result<()> {
        let mut before = self.results_on(reported, &[TestKind::Script, TestKind::Property])?;

        // A property that fails on every seed shows that the failure is steady. Otherwise only repeats can.
        if !before.always_fails(TestKind::Property) {
            self.test_runs = REPEATS;
        }
        if before.has(TestKind::Script, Ending::Failed) && !before.has(TestKind::Property, Ending::Failed) {
            self.script_runs = REPEATS;
            let repeats = self.runner.run(reported, TestKind::Script, &[None; REPEATS - 1])?;
            before.attempts.splice(0..0, repeats);
        }
        before.attempts.extend(self.run(reported, &[TestKind::Regression])?);

        if !self.runner.tests.codes.is_empty() && before.attempts.is_empty() {
            bail!("the repo has no command for the report's code; set `script` or `test` in its settings");
        }
        if let Some(package) = self.order.claim.package()
            && lacks_module(&before, &package)
            && failing_tests(&before).is_empty()
        {
            bail!("{} has no module `{package}`, so it is not the code that the finding is about", before.version);
        }
        self.evidence.before = Some(before);
        Ok(())
    }
}

fn lacks_module(results: &TestAttempts, module: &str) -> bool {
    results.attempts.iter().flat_map(|attempt| &attempt.lacks).any(|missing| missing.to_lowercase() == module)
}
