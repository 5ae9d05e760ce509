//! Telling whether another finding is the same bug, by trying each one's patch on the other's test.

use anyhow::Result;
use casebook_formats::patch;
use casebook_model::{
    findings::replay_summary::PatchOutcome,
    proof::{
        attempt::TestKind,
        cross_test::{CrossTest, DuplicateCandidate, MOST_DUPLICATE_CANDIDATES, Overlap},
    },
};

use super::Proof;
use crate::environment::Variant;

impl Proof<'_> {
    pub(super) fn compare_with_duplicates(&mut self, reported: &Variant, patched: &Variant) -> Result<()> {
        let trial = self.trial()?;
        if trial.judge_patch().0 != PatchOutcome::Fixes
            || !self.runner.language.runs_any_test(&reported.environment.recipe)
        {
            return Ok(());
        }
        let holding = [TestKind::Regression, TestKind::Derived].into_iter().find(|check| trial.holds(*check));
        let Some(our_test) = holding.and_then(|check| self.runner.tests.codes.get(&check).cloned()) else {
            return Ok(());
        };

        for other in self.order.rivals.iter().take(MOST_DUPLICATE_CANDIDATES) {
            if let Some(overlap) = self.overlap_with(other, reported, patched, &our_test)? {
                self.evidence.exchanges.push(CrossTest {
                    finding: other.finding,
                    fix_version: other.fix_version,
                    overlap,
                });
            }
        }
        Ok(())
    }

    /// `None` unless the other finding's test holds with its own patch on this version too.
    fn overlap_with(
        &mut self,
        other: &DuplicateCandidate,
        reported: &Variant,
        with_our_patch: &Variant,
        our_test: &str,
    ) -> Result<Option<Overlap>> {
        let target_file = self.runner.tests.target_file.as_deref();
        let Ok(applied) = patch::apply(&other.patch, &reported.environment.files, target_file) else {
            return Ok(None);
        };
        let built = self.runner.language.build_patched(self.builder, &reported.environment, applied.changes);
        let Ok(with_their_patch) = built else { return Ok(None) };
        let their_test = &other.test.code;

        self.builder.log(&format!("Exchanging patches with #{}", other.finding), "");
        let their_test_holds = self.passes(reported, their_test)? == Some(false)
            && self.passes(&with_their_patch, their_test)? == Some(true);
        if !their_test_holds {
            return Ok(None);
        }

        let ours_fixes_theirs = self.passes(with_our_patch, their_test)?;
        let theirs_fixes_ours = self.passes(&with_their_patch, our_test)?;
        Ok(ours_fixes_theirs.zip(theirs_fixes_ours).map(|(ours, theirs)| Overlap::of(ours, theirs)))
    }

    /// Runs `code` in the place of the regression test. `None` if it could not be run, or is itself broken.
    fn passes(&mut self, variant: &Variant, code: &str) -> Result<Option<bool>> {
        let own_code = self.runner.tests.codes.insert(TestKind::Regression, code.into());
        let attempts = self.runner.run(variant, TestKind::Regression, &[None]);
        match own_code {
            Some(own_code) => self.runner.tests.codes.insert(TestKind::Regression, own_code),
            None => self.runner.tests.codes.remove(&TestKind::Regression),
        };

        Ok(match attempts?.pop() {
            Some(attempt) if attempt.has_passed() => Some(true),
            Some(attempt) if attempt.has_failed() => Some(false),
            _ => None,
        })
    }
}
