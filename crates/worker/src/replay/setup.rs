//! The setup check: each step of a replay alone, so that the one that fails can be named.

use anyhow::{Context, Result, bail, ensure};
use casebook_model::{
    proof::{
        attempt::{Ending, TestKind},
        modules,
        setup::{SetupOrder, SetupReport, Step, StepResult},
    },
    text::clipped,
};

use super::{
    Builder, Replayer, Subject,
    project::NOT_INSTALLED,
    proof,
    runner::{Runner, Stage},
    versions::Code,
};

/// Passes if Hypothesis and pytest work beside the code's own dependencies.
const SMOKE_TEST: &str = "from hypothesis import given, strategies as st\n\n@given(st.text())\ndef test_setup(text):\n    assert text == text\n";

#[derive(Default)]
struct Steps(Vec<StepResult>);

impl Steps {
    /// Notes how a step went, and gives what it made.
    fn take<T>(&mut self, step: Step, work: impl FnOnce() -> Result<(T, String)>) -> Option<T> {
        let (made, detail) = work().map_or_else(|error| (None, format!("{error:#}")), |it| (Some(it.0), it.1));
        self.0.push(StepResult { step, passed: made.is_some(), detail: clipped(&detail, 900) });
        made
    }
}

impl Replayer {
    pub fn check_setup(&self, order: &SetupOrder) -> SetupReport {
        self.failed_builds.lock().unwrap_or_else(std::sync::PoisonError::into_inner).clear();
        let (builder, mut steps) =
            (self.builder(&order.context, Subject::from(order).origin(None).ok().as_ref()), Steps::default());
        check(&builder, order.into(), &mut steps);
        steps.0.iter().for_each(|it| builder.log(it.step.label(), &it.detail));
        SetupReport { steps: steps.0, log: builder.into_log() }
    }
}

fn check(builder: &Builder<'_>, subject: Subject<'_>, steps: &mut Steps) -> Option<()> {
    let code = steps.take(Step::Fetch, || {
        let choice = builder.choose(&subject.origin(None)?, subject.context.ran_at)?;
        if let Code::Release { name, version, .. } = &choice.code {
            ensure!(
                builder.releases(name)?.iter().any(|it| it.is(version)),
                "the package index has no `{name}` {version} for this Python"
            );
        }
        let found = choice.code.revision().map_or("the code is at hand".into(), |it| format!("found {it}"));
        Ok((choice.code, choice.assumed.unwrap_or(found)))
    })?;
    let environment = steps.take(Step::Install, || {
        let environment = proof::environment(builder, subject, &code)?;
        if let Some(note) = environment.notes.iter().find(|it| it.starts_with(NOT_INSTALLED)) {
            bail!("{note}");
        }
        let detail =
            [environment.version.clone()].into_iter().chain(environment.notes.clone()).collect::<Vec<_>>().join(". ");
        Ok((environment, detail))
    })?;
    let stage = Stage::new(&environment, Vec::new());
    let (mut runner, import) = steps.take(Step::Import, || {
        let mut runner = Runner::new(builder, subject, None, &[&environment])?;
        if !runner.is_python() {
            return Ok(((runner, None), "the repo's own commands do that".into()));
        }
        let module = module_to_import(subject, &environment.own_modules(subject.claim))?;
        runner.codes.insert(TestKind::Script, format!("import {module}\n"));
        let attempt = runner.run(&stage, TestKind::Script, &[None])?.pop().context("nothing ran")?;
        ensure!(attempt.has_passed(), "`import {module}` fails: {}", attempt.why.unwrap_or_default());
        Ok((
            (runner, Some(format!("import {module}\n"))),
            format!("`import {module}` works, on {}", builder.tools()?.runtime),
        ))
    })?;
    steps.take(Step::Test, || {
        runner.codes.extend(import.map(|line| (TestKind::Property, line + SMOKE_TEST)));
        let mut attempts = runner.run(&stage, TestKind::Property, &[Some(0)])?;
        if attempts.is_empty() {
            attempts = runner.run(&stage, TestKind::Suite, &[None])?;
        }
        let it = attempts.pop().context("the repo has no finding with a test, and no `suite` command")?;
        // A finding's own test should fail.
        let has_run = it.ending == Ending::Passed || (it.ending == Ending::Failed && !runner.is_python());
        ensure!(has_run, "the test {}: {}", it.ending.label(), it.why.unwrap_or_default());
        Ok(((), format!("a test ran in the sandbox, and {}", it.ending.label())))
    })
}

/// The module that the best finding imports its target from, or else the project's own.
fn module_to_import(subject: Subject<'_>, own: &[String]) -> Result<String> {
    let imports = modules::imports(subject.claim);
    let target = subject
        .claim
        .package()
        .and_then(|package| imports.iter().find(|it| modules::top(it).to_lowercase() == package));
    let is_name = |it: &&String| it.chars().all(|c| c.is_alphanumeric() || c == '_');
    let is_aside = |it: &&String| {
        it.starts_with('_')
            || it.starts_with("test")
            || ["setup", "conftest", "docs", "src", "examples", "scripts"].contains(&it.as_str())
    };
    let named = own.iter().find(|it| modules::normalised(it) == modules::normalised(subject.repo));
    let module = target
        .map(|it| modules::top(it))
        .or(named.or(own.iter().filter(is_name).find(|it| !is_aside(it))).map(String::as_str));
    module.map(str::to_owned).context("the code holds no Python module; for another language, set the repo's commands")
}
