//! Taking one finding as far as it goes: a failure, a patch that removes it, and a regression test, on the version
//! that it is about and then on the latest. There the change is finished, and challenged.
//!
//! [`prove_on`] lists the steps. They know no language, and ask one through the trait `Language`.

mod bisect;
mod challenges;
mod duplicates;
mod finishing;
mod latest;
mod patch;
mod regression_test;
mod reproduce;
mod runner;
mod setup_check;
mod spare_hunks;
mod supporting;
mod versions;

use anyhow::{Context, Result};
use casebook_model::{
    findings::regression_test::RegressionTest,
    proof::{
        Evidence,
        assess::Assessment,
        attempt::{Attempt, TestAttempts, TestKind},
        challenges::ChallengeEvidence,
        language::KnownLanguage,
        order::ReplayOrder,
        trial::Trial,
    },
    text::clipped,
};

use self::{
    runner::Runner,
    versions::{BuiltVersion, Versions},
};
use crate::{
    Replayer,
    environment::{Builder, Code, Origin, Subject, Variant},
    languages::Seed,
};

const PROPERTY_SEEDS: [Seed; 3] = [Some(0), Some(1), Some(2)];
/// How often a plain test runs where no property has shown the failure to be steady, and how often again before a
/// bug is called fixed.
const REPEATS: usize = 5;
/// The rating of a flaky failure. Below it, the bug has not been seen at all.
const FAILS_AT_TIMES: u8 = 3;
/// The tests that show the reported bug, as against the project's own suite. The plainest are last.
const TESTS_OF_THE_REPORT: [TestKind; 4] =
    [TestKind::Script, TestKind::Property, TestKind::Regression, TestKind::Derived];

impl Replayer {
    /// A failure to replay is evidence too, with `error` set.
    pub fn replay(&self, order: &ReplayOrder, given: Option<Origin>) -> Evidence {
        let origin = Origin::of(order, given);
        let mut builder = self.builder(&order.context, origin.as_ref().ok());
        builder.language = KnownLanguage::of_claim(&order.claim);
        let evidence = match origin.and_then(|origin| prove(&builder, order, &origin)) {
            Ok(evidence) => evidence,
            Err(error) => Evidence::failed(order.fix_version, format!("{error:#}")),
        };
        Evidence { sandboxed: self.sandbox.isolates(), log: builder.into_log(), ..evidence }
    }
}

/// Chooses the version that the finding is about, and proves it there.
fn prove(builder: &Builder<'_>, order: &ReplayOrder, origin: &Origin) -> Result<Evidence> {
    order.recipe.validate().map_err(anyhow::Error::msg)?;
    let choice = builder.choose(origin, order.context.ran_at)?;
    let evidence = prove_on(builder, order, &choice.code)?;

    let is_doubted = Assessment::of(&evidence, false).reproducibility.is_some_and(|rating| rating < FAILS_AT_TIMES);
    let may_be_about_older_release = choice.is_undated && is_doubted && !builder.replayer.settings.skip_latest;
    if may_be_about_older_release && let Some(evidence) = prove_on_older_release(builder, order, &choice.code) {
        return Ok(evidence);
    }
    Ok(Evidence { assumed: choice.assumed, ..evidence })
}

/// The steps of a proof, in order.
fn prove_on(builder: &Builder<'_>, order: &ReplayOrder, code: &Code) -> Result<Evidence> {
    let versions = Versions::build(builder, order.into(), code)?;
    let mut proof = Proof::new(builder, order, &versions)?;
    let reported = Variant::reported(&versions.tested.environment);

    proof.inspect_target(&reported)?;
    proof.reproduce(&reported)?;
    let patched = proof.try_patch(&reported)?;
    proof.derive_regression_test(&reported)?;
    if let Some(patched) = &patched {
        proof.complete_comparison(&reported, patched)?;
    }
    proof.measure_failure_rate(&reported)?;
    if let Some(patched) = &patched {
        proof.compare_with_duplicates(&reported, patched)?;
    }

    // What has been shown so far stands, so from here on a failure is only a note.
    proof.try_latest_version(&reported);
    proof.keep_derived_test_if_it_holds();
    proof.look_up_context();
    proof.keep_file_of_target();
    if let Err(why) = proof.finish_and_challenge() {
        proof.evidence.challenges = Some(ChallengeEvidence::not_run(&clipped(&format!("{why:#}"), 600)));
    }
    Ok(proof.evidence)
}

