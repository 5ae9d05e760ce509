//! The challenge "Nothing spare": taking each hunk out in turn, to see whether any test misses it.

use anyhow::{Result, ensure};
use casebook_formats::patch::{FileChange, Hunk};
use casebook_model::{
    proof::{
        attempt::{Attempt, TestKind},
        challenges::{Hunks, MOST_LISTED, SpareHunk},
        project::is_test_file,
    },
    text::clipped,
};

use super::{PROPERTY_SEEDS, Proof};
use crate::{corpus::is_prose_file, environment::Variant, languages::Change};

const MOST_HUNKS: usize = 12;

impl Proof<'_> {
    pub(super) fn take_out_each_hunk(&mut self, change: &Change) -> Result<Hunks> {
        // A fix may bring docs and tests along.
        let code = change.patched.changes.iter().filter(|file| !is_prose_file(&file.path) && !is_test_file(&file.path));
        let hunks: Vec<(&FileChange, Hunk)> =
            code.flat_map(|file| file.hunks().into_iter().map(move |hunk| (file, hunk))).collect();
        ensure!(!hunks.is_empty(), "the patch changes only tests or docs");
        ensure!(hunks.len() <= MOST_HUNKS, "the patch has {} hunks, and at most {MOST_HUNKS} are tried", hunks.len());

        let mut seen = Hunks { count: hunks.len() as u32, spare: Vec::new() };
        if hunks.len() == 1 {
            return Ok(seen);
        }
        for (file, hunk) in hunks {
            if seen.spare.len() < MOST_LISTED && !self.is_needed(change, file, &hunk)? {
                let place = format!("{}:{}", file.path, hunk.line);
                seen.spare.push(SpareHunk { place, diff: clipped(&hunk.diff, 2_000) });
            }
        }
        Ok(seen)
    }

    /// The quickest questions come first.
    fn is_needed(&mut self, change: &Change, file: &FileChange, hunk: &Hunk) -> Result<bool> {
        if let Some(without) = &hunk.without
            && self.runner.language.serves_other_hunks(&self.runner.tests, change, file, without)?
        {
            return Ok(true);
        }

        self.builder.log(&format!("Without the hunk at {}:{}", file.path, hunk.line), &hunk.diff);
        // Code that does not build without the hunk needs it.
        let Ok(without) = self.without_hunk(change, file, hunk) else { return Ok(true) };
        for kind in self.tests_that_pass_with_patch() {
            let seeds = if kind == TestKind::Property { &PROPERTY_SEEDS[..] } else { &[None] };
            if !self.runner.run(&without, kind, seeds)?.iter().all(Attempt::has_passed) {
                return Ok(true);
            }
        }
        self.runner.language.breaks_project_test(&self.runner.tests, change, &without)
    }

    fn without_hunk(&self, change: &Change, file: &FileChange, hunk: &Hunk) -> Result<Variant> {
        let mut rest: Vec<FileChange> = change.patched.changes.iter().filter(|other| *other != file).cloned().collect();
        if hunk.without != file.before {
            rest.push(FileChange { after: hunk.without.clone(), ..file.clone() });
        }
        self.runner.language.build_patched(self.builder, &change.unpatched.environment, rest)
    }

    /// The script counts only where nothing better shows the bug, since scripts often try other things too.
    fn tests_that_pass_with_patch(&self) -> Vec<TestKind> {
        let Some(after) = self.evidence.deciding_trial().and_then(|trial| trial.after) else { return Vec::new() };
        let plain = self.holding_test().unwrap_or(TestKind::Script);
        [plain, TestKind::Property, TestKind::Suite].into_iter().filter(|kind| after.passes(*kind)).collect()
    }
}
