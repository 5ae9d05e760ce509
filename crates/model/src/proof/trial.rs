//! One version of the code, without the patch and with it: what follows of the patch, and of a later version.

use super::{
    Evidence, Placement,
    attempt::{Attempt, Cause, Ending, TestAttempts, TestKind},
};
use crate::findings::replay_summary::{PatchOutcome, TestOutcome};

#[derive(Debug, Clone, Copy)]
pub struct Trial<'a> {
    pub before: &'a TestAttempts,
    pub patch: Option<&'a Placement>,
    pub after: Option<&'a TestAttempts>,
}

impl Evidence {
    /// On the version that the finding is about.
    pub fn trial(&self) -> Option<Trial<'_>> {
        Some(Trial { before: self.before.as_ref()?, patch: self.patch.as_ref(), after: self.after.as_ref() })
    }

    /// On the latest version, which may be the same.
    pub fn latest_trial(&self) -> Option<Trial<'_>> {
        let (tested, latest) = self.trial().zip(self.latest.as_ref())?;
        let own = Trial { before: latest, patch: self.latest_patch.as_ref(), after: self.latest_after.as_ref() };
        Some(if latest.version == tested.before.version { tested } else { own })
    }
}

/// The explanation of the first attempt that did not pass, in brackets.
pub(super) fn because(attempts: &[&Attempt]) -> String {
    let faulty = attempts.iter().filter(|it| it.ending != Ending::Passed).find_map(|it| it.why.as_deref());
    faulty.map(|why| format!(" ({why})")).unwrap_or_default()
}

pub(super) fn name(check: TestKind) -> String {
    check.label().to_lowercase()
}

