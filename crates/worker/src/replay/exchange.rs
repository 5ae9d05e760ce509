//! Trying a finding's patch on another's test, and that one's patch on its own.

use anyhow::Result;
use casebook_formats::patch;
use casebook_model::proof::{
    attempt::TestKind,
    cross_test::{CrossTest, DuplicateCandidate, Overlap},
};

use super::runner::{Runner, Stage};

impl Runner<'_> {
    /// `None` if the test could not be run, or is itself broken.
    fn passes(&mut self, stage: &Stage, code: &str) -> Result<Option<bool>> {
        let own = self.codes.insert(TestKind::Regression, code.into());
        let attempt = self.run(stage, TestKind::Regression, &[None]).map(|mut all| all.pop());
        self.codes.remove(&TestKind::Regression);
        self.codes.extend(own.map(|code| (TestKind::Regression, code)));
        Ok(attempt?.filter(|it| it.has_passed() || it.has_failed()).map(|it| it.has_passed()))
    }

    /// `test` holds with the patch of `patched`. `None` unless the rival's test holds with its own on this version too.
    pub fn exchange(
        &mut self,
        (stage, patched): (&Stage, &Stage),
        test: &str,
        rival: &DuplicateCandidate,
    ) -> Result<Option<CrossTest>> {
        let Ok(applied) = patch::apply(&rival.patch, &stage.environment.files, self.target_file.as_deref()) else {
            return Ok(None);
        };
        let (theirs, their_test) = (Stage::new(&stage.environment, applied.changes), &rival.test.code);
        self.builder.log(&format!("Exchanging patches with #{}", rival.finding), "");
        if self.passes(stage, their_test)? != Some(false) || self.passes(&theirs, their_test)? != Some(true) {
            return Ok(None);
        }
        let both = self.passes(patched, their_test)?.zip(self.passes(&theirs, test)?);
        let overlap = both.map(|(fixes_theirs, fixed_by_theirs)| Overlap::of(fixes_theirs, fixed_by_theirs));
        Ok(overlap.map(|overlap| CrossTest { finding: rival.finding, fix_version: rival.fix_version, overlap }))
    }
}
