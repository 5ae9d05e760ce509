//! Deriving a plain regression test, for a finding that brings none.

use anyhow::Result;
use casebook_model::proof::{
    assess::Assessment,
    attempt::{Ending, TestKind},
    trial::Trial,
};

use super::{Proof, add_attempts};
use crate::{environment::Variant, languages::Derivation};

impl Proof<'_> {
    pub(super) fn derive_regression_test(&mut self, reported: &Variant) -> Result<()> {
        if self.order.fix.test.is_some() {
            return Ok(());
        }

        let mut first_refusal = None;
        for source in sources(self.trial()?) {
            match self.runner.language.derive_test(&mut self.runner.tests, reported, source, self.test_runs)? {
                Derivation::Derived { test, attempts } => {
                    self.derived_test = Some(test);
                    add_attempts(&mut self.evidence.before, attempts);
                    return Ok(());
                }
                Derivation::Refused(why) => first_refusal = first_refusal.or(Some(why)),
                Derivation::Drafted { why, draft } => {
                    first_refusal = first_refusal.or(Some(format!("{why}. Edit the fix to finish its draft")));
                    self.evidence.test_draft = Some(draft);
                }
                Derivation::Unsupported => return Ok(()),
            }
        }
        if let Some(why) = first_refusal {
            self.evidence.notes.push(format!("No regression test could be derived: {why}"));
        }
        Ok(())
    }

    pub(super) fn keep_derived_test_if_it_holds(&mut self) {
        self.evidence.derived_test = self.derived_test.take();
        if !Assessment::of(&self.evidence, true).regression_test_holds {
            self.evidence.derived_test = None;
        }
    }
}

/// The failures to derive a test from, the best first.
fn sources(trial: Trial<'_>) -> Vec<TestKind> {
    let Some(witness) = trial.witness() else { return Vec::new() };
    let script_shows_bug = trial.before.has(TestKind::Script, Ending::Failed) && trial.mends(TestKind::Script);
    if witness != TestKind::Script && script_shows_bug { vec![witness, TestKind::Script] } else { vec![witness] }
}