impl Trial<'_> {
    /// The check fails without the patch, and passes with it.
    pub fn mends(&self, check: TestKind) -> bool {
        self.before.fails(check) && self.after.is_some_and(|after| after.passes(check))
    }

    /// As [`Self::mends`], and it never passes without the patch. A pass after a failure at times proves nothing.
    pub fn holds(&self, check: TestKind) -> bool {
        self.mends(check) && self.before.always_fails(check)
    }

    /// The patch changes what the report's script does, but the property's example fails to the letter as it did. So
    /// that failure is probably the property's own mistake.
    pub fn property_misses_the_bug(&self) -> bool {
        let Some(after) = self.after else { return false };
        let explanation = |side: &TestAttempts| side.of(TestKind::Derived).first()?.why.clone();
        let is_untouched = after.fails(TestKind::Property)
            && after.fails(TestKind::Derived)
            && explanation(after) == explanation(self.before);
        is_untouched && self.before.has(TestKind::Script, Ending::Failed) && after.passes(TestKind::Script)
    }

    /// The check by which the patch and later versions are judged: the best of those that failed.
    pub fn witness(&self) -> Option<TestKind> {
        let before = self.before;
        let ranked = [
            (TestKind::Regression, before.fails(TestKind::Regression)),
            (TestKind::Property, before.has(TestKind::Property, Ending::Failed) || self.mends(TestKind::Property)),
            (TestKind::Script, before.has(TestKind::Script, Ending::Failed)),
            (TestKind::Property, before.fails(TestKind::Property)),
        ];
        ranked.into_iter().find(|it| it.1).map(|it| it.0)
    }

    /// The outcome, and a sentence on it.
    pub fn judge_patch(&self) -> (PatchOutcome, String) {
        match self.patch {
            None => return (PatchOutcome::None, "There is no patch.".into()),
            Some(Placement::Refused { why }) => {
                return (PatchOutcome::DoesNotApply, format!("The patch does not apply: {why}."));
            }
            Some(Placement::Applied { .. }) => {}
        }
        let Some(check) = self.witness() else {
            return (PatchOutcome::Untested, "It applies, but no test failed before it.".into());
        };
        let Some(after) = self.after else {
            return (PatchOutcome::Untested, "It applies, but the patched code could not be built.".into());
        };
        let it = name(check);
        let why = because(&after.of(check));
        // A script that catches its crash catches a new one just as quietly. The test made from it does not.
        let is_swallowed =
            after.of(TestKind::Derived).iter().any(|it| !it.has_passed() && it.cause != Some(Cause::Refusal));
        if after.has(check, Ending::Lacking) {
            (PatchOutcome::Untested, format!("With the patch, the {it} cannot run here{why}."))
        } else if !after.passes(check) {
            let but = if self.holds(TestKind::Derived) { "the derived test passes, but " } else { "" };
            (PatchOutcome::DoesNotFix, format!("With the patch, {but}the {it} still does not pass{why}."))
        } else if after.fails_as(self.before, TestKind::Derived) || (check == TestKind::Script && is_swallowed) {
            (
                PatchOutcome::DoesNotFix,
                format!("With the patch, the {it} passes, but the example that failed still fails."),
            )
        } else if !self.holds(check) && !self.holds(TestKind::Derived) {
            (
                PatchOutcome::Untested,
                format!("With the patch, the {it} passes, but it sometimes passes without the patch too."),
            )
        } else {
            let rest = if after.fails(TestKind::Property) {
                " The property test still fails."
            } else if !self.satisfies_report() && after.fails(TestKind::Script) {
                " The script still fails."
            } else {
                ""
            };
            (PatchOutcome::Fixes, format!("With the patch, the {it} passes.{rest}"))
        }
    }

    /// Whether the report's own test is content with the patch. A patch may satisfy a regression test, and yet mend
    /// only the one input that it has.
    pub fn satisfies_report(&self) -> bool {
        let Some(after) = self.after else { return false };
        if self.before.fails(TestKind::Property) {
            return after.passes(TestKind::Property);
        }
        // A script may well fail in a new way, as when a crash has become a deliberate exception.
        !(self.before.has(TestKind::Script, Ending::Failed) && after.fails_as(self.before, TestKind::Script))
    }

    /// A pinned test outranks a derived one, which counts only if it holds.
    pub fn judge_test(&self, has_derived: bool) -> TestOutcome {
        let is_pinned = !self.before.of(TestKind::Regression).is_empty();
        match is_pinned {
            true if self.holds(TestKind::Regression) => TestOutcome::Holds,
            true => TestOutcome::DoesNotHold,
            false if has_derived && self.holds(TestKind::Derived) => TestOutcome::Holds,
            false => TestOutcome::None,
        }
    }

    /// Whether the patch breaks the repo's tests, and those that the output names. `None` if they did not run.
    pub fn broken_tests(&self) -> Option<(bool, Vec<String>)> {
        let before = self.before.of(TestKind::Suite).pop()?;
        let after = self.after?.of(TestKind::Suite).pop()?;
        let has_run = before.ending == Ending::Passed || !before.failed_tests.is_empty();
        let new: Vec<String> =
            after.failed_tests.iter().filter(|it| !before.failed_tests.contains(it)).cloned().collect();
        let runs_no_more = after.ending == Ending::Stopped || after.failed_tests.is_empty();
        let is_worse = after.ending != Ending::Passed && (runs_no_more || !new.is_empty());
        (has_run && before.ending != Ending::Stopped).then_some((is_worse, new))
    }

    /// Whether the bug is gone from a later version. `None` if its results do not tell.
    pub fn is_fixed_on(&self, later: &TestAttempts) -> Option<bool> {
        let witness = self.witness()?;
        // A property that its own patch leaves failing asks for more than the report does. Its example does not.
        let asks_too_much = self.holds(TestKind::Derived) && self.after.is_some_and(|after| after.fails(witness));
        match (self.is_gone(witness, later), self.is_gone(TestKind::Derived, later)) {
            // The example no longer runs, which a script may hide, or it has passed on the tested version too.
            (Some(true), None) if self.before.fails(TestKind::Derived) => None,
            (Some(false), Some(true)) => Some(asks_too_much),
            (by_witness, by_example) => by_example.or(by_witness),
        }
    }

    fn is_gone(&self, check: TestKind, later: &TestAttempts) -> Option<bool> {
        if later.fails_as(self.before, check) {
            return Some(false);
        }
        // A crash that has become an answer or a deliberate refusal is fixed, though the test may want another answer.
        let was_crash =
            self.before.of(check).iter().any(|it| (it.ending, it.cause) == (Ending::Failed, Some(Cause::Crash)));
        let is_clear = |it: &&Attempt| {
            let is_orderly =
                it.ending == Ending::FailedOtherwise && matches!(it.cause, Some(Cause::Refusal | Cause::Assertion));
            it.has_passed() || (was_crash && is_orderly)
        };
        let attempts = later.of(check);
        (self.before.always_fails(check) && !attempts.is_empty() && attempts.iter().all(is_clear)).then_some(true)
    }
}
