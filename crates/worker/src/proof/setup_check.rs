//! The setup check: what a proof needs, one step at a time, so that the one that fails can be named.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use casebook_model::{
    proof::{
        attempt::{Ending, TestKind},
        language::KnownLanguage,
        setup::{SetupOrder, SetupReport, Step, StepResult},
    },
    text::clipped,
};

use super::{runner::Runner, versions};
use crate::{
    Replayer,
    environment::{Builder, Code, Environment, NOT_INSTALLED, PackageVersion, Subject, Variant},
    languages::SmokeTest,
};

/// What a step made, and what to tell the user of it.
struct Passed<T> {
    made: T,
    detail: String,
}

/// The project's code has been loaded, by the smoke test if the language has one.
struct Loaded<'a> {
    runner: Runner<'a>,
    smoke_test: Option<SmokeTest>,
}

impl Replayer {
    pub fn check_setup(&self, order: &SetupOrder) -> SetupReport {
        // The user may have just mended the cause.
        self.failed_builds.forget_all();
        let subject = Subject::from(order);
        let mut builder = self.builder(&order.context, subject.origin(None).ok().as_ref());
        builder.language = KnownLanguage::of_claim(&order.claim);

        let mut steps = Vec::new();
        run_steps(&builder, subject, &mut steps);
        for result in &steps {
            builder.log(result.step.label(), &result.detail);
        }
        SetupReport { steps, log: builder.into_log() }
    }
}

/// Stops at the first that fails.
fn run_steps(builder: &Builder<'_>, subject: Subject<'_>, results: &mut Vec<StepResult>) -> Option<()> {
    let code = record(results, Step::Fetch, fetch(builder, subject))?;
    let environment = record(results, Step::Install, install(builder, subject, &code))?;
    let variant = Variant::unpatched(&environment);
    let loaded = record(results, Step::Import, import(builder, subject, &variant))?;
    record(results, Step::Test, run_a_test(loaded, &variant))
}

fn record<T>(results: &mut Vec<StepResult>, step: Step, outcome: Result<Passed<T>>) -> Option<T> {
    let detail = match &outcome {
        Ok(passed) => passed.detail.clone(),
        Err(error) => format!("{error:#}"),
    };
    results.push(StepResult { step, passed: outcome.is_ok(), detail: clipped(&detail, 900) });
    outcome.ok().map(|passed| passed.made)
}

fn fetch(builder: &Builder<'_>, subject: Subject<'_>) -> Result<Passed<Code>> {
    let choice = builder.choose(&subject.origin(None)?, subject.context.ran_at)?;
    if let Code::Release(PackageVersion { name, version, .. }) = &choice.code {
        let is_listed = builder.releases(name)?.iter().any(|release| release.is(version));
        ensure!(is_listed, "the package index has no `{name}` {version} that can be installed here");
    }
    let found = match choice.code.revision() {
        Some(revision) => format!("found {revision}"),
        None => "the code is at hand".into(),
    };
    Ok(Passed { made: choice.code, detail: choice.assumed.unwrap_or(found) })
}

fn install(builder: &Builder<'_>, subject: Subject<'_>, code: &Code) -> Result<Passed<Rc<Environment>>> {
    let environment = versions::build(builder, subject, code)?;
    if let Some(note) = environment.notes.iter().find(|note| note.starts_with(NOT_INSTALLED)) {
        bail!("{note}");
    }
    let mut sentences = vec![environment.version.clone()];
    sentences.extend_from_slice(&environment.notes);
    Ok(Passed { made: environment, detail: sentences.join(". ") })
}

fn import<'a>(builder: &'a Builder<'a>, subject: Subject<'a>, variant: &Variant) -> Result<Passed<Loaded<'a>>> {
    let mut runner =
        Runner::new(builder, subject, subject.claim.regression_test.as_ref(), &variant.environment.recipe)?;
    runner.language.start(builder, &[&variant.environment])?;
    let smoke_test = runner.language.smoke_test(&runner.tests, &variant.environment)?;

    let detail = match &smoke_test {
        Some(SmokeTest { import, runtime, .. }) => {
            runner.tests.codes.insert(TestKind::Script, format!("{import}\n"));
            let attempt = runner.run(variant, TestKind::Script, &[None])?.pop().context("nothing ran")?;
            ensure!(attempt.has_passed(), "`{import}` fails: {}", attempt.why.unwrap_or_default());
            format!("`{import}` works, on {runtime}")
        }
        None => "the test does that".into(),
    };
    Ok(Passed { made: Loaded { runner, smoke_test }, detail })
}

fn run_a_test(Loaded { mut runner, smoke_test }: Loaded<'_>, variant: &Variant) -> Result<Passed<()>> {
    // Without a smoke test, a finding's own test runs, which should fail.
    let may_fail = smoke_test.is_none();
    if let Some(smoke_test) = smoke_test {
        runner.tests.codes.insert(TestKind::Property, smoke_test.property);
    }

    let mut attempts = runner.run(variant, TestKind::Property, &[Some(0)])?;
    for other in [TestKind::Regression, TestKind::Suite] {
        if attempts.is_empty() {
            attempts = runner.run(variant, other, &[None])?;
        }
    }
    let attempt = attempts.pop().context("the repo has no finding with a test, and no `suite` command")?;

    let ending = attempt.ending;
    let has_run = ending == Ending::Passed || (ending == Ending::Failed && may_fail);
    ensure!(has_run, "the test {}: {}", ending.label(), attempt.why.unwrap_or_default());
    Ok(Passed { made: (), detail: format!("a test ran in the sandbox, and {}", ending.label()) })
}
