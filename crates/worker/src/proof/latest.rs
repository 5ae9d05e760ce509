//! Whether the bug is still there on the latest version: if so, whether the patch works there, and if not, which
//! version fixed it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use casebook_formats::patch;
use casebook_model::{
    findings::replay_summary::ReplayOutcome,
    proof::{
        assess::Assessment,
        attempt::{Attempt, TestKind},
    },
};

use super::{
    Proof, REPEATS, add_attempts,
    bisect::{Found, bisect},
    failing_tests,
    patch::Application,
    versions::{self, BuiltVersion},
};
use crate::environment::{Code, Variant};

impl Proof<'_> {
    pub(super) fn try_latest_version(&mut self, reported: &Variant) {
        let why = match &self.versions.latest {
            Ok(latest) => match self.run_on_latest(reported, latest) {
                Ok(()) => return,
                Err(why) => format!("{why:#}"),
            },
            Err(why) => format!("{why:#}"),
        };
        if self.evidence.latest.is_some() {
            self.evidence.notes.push(why);
        } else {
            self.evidence.no_latest = Some(why);
        }
    }

    fn run_on_latest(&mut self, reported: &Variant, latest: &BuiltVersion) -> Result<()> {
        let mut before = self.trial()?.before.clone();
        if latest.environment.version == before.version {
            before.attempts.retain(|attempt| attempt.check != TestKind::Suite);
            self.evidence.latest = Some(before);
            return Ok(());
        }

        let checks = failing_tests(&before);
        ensure!(!checks.is_empty(), "nothing fails on the tested version");
        let unpatched = Variant::unpatched(&latest.environment);
        self.evidence.latest = Some(self.results_on(&unpatched, &checks)?);

        if self.is_fixed_in_latest() == Some(true) {
            let versions_between = self.versions_leading_to(latest)?;
            self.confirm_fixed(reported, &unpatched)?;
            if self.is_fixed_in_latest() == Some(true) {
                self.find_fixing_version(&versions_between, &latest.code, &checks);
                self.doubt_fix_if_patch_still_applies(latest);
            }
        }
        let is_reproduced = Assessment::of(&self.evidence, false).outcome == ReplayOutcome::Reproduced;
        if is_reproduced && self.is_fixed_in_latest().is_none() {
            self.find_fix_before_untestable_version(latest, &checks);
        }
        if self.is_fixed_in_latest() == Some(false) {
            self.inspect_latest_target(&unpatched)?;
            self.try_patch_on_latest(&unpatched, checks)?;
        }
        Ok(())
    }

    fn is_fixed_in_latest(&self) -> Option<bool> {
        Assessment::of(&self.evidence, false).fixed_in_latest
    }

    /// A branch's bug is not fixed on a line that never had it. So if no versions lead from the tested one to the
    /// latest, the results on the latest are dropped.
    fn versions_leading_to(&mut self, latest: &BuiltVersion) -> Result<Vec<Code>> {
        let between = self.builder.between(&self.versions.tested.code, &latest.code);
        if between.is_err() {
            self.evidence.latest = None;
        }
        between
            .with_context(|| format!("{} passes, but is not known to be a later version", latest.environment.version))
    }

    /// Runs the plainest failing test again on both versions. Only a result that differs is added to the evidence.
    fn confirm_fixed(&mut self, reported: &Variant, latest: &Variant) -> Result<()> {
        let Some(before) = &mut self.evidence.before else { return Ok(()) };
        let Some(check) = failing_tests(before).pop() else { return Ok(()) };
        let failing_seed = before.of(check).iter().find(|attempt| attempt.has_failed()).and_then(|failed| failed.seed);
        let seeds = [failing_seed; REPEATS];

        let on_tested = self.runner.run(reported, check, &seeds)?;
        before.attempts.extend(on_tested.into_iter().find(|attempt| !attempt.has_failed()));

        let on_latest = self.runner.run(latest, check, &seeds)?;
        let fails_as_before = |attempt: &Attempt| before.of(check).iter().any(|old| attempt.fails_like(old));
        add_attempts(&mut self.evidence.latest, on_latest.into_iter().find(fails_as_before));
        Ok(())
    }

    fn find_fixing_version(&mut self, between: &[Code], latest: &Code, checks: &[TestKind]) {
        let Found { first, unknown } = bisect(between.len(), |index| self.is_fixed_on(&between[index], checks));
        self.evidence.fixed_in = between.get(first).unwrap_or(latest).revision().map(str::to_owned);

        if unknown > 0
            && let Some(earliest) = between.get(first - unknown).and_then(Code::revision)
        {
            let note = format!("The fix may be as early as {earliest}, since not every version could be tested");
            self.evidence.notes.push(note);
        }
    }

    /// A test also passes on a version that ignores the option under test, or that was fixed somewhere else.
    fn doubt_fix_if_patch_still_applies(&mut self, latest: &BuiltVersion) {
        let applies =
            |diff: &str| patch::apply(diff, &latest.environment.files, None).is_ok_and(|it| it.repairs.is_empty());
        let removes_lines = |diff: &str| diff.lines().any(|line| line.starts_with('-') && !line.starts_with("---"));
        if self.evidence.clean_patch().is_some_and(|diff| removes_lines(diff) && applies(diff)) {
            let version = &latest.environment.version;
            let note =
                format!("{version} still has the lines that the patch changes, so check why the test passes there");
            self.evidence.notes.push(note);
        }
    }

    /// A project may have fixed the bug, and later changed so much that the report's test no longer runs.
    fn find_fix_before_untestable_version(&mut self, latest: &BuiltVersion, checks: &[TestKind]) {
        let Ok(between) = self.builder.between(&self.versions.tested.code, &latest.code) else { return };
        let mut answers = BTreeMap::new();
        let Found { first, .. } = bisect(between.len(), |index| {
            let is_fixed = self.is_fixed_on(&between[index], checks);
            answers.insert(index, is_fixed);
            Some(is_fixed != Some(false))
        });
        if answers.get(&first) == Some(&Some(true)) {
            self.evidence.fixed_in = between[first].revision().map(str::to_owned);
        }
    }

    /// `None` if that version cannot be tested.
    fn is_fixed_on(&mut self, code: &Code, checks: &[TestKind]) -> Option<bool> {
        let environment = versions::build(self.builder, self.order.into(), code).ok()?;
        let variant = Variant::unpatched(&environment);
        let (example, others): (Vec<TestKind>, Vec<TestKind>) = checks.iter().partition(|it| **it == TestKind::Derived);

        // The one example is the quickest to run, and settles it if it still fails.
        let mut results = self.results_on(&variant, &example).ok()?;
        if !results.fails_as(self.evidence.before.as_ref()?, TestKind::Derived) {
            results.attempts.extend(self.run(&variant, &others).ok()?);
        }
        self.evidence.trial()?.is_fixed_on(&results)
    }

    /// The target's signature and docstring may have changed since the report, and it is the latest that count.
    fn inspect_latest_target(&mut self, latest: &Variant) -> Result<()> {
        let Some(contract) = self.runner.language.inspect(&mut self.runner.tests, latest)?.contract else {
            return Ok(());
        };
        if let Some(earlier) = &self.evidence.contract
            && earlier.name == contract.name
            && earlier.signature() != contract.signature()
        {
            let note = format!("The target's signature has changed since the report. It was `{}`", earlier.signature());
            self.evidence.notes.push(note);
        }
        self.evidence.contract = Some(contract);
        Ok(())
    }

    fn try_patch_on_latest(&mut self, unpatched: &Variant, mut checks: Vec<TestKind>) -> Result<()> {
        let Application { placement, patched } = self.apply_patch(&unpatched.environment);
        if let Some(patched) = patched {
            let suite = self.run(unpatched, &[TestKind::Suite])?;
            add_attempts(&mut self.evidence.latest, suite);

            checks.push(TestKind::Suite);
            self.evidence.latest_after = Some(self.results_on(&patched, &checks)?);
        }
        self.evidence.latest_patch = placement;
        Ok(())
    }
}