/// A report with no version and no date may be true of a release that has been mended since.
fn prove_on_older_release(builder: &Builder<'_>, order: &ReplayOrder, latest: &Code) -> Option<Evidence> {
    for code in builder.earlier(latest) {
        let Ok(evidence) = prove_on(builder, order, &code) else { continue };
        if Assessment::of(&evidence, false).fixed_in_latest == Some(true) {
            let version = code.revision().unwrap_or_default();
            let why = format!("No version is recorded, so {version} was assumed: it fails, and the latest does not");
            return Some(Evidence { assumed: Some(why), ..evidence });
        }
    }
    None
}

/// What the steps share. Each is a method, in a file of its own.
struct Proof<'a> {
    builder: &'a Builder<'a>,
    order: &'a ReplayOrder,
    versions: &'a Versions,
    runner: Runner<'a>,
    evidence: Evidence,
    /// How often a plain test is run.
    test_runs: usize,
    /// How often the report's script is run.
    script_runs: usize,
    /// It becomes evidence only once it is known to hold.
    derived_test: Option<RegressionTest>,
}

impl<'a> Proof<'a> {
    fn new(builder: &'a Builder<'a>, order: &'a ReplayOrder, versions: &'a Versions) -> Result<Self> {
        let recipe = &versions.tested.environment.recipe;
        let mut runner = Runner::new(builder, Subject::from(order), order.fix.test.as_ref(), recipe)?;
        runner.language.start(builder, &versions.environments())?;

        let evidence =
            Evidence { fix_version: order.fix_version, notes: versions.notes.clone(), ..Evidence::default() };
        Ok(Self { builder, order, versions, runner, evidence, test_runs: 1, script_runs: 1, derived_test: None })
    }

    /// Runs each test as often as it needs.
    fn run(&mut self, variant: &Variant, checks: &[TestKind]) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for &check in checks {
            let seeds = match check {
                TestKind::Property => PROPERTY_SEEDS.to_vec(),
                TestKind::Regression | TestKind::Derived => vec![None; self.test_runs],
                TestKind::Script => vec![None; self.script_runs],
                TestKind::Suite => vec![None],
            };
            attempts.extend(self.runner.run(variant, check, &seeds)?);
        }
        Ok(attempts)
    }

    fn results_on(&mut self, variant: &Variant, checks: &[TestKind]) -> Result<TestAttempts> {
        Ok(TestAttempts { version: variant.version(), attempts: self.run(variant, checks)? })
    }

    /// The latest version, if that still has the bug.
    fn deciding_version(&self) -> &'a BuiltVersion {
        let is_still_there = Assessment::of(&self.evidence, false).fixed_in_latest == Some(false);
        match &self.versions.latest {
            Ok(latest) if is_still_there => latest,
            _ => &self.versions.tested,
        }
    }

    /// The results so far on the tested version, without the patch and with it.
    fn trial(&self) -> Result<Trial<'_>> {
        self.evidence.trial().context("nothing was run")
    }
}

fn failing_tests(results: &TestAttempts) -> Vec<TestKind> {
    TESTS_OF_THE_REPORT.into_iter().filter(|check| results.fails(*check)).collect()
}

fn add_attempts(results: &mut Option<TestAttempts>, attempts: impl IntoIterator<Item = Attempt>) {
    if let Some(results) = results {
        results.attempts.extend(attempts);
    }
}
